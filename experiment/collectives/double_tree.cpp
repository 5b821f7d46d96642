/// `tree`: the double binary tree of Sanders, Speck and Träff, laid over servers as NCCL does.
///
/// Two trees join the servers, and each carries half of the tensor. A server with children in one
/// is a leaf in the other, so none sends more than twice the tensor. Servers with several ranks
/// have a pair of trees for each NIC.
#include <fmt/core.h>

#include <bit>

#include "experiment/collectives/dataflow_builder.h"
#include "experiment/collectives/rank_order.h"

namespace weft::experiment {
namespace {

/// Node 0 has one child, and the others form a binary tree in order: every subtree is a run of
/// neighbours, and odd nodes are leaves.
std::size_t parent_in_order(std::size_t node, std::size_t count) {
  const std::size_t bit = std::size_t{1} << std::countr_zero(node);
  const std::size_t parent = (node ^ bit) | (bit << 1);
  return parent < count ? parent : node ^ bit;
}

/// Who stands at `node` in the second tree: the first mirrored or shifted, so that odd and even
/// change places. The first `fixed` nodes stay.
std::size_t in_second_tree(std::size_t node, std::size_t count, std::size_t fixed) {
  if (node < fixed) return node;
  const std::size_t moved = count - fixed;
  return fixed + (moved % 2 == 0 ? count - 1 - node : (node - fixed + 1) % moved);
}

class DoubleTreePlanner {
 public:
  explicit DoubleTreePlanner(CollectivePlanner& collective)
      : collective_(collective),
        job_(collective.job()),
        graph_(collective.planner().graph()),
        builder_(collective) {
    for (RankOrder& ranks : ranks_by_server(collective)) {
      Server& server = servers_.emplace_back(Server{std::move(ranks)});
      if (needs_chains(server.ranks)) server.rings = rings_through(collective, server.ranks);
    }
    if (!has_root(job_.operation)) return;
    std::ranges::rotate(servers_, std::ranges::find_if(servers_, [&](const Server& server) {
                          return std::ranges::count(server.ranks, job_.root) > 0;
                        }));
  }

  void plan() && {
    const Server& smallest = *std::ranges::min_element(
        servers_, {}, [](const Server& server) { return server.ranks.size(); });
    const std::int64_t halves = servers_.size() > 1 ? 2 : 1;
    const std::int64_t most = halves == 1 && !smallest.rings.empty() ? std::ssize(smallest.rings)
                                                                     : std::ssize(smallest.ranks);
    const Bytes mtu = collective_.planner().experiment().nic.mtu;
    const std::int64_t channels = std::clamp<std::int64_t>(job_.size / (mtu * halves), 1, most);
    parts_ = channels * halves;

    for (std::int64_t index = 0; index < channels * halves; ++index) {
      const Share part = share_of(builder_.whole().size, Bytes{8}, channels * halves, index);
      if (part.size == Bytes{}) break;
      const std::int64_t channel = index / halves;
      const Rank lead = smallest.ranks[channel % smallest.ranks.size()];
      plan_part(part, grow(channel, lead, index % halves == 1));
    }
    const std::int64_t passes = has_root(job_.operation) ? 1 : 2;
    std::move(builder_).finish(job_.size * passes / channels, height_ * passes);
  }

 private:
  using Area = DataflowBuilder::Area;
  using Value = DataflowBuilder::Value;

  struct Server {
    RankOrder ranks;
    /// Chains follow these. Without them the ranks form a binary tree.
    std::vector<RankOrder> rings;
  };

  /// Without a scale-up switch, only a chain keeps to a server's links. A large torus would make
  /// it too long.
  [[nodiscard]] bool needs_chains(const RankOrder& ranks) const {
    constexpr std::size_t kLongestChain = 16;
    return ranks.size() > 2 && ranks.size() <= kLongestChain &&
           !has_scale_up_switch(graph_, collective_.host(ranks.front()));
  }

