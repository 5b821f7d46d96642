/// The steps of a hierarchical all-reduce inside one server.
#pragma once

#include "hostagent/collectives/hierarchical.h"

namespace weft::hostagent {

/// The rank's connections to the others of its server, for one of the two steps.
class ServerPeers {
 public:
  /// Keeps what the arguments refer to.
  ServerPeers(const HierarchicalRank& plan, std::span<const roce::ConnectionPlan> connections,
              Verbs& verbs);

  [[nodiscard]] NodeId host(std::int64_t place) const { return connection(place).peer; }
  /// The place `steps` on from this rank's, in the ring of a piece.
  [[nodiscard]] std::int64_t ahead(std::int64_t piece, std::int64_t steps) const;

  void write(std::int64_t place, const roce::SendRequest& request) const {
    verbs_.post_send(connection(place).qpn, request);
  }
  void write_all(std::int64_t place, const roce::SendSource& source) const {
    verbs_.post_sends(connection(place).qpn, source);
  }
  /// Returns the sender's place.
  [[nodiscard]] std::int64_t accept(const roce::Completion& completion) const;

 private:
  [[nodiscard]] const roce::ConnectionPlan& connection(std::int64_t place) const {
    return connections_[(place + plan_.shards.count - plan_.place - 1) % plan_.shards.count];
  }

  const HierarchicalRank& plan_;
  std::span<const roce::ConnectionPlan> connections_;
  Verbs& verbs_;
  /// By ring.
  std::vector<std::int64_t> positions_;
};

class ReduceScatter {
 public:
  ReduceScatter(const HierarchicalRank& plan, const TaskContext& context, Memory input);

  /// `order` gives a shard's pieces, the most urgent first.
  void start(Time now, const std::function<std::vector<std::int64_t>(std::int64_t)>& order);
  void handle_receive(Time now, const roce::Completion& completion);
  /// A piece of the rank's own shard that has just got its sum.
  std::optional<std::int64_t> poll_piece(Time now);
  [[nodiscard]] Time deadline() const { return work_.empty() ? kNever : work_.front().done; }

  /// Of the server, over the rank's own shard.
  [[nodiscard]] Memory sum() const { return landing(plan_.place, plan_.place); }
  /// Who has sent the least, of those whose operands this rank takes.
  [[nodiscard]] NodeId laggard() const;

 private:
  struct Work {
    Time done;
    std::int64_t shard = 0;
    std::int64_t piece = 0;
  };
  /// The pieces of one shard that start here. On a ring they wait for pieces of the rank's own
  /// shard to end here, or they would all stand before those that it must pass on.
  struct Source {
    std::int64_t shard = 0;
    Fifo<std::uint32_t> pieces;
    std::int64_t allowed = 0;
    std::int64_t awaited = 0;
  };

  /// Where the operand that `sender` writes for `shard` lies, at the rank that it goes to.
  [[nodiscard]] Memory landing(std::int64_t shard, std::int64_t sender) const;
  [[nodiscard]] roce::SendRequest request_for(std::int64_t shard, std::int64_t piece,
                                              const Memory& from) const;
  /// Nothing once the source has no more pieces.
  std::optional<roce::SendRequest> take_request(Source& source) const;
  void send_allowed(Source& source) const;
  void queue(Time now, Work work);
  void reduce(const Work& work) const;

  const HierarchicalRank& plan_;
  Reducer& reducer_;
  ServerPeers peers_;
  Memory input_;
  Registered operands_;
  /// By ring, or without rings by peer. It does not change once the sends have begun.
  std::vector<Source> sources_;
  /// By piece of the rank's own shard, and by place.
  std::vector<std::int64_t> operands_of_;
  std::vector<std::int64_t> sent_by_;
  bool started_ = false;
  std::vector<Work> early_;
  Fifo<Work> work_;
};

class AllGather {
 public:
  AllGather(const HierarchicalRank& plan, const TaskContext& context, Memory output);

  /// Takes a part of the rank's own shard that has its final value.
  void share(Share part);
  void handle_receive(const roce::Completion& completion);

  [[nodiscard]] bool is_done() const { return missing_ == Bytes{}; }
  [[nodiscard]] bool has_shard(std::int64_t place) const {
    return held_[place] == plan_.shards.at(place).size;
  }
  [[nodiscard]] NodeId host(std::int64_t place) const { return peers_.host(place); }

 private:
  void pass_on(std::int64_t shard, std::int64_t piece);

  const HierarchicalRank& plan_;
  ServerPeers peers_;
  Memory output_;
  /// By piece of the rank's own shard, what has its final value; and the same by shard.
  std::vector<Bytes> final_;
  std::vector<Bytes> held_;
  Bytes missing_;
};

}  // namespace weft::hostagent
