add_executable(weft-hostagent main.cpp)
target_link_libraries(weft-hostagent PRIVATE weft_hostagent weft_daemon)
