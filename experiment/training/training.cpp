/// The `training` workload: the steps of a model that is split in four ways, as a graph for each
/// rank.
#include <fmt/core.h>

#include "core/errors.h"
#include "core/quantity.h"
#include "experiment/diagnosis/findings.h"
#include "experiment/planner.h"
#include "experiment/training/graph_builder.h"
#include "experiment/training/models.h"

namespace weft::experiment {
namespace {

/// One of `parts` equal shares, in whole elements.
Bytes elements_in_share(Bytes size, std::int64_t parts, sharp::DataType type) {
  return size_of(type) * divide_up(size.count(), size_of(type).count() * parts);
}

/// Ranks count through a tensor group first, then through the replicas, then through the stages.
class RankSchedule {
 public:
  RankSchedule(GraphBuilder& graph, const Training& training, const LayerCosts& costs,
               std::int64_t replicas, std::int64_t rank)
      : graph_(graph),
        training_(training),
        costs_(costs),
        rank_(rank),
        stride_(replicas * training.tensor),
        stage_(rank / stride_),
        layers_(costs.layers / training.pipeline +
                (stage_ < costs.layers % training.pipeline ? 1 : 0)),
        activations_(elements_in_share(costs.activations, 1, training.type)) {
    const std::int64_t tensor = training.tensor;
    const std::int64_t replica = rank % stride_ / tensor;
    const std::int64_t place = replica % training.expert;
    const auto add_gradients = [&](const char* name, std::int64_t first, std::int64_t ranks,
                                   Bytes feed_forward, Bytes attention) {
      if (ranks > 1) gradients_.push_back({group_name(name, first), feed_forward, attention});
    };
    tensor_group_ = group_name("tensor", rank - rank % tensor);
    expert_group_ = group_name("expert", rank - place * tensor);
    const Bytes dense = elements_in_share(costs.gradients, tensor, training.type);
    const Bytes half = elements_in_share(dense, 2, training.type);
    add_gradients("data", rank - replica * tensor, replicas, half, dense - half);
    // With all experts on each replica, theirs go with the others.
    const Bytes experts =
        elements_in_share(costs.expert_gradients, tensor * training.expert, training.type);
    if (training.expert > 1) {
      add_gradients("experts' data", rank - (replica - place) * tensor, replicas / training.expert,
                    experts, Bytes{});
    } else if (!gradients_.empty()) {
      gradients_.front().feed_forward += experts;
    }
  }

  /// One forward and one backward in turn, after as many forwards as there are later stages.
  /// Returns the step's last node.
  std::uint32_t add_step() {
    const std::int64_t count = training_.microbatches;
    const std::int64_t ahead = std::min(count, training_.pipeline - 1 - stage_);
    for (std::int64_t turn = 0; turn < count + ahead; ++turn) {
      if (turn < count) add_forward();
      if (turn >= ahead) add_backward(turn == count + ahead - 1);
    }
    add_update();
    return last_.front();
  }

 private:
  /// Those that one group reduces.
  struct Gradients {
    std::string group;
    /// Of a layer's two blocks.
    Bytes feed_forward;
    Bytes attention;
    /// Worked out, and in no bucket yet.
    Bytes loose;
    /// The sizes of this step's so far.
    std::vector<Bytes> buckets;
  };

  static std::string group_name(const char* kind, std::int64_t first) {
    return fmt::format("the {} group of rank {}", kind, first);
  }
  static std::string pair_name(std::int64_t from, std::int64_t to) {
    return fmt::format("rank {} to rank {}", from, to);
  }

  void compute(Time duration) {
    last_ = {graph_.add_work(hostagent::GraphNode::Kind::kGpu, duration, last_)};
  }
  void sum_activations() {
    if (training_.tensor == 1) return;
    last_ = {graph_.add_collective(tensor_group_,
                                   {Traffic::kTensor, Operation::kAllReduce, activations_}, last_)};
  }
  void route_tokens() {
    if (training_.expert == 1) return;
    last_ = {graph_.add_collective(
        expert_group_,
        {Traffic::kExpert, Operation::kAllToAll, activations_ * costs_.experts_per_token}, last_)};
  }
  /// A layer's two blocks each take half of its time.
  void add_attention(Time layer) {
    compute(layer / training_.tensor / 2);
    sum_activations();
  }
  void add_feed_forward(Time layer) {
    route_tokens();
    compute(layer / training_.tensor - layer / training_.tensor / 2);
    route_tokens();
    sum_activations();
  }

  [[nodiscard]] bool has_stage(std::int64_t ahead) const {
    return stage_ + ahead >= 0 && stage_ + ahead < training_.pipeline;
  }
  void receive(std::int64_t ahead) {
    if (!has_stage(ahead)) return;
    last_ = {graph_.add_receive(pair_name(rank_ + ahead * stride_, rank_),
                                {Traffic::kPipeline, {}, activations_}, last_)};
  }
  /// Nothing here waits for it.
  void send(std::int64_t ahead) {
    if (!has_stage(ahead)) return;
    const std::int64_t peer = rank_ + ahead * stride_;
    graph_.add_send(pair_name(rank_, peer), static_cast<std::uint32_t>(peer),
                    {Traffic::kPipeline, {}, activations_}, last_);
  }

