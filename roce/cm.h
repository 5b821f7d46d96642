/// The connection manager: who says what, and when, to set a connection up and to end it.
#pragma once

#include <deque>
#include <map>
#include <set>

#include "roce/cm_message.h"

namespace weft::roce {

struct CmDatagram {
  /// The sender of one that comes in, the receiver of one that goes out.
  IpAddress peer{};
  CmMessage message;
};

struct CmEvent {
  enum class Kind {
    /// Answer with `accept` or `reject`.
    kRequest,
    /// Answer with `confirm` or `reject`.
    kReply,
    kEstablished,
    /// Each of these is the last event of its id. The first brings the answer to a lookup.
    kFound,
    kRejected,
    kUnreachable,
    kDisconnected,
  };

  Kind kind{};
  CmId id{};
  IpAddress peer{};
  /// What brought the event about, if the peer did.
  std::optional<CmMessage> message;
};

/// The caller makes every id, and a REQ takes one that listens as a send takes a posted receive. So
/// nothing from the wire adds to the state. The caller also fills in what a message says of its
/// queue pair and path; ids, transactions, GUIDs and the CM's own times are filled in here.
///
/// A call that comes too late, such as `accept` after the peer has given up, does nothing.
class ConnectionManager {
 public:
  /// A REQ, REP or DREQ is resent this often, the most that a REQ can announce. The wait starts at
  /// the id's timeout and doubles up to this factor, which leaves room for a peer that is software.
  static constexpr int kRetries = 15;
  static constexpr int kLongestBackoff = 16;
  /// Beyond this many unsent datagrams, answers that the peer can ask for again are dropped.
  static constexpr std::size_t kLongestQueue = 64;

  explicit ConnectionManager(std::uint64_t guid) : guid_(guid) {}

  /// These throw `std::invalid_argument` if the id is 0 or in use. A REQ takes the lowest id that
  /// listens for it.
  void listen(CmId id, ServiceId service, std::optional<IpAddress> only_from, Time timeout);
  /// For a service that `is_looked_up`, it and the two answers below speak SIDR.
  void connect(Time now, CmId id, IpAddress peer, CmMessage request, Time timeout);

  void accept(Time now, CmId id, CmMessage reply);
  void confirm(CmId id, const PrivateData& data = {});
  /// Also withdraws a REQ or a REP. No event follows. `rejection` gives the reason and the data.
  void reject(CmId id, CmMessage rejection);
  /// Asks the peer, with an MRA, to wait `span` more for the answer to its REQ or REP.
  void delay(CmId id, Time span);
  void disconnect(Time now, CmId id, const PrivateData& data = {});
  /// Forgets the id. Until then a connection that has ended still recognises duplicates.
  void release(CmId id);

  void handle_datagram(Time now, const CmDatagram& datagram);
  /// A packet has reached the id's queue pair, which stands for an RTU that was lost.
  void handle_data(CmId id);
  void handle_timer(Time now);
  [[nodiscard]] Time deadline() const { return timers_.empty() ? kNever : timers_.begin()->first; }

  [[nodiscard]] bool has_datagram() const { return !outgoing_.empty(); }
  std::optional<CmDatagram> poll_datagram();
  std::optional<CmEvent> poll_event();

 private:
  enum class State {
    kListening,
    kReqSent,
    kReqReceived,
    kRepSent,
    kRepReceived,
    kEstablished,
    kDreqSent,
    kClosed,
  };
  struct Exchange {
    CmId id{};
    State state{};
    bool active = false;
    Time timeout;
    ServiceId service{};
    std::optional<IpAddress> peer;

    std::uint64_t transaction = 0;
    CmId remote_id{};
    std::uint64_t remote_guid = 0;
    Qpn qpn{};
    Qpn remote_qpn{};

    /// What a timeout or a duplicate sends again.
    std::optional<CmMessage> last_sent;
    Time deadline = kNever;
    int retries = 0;
    bool was_delayed = false;
  };

  Exchange& add(const Exchange& exchange);
  /// Null unless the id is in one of the states.
  Exchange* find(CmId id, std::initializer_list<State> states);
  /// The exchange that a datagram belongs to, if any.
  Exchange* match(const CmDatagram& datagram);

  void handle_req(const CmDatagram& datagram, Exchange* known);
  void handle_rep(const CmDatagram& datagram, Exchange* known);
  void handle_mra(Time now, const CmMessage& message, Exchange& exchange);
  void handle_dreq(const CmDatagram& datagram, Exchange* known);
  /// Gives the request to an id that listens for it, if there is one.
  bool give_to_listener(const CmDatagram& datagram);
  void handle_lookup(const CmDatagram& datagram, Exchange* known);
  void answer_lookup(Exchange& exchange, CmMessage reply);
  [[nodiscard]] bool is_stale(const CmDatagram& datagram) const;

  void send(Exchange& exchange, CmKind kind, CmMessage message);
  void send_and_wait(Time now, Exchange& exchange, CmKind kind, const CmMessage& message);
  void answer(IpAddress peer, const CmMessage& message);
  void refuse(const CmDatagram& datagram, RejectReason reason);
  void set_deadline(Exchange& exchange, Time at);
  /// Ends any wait.
  void enter(Exchange& exchange, State state);
  /// Also tells the owner.
  void enter(Exchange& exchange, State state, CmEvent::Kind event,
             std::optional<CmMessage> cause = {});

  std::uint64_t guid_;
  std::map<CmId, Exchange> exchanges_;
  std::set<std::pair<Time, CmId>> timers_;
  std::deque<CmDatagram> outgoing_;
  std::deque<CmEvent> events_;
};

}  // namespace weft::roce
