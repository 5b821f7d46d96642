/// Reads and prints quantities as people write them: `100Gbps`, `1.5 ms`, `64MiB`.
#pragma once

#include <string>
#include <string_view>

#include "core/units.h"

namespace weft {

/// Each throws an `InputError` that quotes the text and says how to write it.
Time parse_time(std::string_view text);
Bytes parse_bytes(std::string_view text);
Rate parse_rate(std::string_view text);
std::int64_t parse_integer(std::string_view text);
/// Takes `0.01` and `1%`.
double parse_real(std::string_view text);

/// Exact: parsing the text gives the value back.
std::string to_text(Time time);
std::string to_text(Bytes size);
std::string to_text(Rate rate);

std::string lower_case(std::string_view text);

}  // namespace weft
