/// `halving-doubling`: the algorithms of MPICH, after Thakur, Rabenseifner and Gropp.
///
/// A power of two of the ranks, the members, exchange with those whose number differs in one bit.
/// Each of the others gives its input to a neighbour first, and gets its result from it last.
#include <bit>

#include "experiment/collectives/cost_model.h"
#include "experiment/collectives/dataflow_builder.h"
#include "experiment/collectives/rank_order.h"

namespace weft::experiment {
namespace {

class HalvingPlanner {
 public:
  explicit HalvingPlanner(CollectivePlanner& collective)
      : job_(collective.job()),
        shape_(job_.shape()),
        builder_(collective),
        // Blocks lie in order of rank, and a half must be one range.
        order_(has_blocks(job_.operation) ? collective.all_ranks() : ranks_in_order(collective)),
        count_(std::bit_floor(order_.size())),
        halves_(has_blocks(job_.operation) || CostModel{collective}.halving_pays()) {}

  void plan() && {
    // A step that began early would take the link from the one before, on which a peer waits.
    // In a broadcast only the root's link is full, and no order keeps it busier.
    if (job_.operation != Operation::kBroadcast) builder_.send_in_order();
    const auto steps = static_cast<std::int64_t>(std::bit_width(order_.size() - 1));
    if (order_.size() == 1) {
      builder_.send(builder_.input(Rank{}), Rank{}, Area::kOutput);
    } else if (job_.operation == Operation::kBarrier && count_ < order_.size()) {
      disseminate();
    } else {
      choose_members();
      fold();
      halves_ ? halve_and_double() : exchange_whole();
      unfold();
    }
    std::move(builder_).finish(job_.size,
                               halves_ && !has_blocks(job_.operation) ? 2 * steps : steps);
  }

 private:
  using Area = DataflowBuilder::Area;
  using Value = DataflowBuilder::Value;

  struct Member {
    Rank rank{};
    /// The neighbour for which it stands in.
    std::optional<Rank> guest;
    Value held;
  };

  [[nodiscard]] bool combines() const {
    return reduces(job_.operation) || job_.operation == Operation::kBarrier;
  }
  static Area area_for(bool is_final) { return is_final ? Area::kOutput : Area::kScratch; }

  /// In round k each rank hears from the one 2^k before it, and so in the end of all.
  void disseminate() {
    const std::size_t ranks = order_.size();
    std::vector<Value> heard;
    for (const Rank rank : order_) heard.push_back(builder_.input(rank));
    for (std::size_t distance = 1; distance < ranks; distance *= 2) {
      const std::vector<Value> before = heard;
      for (std::size_t at = 0; at < ranks; ++at) {
        heard[at] = add(before[at], before[(at + ranks - distance) % ranks], Area::kScratch);
      }
    }
  }

  /// The root becomes member 0. Halving starts with the highest bit and the largest message, so
  /// where the order is free, that bit must lead to the nearest rank.
  void choose_members() {
    std::vector<Member> in_order;
    std::size_t root = 0;
    for (std::size_t at = 0; at < order_.size(); ++at) {
      Member member{order_[at]};
      if (in_order.size() < order_.size() - count_) member.guest = order_[++at];
      if (has_root(job_.operation)) {
        if (member.guest == job_.root) std::swap(member.rank, *member.guest);
        if (member.rank == job_.root) root = in_order.size();
      }
      in_order.push_back(member);
    }
    const bool reverses = halves_ && !has_blocks(job_.operation);
    for (std::size_t index = 0; index < count_; ++index) {
      std::size_t reversed = 0;
      for (std::size_t bit = 1; bit < count_; bit *= 2) {
        reversed = 2 * reversed + ((index & bit) != 0 ? 1 : 0);
      }
      members_.push_back(in_order[(reverses ? reversed : index) ^ root]);
    }
  }

  /// The part of the result that members `first` and on work out.
  [[nodiscard]] Share range_of(std::size_t first, std::size_t count) const {
    const auto start = [&](std::size_t member) {
      if (member == count_) return job_.size;
      if (has_blocks(job_.operation)) return shape_.block(members_[member].rank).offset;
      return share_of(job_.size, Bytes{8}, static_cast<std::int64_t>(count_),
                      static_cast<std::int64_t>(member))
          .offset;
    };
    return {start(first), start(first + count) - start(first)};
  }

