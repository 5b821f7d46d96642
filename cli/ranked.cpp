#include "cli/ranked.h"

#include "cli/commands.h"
#include "cli/stop_signals.h"
#include "core/errors.h"
#include "core/random.h"
#include "runtime/codec.h"

namespace weft::cli {
namespace {

/// MPI has no descriptor to wait on beside the children's.
constexpr std::chrono::milliseconds kRankPoll{2};

bool all_agree_on(runtime::Ranks& ranks, std::span<char* const> words) {
  std::uint64_t own = 0;
  for (const std::string_view word : words.subspan(1)) {
    own = hash(own, std::hash<std::string_view>{}(word));
  }
  std::vector<std::uint64_t> all(ranks.count());
  ranks.gather(std::as_bytes(std::span{&own, 1}), std::as_writable_bytes(std::span{all}));
  return std::ranges::count(all, own) == std::ssize(all);
}

}  // namespace

int lead_or_serve(std::span<char* const> words, const std::function<int(runtime::Ranks*)>& lead,
                  const std::function<void(runtime::Ranks&)>& serve) {
  const std::unique_ptr<runtime::Ranks> ranks = runtime::join_ranks();
  if (!ranks) return lead(nullptr);
  const bool agree = all_agree_on(*ranks, words);
  if (ranks->own() != 0) {
    in_step(*ranks, [&] { serve(*ranks); });
    return kDone;
  }
  int status = kDone;
  try {
    if (!agree) {
      throw InputError(
          "the ranks have different command lines, yet share one run; give them the same, or "
          "set WEFT_NO_MPI=1 for a run on each");
    }
    status = lead(ranks.get());
  } catch (...) {
    dismiss_others(*ranks);
    throw;
  }
  dismiss_others(*ranks);
  return status;
}

void run_on_ranks(runtime::Ranks& ranks, std::size_t count, std::size_t at_once,
                  const std::function<std::string(std::size_t)>& job,
                  const std::function<std::string(std::size_t)>& description,
                  const Children::OnEnd& on_end) {
  Children children;
  std::vector<std::size_t> running(ranks.count());
  std::size_t next = 0;
  for (std::size_t ended = 0; stop_signal() == 0 && ended < count;) {
    running[0] = children.size();
    const auto idlest = std::ranges::min_element(running);
    if (next < count && *idlest < at_once) {
      const auto rank = static_cast<std::uint32_t>(idlest - running.begin());
      if (rank == 0) {
        children.start(next, job);
      } else {
        send(ranks, rank, runtime::encode(next, description(next)));
      }
      ++*idlest;
      ++next;
      continue;
    }
    children.await(on_end, kRankPoll);
    ended += running[0] - children.size();
    for (std::uint32_t rank = 1; rank < ranks.count(); ++rank) {
      for (; running[rank] > 0 && ranks.has_come(rank); --running[rank], ++ended) {
        std::size_t index = 0;
        ChildEnd end;
        decode(receive(ranks, rank), index, end.answer, end.signal);
        on_end(index, end);
      }
    }
  }
}

void serve_jobs(runtime::Ranks& ranks, const std::function<std::string(const std::string&)>& job) {
  Children children;
  const auto report = [&](std::size_t index, const ChildEnd& end) {
    send(ranks, 0, runtime::encode(index, end.answer, end.signal));
  };
  for (;;) {
    while (children.size() > 0 && !ranks.has_come(0)) children.await(report, kRankPoll);
    auto order = receive_order(ranks);
    if (!order) return;
    std::size_t index = 0;
    std::string description;
    decode(std::move(*order), index, description);
    children.start(index, [&](std::size_t /*index*/) { return job(description); });
  }
}

}  // namespace weft::cli
