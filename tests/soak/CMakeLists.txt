file(GLOB sources CONFIGURE_DEPENDS generator/*.cpp)
add_library(weft_soak_generator ${sources})
target_link_libraries(weft_soak_generator PUBLIC weft_experiment)

add_library(weft_soak check_books.cpp check_losslessness.cpp check_reruns.cpp check_times.cpp
  check_work.cpp checks.cpp isolation.cpp tap.cpp wire.cpp)
target_link_libraries(weft_soak PUBLIC weft_experiment)

add_executable(weft-soak main.cpp)
target_link_libraries(weft-soak weft_soak weft_soak_generator)

add_executable(test_soak checks_test.cpp isolation_test.cpp)
target_link_libraries(test_soak weft_soak GTest::gmock_main)
set_target_properties(test_soak PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
gtest_discover_tests(test_soak DISCOVERY_MODE PRE_TEST)

# Only the taps see every frame.
target_compile_options(weft_soak PRIVATE -O1)
foreach(target weft_soak_generator weft-soak test_soak)
  target_compile_options(${target} PRIVATE -O0)
endforeach()

# Under the sanitizers an experiment takes twenty times as long.
add_test(NAME Soak.FixedSeeds COMMAND weft-soak --count $<IF:$<BOOL:${WEFT_SANITIZE}>,30,600>)
add_dependencies(unit_tests weft-soak test_soak)
