/// Keeps the load of every link, and moves demands among their paths to lower the sum over the
/// links of load squared over rate. That is least when equal links are equally full.
#pragma once

#include <array>

#include "core/random.h"
#include "experiment/paths/spreader.h"

namespace weft::experiment {

/// A demand with the paths that its ports lead to, which all have as many hops.
struct Routed {
  const Demand* demand = nullptr;
  std::int64_t weight = 0;
  std::size_t hops = 0;
  std::vector<std::uint16_t> ports;
  /// By path, then by hop.
  std::vector<std::uint32_t> links;
  std::size_t chosen = 0;
  /// By hop, its place among the link's users.
  std::vector<std::size_t> places;
  /// The paths that agree with the tiers that are settled.
  std::vector<std::size_t> open;
  /// Of one that stands for a tier of another.
  Routed* whole = nullptr;

  [[nodiscard]] std::uint32_t link(std::size_t path, std::size_t hop) const {
    return links[path * hops + hop];
  }
  /// The links that are `depth` hops from either end, which may be one and the same.
  [[nodiscard]] std::array<std::uint32_t, 2> tier(std::size_t path, std::size_t depth) const {
    return {link(path, depth), link(path, hops - 1 - depth)};
  }
};

class LinkLoads {
 public:
  LinkLoads(std::size_t links, Random random) : links_(links), random_(random) {}

  /// Of each Mb/s: the inverse of the link's rate.
  void set_price(std::uint32_t link, std::int64_t price) { links_[link].price = price; }
  /// Takes away load whose demand can no longer move.
  void shed(std::uint32_t link, std::int64_t weight) { links_[link].load -= weight; }
  /// The link's demands move no more, and their load stays.
  void freeze(std::uint32_t link) { links_[link].users.clear(); }

  /// Keeps `one` by reference until its links are frozen.
  void enter(Routed& one, std::size_t path);
  /// Any of the cheapest but `shunned`, for one that is on no path.
  std::size_t cheapest(const Routed& one, std::size_t shunned);
  /// One that is crowded moves to a path that costs no more, and pushes another off that: on two
  /// tiers this follows the alternating path by which a Clos network is rearranged (Slepian,
  /// Duguid).
  void rearrange(std::span<Routed> wave);

 private:
  struct LoadedLink {
    std::int64_t load = 0;
    std::int64_t price = 0;
    /// Those that may still move, each with the hop at which it is here.
    std::vector<std::pair<Routed*, std::size_t>> users;
  };

  void leave(const Routed& one);
  /// This and the next two are for one that is on no path.
  [[nodiscard]] std::int64_t cost(const Routed& one, std::size_t path, std::size_t hop) const;
  [[nodiscard]] std::int64_t cost(const Routed& one, std::size_t path) const;
  /// Any link of `path` at whose hop another path has a cheaper one.
  const LoadedLink* crowded_link(const Routed& one, std::size_t path);
  /// Follows a chain of at most `moves`, none for the worse. Returns whether one was for the
  /// better.
  bool push_aside(Routed* one, std::size_t moves);

  std::vector<LoadedLink> links_;
  Random random_;
  std::int64_t looks_left_ = 0;
};

}  // namespace weft::experiment
