find_package(LibArchive REQUIRED)
find_package(Protobuf REQUIRED)
find_package(yaml-cpp REQUIRED)
pkg_check_modules(LIBYAML REQUIRED IMPORTED_TARGET yaml-0.1)

protobuf_generate_cpp(chakra_source chakra_header training/chakra.proto)
add_library(weft_chakra ${chakra_source})
target_include_directories(weft_chakra SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(weft_chakra PUBLIC protobuf::libprotobuf-lite)

file(GLOB sources CONFIGURE_DEPENDS *.cpp */*.cpp)
add_library(weft_experiment ${sources})
# So that no other file is compiled with protobuf's headers.
set_source_files_properties(training/chakra_trace.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(weft_experiment
  PUBLIC weft_hostagent weft_runtime weft_switchd
  PRIVATE weft_chakra yaml-cpp LibArchive::LibArchive PkgConfig::ISAL PkgConfig::LIBYAML)
