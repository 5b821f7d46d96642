/// Groups of settings that between them have every shape that can be declared.
#pragma once

#include "experiment/setting_view.h"

namespace weft::experiment::sample {

enum class Resend { kGoBackN, kSelective };
constexpr auto names_of(Resend /*tag*/) {
  return std::array{Named<Resend>{"go-back-n", Resend::kGoBackN},
                    Named<Resend>{"gbn", Resend::kGoBackN},
                    Named<Resend>{"selective", Resend::kSelective}};
}

struct Ecn {
  static constexpr std::string_view kShorthand = "enabled";
  bool enabled = true;
  std::optional<Bytes> kmin;
  double pmax = 0.2;

  static void declare(auto& self, auto& visit) {
    visit("enabled", self.enabled, "Marks.");
    visit("kmin", self.kmin, "Starts.", Limits{Bytes{}, gibibytes(1)});
    visit("pmax", self.pmax, "Chance.", Limits{0.0, 1.0});
  }
  bool operator==(const Ecn&) const = default;
};

struct Paced {
  static constexpr std::string_view kKind = "paced";
  Rate rate = gbps(1);
  double gain = 0.5;

  static void declare(auto& self, auto& visit) {
    visit("rate", self.rate, "Speed.");
    visit("gain", self.gain, "Gain.");
  }
  bool operator==(const Paced&) const = default;
};

struct Idle {
  static constexpr std::string_view kKind = "all-idle";
  static void declare(auto& /*self*/, auto& /*visit*/) {}
  bool operator==(const Idle&) const = default;
};

struct Flow {
  static constexpr std::string_view kKind = "flow";
  Bytes size;

  static void declare(auto& self, auto& visit) {
    visit("size", self.size, "Length.", Limits{Bytes{1}, gibibytes(1)}, Required{});
  }
  bool operator==(const Flow&) const = default;
};

struct Fault {
  Time at;

  static void declare(auto& self, auto& visit) { visit("at", self.at, "When."); }
  bool operator==(const Fault&) const = default;
};

struct Settings {
  std::int64_t seed = 1;
  std::optional<std::string> name;
  Resend resend = Resend::kGoBackN;
  Ecn ecn;
  std::optional<Paced> uplink;
  std::variant<Idle, Paced> cc = Paced{.rate = gbps(2)};
  std::vector<std::int64_t> priorities{3};
  std::vector<std::variant<Flow, Idle>> workload;
  std::vector<Fault> faults;
  std::map<std::string, Document> overrides;

  static void declare(auto& self, auto& visit) {
    visit("seed", self.seed, "Seed.");
    visit("name", self.name, "Name.");
    visit("resend", self.resend, "Resend.");
    visit("ecn", self.ecn, "ECN.");
    visit("uplink", self.uplink, "Uplink.");
    visit("cc", self.cc, "Control.");
    visit("priorities", self.priorities, "Lanes.", Limits{0, 7});
    visit("workload", self.workload, "Work.");
    visit("faults", self.faults, "Faults.");
    visit("overrides", self.overrides, "By node.");
  }
  bool operator==(const Settings&) const = default;
};

}  // namespace weft::experiment::sample
