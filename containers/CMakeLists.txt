pkg_check_modules(NL_ROUTE REQUIRED IMPORTED_TARGET libnl-route-3.0)

add_library(weft_containers namespace.cpp netns_fabric.cpp process.cpp)
target_link_libraries(weft_containers PUBLIC weft_experiment weft_runtime PRIVATE PkgConfig::NL_ROUTE)
# The fabric starts these by name.
add_dependencies(weft_containers weft-hostagent weft-switchd)

find_package(yaml-cpp REQUIRED)
target_sources(weft_containers PRIVATE compose.cpp docker.cpp docker_engine.cpp tool.cpp)
target_link_libraries(weft_containers PRIVATE yaml-cpp)
set_source_files_properties(compose.cpp PROPERTIES
  COMPILE_DEFINITIONS WEFT_VERSION="${PROJECT_VERSION}")
