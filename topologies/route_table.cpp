#include "topologies/route_table.h"

namespace weft::topologies {

RouteTable::Entry RouteTable::entry_for(std::uint32_t place, Route route) {
  // A list that has been stored lately, such as that of all ports upwards, serves again.
  constexpr std::size_t kLately = 1024;
  const auto recent = std::span{ports}.last(std::min(kLately, ports.size()));
  const auto known = std::ranges::search(recent, route.ports).begin();
  const std::size_t offset = ports.size() - static_cast<std::size_t>(recent.end() - known);
  if (offset == ports.size()) ports.insert(ports.end(), route.ports.begin(), route.ports.end());
  return {place, static_cast<std::uint32_t>(offset), static_cast<std::uint16_t>(route.ports.size()),
          route.lane, route.is_static};
}

void RouteTable::append(NodeId destination, Route route) {
  const std::uint32_t place = order.place_of(destination);
  if (entries.back().first == place) entries.pop_back();
  if (entries.empty() || entries.back().lane != route.lane ||
      !std::ranges::equal(route_of(entries.back()).ports, route.ports)) {
    entries.push_back(entry_for(place, route));
  }
}

void RouteTable::set_static(NodeId destination, std::span<const PortId> next) {
  const auto entry_from = [&](std::uint32_t first) -> Entry& {
    const auto index = static_cast<std::size_t>(&entry_at(first) - entries.data());
    if (entries[index].first == first) return entries[index];
    Entry entry = entries[index];
    entry.first = first;
    return *entries.insert(entries.begin() + static_cast<std::ptrdiff_t>(index) + 1, entry);
  };
  const std::uint32_t place = order.place_of(destination);
  entry_from(place + 1);
  Entry& own = entry_from(place);
  own = entry_for(place, {next, own.lane, true});
}

}  // namespace weft::topologies
