find_package(hwy REQUIRED)

add_library(weft_kernels reduction.cpp)
target_link_libraries(weft_kernels PUBLIC weft_core PRIVATE hwy::hwy)

add_library(weft_sharp INTERFACE)
target_link_libraries(weft_sharp INTERFACE weft_kernels)
