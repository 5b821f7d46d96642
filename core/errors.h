/// The ways in which setting up or driving a run fails. The packet path never throws.
#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace weft {

/// Bad input or usage. The message holds the place and the fix.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A bad value under a dotted key of the experiment. Whoever read the file adds file and line.
class SettingError : public InputError {
 public:
  SettingError(std::string key, const std::string& message)
      : InputError(message), key_(std::move(key)) {}
  [[nodiscard]] const std::string& key() const { return key_; }

 private:
  std::string key_;
};

/// The machine lacks something, or the emulator itself failed.
class EmulatorError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A signal asked the run to stop.
class Interrupted : public std::runtime_error {
 public:
  explicit Interrupted(int signal) : std::runtime_error("interrupted"), signal_(signal) {}
  [[nodiscard]] int signal() const { return signal_; }

 private:
  int signal_;
};

}  // namespace weft
