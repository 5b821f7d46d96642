/// The parsers that are fuzzed. A target takes any bytes, and lets through every exception but the
/// one with which its parser refuses bad input.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weft::fuzz {

using Seeds = std::vector<std::string>;

void fuzz_quantity(std::string_view bytes);
void fuzz_experiment(std::string_view bytes);
void fuzz_assignments(std::string_view bytes);
void fuzz_sweep_values(std::string_view bytes);
void fuzz_flow_list(std::string_view bytes);
void fuzz_sizes(std::string_view bytes);
void fuzz_import(std::string_view bytes);

void fuzz_chakra(std::string_view bytes);
Seeds chakra_seeds();

void fuzz_channel(std::string_view bytes);
Seeds channel_seeds();
void fuzz_message(std::string_view bytes);
Seeds message_seeds();
void fuzz_libweft_call(std::string_view bytes);
Seeds libweft_call_seeds();
void fuzz_tunnel(std::string_view bytes);
Seeds tunnel_seeds();
void fuzz_words(std::string_view bytes);
Seeds words_seeds();

void fuzz_device(std::string_view bytes);
Seeds device_seeds();

std::string bytes_of(const auto& record) {
  return {reinterpret_cast<const char*>(&record), sizeof record};
}

/// What `bytes` lack of it is zero.
template <class Record>
Record record_in(std::string_view bytes) {
  Record record{};
  bytes.copy(reinterpret_cast<char*>(&record), sizeof record);
  return record;
}

}  // namespace weft::fuzz
