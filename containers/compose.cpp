#include "containers/compose.h"

#include <fmt/core.h>
#include <yaml-cpp/emitter.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/replace.hpp>

#include "containers/docker.h"
#include "containers/node_address.h"
#include "containers/rxe/variables.h"
#include "hostagent/device/variables.h"
#include "topologies/graph.h"

namespace weft::containers {
namespace {

using experiment::FabricPlan;
using List = std::vector<std::string>;

constexpr const char* kExperimentVariable = "WEFT_EXPERIMENT";
/// Linux passes no longer string to a program, and the variable's name counts.
constexpr std::size_t kLongestExperiment = 128 * 1024 - 32;

constexpr std::string_view kPreface = R"(# A standing Weft fabric, as `weft compose` prints it.
#   docker compose up -d
#   docker compose exec control weft status
#   docker compose down -v
# A missing image is built from Weft's sources: the parent folder, or else set WEFT_SOURCE.
)";

/// Compose would take `$NAME` from the environment.
std::string escaped(const std::string& text) { return boost::replace_all_copy(text, "$", "$$"); }

/// Whether a literal block reads back as the same text.
bool fits_a_block(const std::string& text) {
  const auto plain = [](char each) { return each == '\n' || (each >= ' ' && each <= '~'); };
  return std::ranges::all_of(text, plain) && text.find_first_not_of(" \n") == 0 &&
         text.ends_with('\n') && text.find_last_not_of(" \n") == text.size() - 2;
}

/// Whatever a user chose is quoted, since a node may be called `no` or `1e3`.
class ComposeWriter {
 public:
  explicit ComposeWriter(const SupervisorOptions& fabric)
      : fabric_(fabric),
        plan_(plan_standing_fabric(fabric.experiment)),
        rxe_hosts_(plan_.rxe_hosts().size()) {}

  std::string write() {
    out_ << YAML::BeginMap;
    map(
        "x-container", [&] { write_container(); }, "container");
    if (rxe_hosts_ < plan_.hosts.size()) {
      map(
          "x-host", [&] { write_host(); }, "host");
    }
    if (rxe_hosts_ > 0) {
      map(
          "x-rxe-host", [&] { write_rxe_host(); }, "rxe-host");
    }
    map(
        "x-switch", [&] { write_switch(); }, "switch");
    map("services", [&] {
      map(kControl, [&] { write_control(); });
      for (std::size_t node = 0; node < plan_.names.size(); ++node) {
        out_ << YAML::DoubleQuoted;
        map(service_of(plan_.names[node]), [&] { write_node(node); });
      }
    });
    map("volumes", [&] { map("sockets", [&] { map("labels", [&] { label_fabric(); }); }); });
    map("networks", [&] { map("default", [&] { map("labels", [&] { label_fabric(); }); }); });
    out_ << YAML::EndMap;
    return fmt::format("{}{}\n", kPreface, out_.c_str());
  }

 private:
  void map(const std::string& key, auto&& write_entries, const char* anchor = nullptr) {
    out_ << key;
    if (anchor != nullptr) out_ << YAML::Anchor(anchor);
    out_ << YAML::BeginMap;
    write_entries();
    out_ << YAML::EndMap;
  }

  void text(const char* key, const std::string& value) {
    out_ << key << YAML::DoubleQuoted << escaped(value);
  }

  void list(const char* key, const List& items) {
    out_ << key << YAML::Flow << YAML::BeginSeq;
    for (const std::string& item : items) out_ << YAML::DoubleQuoted << escaped(item);
    out_ << YAML::EndSeq;
  }

  void inherit(const char* anchor) { out_ << "<<" << YAML::Alias(anchor); }
  void label_fabric() { text(kFabricLabel, fabric_.name); }
  [[nodiscard]] std::string folder() const { return fabric_folder(fabric_.name); }
  [[nodiscard]] bool has_veths() const { return plan_.ports == runtime::PortKind::kAfPacket; }

  /// A node's name, unless that is the supervisor's.
  [[nodiscard]] std::string service_of(std::string name) const {
    if (!boost::iequals(name, kControl)) return name;
    const auto is_it = [&](const std::string& each) { return boost::iequals(each, name); };
    while (std::ranges::any_of(plan_.names, is_it)) name += "-node";
    return name;
  }

  void write_container() {
    const Image image{rxe_hosts_ > 0};
    out_ << "image" << fmt::format("${{{}:-{}}}", image.variable(), image.default_name());
    out_ << "pull_policy"
         << "never"
         << "init" << true << "stop_grace_period"
         << "1s";
    list("cap_drop", {"ALL"});
    list("security_opt", {"no-new-privileges:true"});
    list("volumes", {"sockets:" + folder()});
  }

  /// A Docker network is a bridge, which would swallow pause frames.
  void write_isolation() {
    inherit("container");
    out_ << "network_mode"
         << "none";
    // Compose 1 would otherwise try to pull the image before it has built it.
    list("depends_on", {kControl});
  }

  void write_host() {
    write_isolation();
    // tcpdump will not start unless it can set its groups.
    list("cap_add", {"NET_ADMIN", "NET_RAW", "SETGID"});
    list("devices", {"/dev/net/tun:/dev/net/tun"});
    write_names();
  }

