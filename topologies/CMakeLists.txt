file(GLOB sources CONFIGURE_DEPENDS *.cpp */*.cpp)
add_library(weft_topologies ${sources})
target_link_libraries(weft_topologies PUBLIC weft_core)

file(GLOB presets CONFIGURE_DEPENDS presets/*.yaml)
weft_embed(weft_topologies presets.inc ${presets})
weft_embed(weft_topologies drawing.inc ${CMAKE_CURRENT_SOURCE_DIR}/drawing/style.css)
