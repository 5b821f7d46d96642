/// The checks on the fabric as a whole, for which docs/findings.md gives the thresholds.
#pragma once

#include "experiment/diagnosis/evidence.h"
#include "experiment/diagnosis/findings.h"

namespace weft::experiment {

/// `routing-loop`, `deadlock`, and the `pause-storm` and `victim-flow` that never end.
void find_standstills(Evidence& evidence, Findings& findings);
/// `pause-storm`, `watchdog`, `ecn-preempted`, `incast` and `no-series`. It calls `find_victims`.
void find_spreading(Evidence& evidence, Findings& findings);
/// `victim-flow`.
void find_victims(Evidence& evidence, Findings& findings);
/// `slow-link`.
void find_slow_links(Evidence& evidence, Findings& findings);
/// `headroom`.
void find_short_headroom(Evidence& evidence, Findings& findings);
/// `retransmission-storm`, with its cause among the findings so far.
void find_resending(Evidence& evidence, Findings& findings);
/// `hash-collision`.
void find_collisions(Evidence& evidence, Findings& findings);
/// `straggler`.
void find_stragglers(Evidence& evidence, Findings& findings);
/// `unfairness`.
void find_unfairness(Evidence& evidence, Findings& findings);

}  // namespace weft::experiment