  /// Its programs have their privileges in the guest. But they start here, and ping's file has a
  /// capability without which it cannot.
  void write_rxe_host() {
    write_isolation();
    list("cap_add", has_veths() ? List{"NET_ADMIN", "NET_RAW"} : List{"NET_RAW"});
    write_names();
    // Docker refuses to start a container whose device is missing.
    out_ << "devices" << YAML::Flow << YAML::BeginSeq << YAML::DoubleQuoted
         << fmt::format("${{{}:-/dev/null}}:/dev/kvm", kKvmVariable) << YAML::EndSeq;
  }

  void write_names() {
    if (std::exchange(has_names_, true)) {
      out_ << "extra_hosts" << YAML::Alias("names");
      return;
    }
    out_ << "extra_hosts" << YAML::Anchor("names") << YAML::BeginSeq;
    for (std::size_t node = 0; node < plan_.names.size(); ++node) {
      out_ << YAML::DoubleQuoted
           << plan_.names[node] + ":" + address_text(topologies::node_id(node));
    }
    out_ << YAML::EndSeq;
  }

  void write_switch() {
    write_isolation();
    if (has_veths()) list("cap_add", {"NET_ADMIN", "NET_RAW"});
    write_names();
  }

  void write_control() {
    inherit("container");
    map("build", [&] {
      out_ << "context"
           << "${WEFT_SOURCE:-..}"
           << "dockerfile"
           << "containers/Dockerfile";
      map("args", [&] {
        out_ << "BASE_IMAGE"
             << "${WEFT_BASE_IMAGE:-debian:12-slim}";
        out_ << "BUILD_IMAGE"
             << "${WEFT_BUILD_IMAGE:-}";
        if (rxe_hosts_ > 0) text("RXE", "yes");
      });
    });
    out_ << "hostname" << kControl;
    List command{"weft", "serve", "--name=" + fabric_.name,
                 fmt::format("--metrics=0.0.0.0:{}", kContainerMetricsPort)};
    if (fabric_.slowdown) command.push_back(fmt::format("--slowdown={}", *fabric_.slowdown));
    list("command", command);
    map("environment", [&] { write_experiment(); });
    if (has_veths()) list("cap_add", {"NET_ADMIN"});
    out_ << "ports" << YAML::BeginSeq << YAML::DoubleQuoted
         << fmt::format("127.0.0.1:${{WEFT_METRICS_PORT:-}}:{}", kContainerMetricsPort)
         << YAML::EndSeq;
    // One check speaks for every node, since each costs the engine more than a whole idle fabric.
    map("healthcheck", [&] {
      list("test", {"CMD", "weft", "status", "--name=" + fabric_.name});
      out_ << "interval"
           << "10s"
           << "timeout"
           << "10s"
           << "retries" << 2;
      out_ << "start_period" << fmt::format("{}s", 60 + 2 * plan_.names.size() + 60 * rxe_hosts_);
    });
    map("labels", [&] {
      label_fabric();
      text(kRoleLabel, kControl);
    });
  }

  void write_experiment() {
    std::string experiment = escaped(fabric_.experiment);
    const bool as_block = fits_a_block(experiment);
    if (as_block) experiment.pop_back();
    out_ << kExperimentVariable << (as_block ? YAML::Literal : YAML::DoubleQuoted) << experiment;
  }

  void write_node(std::size_t node) {
    const std::string& name = plan_.names[node];
    const bool is_host = node < plan_.hosts.size();
    const char* role = is_host ? "host" : "switch";
    const bool is_rxe = is_host && plan_.hosts[node].kind == hostagent::HostKind::kRxe;
    inherit(is_rxe ? "rxe-host" : role);
    text("hostname", name);
    if (is_host) {
      // With these, what `docker exec` starts finds the host's device.
      map("environment", [&] {
        text("LD_PRELOAD", std::string{"/usr/local/lib/weft/bin/"} +
                               (is_rxe ? rxe::kPreloadLibrary : device::kPreloadLibrary));
        text(device::kFabricVariable, folder());
        text(device::kHostVariable, name);
        if (is_rxe) text(rxe::kNodeVariable, name);
      });
    }
    list("command",
         {is_host ? "weft-hostagent" : "weft-switchd", "--join", folder(), "--node", name});
    out_ << "labels" << YAML::Flow << YAML::BeginMap;
    label_fabric();
    text(kRoleLabel, role);
    text(kNodeLabel, name);
    out_ << YAML::EndMap;
  }

  const SupervisorOptions& fabric_;
  FabricPlan plan_;
  std::size_t rxe_hosts_;
  bool has_names_ = false;
  YAML::Emitter out_;
};

}  // namespace

/// No public registry can answer to this name.
std::string Image::default_name() const {
  return has_rxe ? "localhost/weft-rxe:" WEFT_VERSION : "localhost/weft:" WEFT_VERSION;
}

std::string Image::name() const {
  const char* given = std::getenv(variable());
  return given != nullptr && *given != '\0' ? given : default_name();
}

Image image_for(const std::string& experiment) {
  return {!plan_standing_fabric(experiment).rxe_hosts().empty()};
}

std::string compose_file(const SupervisorOptions& fabric) {
  if (fabric.experiment.size() > kLongestExperiment) {
    throw InputError(fmt::format(
        "the experiment has {} bytes, and a container's environment holds at most {}; leave out "
        "the workload, which a standing fabric does not run, or use --on netns",
        fabric.experiment.size(), kLongestExperiment));
  }
  return ComposeWriter{fabric}.write();
}

}  // namespace weft::containers
