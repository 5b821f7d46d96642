/// Lets a command that has files to write go on when nobody reads its output any more.
#pragma once

namespace weft::cli {

/// From now on what cannot be written to standard output or error is dropped, without a signal or
/// an exception. A pipe's reader dies of the same Ctrl-C, and a terminal may close.
void outlast_readers();
/// Flushes standard output. False if any of it has been lost.
bool output_is_whole();

}  // namespace weft::cli
