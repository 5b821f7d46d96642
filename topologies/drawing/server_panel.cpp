/// Places servers side by side, each in an outline, under the tiers of their switches.
#include <fmt/core.h>

#include <map>

#include "topologies/drawing/panel.h"
#include "topologies/drawing/server_folding.h"

namespace weft::topologies {
namespace {

constexpr double kColumnGap = 6;
constexpr double kServerGap = 22;
constexpr double kInset = 10;
constexpr double kWidest = 1560;
constexpr Ends kFewColumns{2, 1};

class ServerPlacer {
 public:
  ServerPlacer(const Graph& graph, const Tiers& tiers, ServerFolding folding)
      : graph_(graph),
        tiers_(tiers),
        folding_(std::move(folding)),
        panel_{&graph, fold_by(graph, folding_.keys)} {
    for (std::size_t box = 0; box < panel_.folded.boxes.size(); ++box) add_box(box);
    place_servers();
  }

  [[nodiscard]] double width() const { return panel_.layout.width; }

  Panel finish() && {
    spread_rows();
    panel_.bundles = bundle(graph_, panel_.folded);
    stack_rows();
    place_lines(panel_.folded, panel_.bundles, panel_.layout);
    for (std::size_t line = 0; line < panel_.bundles.lines.size(); ++line) touch_up(line);
    return std::move(panel_);
  }

 private:
  using Boxes = std::vector<std::size_t>;

  void add_box(std::size_t index) {
    const Box& box = panel_.folded.boxes[index];
    const std::size_t slot = folding_.keys[number(box.nodes.front())][1];
    PlacedBox placed = labelled(graph_, box.nodes, Naming::kBrief);
    if (box.tier == kPcieRow) placed = box_of_text({"PCIe and CPUs"}, false);
    placed.is_bar = box.tier == kPcieRow || box.tier == kScaleUpRow;
    panel_.layout.boxes.push_back(placed);
    rows_[box.tier].push_back(index);
    if (box.tier != kAcrossRow && box.tier < kLeafRow) columns_[slot][box.tier].push_back(index);
  }

  [[nodiscard]] double width_of(const Boxes& row, double gap) const {
    double width = -gap;
    for (const std::size_t box : row) width += panel_.layout.boxes[box].width + gap;
    return width;
  }

  /// Each box is in the middle of an equal share of the room that is left.
  void spread(const Boxes& row, double left, double width) {
    const double gap = (width - width_of(row, 0)) / static_cast<double>(row.size());
    for (const std::size_t index : row) {
      PlacedBox& box = panel_.layout.boxes[index];
      box.centre.x = left + (gap + box.width) / 2;
      left += gap + box.width;
      if (box.is_bar) box.width = width - kColumnGap;
    }
  }

  [[nodiscard]] std::string caption_of(std::size_t slot) const {
    if (slot == kLoose) return "";
    const std::vector<std::size_t>& members = folding_.slots.at(slot);
    if (members.size() == 1) return fmt::format("server {}", slot);
    if (members.back() - slot + 1 != members.size()) {
      return fmt::format("server {} and {} more", slot, members.size() - 1);
    }
    return fmt::format("servers {} to {}", slot, members.back());
  }

  void place_servers() {
    double left = 0;
    for (const auto& [slot, rows] : columns_) {
      const std::string caption = caption_of(slot);
      double width = static_cast<double>(caption.size()) * kLetterWidth;
      for (const auto& [row, boxes] : rows) {
        width = std::max(width, width_of(boxes, kColumnGap) + kColumnGap);
      }
      for (const auto& [row, boxes] : rows) spread(boxes, left + kInset, width);
      if (slot != kLoose) {
        panel_.outlines.push_back(
            {{left, 0}, width + 2 * kInset, 0, caption, folding_.slots.at(slot).size() > 1});
      }
      left += width + 2 * kInset + kServerGap;
    }
    panel_.layout.width = left - kServerGap;
  }

  void spread_rows() {
    Layout& layout = panel_.layout;
    const auto is_free = [](std::size_t row) { return row == kAcrossRow || row >= kLeafRow; };
    const double servers = layout.width;
    for (const auto& [row, boxes] : rows_) {
      if (is_free(row))
        layout.width = std::max(layout.width, width_of(boxes, kServerGap) + kServerGap);
    }
    for (PlacedBox& box : layout.boxes) box.centre.x += (layout.width - servers) / 2;
    for (Outline& outline : panel_.outlines) outline.corner.x += (layout.width - servers) / 2;
    for (const auto& [row, boxes] : rows_) {
      if (row == kAcrossRow && boxes.size() == 1) layout.boxes[boxes.front()].is_bar = true;
      if (is_free(row)) spread(boxes, 0, layout.width);
    }
  }

