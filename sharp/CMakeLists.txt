find_package(hwy REQUIRED)

add_library(weft_kernels reduction.cpp)
target_link_libraries(weft_kernels PUBLIC weft_core PRIVATE hwy::hwy)

add_library(weft_sharp engine.cpp tree_manager.cpp tree_node.cpp)
target_link_libraries(weft_sharp PUBLIC weft_kernels weft_roce weft_topologies)
