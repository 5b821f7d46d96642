/// The workloads that are made of flows.
#pragma once

#include <string>

#include "experiment/workload.h"

namespace weft::experiment {

inline constexpr Limits kFlowSizes{Bytes{1}, gibibytes(1024)};

struct Flow {
  static constexpr std::string_view kKind = "flow";

  std::string from;
  std::string to;
  Bytes size;
  Schedule schedule;

  static void declare(auto& self, auto& visit) {
    visit("from", self.from, "The sender.", Required{});
    visit("to", self.to, "The receiver.", Required{});
    visit("size", self.size, "What it writes.", kFlowSizes, Required{});
    Schedule::declare(self.schedule, visit);
  }
  void plan(Planner& planner, const std::string& key) const;
};

struct Incast {
  static constexpr std::string_view kKind = "incast";

  std::string to;
  std::optional<std::int64_t> senders;
  std::optional<std::vector<std::string>> from;
  Bytes size;
  Schedule schedule;

  static void declare(auto& self, auto& visit) {
    visit("to", self.to, "The receiver.", Required{});
    visit("senders", self.senders,
          "How many of the lowest-numbered other hosts send. Auto: all, or those in `from`.",
          Limits{1, 1 << 20});
    visit("from", self.from, "The senders by name, in place of `senders`.");
    visit("size", self.size, "What each sender writes.", kFlowSizes, Required{});
    Schedule::declare(self.schedule, visit);
  }
  void plan(Planner& planner, const std::string& key) const;
};

struct Permutation {
  static constexpr std::string_view kKind = "permutation";

  Bytes size;
  Schedule schedule;

  static void declare(auto& self, auto& visit) {
    visit("size", self.size,
          "What each host writes to another, chosen by the seed so that each receives one flow.",
          kFlowSizes, Required{});
    Schedule::declare(self.schedule, visit);
  }
  void plan(Planner& planner, const std::string& key) const;
};

}  // namespace weft::experiment
