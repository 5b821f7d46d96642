#include "hostagent/collectives/server_exchange.h"

#include "roce/take_oldest.h"

namespace weft::hostagent {
namespace {

constexpr std::int64_t kAllPieces = std::numeric_limits<std::int32_t>::max();

/// The immediate of a piece.
std::uint32_t tag_of(const Shards& shards, std::int64_t shard, std::int64_t piece) {
  return static_cast<std::uint32_t>(piece * shards.count + shard);
}

/// Nothing for an immediate that names no piece.
std::optional<std::pair<std::int64_t, std::int64_t>> shard_and_piece(
    const Shards& shards, const roce::Completion& completion) {
  const std::int64_t shard = completion.immediate.value_or(0) % shards.count;
  const std::int64_t piece = completion.immediate.value_or(0) / shards.count;
  if (piece >= shards.pieces(shard).count()) return std::nullopt;
  return std::pair{shard, piece};
}

std::span<const roce::ConnectionPlan> connections_of_step(const HierarchicalRank& plan,
                                                          const TaskContext& context, int step) {
  const std::int64_t peers = plan.shards.count - 1;
  return std::span{context.assignment.connections}.subspan(peers * step, peers);
}

}  // namespace

ServerPeers::ServerPeers(const HierarchicalRank& plan,
                         std::span<const roce::ConnectionPlan> connections, Verbs& verbs)
    : plan_(plan), connections_(connections), verbs_(verbs) {
  for (const auto& ring : plan.rings) {
    positions_.push_back(std::ranges::find(ring, plan.place) - ring.begin());
  }
  for (const roce::ConnectionPlan& each : connections) verbs.expect_immediates(each.qpn);
}

std::int64_t ServerPeers::ahead(std::int64_t piece, std::int64_t steps) const {
  const std::size_t ring = piece % plan_.rings.size();
  return plan_.rings[ring][(positions_[ring] + plan_.shards.count + steps) % plan_.shards.count];
}

std::int64_t ServerPeers::accept(const roce::Completion& completion) const {
  verbs_.post_receive(completion.qpn, {});
  const std::int64_t index = number(completion.qpn) - number(connections_.front().qpn);
  return (plan_.place + 1 + index) % plan_.shards.count;
}

ReduceScatter::ReduceScatter(const HierarchicalRank& plan, const TaskContext& context, Memory input)
    : plan_(plan),
      reducer_(context.reducer),
      peers_(plan, connections_of_step(plan, context, 0), context.verbs),
      input_(input),
      operands_(context, 2, plan.shards.at(0).size * plan.shards.count, roce::Access::kRemoteWrite),
      operands_of_(plan.shards.pieces(plan.place).count()),
      sent_by_(plan.shards.count) {}

// A rank holds a row for each sender or, on rings, for each shard.
Memory ReduceScatter::landing(std::int64_t shard, std::int64_t sender) const {
  const std::int64_t row = plan_.rings.empty() ? sender : shard;
  return operands_.memory.part({plan_.shards.at(0).size * row, plan_.shards.at(shard).size});
}

void ReduceScatter::start(Time now,
                          const std::function<std::vector<std::int64_t>(std::int64_t)>& order) {
  const Shards& shards = plan_.shards;
  const std::int64_t rings = std::ssize(plan_.rings);
  for (std::int64_t peer = 1; rings == 0 && peer < shards.count; ++peer) {
    const std::int64_t shard = (plan_.place + peer) % shards.count;
    std::ranges::copy(order(shard),
                      std::back_inserter(sources_.emplace_back(Source{shard}).pieces));
  }
  for (std::int64_t ring = 0; ring < rings; ++ring) {
    Source& source = sources_.emplace_back(Source{peers_.ahead(ring, -1)});
    std::ranges::copy_if(order(source.shard), std::back_inserter(source.pieces),
                         [&](std::int64_t piece) { return piece % rings == ring; });
    source.awaited = (std::ssize(operands_of_) + rings - 1 - ring) / rings;
    // Enough to keep each link of the ring busy.
    source.allowed = source.awaited == 0 ? kAllPieces : kibibytes(256) / shards.piece;
  }
  for (Source& source : sources_) {
    if (rings > 0) {
      send_allowed(source);
    } else {
      peers_.write_all(source.shard, [this, &source] { return take_request(source); });
    }
  }
  started_ = true;
  for (const Work& work : std::exchange(early_, {})) queue(now, work);
}

void ReduceScatter::send_allowed(Source& source) const {
  for (; source.allowed > 0 && !source.pieces.empty(); --source.allowed) {
    const std::int64_t next = peers_.ahead(source.pieces.front(), 1);
    peers_.write(next, *take_request(source));
  }
}

std::optional<roce::SendRequest> ReduceScatter::take_request(Source& source) const {
  const auto piece = roce::take_oldest(source.pieces);
  if (!piece) return std::nullopt;
  return request_for(source.shard, *piece, input_.part(plan_.shards.at(source.shard)));
}

roce::SendRequest ReduceScatter::request_for(std::int64_t shard, std::int64_t piece,
                                             const Memory& from) const {
  const Share part = plan_.shards.piece_at(shard, piece);
  return {.local = from.part(part).extent,
          .remote = landing(shard, plan_.place).part(part).extent,
          .immediate = tag_of(plan_.shards, shard, piece)};
}

void ReduceScatter::handle_receive(Time now, const roce::Completion& completion) {
  ++sent_by_[peers_.accept(completion)];
  const auto named = shard_and_piece(plan_.shards, completion);
  if (!named) return;
  const auto [shard, piece] = *named;
  if (plan_.rings.empty() &&
      (shard != plan_.place || ++operands_of_[piece] != plan_.shards.count - 1)) {
    return;
  }
  queue(now, {.shard = shard, .piece = piece});
}

void ReduceScatter::queue(Time now, Work work) {
  if (!started_) return early_.push_back(work);
  const std::int64_t received = plan_.rings.empty() ? plan_.shards.count - 1 : 1;
  work.done = reducer_.reserve(now, plan_.shards.piece_at(work.shard, work.piece).size * received);
  work_.push_back(work);
}

void ReduceScatter::reduce(const Work& work) const {
  const Share part = plan_.shards.piece_at(work.shard, work.piece);
  const Memory sum = landing(work.shard, plan_.place).part(part);
  if (sum.data == nullptr) return;
  const std::byte* const own = input_.part(plan_.shards.at(work.shard)).part(part).data;
  std::vector<const std::byte*> operands{sum.data, own};
  if (plan_.rings.empty()) {
    operands.clear();
    for (std::int64_t place = 0; place < plan_.shards.count; ++place) {
      operands.push_back(place == plan_.place ? own : landing(work.shard, place).part(part).data);
    }
  }
  sharp::reduce(plan_.layout.reduction, operands, sum.bytes());
}

std::optional<std::int64_t> ReduceScatter::poll_piece(Time now) {
  while (deadline() <= now) {
    const Work work = work_.front();
    work_.pop_front();
    reduce(work);
    if (work.shard != plan_.place) {
      peers_.write(peers_.ahead(work.piece, 1),
                   request_for(work.shard, work.piece, landing(work.shard, plan_.place)));
      continue;
    }
    if (!plan_.rings.empty()) {
      Source& source = sources_[work.piece % sources_.size()];
      source.allowed = --source.awaited == 0 ? kAllPieces : source.allowed + 1;
      send_allowed(source);
    }
    return work.piece;
  }
  return std::nullopt;
}

NodeId ReduceScatter::laggard() const {
  std::vector<std::int64_t> senders;
  for (std::int64_t ring = 0; ring < std::ssize(plan_.rings); ++ring) {
    senders.push_back(peers_.ahead(ring, -1));
  }
  for (std::int64_t place = 0; plan_.rings.empty() && place < plan_.shards.count; ++place) {
    if (place != plan_.place) senders.push_back(place);
  }
  return peers_.host(std::ranges::min(senders, {}, [&](auto place) { return sent_by_[place]; }));
}

AllGather::AllGather(const HierarchicalRank& plan, const TaskContext& context, Memory output)
    : plan_(plan),
      peers_(plan, connections_of_step(plan, context, 1), context.verbs),
      output_(output),
      final_(plan.shards.pieces(plan.place).count()),
      held_(plan.shards.count),
      missing_(plan.shards.total) {}

void AllGather::share(Share part) {
  const Bytes end = part.end();
  for (Bytes at = part.offset; at < end;) {
    const std::int64_t piece = at / plan_.shards.piece;
    const Share whole = plan_.shards.piece_at(plan_.place, piece);
    const Bytes next = std::min(end, whole.end());
    final_[piece] += next - at;
    at = next;
    if (final_[piece] == whole.size) pass_on(plan_.place, piece);
  }
}

void AllGather::handle_receive(const roce::Completion& completion) {
  static_cast<void>(peers_.accept(completion));
  if (const auto named = shard_and_piece(plan_.shards, completion)) {
    pass_on(named->first, named->second);
  }
}

void AllGather::pass_on(std::int64_t shard, std::int64_t piece) {
  const Shards& shards = plan_.shards;
  const roce::Extent result =
      output_.part(shards.at(shard)).part(shards.piece_at(shard, piece)).extent;
  held_[shard] += result.size;
  missing_ -= result.size;
  const roce::SendRequest request{
      .local = result, .remote = result, .immediate = tag_of(shards, shard, piece)};
  const auto send_to = [&](std::int64_t place) {
    if (place != shard) peers_.write(place, request);
  };
  if (!plan_.rings.empty()) return send_to(peers_.ahead(piece, 1));
  for (std::int64_t peer = 1; shard == plan_.place && peer < shards.count; ++peer) {
    send_to((shard + peer) % shards.count);
  }
}

}  // namespace weft::hostagent
