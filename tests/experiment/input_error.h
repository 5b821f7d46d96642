/// Catches the message of an `InputError`, for a test to match.
#pragma once

#include <string>

#include "core/errors.h"

namespace weft::experiment {

std::string input_error_of(auto&& action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "no error";
}

}  // namespace weft::experiment
