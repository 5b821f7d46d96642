/// Credit flow control at one end of a link: what may be sent, and what the peer must be told.
///
/// Each priority and virtual lane has a buffer of its own, outside the shared one. The peer hears
/// of freed room once it is a quarter of that buffer.
#pragma once

#include <boost/container/small_vector.hpp>
#include <vector>

#include "core/prefetch.h"
#include "roce/credit.h"

namespace weft::switchd {

class Credits {
 public:
  /// Both ends start from `buffer`. This one has `extra` room beyond it, which it tells the peer of
  /// with the first credit.
  Credits(Bytes buffer, Bytes extra) : buffer_(buffer), room_(buffer + extra) {}

  [[nodiscard]] bool allow(Priority priority, VirtualLane lane, Bytes size) {
    const Account& own = account(priority, lane);
    return own.sent + size <= own.limit;
  }
  void spend(Priority priority, VirtualLane lane, Bytes size) {
    account(priority, lane).sent += size;
  }
  /// For a lane that has waited long, since the credit that it waits for may be lost.
  void ask(Priority priority, VirtualLane lane);
  /// Asks for every lane that has been used.
  void resynchronise();

  /// A frame takes room from its arrival. False, with nothing held, if the peer had no credit.
  bool hold(Priority priority, VirtualLane lane, Bytes size);
  void release(Priority priority, VirtualLane lane, Bytes size);
  /// Over all priorities and lanes.
  [[nodiscard]] Bytes held() const;

  void handle_credit(const roce::Credit& credit);
  [[nodiscard]] bool has_credit() const { return !due_.empty(); }
  roce::Credit poll_credit();

  void prefetch_accounts() const {
    prefetch(this);
    for (const Priority priority : {roce::kDataPriority, roce::kControlPriority}) {
      prefetch(&accounts_[number(priority)], 2 * kCacheLine);
    }
  }

 private:
  struct Account {
    Bytes limit;
    Bytes announced;
    Bytes sent;
    Bytes received;
    Bytes held;
    bool is_due = false;
    bool asks = false;
  };

  Account& account(Priority priority, VirtualLane lane) {
    auto& lanes = accounts_[number(priority)];
    if (number(lane) >= lanes.size()) lanes.resize(number(lane) + 1, {buffer_, buffer_});
    return lanes[number(lane)];
  }
  [[nodiscard]] Bytes offer(const Account& own) const { return own.received - own.held + room_; }
  void announce(Priority priority, VirtualLane lane);

  Bytes buffer_;
  Bytes room_;
  std::vector<std::pair<Priority, VirtualLane>> due_;
  std::array<boost::container::small_vector<Account, 1>, kPriorities> accounts_;
};

}  // namespace weft::switchd
