find_package(benchmark REQUIRED)

add_executable(weft-bench-kernel kernel.cpp)
target_link_libraries(weft-bench-kernel weft_kernels benchmark::benchmark)

add_executable(weft-bench-traffic lone_switch.cpp traffic.cpp)
target_link_libraries(weft-bench-traffic weft_daemon weft_roce weft_topologies)
add_dependencies(weft-bench-traffic weft-switchd)
