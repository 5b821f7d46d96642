add_library(weft_hostagent flow.cpp host.cpp in_network.cpp nic.cpp ring.cpp tensor.cpp)
target_link_libraries(weft_hostagent PUBLIC weft_kernels weft_roce)

include(daemon.cmake OPTIONAL)
