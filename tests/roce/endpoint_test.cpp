/// One endpoint, fed packets that are old, expected, future, duplicate or wrong.
#include <gmock/gmock.h>

#include "tests/roce/connected_pair.h"

namespace weft::roce {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;

constexpr Syndrome kHardwareAck{0};

Side make_side(const Options& options = {}) { return {NodeId{1}, NodeId{0}, options}; }

/// All that leaves from `start` on, a packet a microsecond: its syndrome and its PSN.
std::vector<std::pair<Syndrome, std::uint32_t>> drain(Side& side, Time start = {}) {
  std::vector<std::pair<Syndrome, std::uint32_t>> all;
  for (Time now = start; const FramePtr frame = side.poll(now); now += microseconds(1)) {
    const Packet packet = without_payload(*frame);
    all.emplace_back(packet.syndrome, number(packet.psn));
  }
  return all;
}

Packet write(const Side& side, Opcode opcode, std::int64_t index, std::uint32_t size,
             std::uint32_t length) {
  Packet packet = side.incoming(opcode, index, size);
  packet.ack_request = true;
  packet.remote_key = Side::kRegion.key;
  packet.remote_address = Side::kRegion.address;
  packet.write_length = length;
  return packet;
}

Packet small_write(const Side& side, std::int64_t index) {
  return write(side, Opcode::kWriteOnly, index, 8, 8);
}

void answer(Side& side, Syndrome syndrome, std::int64_t index, Time now = microseconds(10)) {
  Packet packet = side.incoming(Opcode::kAcknowledge, index);
  packet.syndrome = syndrome;
  side.take(packet, now);
}

/// PSNs 0 to 3 leave as four messages, from 0 to 3 us.
void send_four(Side& side) {
  for (std::uint64_t id = 0; id < 4; ++id) {
    side.endpoint.post_send(Time{}, kFirstQpn, {id, Side::part(0, 8)});
  }
  ASSERT_EQ(drain(side).size(), 4U);
}

TEST(Endpoint, DrawsSendsFromASourceShortlyBeforeTheirTurnAndSendsThemAsIfPosted) {
  Side posted = make_side();
  Side drawn = make_side();
  std::uint64_t given = 0;
  drawn.endpoint.post_sends(Time{}, kFirstQpn, [&]() -> std::optional<SendRequest> {
    if (given == 9) return std::nullopt;
    return SendRequest{given++, Side::part(0, 8)};
  });
  EXPECT_EQ(given, 2);
  for (std::uint64_t id = 0; id < 9; ++id) {
    posted.endpoint.post_send(Time{}, kFirstQpn, {id, Side::part(0, 8)});
  }
  const auto expected = drain(posted);
  ASSERT_EQ(expected.size(), 9);
  EXPECT_EQ(drain(drawn), expected);
}

TEST(Responder, AnswersADuplicateWithItsLatestAckAndPlacesNothing) {
  Side side = make_side();
  side.take(small_write(side, 0));
  side.take(small_write(side, 1));
  EXPECT_THAT(drain(side), ElementsAre(Pair(Syndrome::kAck, 1)));
  for (const std::int64_t old : {1, 0, -(1 << 23) + 2}) {
    side.take(write(side, Opcode::kWriteOnly, old, 100, 100));
    EXPECT_THAT(drain(side), ElementsAre(Pair(Syndrome::kAck, 1)));
  }
  EXPECT_TRUE(side.untouched_outside(Side::part(0, 8)));
  EXPECT_EQ(side.report().transport.delivered_packets, 2);
}

TEST(Responder, ReportsEachGapOnce) {
  Side side = make_side();
  side.take(small_write(side, (1 << 23) - 1));
  EXPECT_THAT(drain(side), ElementsAre(Pair(Syndrome::kSequenceNak, 0)));
  side.take(small_write(side, 1));
  EXPECT_THAT(drain(side), IsEmpty());
  EXPECT_TRUE(side.untouched());
  side.take(small_write(side, 0));
  side.take(small_write(side, 2));
  side.take(small_write(side, 0));
  EXPECT_THAT(drain(side), ElementsAre(Pair(Syndrome::kSequenceNak, 1)));
}

TEST(Responder, WithdrawsANakWhoseGapClosedBeforeItLeft) {
  Side side = make_side();
  side.take(small_write(side, 1));
  side.take(small_write(side, 0));
  // PSN 1 was dropped, but the sender still has its timeout for that.
  EXPECT_THAT(drain(side), ElementsAre(Pair(Syndrome::kAck, 0)));
}

TEST(Responder, RefusesRequestsThatBreakTheRulesOfSegmentation) {
  struct Case {
    const char* what;
    bool inside_a_write;
    Opcode opcode;
    std::uint32_t size;
    std::uint32_t length;
  };
  for (const Case& bad : {
           Case{"a middle without a first", false, Opcode::kWriteMiddle, 256},
           Case{"a first below the MTU", false, Opcode::kWriteFirst, 252, 600},
           Case{"more than the MTU", false, Opcode::kWriteOnly, 260, 260},
           Case{"more than the RETH says", false, Opcode::kWriteOnly, 8, 7},
           Case{"less than the RETH says", false, Opcode::kWriteOnly, 8, 9},
           Case{"a payload under an empty RETH", false, Opcode::kWriteFirst, 256, 0},
           Case{"a read with a payload", false, Opcode::kReadRequest, 4, 8},
           Case{"an atomic inside a write", true, Opcode::kFetchAdd},
           Case{"a second first", true, Opcode::kWriteFirst, 256, 600},
           Case{"a send inside a write", true, Opcode::kSendLast, 44},
           Case{"a middle beyond the length", true, Opcode::kWriteMiddle, 256},
           Case{"an empty last", true, Opcode::kWriteLast, 0},
       }) {
    SCOPED_TRACE(bad.what);
    Side side = make_side();
    const std::int64_t index = bad.inside_a_write ? 1 : 0;
    if (bad.inside_a_write) side.take(write(side, Opcode::kWriteFirst, 0, 256, 300));
    side.take(write(side, bad.opcode, index, bad.size, bad.length));
    side.take(small_write(side, index));
    EXPECT_THAT(drain(side), ElementsAre(Pair(Syndrome::kInvalidRequestNak, index)));
    EXPECT_TRUE(side.untouched_outside(Side::part(0, 256 * index)));
    EXPECT_EQ(side.report().broken_connections.size(), 1U);
    EXPECT_EQ(side.endpoint.rejections(), Rejections{.invalid_requests = 1});
  }
}

TEST(Requester, AnAckOfEitherSyndromeCompletesAllUpToItsPsn) {
  Side side = make_side();
  send_four(side);
  answer(side, kHardwareAck, 1);
  EXPECT_EQ(side.completions().size(), 2U);
  answer(side, Syndrome::kAck, 3);
  EXPECT_EQ(side.statuses(), std::vector(4, Status::kSuccess));
}

TEST(Requester, IgnoresOldDuplicateAndFutureAnswers) {
  Side side = make_side();
  send_four(side);
  answer(side, Syndrome::kAck, 1);
  for (const Syndrome syndrome :
       {Syndrome::kAck, Syndrome::kSequenceNak, Syndrome::kRnrNak, Syndrome::kAccessNak}) {
    for (const std::int64_t index : {-1, 0, 1, 4, 1000}) answer(side, syndrome, index);
  }
  EXPECT_EQ(side.statuses(), std::vector(2, Status::kSuccess));
  EXPECT_THAT(drain(side, microseconds(10)), IsEmpty());
}

TEST(Requester, ANakAcknowledgesWhatCameBeforeAndALateAckSkipsTheResend) {
  Side side = make_side();
  send_four(side);
  answer(side, Syndrome::kSequenceNak, 1);
  EXPECT_EQ(side.completions().size(), 1U);
  answer(side, Syndrome::kAck, 2);
  EXPECT_THAT(drain(side, microseconds(10)), ElementsAre(Pair(testing::_, 3)));
}

TEST(Requester, ProgressRestartsTheTimeout) {
  Side side = make_side();
  send_four(side);
  answer(side, Syndrome::kAck, 0, microseconds(50));
  side.endpoint.handle_timer(microseconds(150) - Time{1});
  EXPECT_EQ(side.report().transport.timeouts, 0);
  side.endpoint.handle_timer(microseconds(150));
  EXPECT_EQ(drain(side, microseconds(150)).size(), 3U);
}

TEST(Requester, RnrTimerCodesMeanWhatInfiniBandDefines) {
  // In microseconds, as Wireshark's dissector lists them.
  constexpr std::array kWaits{655360, 10,    20,    30,     40,     60,     80,     120,
                              160,    240,   320,   480,    640,    960,    1280,   1920,
                              2560,   3840,  5120,  7680,   10240,  15360,  20480,  30720,
                              40960,  61440, 81920, 122880, 163840, 245760, 327680, 491520};
  for (std::uint8_t code = 0; code < 32; ++code) {
    EXPECT_EQ(rnr_wait(code), microseconds(kWaits.at(code))) << int{code};
  }
}

TEST(Endpoint, CountsAndDropsWhatIsNotForItsQueuePairs) {
  Side side = make_side();
  std::vector packets(4, small_write(side, 0));
  packets[0].destination = address_of(NodeId{2});
  packets[1].source = address_of(NodeId{2});
  packets[2].destination_qp = Qpn{0x101};
  packets[3].destination_qp = Qpn{1};
  for (const Packet& packet : packets) side.take(packet);
  auto corrupt = bytes_of(*build_frame(small_write(side, 0)));
  corrupt.back() ^= std::byte{1};
  side.endpoint.handle_frame(Time{}, *read_frame(corrupt));
  Packet foreign = small_write(side, 0);
  foreign.partition_key = 0x8001;
  side.take(foreign);
  side.take(write(side, on_service(Service::kUc, Opcode::kWriteOnly), 0, 8, 8));
  EXPECT_EQ(side.endpoint.discards(), 7);
  EXPECT_EQ(side.endpoint.rejections(),
            (Rejections{.bad_icrc = 1, .unknown_qp = 4, .bad_pkey = 1}));
  EXPECT_TRUE(side.untouched());
  EXPECT_THAT(drain(side), IsEmpty());
}

TEST(Endpoint, RefusesWorkOutsideRegisteredMemory) {
  Side side = make_side();
  const Extent beyond = Side::part(1, Side::kRegion.size.count());
  EXPECT_THROW(side.endpoint.post_send(Time{}, kFirstQpn, {0, beyond}), std::invalid_argument);
  EXPECT_THROW(side.endpoint.post_receive(kFirstQpn, {0, beyond}), std::invalid_argument);
  EXPECT_THROW(side.endpoint.connect({.qpn = kFirstQpn}), std::invalid_argument);
}

TEST(Endpoint, QueuePairsTakeTurns) {
  Side side = make_side();
  const Qpn second{0x101};
  side.endpoint.connect({.qpn = second,
                         .peer_qpn = second,
                         .line_rate = gbps(100),
                         .window = mebibytes(1),
                         .timeout = seconds(1)});
  for (const Qpn qpn : {kFirstQpn, second}) {
    side.endpoint.post_send(Time{}, qpn, {0, Side::part(0, 768)});
  }
  std::vector<std::size_t> turns;
  for (Time now; const FramePtr frame = side.poll(now); now += Time{80} * (256 + 82)) {
    turns.push_back(index_of(without_payload(*frame).destination_qp));
  }
  EXPECT_THAT(turns, ElementsAre(0, 1, 0, 1, 0, 1));
}

TEST(Retract, TakesBackTheMessagesThatHaveNotBegunAndLeavesNoGapInPsns) {
  for (const auto& [packets_out, kept] : {std::pair{0, 1}, {4, 1}, {5, 2}, {12, 3}}) {
    ConnectedPair pair;
    const auto post = [&](std::int64_t index) {
      const Extent part = Side::part(1024 * index, 1024);
      pair.a.endpoint.post_send(pair.now, kFirstQpn, {0, part, part});
    };
    for (int index = 0; index < 3; ++index) post(index);
    for (int i = 0; i < packets_out; ++i) {
      pair.now += nanoseconds(100);
      pair.b.endpoint.handle_frame(pair.now, *pair.a.poll(pair.now));
    }
    EXPECT_EQ(pair.a.endpoint.retract_sends(kFirstQpn), kibibytes(3 - kept));
    post(kept);
    pair.run();
    const Extent written = Side::part(0, std::int64_t{1024} * (kept + 1));
    EXPECT_EQ(pair.a.statuses(), std::vector(kept + 1, Status::kSuccess));
    EXPECT_EQ(pair.b.read(written), pair.a.read(written));
    EXPECT_TRUE(pair.b.untouched_outside(written));
    EXPECT_EQ(pair.a.report().transport.retransmitted_packets, 0);
  }
}

TEST(Retract, KeepsWhatWasSentOnceAndAwaitsResending) {
  ConnectedPair pair;
  for (int i = 0; i < 3; ++i)
    pair.a.endpoint.post_send(Time{}, kFirstQpn, {0, Side::part(0, 256), Side::part(0, 256)});
  for (int i = 0; i < 2; ++i) ASSERT_NE(pair.a.poll(microseconds(i)), nullptr);
  pair.now = microseconds(200);
  pair.a.endpoint.handle_timer(pair.now);
  EXPECT_EQ(pair.a.endpoint.retract_sends(kFirstQpn), Bytes{256});
  pair.run();
  EXPECT_EQ(pair.b.endpoint.delivered(), Bytes{512});
  EXPECT_EQ(pair.a.statuses(), std::vector(2, Status::kSuccess));
}

}  // namespace
}  // namespace weft::roce
