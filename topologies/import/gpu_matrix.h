/// The matrix that `nvidia-smi topo -m` prints: what lies between each two devices of a server.
#pragma once

#include "topologies/import/sketch.h"

namespace weft::topologies::imports {

/// The farthest thing that a PCIe path crosses, nearest first.
enum class Crossing : std::uint8_t { kSelf, kPix, kPxb, kPhb, kNode, kSys };

struct MatrixCell {
  /// Nothing where NVLinks hide it.
  std::optional<Crossing> crossing;
  std::int64_t nvlinks = 0;

  bool operator==(const MatrixCell&) const = default;
};

struct MatrixDevice {
  std::string label;
  /// By device.
  std::vector<MatrixCell> cells;
  /// The NUMA node or else the CPUs, as written. Empty if unknown.
  std::string affinity;
};

/// Square and symmetric.
struct GpuMatrix {
  /// The GPUs, and then the NICs.
  std::vector<MatrixDevice> devices;
  std::size_t gpus = 0;

  [[nodiscard]] const MatrixCell& at(std::size_t a, std::size_t b) const {
    return devices[a].cells[b];
  }
};

bool has_gpu_matrix(std::span<const Line> head);
/// Throws an `InputError` for one that is damaged.
GpuMatrix read_gpu_matrix(const Source& source, Sketch& sketch);

}  // namespace weft::topologies::imports
