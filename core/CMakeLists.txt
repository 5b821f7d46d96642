add_library(weft_core buffer.cpp frame.cpp quantity.cpp)
target_link_libraries(weft_core PUBLIC Boost::headers fmt::fmt)
# Generic tuning clears a new frame with `rep stos`, which is slow to start.
set_source_files_properties(frame.cpp PROPERTIES COMPILE_OPTIONS -mtune=skylake)
