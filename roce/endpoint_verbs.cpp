/// What an endpoint's owner does to it: makes and ends its objects, posts work, polls and reads.
#include <stdexcept>

#include "roce/endpoint.h"

namespace weft::roce {

Endpoint::Connection& Endpoint::connection(Qpn qpn) const {
  Connection* found = find(qpn);
  if (found == nullptr) throw std::invalid_argument("there is no queue pair of that number");
  return *found;
}

ReceiveQueue& Endpoint::shared_queue(Srq srq) {
  const auto found = shared_queues_.find(srq);
  if (found == shared_queues_.end()) {
    throw std::invalid_argument("there is no shared receive queue of that number");
  }
  return found->second;
}

void Endpoint::for_each_connection(auto&& visit) const {
  for (const auto& planned : planned_) {
    if (planned) visit(*planned);
  }
  for (const auto& [qpn, created] : created_) visit(*created);
}

void Endpoint::deregister_region(MemoryKey key) {
  device_.memory.remove(key);
  for (auto& [srq, queue] : shared_queues_) queue.revoke(key);
  for_each_connection([&](Connection& each) { each.pair.revoke(key); });
}

Endpoint::Connection& Endpoint::install(Qpn qpn, const QpOptions& options) {
  auto made = std::make_unique<Connection>(device_, qpn, options,
                                           options.srq ? &shared_queue(*options.srq) : nullptr);
  const bool planned = index_of(qpn) < planned_.size();
  if (planned) made->pair.refuse_bad_buffers();
  std::unique_ptr<Connection>& slot = planned ? planned_[index_of(qpn)] : created_[qpn];
  if (slot) unschedule(*slot);
  if (slot && !planned) past_cnps_ += slot->pair.counters().cnps;
  slot = std::move(made);
  return *slot;
}

void Endpoint::connect(const ConnectionPlan& plan) {
  if (index_of(plan.qpn) != planned_.size()) {
    throw std::invalid_argument("queue pairs must be connected in the order of their numbers");
  }
  const QpOptions options{.service = plan.service, .controls_congestion = plan.route.has_ethernet};
  auto made = std::make_unique<Connection>(device_, plan.qpn, options, nullptr);
  made->pair.refuse_bad_buffers();
  const QpAttributes attributes = attributes_of(device_.settings, plan);
  made->pair.modify(QpState::kInit, attributes);
  if (plan.setup == Setup::kPlanned) {
    made->pair.modify(QpState::kRtr, attributes);
    made->pair.modify(QpState::kRts, attributes);
  } else {
    prepare_cm(plan, *made);
  }
  planned_.push_back(std::move(made));
}

Qpn Endpoint::create_qp(const QpOptions& options) {
  if (options.qpn && (*options.qpn >= kFirstQpn || find(*options.qpn) != nullptr)) {
    throw std::invalid_argument("that queue pair number is taken, or not one to ask for");
  }
  constexpr Qpn kMulticast{0xffffff};
  const auto take_number = [&] {
    const Qpn following{number(next_qpn_) + 1};
    return std::exchange(next_qpn_, following == kMulticast ? kFirstCreatedQpn : following);
  };
  Qpn qpn = options.qpn ? *options.qpn : take_number();
  while (find(qpn) != nullptr) qpn = take_number();
  install(qpn, options);
  return qpn;
}

void Endpoint::modify_qp(Time now, Qpn qpn, QpState state, const QpAttributes& attributes) {
  Connection& target = connection(qpn);
  if (state == QpState::kReset) {
    install(qpn, target.options);
    return;
  }
  target.pair.modify(state, attributes);
  reschedule(now, target);
}

void Endpoint::destroy_qp(Qpn qpn) {
  unschedule(connection(qpn));
  if (created_.contains(qpn)) past_cnps_ += connection(qpn).pair.counters().cnps;
  if (created_.erase(qpn) == 0) planned_[index_of(qpn)].reset();
}

Srq Endpoint::create_srq(ProtectionDomain domain) {
  const Srq srq{next_srq_++};
  shared_queues_[srq].domain = domain;
  shared_queues_[srq].shared = true;
  return srq;
}

void Endpoint::destroy_srq(Srq srq) {
  shared_queue(srq);
  for_each_connection([&](const Connection& each) {
    if (each.options.srq == srq) throw std::invalid_argument("the shared receive queue is in use");
  });
  shared_queues_.erase(srq);
}

void Endpoint::post_send(Time now, Qpn qpn, const SendRequest& request) {
  Connection& target = connection(qpn);
  target.pair.post_send(request);
  reschedule(now, target);
}

void Endpoint::post_sends(Time now, Qpn qpn, SendSource source) {
  Connection& target = connection(qpn);
  if (target.source) throw std::invalid_argument("the queue pair has a source of sends already");
  target.source = std::move(source);
  draw_sends(target);
  reschedule(now, target);
}

/// With two packets in hand, the requester never finds itself out of work while there is more.
void Endpoint::draw_sends(Connection& connection) {
  while (connection.source && connection.pair.unsent_packets() < 2) {
    if (const auto request = connection.source()) {
      connection.pair.post_send(*request);
    } else {
      connection.source = nullptr;
    }
  }
}

void Endpoint::post_receive(Qpn qpn, const ReceiveRequest& request) {
  connection(qpn).pair.post_receive(request);
}

void Endpoint::post_receive(Srq srq, const ReceiveRequest& request) {
  ReceiveQueue& queue = shared_queue(srq);
  queue.receives.push_back(queue.resolve(request, device_.memory));
}

std::optional<AsyncEvent> Endpoint::poll_event() { return take_oldest(device_.events); }

std::optional<CmEvent> Endpoint::poll_cm_event() { return take_oldest(own_cm_events_); }

void Endpoint::report(Qpn qpn, JobReport& job) const {
  const QueuePair& pair = connection(qpn).pair;
  job.transport += pair.counters();
  const Status status =
      pair.status() != Status::kSuccess ? pair.status() : connection(qpn).cm_status;
  if (status != Status::kSuccess) {
    job.broken_connections.push_back(
        {node_at(pair.attributes().path.peer), std::string{describe(status)}});
  }
}

void Endpoint::report(NodeReport& node) const {
  node.discards += discards_;
  node.rejections += device_.rejections;
}

void Endpoint::report(LiveCounters& counters) const {
  counters.discards += discards_;
  counters.rejections += device_.rejections;
  counters.cnps += past_cnps_;
  for_each_connection([&](const Connection& each) { counters.cnps += each.pair.counters().cnps; });
}

}  // namespace weft::roce
