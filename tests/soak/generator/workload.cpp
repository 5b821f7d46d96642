/// A few items of any kind that reads no file, each of some thousand packets at most.
#include "tests/soak/generator/draft.h"

namespace weft::soak {
namespace {

constexpr std::int64_t kItemPackets = 1500;

/// For each of so many senders. Half are tiny or small, where the edge cases are.
std::int64_t size_for(Draft& draft, std::int64_t senders) {
  const std::int64_t most = std::max<std::int64_t>(draft.mtu * kItemPackets / senders, 16);
  if (draft.dice.one_in(2)) return draft.dice.between(most / 8, most);
  if (draft.dice.one_in(4)) return draft.mtu * draft.dice.between(1, 3) + draft.dice.between(-1, 1);
  return draft.dice.spread(1, most);
}

Keys with_amount(Draft& draft, Keys item, std::int64_t senders) {
  // Each queue pair of a timed flow sends 64 KiB at least.
  if (senders * 65'536 < draft.mtu * kItemPackets && draft.dice.one_in(5)) {
    return item.set("duration", in_ns(draft.dice.spread(1, draft.mtu * 20 / senders)));
  }
  return item.set("size", size_for(draft, senders));
}

Keys between_two(Draft& draft, const std::string& kind) {
  Words ends = draft.dice.several(draft.hosts(), 2);
  Words others = draft.names_in(topologies::Role::kStorage);
  for (const std::string& name : draft.names_in(topologies::Role::kMemory)) others.push_back(name);
  if (!others.empty() && draft.dice.one_in(2)) {
    const std::int64_t end = draft.dice.between(0, 1);
    ends[end] = draft.dice.pick(others);
  }
  return draft.keys().set("kind", kind).set("from", ends[0]).set("to", ends[1]);
}

Keys flow(Draft& draft) { return with_amount(draft, between_two(draft, "flow"), 1); }

Keys incast(Draft& draft) {
  const std::int64_t senders = draft.dice.between(1, std::ssize(draft.hosts()) - 1);
  return with_amount(
      draft, draft.keys().set("kind", "incast").pick("to", draft.hosts()).set("senders", senders),
      senders);
}

Keys permutation(Draft& draft) {
  return with_amount(draft, draft.keys().set("kind", "permutation"), std::ssize(draft.hosts()));
}

Keys checkpoint(Draft& draft) {
  if (draft.names_in(topologies::Role::kStorage).empty()) return incast(draft);
  return with_amount(draft, draft.keys().set("kind", "checkpoint"), std::ssize(draft.hosts()));
}

Keys poisson(Draft& draft) {
  return draft.keys()
      .set("kind", "poisson")
      .set("sizes", fmt::format("[[1, 0], [{}, 60], [{}, 100]]", draft.mtu, draft.mtu * 60))
      .pick("load", {"0.2", "0.7", "2"})
      .set("duration", in_ns(draft.mtu * 30 / std::ssize(draft.hosts())))
      .maybe(3, "to", list_of(draft.dice.several(draft.hosts(), 2)));
}

Keys transfer(Draft& draft) {
  Dice& dice = draft.dice;
  const std::string service = draft.needs_acks ? "rc" : dice.pick({"rc", "rc", "uc", "ud"});
  const std::int64_t count = dice.spread(1, 100);
  Keys item = between_two(draft, "transfer").set("service", service).set("count", count);
  Words verbs{"send"};
  if (service != "ud") verbs.emplace_back("write");
  if (service == "rc") {
    verbs.insert(verbs.end(), {"read", "read", "fetch-add", "compare-swap"});
    item.maybe(3, "connect", "cm");
  }
  const std::string verb = dice.pick(verbs);
  item.set("verb", verb);
  if (verb == "fetch-add" || verb == "compare-swap") return item;
  if (verb != "read") item.maybe(2, "immediate", "true");
  const std::int64_t size = dice.one_in(12) ? 0 : size_for(draft, count * 2);
  return item.set("size", service == "ud" ? std::min(size, draft.mtu) : size)
      .maybe(3, "segments", dice.between(2, 16));
}

std::string any_algorithm(Dice& dice) {
  return dice.pick({"ring", "ring", "tree", "halving-doubling", "parameter-server", "hierarchical",
                    "hierarchical-sharp", "sharp", "sharp", "sharp", "nvls", "nvls-sharp", "auto",
                    "auto-hosts"});
}

/// Returns the ranks, or nothing if Weft chooses among them.
Words add_ranks(Draft& draft, Keys& item) {
  Words ranks = draft.hosts();
  const std::int64_t count = draft.dice.between(2, std::min<std::int64_t>(std::ssize(ranks), 24));
  if (ranks.size() > 24 || draft.dice.one_in(2)) {
    ranks = draft.dice.several(ranks, count);
    item.set("ranks", list_of(ranks));
  }
  item.maybe_pick(5, "placement", {"packed", "spread", "random"});
  return ranks;
}

void add_tensor(Draft& draft, Keys& item, std::int64_t ranks, bool is_fixed_point = false) {
  using Type = std::pair<std::string, std::int64_t>;
  std::vector<Type> types{{"float32", 4}, {"float16", 2}, {"bfloat16", 2}};
  if (!is_fixed_point) {
    types.insert(types.end(), {{"float64", 8},
                               {"float8_e4m3", 1},
                               {"float8_e5m2", 1},
                               {"int8", 1},
                               {"uint8", 1},
                               {"int32", 4},
                               {"int64", 8}});
  }
  const auto [type, element] = draft.dice.among(types);
  // The check of a result costs more than its packets.
  const std::int64_t size = size_for(draft, ranks * std::max<std::int64_t>(draft.mtu / 512, 2));
  item.set("dtype", type).set("size", divide_up(size, element) * element);
}

Keys collective(Draft& draft) {
  Dice& dice = draft.dice;
  const std::string kind = dice.pick({"allreduce", "allreduce", "allreduce", "reduce", "broadcast",
                                      "reducescatter", "allgather", "barrier"});
  const bool is_fixed_point = kind == "allreduce" && dice.one_in(10);
  Keys item = draft.keys()
                  .set("kind", kind)
                  .set("algorithm", is_fixed_point ? "sharp-fixed" : any_algorithm(dice));
  const Words ranks = add_ranks(draft, item);
  if (kind != "barrier") add_tensor(draft, item, std::ssize(ranks), is_fixed_point);
  if (kind.find("reduce") != std::string::npos) {
    item.maybe_pick(2, "op", is_fixed_point ? Words{"avg"} : Words{"prod", "min", "max", "avg"});
  }
  if (kind == "reduce" || kind == "broadcast") item.maybe_pick(2, "root", ranks);
  return item;
}

Keys all_to_all(Draft& draft) {
  Keys item = draft.keys().set("kind", "alltoall").maybe_pick(3, "skew", {"0.5", "2"});
  add_tensor(draft, item, std::ssize(add_ranks(draft, item)));
  return item;
}

Keys training(Draft& draft) {
  // Two jobs share no host.
  if (std::exchange(draft.has_training, true)) return collective(draft);
  Dice& dice = draft.dice;
  const std::int64_t hosts = std::min<std::int64_t>(std::ssize(draft.hosts()), 12);
  const std::int64_t tensor = dice.between(1, 2);
  const std::int64_t pipeline = dice.between(1, std::min<std::int64_t>(hosts / tensor, 3));
  const std::int64_t data = dice.between(1, hosts / tensor / pipeline);
  const std::int64_t most = draft.mtu * 4;
  Keys item = draft.keys()
                  .set("kind", "training")
                  .set("data", data)
                  .set("tensor", tensor)
                  .set("pipeline", pipeline)
                  .set("layers", pipeline + dice.between(0, 1))
                  .set("forward", in_ns(dice.spread(1, 20'000) - 1))
                  .set("gradients", dice.spread(8, most * 2))
                  .set("activations", dice.spread(1, most))
                  .set("algorithm", any_algorithm(dice));
  if (data % 2 == 0 && dice.one_in(2)) {
    item.set("expert", 2).set("expert_gradients", dice.spread(8, most));
  }
  return item.maybe(2, "tensor_algorithm", any_algorithm(dice))
      .maybe(2, "microbatches", dice.between(2, 3))
      .maybe(2, "bucket", dice.spread(most, most * 4))
      .maybe(3, "optimizer", "3us")
      .maybe(3, "overlap", "false")
      .maybe(3, "sharded", "true")
      .maybe(3, "steps", 2)
      .maybe_pick(4, "placement", {"packed", "spread", "random"});
}

}  // namespace

Words draw_workload(Draft& draft) {
  Dice& dice = draft.dice;
  const std::vector<Keys (*)(Draft&)> kinds{
      flow,     flow,       incast,     incast,     permutation, checkpoint, poisson,    transfer,
      transfer, collective, collective, collective, collective,  collective, all_to_all, training};
  Words items;
  for (std::int64_t left = dice.spread(1, 4); left > 0; --left) {
    Keys item = dice.among(kinds)(draft);
    items.push_back(item.maybe(3, "start", in_ns(dice.spread(1, 100'000)))
                        .maybe_pick(6, "priority", {"0", "4", "4", "6", "7"})
                        .maybe_pick(8, "rate", {"3G", "40G", "1000G"})
                        .text());
  }
  return items;
}

}  // namespace weft::soak
