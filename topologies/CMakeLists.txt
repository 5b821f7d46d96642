add_library(weft_topologies 
  custom.cpp distances.cpp graph.cpp pair_search.cpp paths.cpp presets.cpp route_table.cpp routes.cpp)
target_sources(weft_topologies PRIVATE
  direct/dragonfly.cpp direct/grid.cpp direct/mesh.cpp direct/torus.cpp
  servers/pcie.cpp servers/pcie_check.cpp servers/rail_switches.cpp servers/rails.cpp
  servers/scale_up.cpp)
target_link_libraries(weft_topologies PUBLIC weft_core)

file(GLOB presets CONFIGURE_DEPENDS presets/*.yaml)
weft_embed(weft_topologies presets.inc ${presets})

include(import/sources.cmake)
include(views.cmake)
