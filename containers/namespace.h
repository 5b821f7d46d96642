/// A network namespace without a name, which ends with its last descriptor and process.
#pragma once

#include <string>

#include "runtime/descriptor.h"

namespace weft::containers {

class Namespace {
 public:
  /// Empty, and with IPv6 off, so that the kernel sends no frames of its own.
  Namespace();

  [[nodiscard]] int descriptor() const { return descriptor_.get(); }

  /// Makes a veth pair, with both ends up, that carries the largest frame and its trailer.
  void connect(const std::string& interface, const Namespace& peer,
               const std::string& peer_interface) const;

 private:
  runtime::Descriptor descriptor_;
};

}  // namespace weft::containers
