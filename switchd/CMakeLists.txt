file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(weft_switchd ${sources})
target_link_libraries(weft_switchd PUBLIC weft_roce weft_sharp weft_topologies)

add_executable(weft-switchd main.cpp)
target_link_libraries(weft-switchd PRIVATE weft_switchd weft_daemon)
