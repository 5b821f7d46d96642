#include "switchd/credits.h"

namespace weft::switchd {

void Credits::announce(Priority priority, VirtualLane lane) {
  if (!std::exchange(account(priority, lane).is_due, true)) due_.emplace_back(priority, lane);
}

void Credits::ask(Priority priority, VirtualLane lane) {
  account(priority, lane).asks = true;
  announce(priority, lane);
}

void Credits::resynchronise() {
  for (std::size_t priority = 0; priority < kPriorities; ++priority) {
    for (std::size_t lane = 0; lane < accounts_[priority].size(); ++lane) {
      ask(static_cast<Priority>(priority), static_cast<VirtualLane>(lane));
    }
  }
}

bool Credits::hold(Priority priority, VirtualLane lane, Bytes size) {
  Account& own = account(priority, lane);
  own.received += size;
  if (own.held + size > room_) return false;
  own.held += size;
  return true;
}

void Credits::release(Priority priority, VirtualLane lane, Bytes size) {
  Account& own = account(priority, lane);
  own.held -= size;
  if (offer(own) - own.announced >= buffer_ / 4) announce(priority, lane);
}

Bytes Credits::held() const {
  Bytes held;
  for (const auto& lanes : accounts_) {
    for (const Account& own : lanes) held += own.held;
  }
  return held;
}

// A link keeps order, so whatever the peer has sent and this end has not received is lost.
void Credits::handle_credit(const roce::Credit& credit) {
  Account& own = account(credit.priority, credit.lane);
  own.limit = credit.limit;
  own.received = credit.sent;
  if (credit.asks) announce(credit.priority, credit.lane);
}

roce::Credit Credits::poll_credit() {
  const auto [priority, lane] = due_.front();
  due_.erase(due_.begin());
  Account& own = account(priority, lane);
  own.is_due = false;
  own.announced = offer(own);
  return {priority, lane, std::exchange(own.asks, false), own.sent, own.announced};
}

}  // namespace weft::switchd
