find_package(benchmark REQUIRED)

add_executable(weft-bench-kernel kernel.cpp)
target_link_libraries(weft-bench-kernel weft_kernels benchmark::benchmark)
