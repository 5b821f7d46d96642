add_library(weft_runtime capture.cpp driver.cpp simulation.cpp windows.cpp)
target_link_libraries(weft_runtime PUBLIC weft_core PRIVATE weft_roce)
