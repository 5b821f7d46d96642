# Objects, so that a build without libFuzzer can still check these sources.
add_library(weft_fuzz OBJECT EXCLUDE_FROM_ALL
  main.cpp plans.cpp script.cpp seeds.cpp station.cpp verbs_host.cpp)
target_link_libraries(weft_fuzz PUBLIC weft_hostagent weft_switchd)

if(WEFT_FUZZ)
  add_executable(weft-fuzz)
  target_link_libraries(weft-fuzz weft_fuzz -fsanitize=fuzzer)
endif()

file(GLOB sources CONFIGURE_DEPENDS parsers/*.cpp)
add_library(weft_fuzz_parsers OBJECT EXCLUDE_FROM_ALL ${sources})
target_link_libraries(weft_fuzz_parsers PUBLIC weft_experiment weft_rxe)
target_compile_definitions(weft_fuzz_parsers PRIVATE
  WEFT_SEEDS="${CMAKE_CURRENT_SOURCE_DIR}/parsers/seeds")

if(WEFT_FUZZ)
  # These parsers are parts of programs, and of no library.
  file(GLOB device_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/hostagent/device/*.cpp)
  list(FILTER device_sources EXCLUDE REGEX "/programs\\.cpp$")
  add_executable(weft-fuzz-parsers EXCLUDE_FROM_ALL
    ${device_sources} ${PROJECT_SOURCE_DIR}/cli/sweep_values.cpp)
  target_link_libraries(weft-fuzz-parsers weft_fuzz_parsers -fsanitize=fuzzer)
  # The enums of the verbs are C's, which may hold any number.
  target_compile_options(weft-fuzz-parsers PRIVATE -O0 -fsanitize=fuzzer-no-link -fno-sanitize=enum)
  target_compile_options(weft_fuzz_parsers PRIVATE -O0 ${WEFT_EDGE_COVERAGE})
  add_custom_target(fuzzers DEPENDS weft-fuzz weft-fuzz-parsers)
endif()
