#include "experiment/paths/link_loads.h"

namespace weft::experiment {
namespace {

/// How often each path is looked at again, on average and at most.
constexpr std::int64_t kMostLooks = 128;
constexpr int kMostIdlePasses = 8;

}  // namespace

void LinkLoads::enter(Routed& one, std::size_t path) {
  one.chosen = path;
  for (std::size_t hop = 0; hop < one.hops; ++hop) {
    LoadedLink& link = links_[one.link(path, hop)];
    link.load += one.weight;
    one.places[hop] = link.users.size();
    link.users.emplace_back(&one, hop);
  }
}

void LinkLoads::leave(const Routed& one) {
  for (std::size_t hop = 0; hop < one.hops; ++hop) {
    LoadedLink& link = links_[one.link(one.chosen, hop)];
    link.load -= one.weight;
    const auto [last, its_hop] = link.users[one.places[hop]] = link.users.back();
    last->places[its_hop] = one.places[hop];
    link.users.pop_back();
  }
}

std::int64_t LinkLoads::cost(const Routed& one, std::size_t path, std::size_t hop) const {
  const LoadedLink& link = links_[one.link(path, hop)];
  return (2 * link.load + one.weight) * link.price;
}

std::int64_t LinkLoads::cost(const Routed& one, std::size_t path) const {
  std::int64_t sum = 0;
  for (std::size_t hop = 0; hop < one.hops; ++hop) sum += cost(one, path, hop);
  return sum;
}

std::size_t LinkLoads::cheapest(const Routed& one, std::size_t shunned) {
  looks_left_ -= std::ssize(one.ports);
  std::size_t best = shunned;
  std::int64_t least = std::numeric_limits<std::int64_t>::max();
  std::uint64_t equals = 0;
  for (std::size_t path = 0; path < one.ports.size(); ++path) {
    const std::int64_t own = cost(one, path);
    if (path == shunned || own > least) continue;
    equals = std::exchange(least, own) == own ? equals + 1 : 1;
    if (random_.below(equals) == 0) best = path;
  }
  return best;
}

const LinkLoads::LoadedLink* LinkLoads::crowded_link(const Routed& one, std::size_t path) {
  const LoadedLink* crowded = nullptr;
  std::uint64_t count = 0;
  for (std::size_t hop = 0; hop < one.hops; ++hop) {
    const std::int64_t own = cost(one, path, hop);
    std::size_t other = 0;
    while (other < one.ports.size() && cost(one, other, hop) >= own) ++other;
    if (other < one.ports.size() && random_.below(++count) == 0)
      crowded = &links_[one.link(path, hop)];
  }
  return crowded;
}

bool LinkLoads::push_aside(Routed* one, std::size_t moves) {
  bool gained = false;
  for (; one != nullptr && moves > 0 && looks_left_ > 0; --moves) {
    leave(*one);
    std::size_t path = one->chosen;
    Routed* next = nullptr;
    if (crowded_link(*one, path) != nullptr) {
      const std::size_t other = cheapest(*one, path);
      if (const std::int64_t gain = cost(*one, path) - cost(*one, other); gain >= 0) {
        gained = gained || gain > 0;
        path = other;
      }
      const LoadedLink* const link = path == other ? crowded_link(*one, path) : nullptr;
      if (link != nullptr && !link->users.empty())
        next = link->users[random_.below(link->users.size())].first;
    }
    enter(*std::exchange(one, next), path);
  }
  return gained;
}

void LinkLoads::rearrange(std::span<Routed> wave) {
  looks_left_ = 0;
  for (const Routed& one : wave) looks_left_ += kMostLooks * std::ssize(one.ports);
  for (int idle = 0; idle < kMostIdlePasses && looks_left_ > 0;) {
    const std::int64_t looks = looks_left_;
    bool gained = false;
    for (Routed& one : wave) gained = push_aside(&one, wave.size()) || gained;
    if (looks == looks_left_) return;
    for (const Routed& one : wave) looks_left_ -= std::ssize(one.ports);
    idle = gained ? 0 : idle + 1;
  }
}

}  // namespace weft::experiment
