/// `weft`: turns errors into exit statuses.
#include <csignal>
#include <cstdio>

#include "cli/commands.h"
#include "cli/lasting_output.h"
#include "core/errors.h"

namespace weft::cli {
namespace {

int fail(int status, const char* message) {
  std::fprintf(stderr, "%s\n", message);
  return status;
}

}  // namespace
}  // namespace weft::cli

int main(int argc, char** argv) {
  using weft::cli::fail;
  // So that a limit on the size of files is an error with a name. Unlike SIG_IGN, a handler does
  // not pass to the programs that `weft exec` starts.
  std::signal(SIGXFSZ, [](int /*signal*/) {});
  try {
    const int status = weft::cli::dispatch(argc, argv);
    if (weft::cli::output_is_whole()) return status;
    return fail(weft::cli::kEmulatorFailed, "weft: cannot write to standard output");
  } catch (const weft::InputError& error) {
    return fail(weft::cli::kBadInput, error.what());
  } catch (const weft::Interrupted& error) {
    return fail(128 + error.signal(), "weft: interrupted");
  } catch (const std::bad_alloc&) {
    return fail(weft::cli::kEmulatorFailed, "weft: out of memory; try --set payload=none");
  } catch (const std::exception& error) {
    std::fputs("weft: ", stderr);
    return fail(weft::cli::kEmulatorFailed, error.what());
  }
}
