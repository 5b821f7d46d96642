find_package(hwy REQUIRED)

add_library(weft_kernels conversion.cpp fixed_point.cpp reduction.cpp)
target_link_libraries(weft_kernels PUBLIC weft_core)
target_include_directories(weft_kernels SYSTEM PRIVATE
  $<TARGET_PROPERTY:hwy::hwy,INTERFACE_INCLUDE_DIRECTORIES>)
# A SIMD file includes itself once for each instruction set: on x86, AVX2, SSE4 and scalar. The others
# would lengthen the build for kernels that mostly wait on memory.
set_target_properties(weft_kernels PROPERTIES UNITY_BUILD OFF)
target_compile_definitions(weft_kernels PRIVATE "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_AVX3|HWY_AVX3_DL)")

add_library(weft_sharp engine.cpp tree_manager.cpp tree_node.cpp tree_search.cpp)
target_link_libraries(weft_sharp PUBLIC weft_kernels weft_roce weft_topologies)
