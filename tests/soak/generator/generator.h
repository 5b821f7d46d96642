/// Small random experiments, over all that a file can say.
#pragma once

#include <cstdint>
#include <string>

namespace weft::soak {

/// The text of an experiment file. Weft refuses a few of them.
std::string generate(std::uint64_t seed);

}  // namespace weft::soak
