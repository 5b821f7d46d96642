#include "runtime/part.h"

#include "runtime/driver.h"

namespace weft::runtime {

class alignas(kCacheLine) Part::Driver final : public NodeDriver {
 public:
  /// Where a port's frames go.
  struct Way {
    /// Null if the peer is in another part.
    Driver* peer = nullptr;
    PortAddress address;
    std::uint32_t part = 0;
  };

  Driver(Part& part, const SimulatedNode& node, std::size_t index, const CapturePlan* capture)
      : NodeDriver(*node.plan, node.factory, capture), part_(part), index_(index) {}

  [[nodiscard]] std::size_t index() const { return index_; }
  void add_way(const Way& way) { ways_.push_back(way); }

  void send(PortId port, FramePtr frame, Time arrival) override {
    note_departure(port, *frame, arrival);
    const Way& way = ways_[number(port)];
    if (way.peer == nullptr) return send_away(way, *frame, arrival);
    way.peer->inject(way.address.port, std::move(frame), arrival);
    part_.half(way.address.side).agenda.bring_forward(way.address.place, arrival);
  }

  /// Each step asks for the memory that the last one led to.
  static constexpr int kPrefetchSteps = 2 + Node::kPrefetchSteps;
  [[gnu::always_inline]] void prefetch_step(int step) {
    if (step == 0) {
      prefetch(this, kHotSize);
      prefetch(&ways_);
      return;
    }
    if (step == 1) events().prefetch_lists();
    // A host reads all of a frame, and a switch its first line.
    if (step == 2) events().prefetch_frames(ways_.size() > 2 ? kCacheLine : sizeof(Frame));
    // With few frames for its ports, most of what follows would be fetched for nothing.
    if (ways_.size() > 2 + 2 * events().listed_arrivals()) return;
    if (step == 1) {
      prefetch(&node(), Node::kPrefetchedSize);
      prefetch(ways_.data(), ways_.size() * sizeof(Way));
      return;
    }
    node().prefetch_step(step - 2);
    for (const Way& way : ways_) {
      if (step == 2) prefetch(way.peer);
      if (step == 3 && way.peer != nullptr) way.peer->events().prefetch_inbox();
    }
  }

 private:
  static constexpr std::size_t kHotSize = 4 * kCacheLine;

  [[gnu::noinline]] void send_away(const Way& way, const Frame& frame, Time arrival) {
    post_frame(part_.outbox_[way.part], arrival, way.address, frame);
    Time& next = part_.outlook_[way.address.side].next;
    next.lower_to(arrival);
  }

  std::vector<Way> ways_;
  Part& part_;
  std::size_t index_;
};

std::vector<std::uint32_t> places_in(const Division& division) {
  std::vector<std::array<std::uint32_t, 2>> counts;
  std::vector<std::uint32_t> places(division.parts.size());
  for (std::size_t node = 0; node < places.size(); ++node) {
    const std::size_t part = division.parts[node];
    counts.resize(std::max(counts.size(), part + 1));
    places[node] = counts[part][number(division.sides[node])]++;
  }
  return places;
}

Part::Part(std::uint32_t index, const Division& division, std::span<const std::uint32_t> places,
           std::span<const SimulatedNode> nodes, const RunOptions& options, std::span<Mail> outbox)
    : outbox_(outbox) {
  std::size_t ports = 0;
  for (std::size_t each = 0; each < nodes.size(); ++each) {
    const NodePlan& plan = *nodes[each].plan;
    if (division.parts[number(plan.id)] != index) continue;
    const auto capture = options.captures.find(plan.id);
    half(division.sides[number(plan.id)])
        .drivers.push_back(std::make_unique<Driver>(
            *this, nodes[each], each,
            capture == options.captures.end() ? nullptr : &capture->second));
    ports += plan.links.size();
  }
  // A port and its frames take a kilobyte or two, and a core has about a megabyte to itself.
  constexpr std::size_t kPortsInCache = 1024;
  outgrows_cache_ = ports > kPortsInCache;

  for (Half& own : halves_) {
    own.agenda = Agenda{own.drivers.size()};
    for (const auto& driver : own.drivers) {
      for (const LinkPlan& link : nodes[driver->index()].plan->links) {
        const std::size_t peer = number(link.peer);
        const PortAddress address{places[peer], link.peer_port, division.sides[peer]};
        const std::uint32_t part = division.parts[peer];
        driver->add_way({part == index ? half(address.side).drivers[address.place].get() : nullptr,
                         address, part});
      }
    }
  }
  for (const Side side : {Side::kFirst, Side::kSecond}) {
    for (std::uint32_t place = 0; const auto& driver : half(side).drivers) {
      driver->start();
      half(side).agenda.bring_forward(place++, driver->next_event());
      const Outlook own = driver->outlook();
      outlook_[side].merge({kNever, own.horizon, own.last_arrival});
    }
  }
}

Part::~Part() = default;

void Part::take(Mail& mail) {
  open_mail(mail, [&](Time arrival, PortAddress to, FramePtr frame) {
    half(to.side).drivers[to.place]->inject(to.port, std::move(frame), arrival);
    half(to.side).agenda.bring_forward(to.place, arrival);
  });
}

void Part::prefetch_ahead(const Half& half, std::span<const std::uint32_t> coming) {
#pragma GCC unroll 8
  for (int step = 0; step < Driver::kPrefetchSteps; ++step) {
    const auto ahead = static_cast<std::size_t>(Driver::kPrefetchSteps - step);
    if (ahead < coming.size()) half.drivers[coming[ahead]]->prefetch_step(step);
  }
}

void Part::run(Window window) {
  outlook_.first.next = outlook_.second.next = kNever;
  Half& own = half(window.side);
  for (auto due = own.agenda.take_due(window.end); !due.empty(); due = due.subspan(1)) {
    if (outgrows_cache_) prefetch_ahead(own, due);
    Driver& driver = *own.drivers[due.front()];
    driver.advance_until(window.end);
    const Outlook after = driver.outlook();
    own.agenda.bring_forward(due.front(), after.next);
    outlook_[window.side].merge({kNever, after.horizon, after.last_arrival});
  }
}

SideOutlooks Part::outlook() const {
  SideOutlooks all{{halves_[0].agenda.earliest()}, {halves_[1].agenda.earliest()}};
  all.merge(outlook_);
  return all;
}

Bytes Part::delivered() const {
  Bytes all;
  for (const Half& own : halves_) {
    for (const auto& driver : own.drivers) all += driver->delivered();
  }
  return all;
}

void Part::finish(const Outlook& fabric, std::span<NodeReport> reports) {
  for (Half& own : halves_) {
    for (auto& driver : own.drivers) {
      reports[driver->index()] = driver->finish(fabric);
      driver.reset();  // The reports need its memory.
    }
    own.drivers.clear();
  }
}

}  // namespace weft::runtime