  /// Sends `other` to the rank of `own`.
  Value add(const Value& own, const Value& other, Area into, bool other_first = false) {
    std::array operands{own, builder_.send(other, own.rank, Area::kScratch)};
    if (other_first) std::swap(operands[0], operands[1]);
    return builder_.combine(operands, into);
  }

  void fold() {
    for (auto& [rank, guest, held] : members_) {
      held = builder_.input(rank);
      if (!combines()) held = builder_.send(held, rank, Area::kOutput);
      if (!guest) continue;
      const Value theirs = builder_.input(*guest);
      held = combines() ? add(held, theirs, Area::kScratch)
                        : DataflowBuilder::join(held, builder_.send(theirs, rank, Area::kOutput));
    }
  }

  void unfold() {
    for (const auto& [rank, guest, held] : members_) {
      if (!guest || job_.operation == Operation::kReduce) continue;
      builder_.send(held.part(shape_.owed_to(*guest)), *guest, Area::kOutput);
    }
  }

  /// Sets what each member holds to `step(member, own, partner's)`, of what they held before.
  void round(std::size_t distance, auto&& step) {
    const std::vector<Member> before = members_;
    for (std::size_t at = 0; at < count_; ++at) {
      members_[at].held = step(at, before[at].held, before[at ^ distance].held);
    }
  }

  /// Recursive doubling, or a binomial tree to or from the root.
  void exchange_whole() {
    for (std::size_t bit = 1; bit < count_; bit *= 2) {
      const std::size_t distance = job_.operation == Operation::kBroadcast ? count_ / 2 / bit : bit;
      round(distance, [&](std::size_t at, const Value& own, const Value& other) {
        if (job_.operation == Operation::kBroadcast) {
          return at % (2 * distance) == distance ? builder_.send(other, own.rank, Area::kOutput)
                                                 : own;
        }
        if (job_.operation == Operation::kReduce && at % (2 * distance) != 0) return own;
        // All must get the same bits, even of the minimum of two zeros.
        return add(own, other, area_for(2 * distance == count_), (at & distance) != 0);
      });
    }
  }

  void halve_and_double() {
    if (job_.operation != Operation::kAllGather) {
      for (std::size_t distance = count_ / 2; distance > 0; distance /= 2) halve(distance);
    }
    if (job_.operation != Operation::kReduceScatter) {
      for (std::size_t distance = 1; distance < count_; distance *= 2) redouble(distance);
    }
  }

  /// A step of a reduce-scatter, or of a broadcast's scatter.
  void halve(std::size_t distance) {
    round(distance, [&](std::size_t at, const Value& own, const Value& other) {
      const Share half = range_of(at - at % distance, distance);
      if (combines()) return add(own.part(half), other.part(half), area_for(distance == 1));
      return at % (2 * distance) == distance
                 ? builder_.send(other.part(half), own.rank, Area::kOutput)
                 : own;
    });
  }

  /// A step of an all-gather, or of a reduce's gather.
  void redouble(std::size_t distance) {
    round(distance, [&](std::size_t at, const Value& own, const Value& other) {
      const bool leads = at % (2 * distance) == 0;
      // Whoever has scattered a range still has all of it.
      if (job_.operation == (leads ? Operation::kBroadcast : Operation::kReduce)) return own;
      const Share half = range_of((at ^ distance) - at % distance, distance);
      return DataflowBuilder::join(own, builder_.send(other.part(half), own.rank, Area::kOutput));
    });
  }

  const CollectiveJob& job_;
  sharp::Shape shape_;
  DataflowBuilder builder_;
  RankOrder order_;
  /// Of the members.
  std::size_t count_;
  /// Otherwise every message holds the whole tensor.
  bool halves_;
  std::vector<Member> members_;
};

}  // namespace

void plan_halving_doubling(CollectivePlanner& collective) { HalvingPlanner{collective}.plan(); }

}  // namespace weft::experiment
