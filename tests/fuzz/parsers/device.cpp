/// The target for what a program tells the verbs device: a script of calls and work requests. A
/// step is a byte for its kind, a byte for its length in words of four, and those words.
#include <netinet/in.h>

#include "experiment/experiment_file.h"
#include "experiment/planner.h"
#include "hostagent/device/cm_ids.h"
#include "hostagent/device/objects.h"
#include "tests/fuzz/parsers/targets.h"

namespace weft::fuzz {
namespace {

using device::Call;
using device::Op;

constexpr std::size_t kStepWord = 4;

struct PlannedHost {
  hostagent::HostPlan plan;
  runtime::DeviceSetup setup;
};

const PlannedHost& planned_host() {
  static const PlannedHost kHost = [] {
    const auto file = experiment::ExperimentFile::open("star");
    return PlannedHost{make_plan(file.experiment()).fabric.hosts[0],
                       {plan_paths(file.experiment())[0]}};
  }();
  return kHost;
}

/// A host with one program, on a link that loses every frame.
class LoneProgram final : NodeContext {
 public:
  LoneProgram() { host_->start(); }

  /// The new handle, if there is one.
  std::uint32_t call(const Call& call) {
    device::Answer answer{};
    std::vector<runtime::Descriptor> for_program;
    attempt([&] {
      if (call.op == Op::kOpenCmFile || call.op == Op::kCloseCmFile || call.op == Op::kCmCommand) {
        ids_.answer(call, answer, for_program);
      } else {
        objects_.answer(call, answer, for_program);
      }
    });
    return answer.value;
  }

  /// False if the agent would drop the program.
  bool post(const device::Work& work) {
    shared_->work.push(work);
    return attempt([&] { objects_.take_work(); });
  }

 private:
  void send(PortId /*port*/, FramePtr /*frame*/, Time /*arrival*/) override {}
  void set_timer(Time /*at*/, Timer /*timer*/) override {}

  bool attempt(const auto& work) {
    bool is_taken = true;
    try {
      work();
    } catch (const device::Refusal&) {
      is_taken = false;
    } catch (const std::invalid_argument&) {
      is_taken = false;
    }
    adapter_.host().settle();
    while (const auto event = adapter_.endpoint().poll_event()) objects_.deliver(*event);
    objects_.deliver_completions();
    return is_taken;
  }

  std::unique_ptr<Node> host_ = hostagent::make_host(planned_host().plan, *this);
  device::Adapter adapter_{dynamic_cast<hostagent::BuiltinHost&>(*host_), planned_host().setup};
  device::BoundPorts ports_;
  std::unique_ptr<device::Shared> shared_ = std::make_unique<device::Shared>();
  /// Its memory is a file that cannot be written, so a script's addresses harm nothing.
  device::Process process_{runtime::Descriptor{open("/proc/version", O_RDONLY)},
                           runtime::Descriptor{open("/proc/self/task", O_RDONLY)}};
  device::ProgramTime time_{shared_->time, process_, false};
  device::Objects objects_{adapter_, *shared_, process_, time_};
  device::CmIds ids_{adapter_, ports_, process_, time_};
};

/// Writes a script, and plays its calls to learn their handles.
class DeviceScript {
 public:
  std::uint32_t call(const Call& call) {
    add(0, bytes_of(call));
    return program_.call(call);
  }
  void post(const device::Work& work) { add(1, bytes_of(work)); }
  void command(std::uint32_t file, std::uint32_t code, const auto& body) {
    call({Op::kCmCommand,
          file,
          {record_in<device::CmCommand>(bytes_of(rdma_ucm_cmd_hdr{code}) + bytes_of(body))}});
  }
  [[nodiscard]] const std::string& bytes() const { return bytes_; }

 private:
  void add(char kind, const std::string& record) {
    const std::size_t words = (record.find_last_not_of('\0') + kStepWord) / kStepWord;
    bytes_ += std::string{kind, static_cast<char>(words)} + record.substr(0, words * kStepWord);
  }

