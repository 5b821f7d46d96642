#include "sharp/engine.h"

namespace weft::sharp {
namespace {

/// A job's trees stand together.
template <class Row>
void report_by_job(const std::deque<TreeNode>& trees, std::vector<Row>& rows) {
  for (const TreeNode& tree : trees) {
    if (rows.empty() || rows.back().job != tree.plan().job)
      rows.push_back({.job = tree.plan().job});
    tree.report(rows.back());
  }
}

}  // namespace

Engine::Engine(NodeId node, const EnginePlan& plan)
    : alu_rate_(plan.settings.alu_rate),
      endpoint_(node, plan.nic),
      policy_(
          std::visit([&](const auto& kind) { return kind.make(plan.settings.slots_in_memory()); },
                     plan.settings.policy)) {
  for (const TreeNodePlan& each : plan.trees) {
    const auto index = static_cast<std::uint32_t>(trees_.size());
    TreeNode& tree = trees_.emplace_back(each, index, plan.payload, *policy_, endpoint_);
    TreeNodePlan::for_each_connection(each, [&](const auto&) { owners_.push_back(&tree); });
    if (each.until != kNever) doomed_.push_back(&tree);
  }
  std::ranges::stable_sort(doomed_, std::greater{},
                           [](const TreeNode* tree) { return tree->plan().until; });
}

void Engine::handle_frame(Time now, const Frame& frame) {
  endpoint_.handle_frame(now, frame);
  make_progress(now);
}

void Engine::handle_timer(Time now) {
  for (; !doomed_.empty() && doomed_.back()->plan().until <= now; doomed_.pop_back()) {
    doomed_.back()->give_up(now);
  }
  endpoint_.handle_timer(now);
  make_progress(now);
}

Time Engine::deadline() const {
  return std::min({endpoint_.deadline(), alu_.empty() ? kNever : alu_.front().done,
                   doomed_.empty() ? kNever : doomed_.back()->plan().until});
}

void Engine::make_progress(Time now) {
  while (const auto completion = endpoint_.poll_completion()) {
    if (completion->direction != roce::Direction::kReceive ||
        completion->status != roce::Status::kSuccess) {
      continue;
    }
    TreeNode* tree = owners_[roce::index_of(completion->qpn)];
    if (const auto work = tree->handle_receive(now, completion->qpn)) {
      const Time start = alu_.empty() ? now : std::max(now, alu_.back().done);
      const Time takes = time_to_send(work->operands, alu_rate_);
      busy_ += takes;
      alu_.push_back({start + takes, busy_, tree, work->chunk});
    }
  }
  for (; !alu_.empty() && alu_.front().done <= now; alu_.pop_front()) {
    alu_.front().tree->finish_chunk({now, alu_.front().busy}, alu_.front().chunk);
  }
}

void Engine::report(NodeReport& report) const {
  report_by_job(trees_, report.jobs);
  endpoint_.report(report);
}

void Engine::report(LiveCounters& counters) const {
  report_by_job(trees_, counters.trees);
  endpoint_.report(counters);
}

}  // namespace weft::sharp
