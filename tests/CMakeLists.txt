find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
pkg_check_modules(PCAP REQUIRED IMPORTED_TARGET libpcap)
include(GoogleTest)

add_custom_target(unit_tests)

# One program for each room that has a folder here; for containers/rxe, which needs no daemon; and
# for whole experiments on threads, which is all that ThreadSanitizer's build needs.
add_library(weft_threads ALIAS weft_experiment)
foreach(room IN LISTS WEFT_ROOMS ITEMS rxe threads)
  file(GLOB sources CONFIGURE_DEPENDS ${room}/*.cpp)
  if(sources)
    add_executable(test_${room} ${sources})
    target_link_libraries(test_${room} weft_${room} GTest::gmock_main rapidcheck PkgConfig::PCAP)
    target_compile_definitions(test_${room} PRIVATE WEFT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
    # Under the sanitizers a case takes twenty times as long.
    target_compile_definitions(test_${room} PRIVATE WEFT_CASE_DIVISOR=$<IF:$<BOOL:${WEFT_SANITIZE}>,3,1>)
    # Optimising a test's own code takes far longer than running it.
    target_compile_options(test_${room} PRIVATE -O0)
    set_target_properties(test_${room} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    gtest_discover_tests(test_${room} DISCOVERY_MODE PRE_TEST)
    add_dependencies(unit_tests test_${room})
  endif()
endforeach()

add_subdirectory(soak)
