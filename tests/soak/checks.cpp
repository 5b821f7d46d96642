#include "tests/soak/checks.h"

#include "experiment/planner.h"

namespace weft::soak {

Trial::Trial(const std::string& yaml, const Sabotage& sabotage)
    : experiment(
          experiment::ExperimentFile{experiment::parse_document(yaml, "soak.yaml")}.experiment()),
      plan(make_plan(experiment)),
      seen(observe(plan.fabric, verdict, sabotage)),
      result(collect(plan, seen.outcome)) {}

void check_outcome(Trial& trial) {
  check_books(trial);
  check_losslessness(trial);
  check_times(trial);
  check_work(trial);
}

}  // namespace weft::soak
