#include "runtime/simulation.h"

#include <fmt/core.h>

#include <chrono>

#include "core/errors.h"
#include "runtime/meeting.h"
#include "runtime/part.h"

namespace weft::runtime {
namespace {

/// What the ranks tell each other after each window.
struct RankState {
  SideOutlooks outlook;
  Bytes delivered;
  bool has_failed = false;
  bool stops = false;
};

/// Thread 0 is the caller's. It runs a part like the others, and between windows it alone acts.
class Simulation {
 public:
  Simulation(const Division& division, std::span<const SimulatedNode> nodes,
             const RunOptions& options, Ranks* ranks)
      : division_(division),
        nodes_(nodes),
        options_(options),
        ranks_(ranks),
        places_(places_in(division)),
        first_part_(ranks != nullptr ? ranks->own() * division.threads : 0),
        states_(ranks != nullptr ? ranks->count() : 1),
        to_ranks_(states_.size() * division.threads),
        from_ranks_(to_ranks_.size()),
        desks_(division.threads),
        reports_(nodes.size()) {
    for (Desk& desk : desks_) {
      desk.outbox.resize(to_ranks_.size());
      desk.inbox.resize(desks_.size());
    }
  }

  std::optional<Outcome> run() {
    {
      std::vector<std::jthread> helpers;
      attempt(desks_.front(), [&] {
        for (; helpers_ + 1 < desks_.size(); ++helpers_) {
          try {
            helpers.emplace_back([this, thread = helpers_ + 1] { work(thread); });
          } catch (const std::system_error& error) {
            throw EmulatorError(fmt::format("cannot start {} threads ({}); use fewer",
                                            desks_.size(), error.what()));
          }
        }
      });
      work(0);
    }
    for (const Desk& desk : desks_) {
      if (desk.failure) std::rethrow_exception(desk.failure);
    }
    if (has_failed_) return std::nullopt;
    return Outcome{.end = is_partial_ ? fabric_.next : fabric_.last_arrival,
                   .nodes = std::move(reports_),
                   .is_partial = is_partial_};
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kProgressPeriod{200};

  /// One thread's, but thread 0 may use it between windows.
  struct alignas(kCacheLine) Desk {
    SideOutlooks outlook;
    std::exception_ptr failure;
    std::optional<Part> part;
    /// By part, and by thread of this rank.
    std::vector<Mail> outbox;
    std::vector<Mail> inbox;
  };

  static void attempt(Desk& desk, auto&& step) {
    try {
      if (!desk.failure) step();
    } catch (...) {
      desk.failure = std::current_exception();
    }
  }

  void work(std::uint32_t thread) {
    Desk& desk = desks_[thread];
    attempt(desk, [&] {
      desk.part.emplace(first_part_ + thread, division_, places_, nodes_, options_, desk.outbox);
      desk.outlook = desk.part->outlook();
    });
    while (meet(thread)) {
      attempt(desk, [&] {
        for (Mail& mail : desk.inbox) desk.part->take(mail);
        for (std::size_t from = thread; from < from_ranks_.size(); from += desks_.size()) {
          desk.part->take(from_ranks_[from]);
        }
        desk.part->run(*window_);
        desk.outlook = desk.part->outlook();
      });
    }
    if (!has_failed_) attempt(desk, [&] { desk.part->finish(fabric_, reports_); });
    desk.part.reset();
  }

  /// False if the run is over.
  bool meet(std::uint32_t thread) {
    if (thread != 0) {
      meeting_.arrive_and_wait();
      return window_.has_value();
    }
    if (helpers_ > 0) meeting_.await_helpers(helpers_);
    plan_window();
    if (helpers_ > 0) meeting_.dismiss();
    return window_.has_value();
  }

  void plan_window() {
    RankState own{.stops = options_.stops()};
    for (const Desk& desk : desks_) own.has_failed = own.has_failed || desk.failure;
    if (!own.has_failed) attempt(desks_.front(), [&] { show_progress(); });
    own.has_failed = own.has_failed || desks_.front().failure;
    own.delivered = delivered_;
    for (const Desk& desk : desks_) own.outlook.merge(desk.outlook);

    pass_mail_between_threads();
    states_.front() = own;
    if (ranks_ != nullptr) in_step(*ranks_, [&] { meet_ranks(own); });
    SideOutlooks all;
    bool stops = false;
    for (const RankState& state : states_) {
      all.merge(state.outlook);
      has_failed_ = has_failed_ || state.has_failed;
      stops = stops || state.stops;
    }
    fabric_ = all.both();
    window_.reset();
    if (has_failed_) return;
    attempt(desks_.front(), [&] { window_ = division_.rule.next_window(all); });
    has_failed_ = desks_.front().failure != nullptr;
    is_partial_ = stops && window_;
    if (is_partial_) window_.reset();
  }

  void pass_mail_between_threads() {
    for (std::size_t from = 0; from < desks_.size(); ++from) {
      for (std::size_t to = 0; to < desks_.size(); ++to) {
        Mail& mail = desks_[from].outbox[first_part_ + to];
        if (!mail.empty()) mail.swap(desks_[to].inbox[from]);
      }
    }
  }

  void meet_ranks(const RankState& own) {
    for (std::size_t part = 0; part < to_ranks_.size(); ++part) {
      to_ranks_[part].clear();
      to_ranks_[part].swap(desks_.front().outbox[part]);
      for (Desk& desk : desks_) {
        to_ranks_[part] += desk.outbox[part];
        desk.outbox[part].clear();
      }
    }
    ranks_->exchange(to_ranks_, from_ranks_);
    ranks_->gather(std::as_bytes(std::span{&own, 1}), std::as_writable_bytes(std::span{states_}));
  }

  /// The other ranks' share of it is as they last counted it.
  void show_progress() {
    // Reading the clock takes as long as a short window.
    if (++windows_ % 4 != 0 || Clock::now() < progress_due_) return;
    progress_due_ = Clock::now() + kProgressPeriod;
    const Bytes before = std::exchange(delivered_, Bytes{});
    for (const Desk& desk : desks_) delivered_ += desk.part->delivered();
    Progress progress{window_->end, delivered_ - before};
    for (const RankState& state : states_) progress.delivered += state.delivered;
    if (options_.on_progress) options_.on_progress(progress);
  }

  const Division& division_;
  std::span<const SimulatedNode> nodes_;
  const RunOptions& options_;
  Ranks* ranks_;
  std::vector<std::uint32_t> places_;
  std::uint32_t first_part_;
  /// By rank.
  std::vector<RankState> states_;
  /// By part; and by rank and then thread of this one.
  std::vector<Mail> to_ranks_;
  std::vector<Mail> from_ranks_;
  std::vector<Desk> desks_;
  std::vector<NodeReport> reports_;

  Meeting meeting_;
  std::uint32_t helpers_ = 0;
  /// Nothing once the run is over.
  std::optional<Window> window_;
  Outlook fabric_;
  bool has_failed_ = false;
  bool is_partial_ = false;

  std::uint64_t windows_ = 0;
  Clock::time_point progress_due_ = Clock::now() + kProgressPeriod;
  Bytes delivered_;
};

}  // namespace

std::optional<Outcome> simulate(const Division& division, std::span<const SimulatedNode> nodes,
                                const RunOptions& options, Ranks* ranks) {
  return Simulation{division, nodes, options, ranks}.run();
}

}  // namespace weft::runtime
