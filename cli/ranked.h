/// What a command does when `mpirun` has started several copies of it.
#pragma once

#include <functional>
#include <span>

#include "cli/children.h"
#include "runtime/ranks.h"

namespace weft::cli {

/// Alone, this is `lead(nullptr)`. Otherwise rank 0 leads and so prints and writes everything, and
/// the others `serve` until it is done. `words` are the command line, which all must share.
int lead_or_serve(std::span<char* const> words, const std::function<int(runtime::Ranks*)>& lead,
                  const std::function<void(runtime::Ranks&)>& serve);

/// As `run_in_children`, but a job may go to whichever rank has room for it. There it is known by
/// its `description`.
void run_on_ranks(runtime::Ranks& ranks, std::size_t count, std::size_t at_once,
                  const std::function<std::string(std::size_t)>& job,
                  const std::function<std::string(std::size_t)>& description,
                  const Children::OnEnd& on_end);
/// The other ranks' part in that.
void serve_jobs(runtime::Ranks& ranks, const std::function<std::string(const std::string&)>& job);

}  // namespace weft::cli
