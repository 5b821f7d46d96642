/// The three ways in which a C function returns when it sets `errno`.
#pragma once

#include <cerrno>
#include <cstddef>

namespace weft::preload {

/// Zero is success, and leaves `errno` alone.
inline int with_errno(int error) {
  if (error != 0) errno = error;
  return error;
}

inline int minus_one_with(int error) {
  errno = error;
  return -1;
}

inline std::nullptr_t null_with(int error) {
  errno = error;
  return nullptr;
}

}  // namespace weft::preload
