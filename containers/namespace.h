/// A network namespace without a name, which ends with its last descriptor and process.
#pragma once

#include "runtime/descriptor.h"

namespace weft::containers {

class Namespace {
 public:
  /// Empty, and with IPv6 off, so that the kernel sends no frames of its own.
  Namespace();

  [[nodiscard]] int descriptor() const { return descriptor_.get(); }

 private:
  runtime::Descriptor descriptor_;
};

}  // namespace weft::containers
