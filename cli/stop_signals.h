/// Lets a command that waits or repeats finish in order on SIGINT, SIGTERM or SIGHUP.
#pragma once

#include <poll.h>

#include <chrono>
#include <optional>
#include <span>

namespace weft::cli {

/// From now on the first of those signals is only noted. Another, over a second later, ends the
/// process, in case it is stuck.
void note_stop_signals();
/// Zero if none has come.
int stop_signal();
/// Throws `Interrupted` if one has.
void end_if_stopped();
/// False, and at once, if a signal has come or nobody reads `output` any more.
bool rest(std::chrono::duration<double> span, int output);
/// Until one of them has an event, or a signal has come.
void await_any(std::span<pollfd> descriptors, std::optional<std::chrono::nanoseconds> timeout = {});

}  // namespace weft::cli
