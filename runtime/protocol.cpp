#include "runtime/protocol.h"

#include "core/errors.h"

namespace weft::runtime {

void Failure::raise(const std::string& origin) const {
  if (bad_input) throw InputError(message);
  throw EmulatorError(origin + message);
}

Failure current_failure() {
  try {
    throw;
  } catch (const InputError& error) {
    return {.bad_input = true, .message = error.what()};
  } catch (const std::bad_alloc&) {
    return {.message = "out of memory; use smaller sizes, or `payload: none`"};
  } catch (const std::exception& error) {
    return {.message = error.what()};
  }
}

}  // namespace weft::runtime
