# weft_embed(TARGET OUTPUT FILE...) lets TARGET include OUTPUT, which holds `{"name", "text"},` for
# each file. The name has no folder or extension.
function(weft_embed target output)
  set(rows "")
  foreach(path IN LISTS ARGN)
    cmake_path(GET path STEM LAST_ONLY name)
    file(READ ${path} text)
    string(APPEND rows "{\"${name}\", R\"embedded(${text})embedded\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT embedded/${output} CONTENT "@rows@" @ONLY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded)
endfunction()