  void add_forward() {
    receive(-1);
    for (std::int64_t layer = 0; layer < layers_; ++layer) {
      add_attention(costs_.forward);
      add_feed_forward(costs_.forward);
    }
    send(1);
  }

  /// Gradients add up over the microbatches, so only the last one's are sent.
  void add_backward(bool is_last) {
    receive(1);
    for (std::int64_t layer = 0; layer < layers_; ++layer) {
      add_feed_forward(costs_.backward);
      if (is_last) fill_buckets(&Gradients::feed_forward);
      add_attention(costs_.backward);
      if (is_last) fill_buckets(&Gradients::attention);
    }
    send(-1);
  }

  void fill_buckets(Bytes Gradients::*block) {
    for (Gradients& gradients : gradients_) gradients.loose += gradients.*block;
    if (training_.overlap) reduce_buckets(false);
  }

  void reduce_buckets(bool even_if_short) {
    const Bytes element = size_of(training_.type);
    const Bytes full = element * (training_.bucket / element);
    const Operation operation =
        training_.sharded ? Operation::kReduceScatter : Operation::kAllReduce;
    for (Gradients& gradients : gradients_) {
      while (gradients.loose >= (even_if_short ? element : full)) {
        const Bytes size = gradients.buckets.emplace_back(std::min(gradients.loose, full));
        gradients.loose -= size;
        under_way_.push_back(
            graph_.add_collective(gradients.group, {Traffic::kData, operation, size}, last_));
      }
    }
  }

  void await_buckets() {
    last_.insert(last_.end(), under_way_.begin(), under_way_.end());
    under_way_.clear();
  }

  void add_update() {
    reduce_buckets(true);
    await_buckets();
    compute(training_.optimizer);
    for (Gradients& gradients : gradients_) {
      for (const Bytes size : std::exchange(gradients.buckets, {})) {
        if (!training_.sharded) break;
        under_way_.push_back(graph_.add_collective(
            gradients.group, {Traffic::kData, Operation::kAllGather, size}, last_));
      }
    }
    await_buckets();
    compute(Time{});
  }

  GraphBuilder& graph_;
  const Training& training_;
  const LayerCosts& costs_;
  std::int64_t rank_;
  /// From a rank to its peer in the next stage.
  std::int64_t stride_;
  std::int64_t stage_;
  std::int64_t layers_;
  Bytes activations_;
  std::string tensor_group_;
  std::string expert_group_;
  std::vector<Gradients> gradients_;
  /// What the rank's next operation waits for.
  GraphBuilder::Nodes last_;
  GraphBuilder::Nodes under_way_;
};

std::vector<NodeId> hosts_to_train_on(const Training& training, Planner& planner,
                                      const std::string& key) {
  const std::int64_t replica = training.tensor * training.pipeline;
  Placement placement = training.placement;
  if (training.data) placement.count = *training.data * replica;
  std::vector<NodeId> hosts = planner.hosts().place(training.ranks, placement, key);
  if (std::ssize(hosts) % replica != 0) {
    throw SettingError(key, fmt::format("tensor x pipeline is {}, which does not divide the {} "
                                        "hosts; change them, or set `data` to use fewer",
                                        replica, hosts.size()));
  }
  return hosts;
}

void check_split(const Training& training, const LayerCosts& costs, std::int64_t replicas,
                 const std::string& key) {
  if (replicas % training.expert != 0) {
    throw SettingError(key + ".expert",
                       fmt::format("expert groups are made of the {} data-parallel replicas; use a "
                                   "number that divides that",
                                   replicas));
  }
  if (training.pipeline > costs.layers) {
    throw SettingError(key + ".pipeline",
                       fmt::format("each of {} stages needs a layer, and there are {}; lower it or "
                                   "raise `layers`",
                                   training.pipeline, costs.layers));
  }
  if (costs.activations * costs.experts_per_token > kTensorSizes.high) {
    throw SettingError(key, fmt::format("a microbatch would send over {} at once; make it smaller",
                                        to_text(kTensorSizes.high)));
  }
  if (training.tensor_algorithm == Algorithm::kDirect) {
    throw SettingError(key + ".tensor_algorithm",
                       "direct is the all-to-all's; use another, such as ring or nvls");
  }
}

}  // namespace

void Training::plan(Planner& planner, const std::string& key) const {
  const LayerCosts costs = layer_costs(*this, key);
  const std::vector<NodeId> hosts = hosts_to_train_on(*this, planner, key);
  const std::int64_t replicas = std::ssize(hosts) / (tensor * pipeline);
  check_split(*this, costs, replicas, key);
  GraphBuilder graph{
      fmt::format("{}, {}", model ? name_of(*model) : "training", count_of(costs.layers, "layer")),
      hosts, key};
  graph.job().step_ends.resize(steps - 1);
  for (std::int64_t rank = 0; rank < std::ssize(hosts); ++rank) {
    graph.begin_rank();
    RankSchedule own{graph, *this, costs, replicas, rank};
    for (std::vector<std::uint32_t>& ends : graph.job().step_ends) ends.push_back(own.add_step());
    own.add_step();
  }
  std::move(graph).plan(planner, *this, {tensor_algorithm, type});
}

}  // namespace weft::experiment
