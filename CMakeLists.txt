cmake_minimum_required(VERSION 3.25)
project(weft VERSION 0.1.0 LANGUAGES CXX
  DESCRIPTION "Emulator of AI-cluster fabrics: RoCEv2, PFC, ECN and in-network reduction")

option(WEFT_TESTS "Build the unit tests and benchmarks" OFF)
option(WEFT_MPI "Build the module for `mpirun weft`, if Open MPI is installed" ON)
option(WEFT_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(WEFT_RACES "Build with ThreadSanitizer" OFF)
option(WEFT_FUZZ "Build the fuzzers; needs Clang and WEFT_SANITIZE" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# Assertions guard the invariants behind the reported numbers, so they stay on.
set(CMAKE_CXX_FLAGS_RELEASE -O2)

# Library headers take most of a file's time, so files compile in batches. No two files of a target
# may therefore use one name for different things, even in unnamed namespaces.
set(CMAKE_UNITY_BUILD ON CACHE BOOL "Compile a target's files in batches")
set(CMAKE_UNITY_BUILD_BATCH_SIZE 16 CACHE STRING "Files in a batch; 0 for a whole target")

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

# A fused multiply-add would make the bits of a result depend on the CPU.
add_compile_options(-ffp-contract=off -Wall -Wextra -Wshadow -Wno-missing-field-initializers)
# GCC would clear a frame or a packet with `rep stos`, which is slow to start.
add_compile_options(
  "$<$<CXX_COMPILER_ID:GNU>:-mmemset-strategy=vector_loop:256:noalign,libcall:-1:noalign>")
if(WEFT_SANITIZE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -g1")
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
endif()
if(WEFT_RACES)
  set(CMAKE_CXX_FLAGS_RELEASE "-O0 -g1")
  add_compile_options(-fsanitize=thread)
  add_link_options(-fsanitize=thread)
endif()
include_directories(${PROJECT_SOURCE_DIR})

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME main)
include(cmake/embed.cmake)
find_package(PkgConfig REQUIRED)
find_package(Boost 1.74 REQUIRED)
find_package(fmt REQUIRED)

# A room may link only those before it.
set(WEFT_ROOMS core roce topologies sharp runtime switchd hostagent experiment libweft containers
  cli)
foreach(room IN LISTS WEFT_ROOMS)
  add_subdirectory(${room})
endforeach()
if(CMAKE_BUILD_TYPE STREQUAL Release AND NOT WEFT_SANITIZE AND NOT WEFT_RACES)
  # Every frame goes through these. Link-time optimisation gains nothing beyond the unity build.
  foreach(handler core roce runtime switchd hostagent)
    target_compile_options(weft_${handler} PRIVATE -O3)
  endforeach()
endif()
if(WEFT_SANITIZE)
  # These plan a run and handle no frame. Optimising them takes longer than all of their tests.
  foreach(planner topologies chakra experiment containers rxe)
    target_compile_options(weft_${planner} PRIVATE -O0)
  endforeach()
endif()
if(WEFT_FUZZ)
  foreach(handler core roce sharp runtime switchd hostagent)
    target_compile_options(weft_${handler} PRIVATE -fsanitize=fuzzer-no-link)
  endforeach()
  # In unoptimised code, to trace more would slow the compiler and the unit tests.
  set(WEFT_EDGE_COVERAGE -fsanitize-coverage=inline-8bit-counters,pc-table)
  foreach(parser topologies experiment rxe)
    target_compile_options(weft_${parser} PRIVATE ${WEFT_EDGE_COVERAGE})
  endforeach()
endif()

include(cmake/install.cmake)
include(cmake/package.cmake)

if(WEFT_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
if(WEFT_TESTS OR WEFT_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
