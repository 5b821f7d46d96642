/// What it takes to start another program: its path, its arguments and a pipe.
#pragma once

#include <fcntl.h>

#include <array>
#include <filesystem>
#include <vector>

#include "runtime/descriptor.h"

namespace weft::runtime {

inline std::filesystem::path beside_program(std::string_view name) {
  return (std::filesystem::read_symlink("/proc/self/exe").parent_path() / name).lexically_normal();
}

/// The advice for a missing file that should lie beside this program.
inline constexpr const char* kHowToRestore =
    "building or installing Weft again puts it beside weft";

/// The path of one of Weft's programs, which lie beside this one. Throws if it cannot be run.
inline std::string find_program(std::string_view name) {
  std::string path = beside_program(name);
  if (access(path.c_str(), X_OK) == 0) return path;
  const char* reason = std::strerror(errno);
  throw EmulatorError("cannot run " + path + ": " + reason + "; " + kHowToRestore);
}

/// For `exec`. It points into `words`.
inline std::vector<char*> argument_vector(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

/// The end that is read, and the end that is written. Neither passes to a program that is started.
inline std::pair<Descriptor, Descriptor> open_pipe() {
  std::array<int, 2> ends{};
  check_call(pipe2(ends.data(), O_CLOEXEC), "make a pipe");
  return {Descriptor{ends[0]}, Descriptor{ends[1]}};
}

}  // namespace weft::runtime
