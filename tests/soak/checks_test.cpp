/// Every invariant can fail: each test gives the checks a faulty node or a doctored result.
#include "tests/soak/checks.h"

#include <gtest/gtest.h>

#include "roce/pause.h"
#include "tests/soak/relay.h"

namespace weft::soak {
namespace {

using enum Invariant;

const std::string kIncast = R"(
topology: {kind: star, hosts: 3}
switch: {pfc: {xoff: 20KB}}
nic: {cc: none}
workload: [{kind: incast, to: h0, size: 400KB}, {kind: allreduce, size: 4KiB}]
)";
constexpr NodeId kSender{1};
constexpr NodeId kSwitch{3};

/// Makes a sabotage that puts a `Faulty` around one node.
template <class Faulty>
Sabotage at(NodeId victim) {
  return [victim](NodeId node, runtime::NodeFactory healthy) -> runtime::NodeFactory {
    if (node != victim) return healthy;
    return [healthy](NodeContext& context) { return std::make_unique<Faulty>(context, healthy); };
  };
}

Verdict verdict_with(const Sabotage& sabotage) {
  Trial trial{kIncast, sabotage};
  check_outcome(trial);
  return trial.verdict;
}

/// The checks pass before `doctor` has been at the trial, and then do not.
void expect_breach(Invariant invariant, void (*doctor)(Trial&), const std::string& yaml = kIncast,
                   void (*check)(Trial&) = check_outcome) {
  Trial healthy{yaml};
  check(healthy);
  EXPECT_EQ(healthy.verdict.text(), "");
  EXPECT_TRUE(healthy.verdict.tested()[number(invariant)]);
  Trial trial{yaml};
  doctor(trial);
  check(trial);
  EXPECT_TRUE(trial.verdict.breaks(invariant)) << kClaims[number(invariant)];
}

TEST(SoakChecks, CatchASenderThatBeatsTheWireByAPicosecond) {
  struct Hasty : Relay {
    using Relay::Relay;
    void send(PortId port, FramePtr frame, Time arrival) override {
      const Time gain{frame->payload_size > 0 ? 1 : 0};
      Relay::send(port, std::move(frame), arrival - gain);
    }
  };
  EXPECT_TRUE(verdict_with(at<Hasty>(kSender)).breaks(kFramesKeepRate));
}

TEST(SoakChecks, CatchASwitchThatSendsAPacketTwice) {
  struct Stuttering : Relay {
    using Relay::Relay;
    void send(PortId port, FramePtr frame, Time arrival) override {
      FramePtr copy = make_frame();
      *copy = *frame;
      Relay::send(port, std::move(frame), arrival);
      if (++sent == 10) Relay::send(port, std::move(copy), arrival + Time{1});
    }
    int sent = 0;
  };
  const Verdict verdict = verdict_with(at<Stuttering>(kSwitch));
  EXPECT_TRUE(verdict.breaks(kNodesConserve));
  EXPECT_TRUE(verdict.breaks(kFramesKeepRate));
  EXPECT_TRUE(verdict.breaks(kCountersAgree));
}

TEST(SoakChecks, CatchASwitchThatLosesAPacketUncounted) {
  struct Leaking : Relay {
    using Relay::Relay;
    void send(PortId port, FramePtr frame, Time arrival) override {
      if (++sent != 10) Relay::send(port, std::move(frame), arrival);
    }
    int sent = 0;
  };
  EXPECT_TRUE(verdict_with(at<Leaking>(kSwitch)).breaks(kNodesConserve));
}

TEST(SoakChecks, CatchAHealthyLinkThatLosesAFrame) {
  struct Lossy : Relay {
    using Relay::Relay;
    void handle_frame(PortId port, FramePtr frame) override {
      if (++came != 10) Relay::handle_frame(port, std::move(frame));
    }
    int came = 0;
  };
  EXPECT_TRUE(verdict_with(at<Lossy>(kSwitch)).breaks(kLossHasCause));
}

TEST(SoakChecks, CatchASenderThatDisregardsPausesAndTheDropsThatFollow) {
  struct Deaf : Relay {
    using Relay::Relay;
    void handle_frame(PortId port, FramePtr frame) override {
      if (roce::is_mac_control(*frame)) return on_received(port, *frame);
      Relay::handle_frame(port, std::move(frame));
    }
  };
  const Verdict verdict = verdict_with(at<Deaf>(kSender));
  EXPECT_TRUE(verdict.breaks(kPausesObeyed));
  EXPECT_TRUE(verdict.breaks(kPfcLossless));
}

TEST(SoakChecksDeathTest, ASwitchAssertsThatItsBufferGotBackWhatItLent) {
  /// Shortens one frame while it waits in a queue.
  struct Shrinking : Relay {
    using Relay::Relay;
    void handle_frame(PortId port, FramePtr frame) override {
      waiting = frame->payload_size > 0 ? frame.get() : nullptr;
      Relay::handle_frame(port, std::move(frame));
      if (waiting != nullptr && !std::exchange(is_done, true)) waiting->payload_size -= 4;
    }
    void send(PortId port, FramePtr frame, Time arrival) override {
      if (frame.get() == waiting) waiting = nullptr;
      Relay::send(port, std::move(frame), arrival);
    }
    Frame* waiting = nullptr;
    bool is_done = false;
  };
  EXPECT_DEATH(verdict_with(at<Shrinking>(kSwitch)), "accounts_balance");
}

TEST(SoakChecks, CatchALinkThatChangesKeepsOrOutlivesAFrame) {
  const LinkPlan link{.rate = gbps(8), .changes = {{nanoseconds(10), false}, {nanoseconds(20)}}};
  const Time arrival = nanoseconds(60 + 24);
  const Frame frame{};
  const Frame packet{.payload_size = 4, .icrc_state = IcrcState::kNotComputed};
  const auto after = [&](auto&& step) {
    Verdict verdict;
    Wire wire{"a to b", link, verdict};
    wire.on_send(Time{}, packet, arrival);
    EXPECT_EQ(verdict.text(), "");
    step(wire);
    return verdict;
  };
  EXPECT_TRUE(after([&](Wire& wire) { wire.on_arrival(arrival, frame); }).breaks(kLinksConserve));
  EXPECT_TRUE(after([&](Wire& wire) { wire.on_end(); }).breaks(kLinksConserve));
  for (const bool survives : {true, false}) {
    const Verdict verdict = after([&](Wire& wire) {
      wire.on_arrival(arrival, packet);
      wire.on_handled(survives);
    });
    EXPECT_EQ(verdict.breaks(kLossHasCause), survives);
  }
}

TEST(SoakChecks, CatchBuffersThatOverfillOrStayFull) {
  expect_breach(kBuffersBounded, [](Trial& trial) {
    trial.plan.fabric.switches[0].settings.buffer = Bytes{20'000};
  });
  expect_breach(kBuffersEmpty, [](Trial& trial) { trial.seen.books[3].queued = Bytes{64}; });
  expect_breach(kBuffersEmpty,
                [](Trial& trial) { trial.seen.books[3].pausing[1].insert(Priority{3}); });
}

TEST(SoakChecks, CatchADropUnderCredits) {
  expect_breach(
      kCreditsLossless, [](Trial& trial) { ++trial.seen.outcome.nodes[3].lanes[0].buffer_drops; },
      "{topology: {kind: star, hosts: 3, link: {protocol: infiniband}}, "
      "workload: [{kind: incast, to: h0, size: 1MB}]}");
}

TEST(SoakChecks, CatchTimesThatAreTooShort) {
  // 400 KB take 32 us at 100G, and the way there and back 4 us.
  expect_breach(kJobsKeepRate, [](Trial& trial) {
    trial.result.flows[0].completion_time = microseconds(36) - Time{1};
  });
  expect_breach(kJobsKeepRate,
                [](Trial& trial) { trial.result.collectives[0].time = microseconds(2) - Time{1}; });
  expect_breach(kIdealIsLeast, [](Trial& trial) {
    trial.result.flows[0].ideal_time = *trial.result.flows[0].completion_time + Time{1};
  });
}

TEST(SoakChecks, CatchAWrongTotalOrSeries) {
  expect_breach(kCountersAgree, [](Trial& trial) { ++trial.result.totals.pause_frames; });
  expect_breach(kCountersAgree,
                [](Trial& trial) { trial.result.ports[0].series[0].sent += Bytes{1}; });
}

TEST(SoakChecks, CatchOneWrongBitInAFlowOrACollective) {
  expect_breach(kDataRight, [](Trial& trial) {
    trial.seen.outcome.nodes[0].jobs.front().received.bytes()[7] ^= std::byte{1};
    trial.result = collect(trial.plan, trial.seen.outcome);
  });
  expect_breach(kDataRight, [](Trial& trial) {
    trial.seen.outcome.nodes[2].jobs.back().received.bytes()[7] ^= std::byte{1};
    trial.result = collect(trial.plan, trial.seen.outcome);
  });
}

TEST(SoakChecks, CatchWorkThatIsLeftUndone) {
  const auto leave_undone = [](Trial& trial) {
    trial.seen.outcome.nodes[1].jobs.front().finished.reset();
    trial.result = collect(trial.plan, trial.seen.outcome);
  };
  const std::string outage = kIncast + "faults: [{at: 5us, node: h1, state: down}";
  expect_breach(kWorkFinishes, leave_undone);
  expect_breach(kWorkRecovers, leave_undone, outage + ", {at: 9us, node: h1, state: up}]");
  expect_breach(
      kFailureExplained, [](Trial& trial) { trial.result.findings.clear(); }, outage + "]");
}

TEST(SoakChecks, CatchASecondRunThatDiffers) {
  const auto delay = [](Trial& trial) { *trial.seen.outcome.nodes[1].jobs[0].finished += Time{1}; };
  expect_breach(kSameResolved, delay, kIncast, check_resolved);
  expect_breach(kSameOnThreads, delay, kIncast, check_threads);
  expect_breach(kSameWithoutPayload, delay, kIncast, check_without_payload);
}

}  // namespace
}  // namespace weft::soak
