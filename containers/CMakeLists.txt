pkg_check_modules(NL_ROUTE REQUIRED IMPORTED_TARGET libnl-route-3.0)

add_library(weft_containers namespace.cpp netns_fabric.cpp process.cpp)
target_link_libraries(weft_containers PUBLIC weft_experiment weft_runtime PRIVATE PkgConfig::NL_ROUTE)
# The fabric starts these by name.
add_dependencies(weft_containers weft-hostagent weft-switchd)
