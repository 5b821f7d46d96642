add_executable(weft-switchd main.cpp)
target_link_libraries(weft-switchd PRIVATE weft_switchd weft_daemon)
