/// What a file format must offer, and the formats that are plain text.
#pragma once

#include "topologies/import/sketch.h"

namespace weft::topologies::imports {

struct Format {
  std::string_view name;
  /// True for a damaged file of the format too, so that `read` can name the fault.
  bool (*recognises)(std::span<const Line> head);
  /// Is called only on what it recognises. Throws an `InputError` with file, line and fix.
  void (*read)(const Source&, Sketch&);
};

extern const Format kHpcc;
extern const Format kHtsim;
extern const Format kIbnetdiscover;
extern const Format kNvidiaSmi;
extern const Format kSimAi;
extern const Format kSlurm;

}  // namespace weft::topologies::imports
