/// A collective as a step of a task: its input may be made bit by bit, and it tells of each part
/// of the result. So one stage can be a whole task, or run between the steps of another algorithm.
#pragma once

#include <functional>

#include "hostagent/tensor.h"
#include "sharp/operation.h"

namespace weft::hostagent {

/// A ring takes its input in steps, a segment of each channel at a time; other stages have one
/// step. The input of all steps before `step` is ready, and that of `step` up to `end`.
struct InputMark {
  std::int64_t step = 0;
  Bytes end;

  [[nodiscard]] bool covers(std::int64_t wanted, Share part) const {
    return wanted < step || (wanted == step && part.end() <= end);
  }
};
inline constexpr InputMark kWholeInput{std::numeric_limits<std::int64_t>::max()};

struct StageContext {
  std::span<const roce::ConnectionPlan> connections;
  Verbs& verbs;
  Reducer& reducer;
  Memory input;
  /// Peers may write to it, and have theirs at the same address.
  Memory output;
  /// Called once for each part of the output that the rank is owed, as it gets its final value.
  std::function<void(Share)> on_result;

  /// Combines the rank's own operand with the partial result that a peer has written.
  void reduce_into_output(sharp::Reduction reduction, Share part) const {
    if (output.data == nullptr) return;
    const Memory out = output.part(part);
    const std::array<const std::byte*, 2> operands{out.data, input.part(part).data};
    sharp::reduce(reduction, operands, out.bytes());
  }
};

/// Its functions are those of a `Task`.
class Stage {
 public:
  virtual ~Stage() = default;

  virtual void supply(Time now, InputMark mark) = 0;
  virtual void handle_completion(Time now, const roce::Completion& completion) = 0;
  virtual void handle_timer(Time /*now*/) {}
  [[nodiscard]] virtual Time deadline() const { return kNever; }
  /// Whether the rank has more to do than to wait for what it is owed: to pass something on, or
  /// to hear from the others at a barrier.
  [[nodiscard]] virtual bool has_duties() const { return false; }
  /// For whom a stage waits that lacks part of its result.
  [[nodiscard]] virtual Complaint complaint() const = 0;
};

using StageFactory = std::function<std::unique_ptr<Stage>(const StageContext&)>;

/// A task that is one stage over the whole tensor.
std::unique_ptr<Task> make_one_stage_task(const TaskContext& context, const sharp::Shape& shape,
                                          sharp::Reduction reduction, Rank rank,
                                          const StageFactory& make_stage);

}  // namespace weft::hostagent
