find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(weft ${sources})
target_compile_definitions(weft PRIVATE WEFT_VERSION="${PROJECT_VERSION}")
target_link_libraries(weft weft_containers weft_experiment CLI11::CLI11 nlohmann_json::nlohmann_json)
# See allocator.cpp. The sanitizers bring their own.
if(NOT WEFT_SANITIZE AND NOT WEFT_RACES)
  find_library(WEFT_JEMALLOC libjemalloc_pic.a REQUIRED)
  target_link_libraries(weft ${WEFT_JEMALLOC})
endif()

# Pages carry Debian's Chart.js. Its first lines name its authors and licence, and the package's
# copyright file, which the smallest images lack, has the licence in full.
find_file(WEFT_CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js NO_DEFAULT_PATH REQUIRED)
file(GLOB web CONFIGURE_DEPENDS web/* /usr/share/doc/libjs-chart.js/copyright)
weft_embed(weft files.inc WITH_EXTENSIONS ${web} ${WEFT_CHART_JS}
  ${CMAKE_CURRENT_SOURCE_DIR}/settings_opening.md ${CMAKE_CURRENT_SOURCE_DIR}/weft.1)
# So that an edit to a page compiles nothing else.
set_source_files_properties(embedded_files.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
