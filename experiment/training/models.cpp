#include "experiment/training/models.h"

#include <fmt/core.h>

#include <cmath>

#include "core/errors.h"

namespace weft::experiment {
namespace {

/// A transformer's layers. Embeddings, biases, norms and routers are left out.
struct ModelShape {
  Model model;
  std::int64_t layers;
  std::int64_t hidden;
  /// The width of keys, and of values: less than `hidden` where heads share them.
  std::int64_t key_width;
  std::int64_t feed_forward;
  /// Three if the feed-forward block is gated.
  std::int64_t matrices;
  std::int64_t sequence;
  std::int64_t experts = 1;
  std::int64_t experts_per_token = 1;
};

constexpr auto kModelShapes = std::to_array<ModelShape>({
    {Model::kGpt2, 12, 768, 768, 3072, 2, 1024},
    {Model::kBertLarge, 24, 1024, 1024, 4096, 2, 512},
    {Model::kLlama3With8b, 32, 4096, 1024, 14'336, 3, 8192},
    {Model::kLlama3With70b, 80, 8192, 1024, 28'672, 3, 8192},
    {Model::kGpt3, 96, 12'288, 12'288, 49'152, 2, 2048},
    {Model::kMixtral, 32, 4096, 1024, 14'336, 3, 32'768, 8, 2},
});

LayerCosts costs_of_model(const Training& training, const std::string& key) {
  const ModelShape& shape = *std::ranges::find(kModelShapes, *training.model, &ModelShape::model);
  if (!training.expert_gradients && shape.experts % training.expert != 0) {
    throw SettingError(key + ".expert",
                       shape.experts == 1
                           ? fmt::format("{} has no experts; leave it out", name_of(shape.model))
                           : fmt::format("{} has {} experts; use a number that divides that",
                                         name_of(shape.model), shape.experts));
  }
  const std::int64_t tokens = training.tokens.value_or(shape.sequence);
  const std::int64_t chosen = training.experts_per_token.value_or(shape.experts_per_token);
  const std::int64_t attention = 2 * shape.hidden * (shape.hidden + shape.key_width);
  const std::int64_t block = shape.matrices * shape.hidden * shape.feed_forward;
  // A multiplication and an addition for each weight that a token meets, and for each element of
  // each key and value in its sequence.
  const std::int64_t operations =
      2 * tokens *
      (attention + chosen * block + 2 * std::min(tokens, shape.sequence) * shape.hidden);
  // A teraflop a second is an operation a picosecond.
  const double picoseconds = static_cast<double>(operations) / training.tflops.value_or(400);
  if (picoseconds > static_cast<double>(seconds(3600).count())) {
    throw SettingError(key + ".tflops", "a layer would take over an hour; raise it");
  }
  const Bytes element = size_of(training.type);
  const bool is_mixture = shape.experts > 1;
  return {.layers = shape.layers,
          .forward = Time{std::llround(picoseconds)},
          .gradients = element * (attention + (is_mixture ? 0 : block)),
          .expert_gradients = element * (is_mixture ? block * shape.experts : 0),
          .activations = element * (tokens * shape.hidden),
          .experts_per_token = chosen};
}

void check_without_model(const Training& training, const std::string& key) {
  if (!training.forward || !training.gradients) {
    throw SettingError(key,
                       "it needs a model, such as `model: gpt2`, or else a layer's time and size, "
                       "such as `forward: 1ms, gradients: 25MB`");
  }
  if (training.tokens || training.tflops) {
    throw SettingError(key + (training.tokens ? ".tokens" : ".tflops"),
                       "only a model's times and sizes follow from it; name one");
  }
  if (!training.activations && training.tensor * training.pipeline * training.expert > 1) {
    throw SettingError(key,
                       "tensor, pipeline and expert parallelism send activations; give their size, "
                       "such as `activations: 8MB`");
  }
}

}  // namespace

LayerCosts layer_costs(const Training& training, const std::string& key) {
  if (!training.model) check_without_model(training, key);
  const LayerCosts usual = training.model ? costs_of_model(training, key) : LayerCosts{};
  const Time forward = training.forward.value_or(usual.forward);
  return {training.layers.value_or(usual.layers),
          forward,
          training.backward.value_or(forward * 2),
          training.gradients.value_or(usual.gradients),
          training.expert_gradients.value_or(usual.expert_gradients),
          training.activations.value_or(usual.activations),
          training.experts_per_token.value_or(usual.experts_per_token)};
}

}  // namespace weft::experiment
