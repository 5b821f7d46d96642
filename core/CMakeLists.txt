add_library(weft_core buffer.cpp frame.cpp quantity.cpp)
target_link_libraries(weft_core PUBLIC Boost::headers fmt::fmt)