  /// The rank whose NIC the channel uses: that on the rail of `lead`, if there is one.
  [[nodiscard]] Rank gate_of(const Server& server, std::int64_t channel, Rank lead) const {
    const auto rail_of = [&](Rank rank) { return graph_.info(collective_.host(rank)).rail; };
    const Rank in_turn = server.ranks[channel % server.ranks.size()];
    if (rail_of(in_turn) == rail_of(lead)) return in_turn;
    const auto same = std::ranges::find(server.ranks, rail_of(lead), rail_of);
    return same == server.ranks.end() ? in_turn : *same;
  }

  /// Hangs the server's other ranks below `top`.
  void grow_inside(const Server& server, std::int64_t channel, Rank gate, Rank top) {
    const bool is_chain = !server.rings.empty();
    RankOrder order = is_chain ? server.rings[channel % server.rings.size()] : server.ranks;
    std::ranges::rotate(order, std::ranges::find(order, is_chain ? top : gate));
    if (!is_chain && top != gate) {
      std::erase(order, top);
      children_[number(top)].push_back(gate);
    }
    for (std::size_t at = 1; at < order.size(); ++at) {
      children_[number(order[is_chain ? at - 1 : (at - 1) / 2])].push_back(order[at]);
    }
  }

  /// Fills `children_`, and returns the top.
  Rank grow(std::int64_t channel, Rank lead, bool is_second) {
    children_.assign(job_.ranks.size(), {});
    const std::size_t fixed = has_root(job_.operation) ? 1 : 0;
    RankOrder gates;
    for (std::size_t node = 0; node < servers_.size(); ++node) {
      const Server& server =
          servers_[is_second ? in_second_tree(node, servers_.size(), fixed) : node];
      gates.push_back(gate_of(server, channel, lead));
      grow_inside(server, channel, gates.back(), node < fixed ? job_.root : gates.back());
    }
    for (std::size_t node = 1; node < gates.size(); ++node) {
      children_[number(gates[parent_in_order(node, gates.size())])].push_back(gates[node]);
    }
    return fixed > 0 ? job_.root : gates.front();
  }

  void plan_part(Share part, Rank top) {
    height_ = std::max(height_, height_below(top));
    const Value result = job_.operation == Operation::kBroadcast
                             ? builder_.send(builder_.input(top).part(part), top, Area::kOutput)
                             : sum_below(top, part, Area::kOutput);
    if (job_.operation != Operation::kReduce) pass_down(result);
  }

  /// A rank hears from two children at once, or sends to two. Its link to a scale-up switch
  /// carries every part.
  [[nodiscard]] std::int64_t sharers(Rank a, Rank b) const {
    const NodeId host = collective_.host(a);
    const bool carries_all = has_scale_up_switch(graph_, host) &&
                             graph_.info(host).server == graph_.info(collective_.host(b)).server;
    return std::max<std::int64_t>(2, carries_all ? parts_ : 0);
  }

  [[nodiscard]] std::int64_t height_below(Rank rank) const {
    std::int64_t height = 0;
    for (const Rank child : children_[number(rank)]) {
      height = std::max(height, 1 + height_below(child));
    }
    return height;
  }

  Value sum_below(Rank rank, Share part, Area into) {
    std::vector operands{builder_.input(rank).part(part)};
    for (const Rank child : children_[number(rank)]) {
      operands.push_back(builder_.send(sum_below(child, part, Area::kScratch), rank, Area::kScratch,
                                       sharers(rank, child)));
    }
    return builder_.combine(operands, into);
  }

  void pass_down(const Value& result) {
    for (const Rank child : children_[number(result.rank)]) {
      pass_down(builder_.send(result, child, Area::kOutput, sharers(result.rank, child)));
    }
  }

  CollectivePlanner& collective_;
  const CollectiveJob& job_;
  const topologies::Graph& graph_;
  DataflowBuilder builder_;
  /// The root's comes first.
  std::vector<Server> servers_;
  /// By rank, in the tree that is being planned.
  std::vector<RankOrder> children_;
  std::int64_t parts_ = 0;
  std::int64_t height_ = 0;
};

}  // namespace

void plan_double_tree(CollectivePlanner& collective) {
  const Operation operation = collective.job().operation;
  if (!has_blocks(operation)) return DoubleTreePlanner{collective}.plan();
  collective.fall_back(
      Algorithm::kRing,
      fmt::format("a tree has no {}: every block would cross its top", spelt_out(operation)));
}

}  // namespace weft::experiment
