#include "cli/lasting_output.h"

#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <utility>

namespace weft::cli {
namespace {

/// The standard output that the program started with, once another stands in its place.
std::FILE* own_output = nullptr;

/// A stream in front of `stream`, which keeps the record of errors.
std::FILE* never_failing(std::FILE* stream) {
  const auto pass_on = [](void* cookie, const char* bytes, std::size_t size) {
    std::fwrite(bytes, 1, size, static_cast<std::FILE*>(cookie));
    std::fflush(static_cast<std::FILE*>(cookie));
    return static_cast<ssize_t>(size);
  };
  std::fflush(stream);
  std::FILE* const front = fopencookie(stream, "w", {.write = pass_on});
  if (front == nullptr) return stream;
  const int mode = stream == stderr ? _IONBF : isatty(fileno(stream)) != 0 ? _IOLBF : _IOFBF;
  std::setvbuf(front, nullptr, mode, BUFSIZ);
  return front;
}

}  // namespace

void outlast_readers() {
  if (own_output != nullptr) return;
  std::signal(SIGPIPE, SIG_IGN);
  // glibc lets these two be assigned.
  own_output = std::exchange(stdout, never_failing(stdout));
  stderr = never_failing(stderr);
}

bool output_is_whole() {
  return std::fflush(stdout) == 0 && std::ferror(own_output != nullptr ? own_output : stdout) == 0;
}

}  // namespace weft::cli