  [[nodiscard]] bool has_arcs(std::size_t row) const {
    return std::ranges::any_of(panel_.bundles.lines, [&](const Bundle& line) {
      const auto& boxes = panel_.folded.boxes;
      return line.from != line.to && boxes[line.from].tier == row && boxes[line.to].tier == row;
    });
  }

  [[nodiscard]] std::vector<std::string> caption_of_row(std::size_t row) const {
    std::vector<NodeId> nodes;
    for (const std::size_t box : rows_.at(row)) {
      std::ranges::copy(panel_.folded.boxes[box].nodes, std::back_inserter(nodes));
    }
    if (row >= kLeafRow) return tier_caption(graph_, tiers_, nodes);
    std::map<Role, std::int64_t> chips;
    for (const NodeId node : nodes) chips[graph_.role(node)] += graph_.info(node).chips;
    if (row == kHostRow) return {with_noun(chips[Role::kHost], "host", "hosts")};
    if (row == kNicRow) return {with_noun(chips[Role::kNic], "NIC", "NICs")};
    if (row == kPcieRow) return {with_noun(chips[Role::kSocket], "socket", "sockets")};
    return {row == kScaleUpRow ? "scale-up" : "scale-up, level 2",
            with_noun(chips[Role::kScaleUpSwitch], "switch chip", "switch chips")};
  }

  /// Returns the row's height.
  double place_row(std::size_t row, double top) {
    auto& boxes = panel_.layout.boxes;
    double height = 0;
    for (const std::size_t box : rows_[row]) height = std::max(height, boxes[box].height);
    for (const std::size_t box : rows_[row]) {
      boxes[box].centre.y = top + height / 2;
      boxes[box].height = height;
    }
    panel_.bands.push_back({top + height / 2, height, caption_of_row(row)});
    return height;
  }

  void stack_rows() {
    constexpr double kRowStep = 28;
    double y = has_arcs(rows_.rbegin()->first) ? kHighestArc : 2 * kInset;
    for (auto row = rows_.rbegin(); row != rows_.rend() && row->first >= kLeafRow; ++row) {
      y += place_row(row->first, y) + std::max(110.0, panel_.layout.width / 8);
    }
    const double top = y - kInset;
    for (const ServerRow row : {kNicRow, kPcieRow, kHostRow, kScaleUpRow}) {
      if (rows_.contains(row)) y += place_row(row, y) + kRowStep + (has_arcs(row) ? 50 : 0);
    }
    for (Outline& outline : panel_.outlines) {
      outline.corner.y = top;
      outline.height = y - top;
    }
    if (rows_.contains(kAcrossRow)) y += 50 + place_row(kAcrossRow, y + 50);
    panel_.layout.height = y;
  }

  void touch_up(std::size_t index) {
    const Bundle& line = panel_.bundles.lines[index];
    PlacedLine& placed = panel_.layout.lines[index];
    const Box& from = panel_.folded.boxes[line.from];
    const std::size_t upper_row = panel_.folded.boxes[line.to].tier;
    placed.is_hidden = line.from == line.to && upper_row < kLeafRow;
    // Links between hosts hang under them, clear of the cables.
    if (from.tier == kHostRow && upper_row == kHostRow) {
      const double middle = panel_.layout.boxes[line.from].centre.y;
      for (Point& point : placed.points) point.y = 2 * middle - point.y;
      if (placed.mark) placed.mark->y = 2 * middle - placed.mark->y;
    }
    const auto links = [&](std::size_t kind) { return panel_.bundles.kinds[kind].tally.links; };
    if (upper_row == kLeafRow && from.tier < kLeafRow && rail_of_box(graph_, from) &&
        (!panel_.rail_kind || links(line.kind) > links(*panel_.rail_kind))) {
      panel_.rail_kind = line.kind;
    }
  }

  const Graph& graph_;
  const Tiers& tiers_;
  ServerFolding folding_;
  Panel panel_;
  std::map<std::size_t, Boxes> rows_;
  /// By slot and row.
  std::map<std::size_t, std::map<std::size_t, Boxes>> columns_;
};

}  // namespace

Panel server_panel(const Graph& graph, std::span<const std::vector<NodeId>> servers) {
  const Tiers tiers{graph};
  // Rails matter more than servers, so servers fold first.
  for (const Ends columns : {Ends{14, 1}, kFewColumns}) {
    for (const Ends ends : {Ends{8, 1}, Ends{1, 1}, Ends{1, 0}}) {
      ServerPlacer placer{graph, tiers, fold_servers(graph, tiers, servers, ends, columns)};
      if (placer.width() <= kWidest) return std::move(placer).finish();
    }
  }
  return ServerPlacer{graph, tiers, fold_servers(graph, tiers, servers, {}, kFewColumns)}.finish();
}

}  // namespace weft::topologies
