/// One program's side of the RDMA CM. It answers librdmacm as the kernel's `rdma_ucm` would.
#pragma once

#include <rdma/rdma_user_cm.h>

#include <set>

#include "hostagent/device/adapter.h"
#include "hostagent/device/event_pipe.h"
#include "hostagent/device/program_time.h"

namespace weft::device {

/// The ports that the programs of a host have bound, each with its port space.
using BoundPorts = std::set<std::pair<std::uint16_t, std::uint16_t>>;

/// What a program may not do throws a `Refusal`.
class CmIds {
 public:
  /// Keeps all of its arguments by reference.
  CmIds(Adapter& adapter, BoundPorts& ports, Process& process, ProgramTime& time)
      : adapter_(adapter), ports_(ports), process_(process), time_(time) {}
  CmIds(const CmIds&) = delete;
  ~CmIds();

  void answer(const Call& call, Answer& answer, std::vector<runtime::Descriptor>& for_program);
  /// Ignores that of another program's connection.
  void deliver(const roce::CmEvent& event);

 private:
  using Handle = std::uint32_t;

  /// As `rdma_cm_event_type` has them.
  enum EventType : std::uint32_t {
    kAddressResolved = 0,
    kAddressError = 1,
    kRouteResolved = 2,
    kConnectRequest = 4,
    kConnectResponse = 5,
    kUnreachable = 7,
    kRejected = 8,
    kEstablished = 9,
    kDisconnected = 10,
  };
  struct Event {
    /// For a request, the listener.
    Handle owner;
    rdma_ucm_event_resp body;
  };
  struct File {
    /// Holds a byte for each event.
    EventPipe pipe;
    std::deque<Event> events;
    /// Bytes in the pipe whose events have been withdrawn.
    std::uint32_t stale = 0;
  };
  struct Id {
    enum class State {
      kIdle,
      kBound,
      kListening,
      kResolved,
      kRouted,
      kAsking,
      kAsked,
      kConnected,
      kEnded
    };

    Handle file = 0;
    std::uint64_t user_id = 0;
    std::uint16_t port_space = 0;
    State state = State::kIdle;
    bool is_active = false;
    /// False while it is bound to any address, and so to no device.
    bool has_device = false;
    bool owns_port = false;
    std::uint16_t port = 0;
    std::optional<roce::IpAddress> peer;
    std::uint16_t peer_port = 0;
    std::uint32_t events_reported = 0;
    /// A listener's, each of which takes one request. Any other has one at most.
    std::set<roce::CmId> exchanges;
    /// The path and limits of the REQ, and what each end has said of its queue pair.
    roce::CmMessage request;
    roce::CmMessage own;
    std::optional<roce::CmMessage> theirs;
    std::optional<std::uint8_t> traffic_class;
    std::optional<std::uint8_t> ack_timeout;

    /// Its peers look its queue pair up, and make no connection.
    [[nodiscard]] bool is_udp() const { return port_space == RDMA_PS_UDP; }
    [[nodiscard]] roce::ServiceId service_at(std::uint16_t number) const {
      return is_udp() ? roce::udp_service(number) : roce::tcp_service(number);
    }
    /// Of one that has heard from its peer.
    [[nodiscard]] roce::CmId exchange() const { return *exchanges.begin(); }
    [[nodiscard]] ib_uverbs_ah_attr way_to_peer() const;
  };

  /// These are in `cm_commands.cpp`.
  void obey(Handle file, const CmCommand& command);
  void create_id(Handle file, const rdma_ucm_create_id& command);
  void bind(Id& id, const sockaddr_in6& address);
  void resolve_address(const rdma_ucm_resolve_ip& command);
  void resolve_route(Handle handle);
  void query_route(const rdma_ucm_query& command);
  void listen(Id& id);
  void connect(const rdma_ucm_connect& command);
  void accept(const rdma_ucm_accept& command);
  void reject(const rdma_ucm_reject& command);
  void give_qp_attributes(const rdma_ucm_init_qp_attr& command);
  void set_option(const rdma_ucm_set_option& command);
  void migrate(Handle file, const rdma_ucm_migrate_id& command);
  void respond(std::uint64_t address, const auto& response) {
    process_.write(address, std::as_bytes(std::span{&response, 1}));
  }

  /// These are in `cm_ids.cpp`.
  Handle add_id(Id id);
  void destroy_id(Handle handle);
  void close_file(Handle file);
  roce::CmId add_exchange(Id& id);
  void await_request(Id& listener);
  void take_lookup_answer(Handle handle, const roce::CmEvent& event);
  void take_request(Handle listener, const roce::CmEvent& event);
  void tell(Handle owner, rdma_ucm_event_resp body);
  void give_event(File& file, std::uint64_t address);
  /// Takes the id's events out of its file.
  std::vector<Event> withdraw_events(Handle handle);

  Adapter& adapter_;
  BoundPorts& ports_;
  Process& process_;
  ProgramTime& time_;
  std::map<Handle, File> files_;
  std::map<Handle, Id> ids_;
};

/// The first wait for an answer from the peer's connection manager, which is a program.
inline constexpr Time kCmTimeout = milliseconds(100);
/// What travels of the private data.
inline constexpr std::size_t kDataInRequest = 92 - roce::IpCmHeader::kSize;
inline constexpr std::size_t kDataInLookup = 216 - roce::IpCmHeader::kSize;
inline constexpr std::size_t kDataInLookupAnswer = 136;
inline constexpr std::size_t kDataInReply = 196;
inline constexpr std::size_t kDataInRejection = 148;

}  // namespace weft::device
