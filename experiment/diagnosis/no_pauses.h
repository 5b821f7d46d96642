/// Explains an empty pause log.
#pragma once

#include "experiment/diagnosis/evidence.h"

namespace weft::experiment {

/// By the switch and priority that had the longest queue. Nothing if a pause frame was sent.
std::optional<std::string> why_no_pauses(const Evidence& evidence);

}  // namespace weft::experiment
