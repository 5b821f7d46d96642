#include "tests/fuzz/plans.h"

#include "tests/fuzz/station.h"
#include "tests/fuzz/verbs_host.h"
#include "topologies/leaf_spine.h"

namespace weft::fuzz {
namespace {

constexpr Bytes kTensor{600};
constexpr Bytes kChunk{264};
constexpr std::int64_t kSlots = 2;

void give_credits(NodePlan& node) {
  for (LinkPlan& link : node.links) {
    if (node.id == NodeId{kLeaf0} || link.peer == NodeId{kLeaf0}) link.credits = kibibytes(2);
  }
}

roce::NicSettings nic_of(std::uint8_t variant) {
  roce::NicSettings nic{.mtu = Bytes{256}, .ack_every = 2, .retries = 2, .rnr_retries = 3};
  if ((variant & kAnnexed) == 0) {
    if ((variant & kLatency) != 0) nic.cc = roce::DcqcnSettings{roce::DcqcnParameters::kAuthors};
    if ((variant & kNoDcqcn) != 0) nic.cc = roce::LineRateSettings{};
    return nic;
  }
  const std::array<roce::CongestionSettings, 4> algorithms{
      roce::DcqcnSettings{}, roce::TimelySettings{}, roce::HpccSettings{.hops = 2},
      roce::SwiftSettings{}};
  nic.cc = algorithms[(variant & (kLatency | kNoPayload)) / kLatency];
  if ((variant & kNoDcqcn) == 0 || !nic.needs().acks) nic.recovery = roce::Recovery::kSelective;
  return nic;
}

class Planner {
 public:
  explicit Planner(std::uint8_t variant) {
    auto graph = topologies::LeafSpine{.hosts_per_leaf = 2}.build();
    if ((variant & kLinkFault) != 0) {
      graph.plan_change(NodeId{kH0}, PortId{}, {microseconds(6), false});
      graph.plan_change(NodeId{kH0}, PortId{}, {microseconds(7), true, 0.05});
    }
    const roce::NicSettings nic = nic_of(variant);
    const auto payload =
        (variant & (kNoPayload | kAnnexed)) == kNoPayload ? PayloadMode::kNone : PayloadMode::kReal;
    const switchd::SwitchSettings settings{
        .buffer = kibibytes(12),
        .latency = nanoseconds((variant & kLatency) != 0 ? 300 : 0),
        .pfc = {.enabled = (variant & kNoPfc) == 0,
                .resume_offset = Bytes{300},
                .headroom = kibibytes(1)},
        .ecn = {.kmin = Bytes{300}, .kmax = Bytes{1000}}};
    const sharp::EngineSettings engine{.slots = kSlots,
                                       .chunk = kChunk,
                                       .alu_rate = gbps(10),
                                       .memory = kChunk,
                                       .policy = sharp::BestEffortSettings{}};
    const auto routes = compute_routes(graph, {}, std::array{NodeId{kLeaf0}, NodeId{kSpine0}});
    for (std::uint32_t place = 0; place < kPlaces; ++place) {
      NodePlan node{NodeId{place}, 1, graph.links(NodeId{place})};
      if ((variant & kCredits) != 0) give_credits(node);
      if (place < kLeaf0) {
        plans.hosts.push_back(
            {.node = node, .nic = nic, .reduce_rate = gbps(10), .payload = payload});
        if (!node.links.front().has_credits()) continue;
        topologies::RouteTable up;
        up.append(NodeId{}, {std::array{PortId{}}});
        plans.hosts.back().router = {node, settings, roce::largest_frame(nic), {up}, {}, true};
      } else {
        plans.switches.push_back(
            {node, settings, roce::largest_frame(nic), {routes[place]}, {engine, nic, payload}});
      }
    }
    if ((variant & kTransfers) != 0) {
      add_transfers();
    } else {
      add_flow();
      add_ring();
      using enum sharp::Operation;
      const bool in_blocks = (variant & kNoPfc) != 0;
      add_tree(in_blocks ? kReduceScatter : kAllReduce, false, true);
      add_tree(in_blocks ? kAllGather : kAllReduce, true);
    }
    // Only the rxe host reads this: its kernel has one planned queue pair, and others.
    assign(kH2, {verbs_connections(NodeId{kH3}).front()}, hostagent::FlowEnd{});
  }

  Plans plans;

 private:
  using Connections = std::vector<roce::ConnectionPlan>;

