/// Finds the YAML of a containerlab file among what was pasted around it.
#pragma once

#include "topologies/import/sketch.h"

namespace weft::experiment {

bool is_lab(std::span<const topologies::imports::Line> head);

/// Each line keeps its number, and variables take their defaults. Tells `sketch` what it changed.
std::string lab_text(const topologies::imports::Source& source,
                     topologies::imports::Sketch& sketch);

}  // namespace weft::experiment