  LoneProgram program_;
  std::string bytes_;
};

roce::IpAddress peer_address() { return roce::address_of(NodeId{1}); }

std::string verbs_script() {
  DeviceScript script;
  const auto context = script.call({Op::kOpenContext});
  const auto domain = script.call({Op::kAllocDomain, context});
  const auto channel = script.call({Op::kOpenChannel, context});
  const auto key =
      script.call({Op::kRegister, domain, {.region = {0, 4096, 0, IBV_ACCESS_LOCAL_WRITE}}});
  const auto cq = script.call({Op::kCreateCq, context, {.queue = {8, channel}}});
  script.call({Op::kCreateSrq, domain, {.queue = {4}}});
  const auto qp =
      script.call({Op::kCreateQp, domain, {.qp = {IBV_QPT_RC, cq, cq, 0, {4, 4, 2, 2, 16}}}});
  ibv_qp_attr attributes{.path_mtu = IBV_MTU_1024,
                         .dest_qp_num = 17,
                         .ah_attr = {.is_global = 1},
                         .max_rd_atomic = 1,
                         .port_num = device::kPort};
  std::memcpy(&attributes.ah_attr.grh.dgid, roce::gid_of(peer_address()).data(), sizeof(ibv_gid));
  const auto move_to = [&](ibv_qp_state state, int mask) {
    attributes.qp_state = state;
    script.call({Op::kModifyQp, qp, {.change = {attributes, mask | IBV_QP_STATE}}});
  };
  move_to(IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
  move_to(IBV_QPS_RTR, IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                           IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
  move_to(IBV_QPS_RTS, IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                           IBV_QP_MAX_QP_RD_ATOMIC);
  device::Work work{.handle = qp, .sequence = 1, .flags = IBV_SEND_SIGNALED, .count = 1};
  work.pieces[0] = {0, 8, key};
  script.post(work);
  work.kind = device::Work::Kind::kReceive;
  script.post(work);
  move_to(IBV_QPS_ERR, 0);
  script.call({Op::kDestroyQp, qp});
  return script.bytes();
}

std::string cm_script() {
  DeviceScript script;
  const auto file = script.call({Op::kOpenCmFile});
  const std::uint32_t caller = file + 1;
  const std::uint32_t listener = file + 2;
  const auto socket_at = [](std::uint32_t address) {
    return record_in<sockaddr_in6>(bytes_of(sockaddr_in{AF_INET, htobe16(7), {htobe32(address)}}));
  };
  for (int id = 0; id < 2; ++id) {
    script.command(file, RDMA_USER_CM_CMD_CREATE_ID, rdma_ucm_create_id{.ps = RDMA_PS_TCP});
  }
  script.command(file, RDMA_USER_CM_CMD_BIND_IP, rdma_ucm_bind_ip{0, socket_at(0), listener});
  script.command(file, RDMA_USER_CM_CMD_LISTEN, rdma_ucm_listen{listener, 1});
  script.command(file, RDMA_USER_CM_CMD_RESOLVE_IP,
                 rdma_ucm_resolve_ip{.dst_addr = socket_at(number(peer_address())), .id = caller});
  script.command(file, RDMA_USER_CM_CMD_RESOLVE_ROUTE, rdma_ucm_resolve_route{caller});
  script.command(file, RDMA_USER_CM_CMD_CONNECT, rdma_ucm_connect{{.valid = 1}, caller});
  script.command(file, RDMA_USER_CM_CMD_GET_EVENT, rdma_ucm_get_event{});
  script.command(file, RDMA_USER_CM_CMD_DESTROY_ID, rdma_ucm_destroy_id{0, caller});
  return script.bytes();
}

}  // namespace

void fuzz_device(std::string_view bytes) {
  LoneProgram program;
  while (bytes.size() >= 2) {
    const bool is_call = bytes[0] % 2 == 0;
    const std::string_view step = bytes.substr(2, static_cast<unsigned char>(bytes[1]) * kStepWord);
    bytes.remove_prefix(2 + step.size());
    if (is_call) {
      program.call(record_in<Call>(step));
    } else if (!program.post(record_in<device::Work>(step))) {
      return;
    }
  }
}

Seeds device_seeds() { return {verbs_script(), cm_script()}; }

}  // namespace weft::fuzz
