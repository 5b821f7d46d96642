/// A rank's input and result.
#pragma once

#include "hostagent/task.h"
#include "sharp/reduction.h"

namespace weft::hostagent {

/// The bytes of a rank's input from `offset`, a multiple of 8, on. Floats have a random sign and
/// mantissa and a magnitude in [1/128, 2), so that sums round; integers are random bits.
void fill_input(sharp::DataType type, std::uint64_t data_seed, Rank rank, Bytes offset,
                std::span<std::byte> out);

/// Registered memory for one rank of a collective. Peers may write to the output.
struct Tensors {
  Tensors(const TaskContext& context, sharp::DataType type, Rank rank);

  Buffer input;
  Buffer output;
  roce::Extent input_extent;
  roce::Extent output_extent;
};

}  // namespace weft::hostagent
