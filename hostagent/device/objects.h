/// One program's verbs objects on the NIC. They end with it.
#pragma once

#include "hostagent/device/adapter.h"
#include "hostagent/device/event_pipe.h"
#include "hostagent/device/program_time.h"

namespace weft::device {

/// What a program may not do throws a `Refusal`, or the endpoint's `std::invalid_argument`.
class Objects {
 public:
  /// Keeps all of its arguments by reference.
  Objects(Adapter& adapter, Shared& shared, Process& process, ProgramTime& time)
      : adapter_(adapter), shared_(shared), process_(process), time_(time) {}
  Objects(const Objects&) = delete;
  ~Objects();  // NOLINT(bugprone-exception-escape)

  void answer(const Call& call, Answer& answer, std::vector<runtime::Descriptor>& for_program);
  /// These four are in `work.cpp`. The library lets no work through that the first refuses.
  void take_work();
  void deliver_completions();
  /// Ignores that of another program's queue pair.
  void deliver(const roce::AsyncEvent& event);
  void tell_all_contexts(ibv_event_type type);

 private:
  using Handle = std::uint32_t;

  struct Channel {
    Handle context;
    EventPipe pipe;
  };
  struct Cq {
    Handle context;
    Handle channel;
    std::uint32_t size;
    std::uint32_t produced = 0;
    bool has_overrun = false;
    int users = 0;
  };
  struct Domain {
    Handle context;
    int users = 0;
  };
  struct Srq {
    Handle domain;
    roce::Srq id;
    std::uint32_t size;
    std::uint32_t posted = 0;
  };
  struct Send {
    std::uint64_t id;
    std::uint64_t sequence;
    ibv_wc_opcode opcode;
    bool is_signalled;
  };
  struct Qp {
    Handle domain;
    QpSpec spec;
    roce::Service service;
    ibv_qp_attr known;
    std::deque<Send> sends;
    std::uint32_t receives = 0;
    /// A place for each send's inline data, from the first such send on, and its key.
    Buffer inline_data;
    Handle inline_key = 0;
  };

  /// Each returns the new handle.
  Handle register_region(Handle domain, const RegionSpec& spec);
  Handle create_cq(Handle context, const QueueSpec& spec);
  Handle create_srq(Handle domain, const QueueSpec& spec);
  Handle create_qp(Handle domain, const QpSpec& spec);
  void resize_cq(Handle handle, std::uint32_t size);
  void change_qp(Handle handle, const QpChange& change);
  void deregister_region(Handle key);
  void destroy_srq(Handle handle);
  void destroy_qp(Handle handle);
  void close_context(Handle context);

  void post_send(const Work& work);
  void post_receive(const Work& work);
  roce::Extent keep_inline(Qp& qp, const Work& work);
  void complete(const roce::Completion& completion);
  void queue(const Completion& completion, bool is_solicited);
  void tell(Handle context, ibv_event_type type, Handle handle);

  Adapter& adapter_;
  Shared& shared_;
  Process& process_;
  ProgramTime& time_;

  std::map<Handle, EventPipe> contexts_;
  std::map<Handle, Channel> channels_;
  std::map<Handle, Cq> cqs_;
  std::map<Handle, Domain> domains_;
  /// The domain of each key.
  std::map<Handle, Handle> regions_;
  std::map<Handle, Srq> srqs_;
  std::map<Handle, Qp> qps_;
  Handle last_cq_ = 0;

  /// From the NIC, and for the ring.
  roce::CompletionQueue completed_;
  std::deque<Completion> undelivered_;
};

}  // namespace weft::device