  /// Its end at `a`, and its end at `b`.
  std::array<roce::ConnectionPlan, 2> join(Place a, Place b) {
    std::array ends{verbs_connections(NodeId{b}).front(), verbs_connections(NodeId{a}).front()};
    ends[0].qpn = ends[1].peer_qpn = roce::Qpn{number(roce::kFirstQpn) + pairs_[a]++};
    ends[1].qpn = ends[0].peer_qpn = roce::Qpn{number(roce::kFirstQpn) + pairs_[b]++};
    return ends;
  }
  void assign(Place host, const Connections& connections, const hostagent::Role& role) {
    // Each job starts once the one before is under way.
    plans.hosts[host].tasks.push_back(
        {{JobId{jobs_}, microseconds(jobs_ + host), kTensor, connections}, role});
  }

  void add_flow() {
    for (const Place sender : {kH0, kH1}) {
      const Place receiver = sender == kH0 ? kH1 : kH0;
      const auto ends = join(sender, receiver);
      assign(sender, {ends[0]}, hostagent::FlowEnd{true});
      assign(receiver, {ends[1]}, hostagent::FlowEnd{false});
      ++jobs_;
    }
  }

  void add_transfers() {
    using enum roce::Verb;
    using enum roce::Service;
    const std::array<hostagent::TransferShape, 5> shapes{{{kSend, kRc, Bytes{300}, 2, true, 2},
                                                          {kRead, kRc, Bytes{300}, 2},
                                                          {kCompareSwap, kRc, Bytes{8}, 2},
                                                          {kWrite, kUc, Bytes{300}},
                                                          {kSend, kUd, Bytes{100}, 2}}};
    for (const hostagent::TransferShape& shape : shapes) {
      for (const Place requester : {kH0, kH1}) {
        const Place responder = requester == kH0 ? kH1 : kH0;
        auto ends = join(requester, responder);
        ends[0].service = ends[1].service = shape.service;
        if (shape.verb == kRead) {
          ends[0].setup = roce::Setup::kActive;
          ends[1].setup = roce::Setup::kPassive;
        }
        assign(requester, {ends[0]}, hostagent::TransferEnd{true, shape});
        assign(responder, {ends[1]}, hostagent::TransferEnd{false, shape});
        ++jobs_;
      }
    }
  }

  void add_ring() {
    auto there = join(kH0, kH1);
    auto back = join(kH1, kH0);
    // Each rank's connection to the next has the lower number.
    std::swap(there[1].qpn, back[0].qpn);
    std::swap(there[0].peer_qpn, back[1].peer_qpn);
    const hostagent::RingLayout layout{{}, kTensor, 2, 1, Bytes{256}};
    assign(kH0, {there[0], back[1]}, hostagent::RingRank{layout, Rank{0}, {0}});
    assign(kH1, {back[0], there[1]}, hostagent::RingRank{layout, Rank{1}, {1}});
    ++jobs_;
  }

  /// With `overflows`, the leaf sends h0 what finds no slot.
  void add_tree(sharp::Operation operation, bool over_the_spine, bool overflows = false) {
    const sharp::Stream stream{
        {operation, kTensor, 2},
        {over_the_spine ? sharp::DataType::kBfloat16 : sharp::DataType::kFloat32},
        kChunk,
        kSlots};
    sharp::TreeNodePlan leaf{
        .job = JobId{jobs_}, .stream = stream, .takes_slots = overflows, .child_towards = {0, 1}};
    const std::array ranks{join(kH0, kLeaf0), join(kH1, kLeaf0)};
    leaf.children = {ranks[0][1], ranks[1][1]};
    if (over_the_spine) {
      const auto ends = join(kLeaf0, kSpine0);
      leaf.parent = ends[0];
      plans.switches[kSpine0 - kLeaf0].engine.trees.push_back({.job = leaf.job,
                                                               .stream = stream,
                                                               .children = {ends[1]},
                                                               .takes_slots = false,
                                                               .child_towards = {0, 0}});
    }
    for (const Place host : {kH0, kH1}) {
      std::vector connections{ranks[host][0]};
      hostagent::TreeEnd end{stream};
      if (overflows && host == kH0) {
        const auto ends = join(kH0, kLeaf0);
        connections.push_back(ends[0]);
        leaf.overflow = ends[1];
        end.overflows = {2};
      }
      assign(host, connections, hostagent::InNetworkRank{Rank{host}, {Rank{host}, {end}}});
    }
    plans.switches.front().engine.trees.push_back(leaf);
    ++jobs_;
  }

  std::array<std::uint32_t, kPlaces> pairs_{};
  std::uint32_t jobs_ = 0;
};

}  // namespace

const Plans& plans_of(std::uint8_t variant) {
  static const auto kAll = [] {
    std::vector<Plans> all;
    all.reserve(kVariants);
    for (int each = 0; each < kVariants; ++each)
      all.push_back(Planner{static_cast<std::uint8_t>(each)}.plans);
    return all;
  }();
  return kAll[variant];
}

}  // namespace weft::fuzz
