#include <gmock/gmock.h>
#include <pcap/pcap.h>

#include <boost/algorithm/hex.hpp>
#include <fstream>

#include "roce/ipv4.h"
#include "tests/property.h"
#include "tests/roce/connected_pair.h"
#include "tests/roce/ip_packets.h"

namespace weft::roce {
namespace {

constexpr const char* kHardwareFrames = WEFT_SOURCE_DIR "/../shared/data/hardware-frames.txt";
/// Between two hosts with Linux 6.1's rdma_rxe: every verb and service, and an `rping`.
constexpr const char* kSoftRoceCapture = WEFT_SOURCE_DIR "/tests/roce/soft-roce-verbs.pcap";

std::vector<std::byte> from_hex(const std::string& hex) {
  const std::string text = boost::algorithm::unhex(hex);
  const auto bytes = std::as_bytes(std::span{text});
  return {bytes.begin(), bytes.end()};
}

/// Scapy's bytes, checksum and ICRC for the packet in `BuildsTheBytesThatScapyDoes`.
std::vector<std::byte> scapy_frame() {
  return from_hex(
      "0000000000000000000000000800"
      "456a004800004000401126390a0000010a000002"
      "c00012b700340000"
      "0b70ffff0000010080abcdef"
      "01020304050607080a0b0c0d00000005"
      "deadbeef"
      "68656c6c6f000000"
      "7a933b8a");
}

/// Checks a frame from another implementation, and returns its fields.
Packet expect_sound(std::span<const std::byte> bytes) {
  const FramePtr frame = read_frame(bytes);
  EXPECT_EQ(frame->icrc_state, IcrcState::kCarried);
  EXPECT_EQ(compute_icrc(*frame), frame->icrc);
  EXPECT_TRUE(std::ranges::equal(bytes_of(*frame), bytes));
  return without_payload(*frame);
}

Packet random_packet(Random& random, std::span<const std::byte> payload) {
  const auto bits = [&](int count) {
    return static_cast<std::uint32_t>(random.next() >> (64 - count));
  };
  Packet packet{.source = IpAddress{bits(32)},
                .destination = IpAddress{bits(32)},
                .dscp = static_cast<std::uint8_t>(bits(6)),
                .ecn = static_cast<Ecn>(bits(2)),
                .source_port = static_cast<std::uint16_t>(bits(16)),
                .destination_qp = Qpn{bits(24)},
                .psn = Psn{bits(24)},
                .ack_request = random.chance(0.5),
                .payload_size = static_cast<std::uint32_t>(payload.size()),
                .payload = payload.data()};
  std::optional<Extensions> extensions;
  while (!extensions) {
    packet.opcode = static_cast<Opcode>(bits(8));
    extensions = extensions_of(packet.opcode);
  }
  packet.identification = static_cast<std::uint16_t>(bits(16));
  packet.ttl = static_cast<std::uint8_t>(bits(8));
  packet.solicited = random.chance(0.5);
  packet.migrated = random.chance(0.5) || packet.opcode == Opcode::kCnp;
  packet.partition_key = static_cast<std::uint16_t>(bits(16));
  if (extensions->deth) {
    packet.queue_key = QueueKey{bits(32)};
    packet.source_qp = Qpn{bits(24)};
  }
  if (extensions->reth || extensions->atomic) {
    packet.remote_address = random.next();
    packet.remote_key = MemoryKey{bits(32)};
  }
  if (extensions->reth) packet.write_length = bits(32);
  if (extensions->atomic) {
    packet.swap_add = random.next();
    packet.compare = random.next();
  }
  if (extensions->atomic_ack) packet.original = random.next();
  if (extensions->aeth) {
    packet.syndrome = static_cast<Syndrome>(bits(8));
    packet.msn = bits(24);
  }
  if (extensions->immediate) packet.immediate = bits(32);
  return packet;
}

TEST(Wire, BuildsTheBytesThatScapyDoes) {
  const auto hello = from_hex("68656c6c6f");
  const FramePtr frame = build_frame({.source = address_of(NodeId{0}),
                                      .destination = address_of(NodeId{1}),
                                      .dscp = 26,
                                      .ecn = Ecn::kCapable0,
                                      .source_port = 49152,
                                      .opcode = Opcode::kWriteOnlyImmediate,
                                      .destination_qp = Qpn{0x100},
                                      .psn = Psn{0xabcdef},
                                      .ack_request = true,
                                      .remote_address = 0x0102030405060708,
                                      .remote_key = MemoryKey{0x0a0b0c0d},
                                      .write_length = 5,
                                      .immediate = 0xdeadbeef,
                                      .payload_size = 5,
                                      .payload = hello.data()});
  EXPECT_EQ(bytes_of(*frame), scapy_frame());
}

// A field that was read from and written to the same wrong place would survive a rebuild.
TEST(Wire, LaysOutTheAtomicAndDatagramHeadersAsTheSpecificationDoes) {
  const auto extensions = [](Opcode opcode) {
    const FramePtr frame = build_frame({.opcode = opcode,
                                        .remote_address = 0x0102030405060708,
                                        .remote_key = MemoryKey{0x0a0b0c0d},
                                        .syndrome = Syndrome::kAck,
                                        .msn = 7,
                                        .immediate = 0xdeadbeef,
                                        .queue_key = QueueKey{0x80010000},
                                        .source_qp = Qpn{0xabcdef},
                                        .swap_add = 0x11,
                                        .compare = 0x22,
                                        .original = 0x33});
    return std::vector(frame->header_bytes().begin() + 54, frame->header_bytes().end());
  };
  EXPECT_EQ(extensions(Opcode::kCompareSwap),
            from_hex("01020304050607080a0b0c0d00000000000000110000000000000022"));
  EXPECT_EQ(extensions(Opcode::kAtomicAcknowledge), from_hex("1f0000070000000000000033"));
  EXPECT_EQ(extensions(Opcode{0x65}), from_hex("8001000000abcdefdeadbeef"));
}

TEST(Wire, APacketSurvivesTheWayToBytesAndBack) {
  check_property(
      [](std::uint64_t seed) {
        Random random{seed};
        const auto payload = random_bytes(random, random.below(random.chance(0.5) ? 9 : 4097));
        const Packet sent = random_packet(random, payload);
        const FramePtr frame = read_frame(bytes_of(*build_frame(sent)));
        RC_ASSERT(icrc_holds(*frame));
        Packet parsed = parse_packet(*frame).value();
        RC_ASSERT(std::ranges::equal(std::span{parsed.payload, parsed.payload_size}, payload));
        parsed.payload = sent.payload;
        RC_ASSERT(parsed == sent);
      },
      1000);
}

TEST(Wire, AHopMayMarkAndCountDownWithoutANewIcrc) {
  const FramePtr frame = read_frame(scapy_frame());
  rewrite(*frame, find_ipv4(frame->header_bytes()).value(), [](Ipv4Header& header) {
    header.tos |= number(Ecn::kCongested);
    --header.ttl;
  });
  EXPECT_EQ(expect_sound(bytes_of(*frame)).ecn, Ecn::kCongested);
}

TEST(Wire, EveryFlippedBitIsCaughtButInTheFieldsThatNothingCovers) {
  for (std::size_t bit = 0; bit < scapy_frame().size() * 8; ++bit) {
    auto bytes = scapy_frame();
    const std::size_t at = bit / 8;
    bytes[at] ^= std::byte{1} << bit % 8;
    const FramePtr frame = read_frame(bytes);
    // The MAC addresses, the UDP checksum, and the BTH's congestion byte.
    const bool uncovered = at < 12 || at == 40 || at == 41 || at == 46;
    EXPECT_EQ(parse_packet(*frame) && icrc_holds(*frame), uncovered) << "byte " << at;
  }
}

TEST(Wire, NoTruncatedFrameParses) {
  const auto whole = scapy_frame();
  for (std::ptrdiff_t size = 0; size < std::ssize(whole); ++size) {
    const FramePtr frame = read_frame(std::vector(whole.begin(), whole.begin() + size));
    EXPECT_FALSE(frame && parse_packet(*frame)) << size;
  }
}

TEST(Wire, AgreesWithFramesFromHardware) {
  std::ifstream file{kHardwareFrames};
  if (!file) GTEST_SKIP() << "needs " << kHardwareFrames;
  std::map<std::string, Packet> packets;
  for (std::string name, hex; file >> name >> hex;) packets[name] = expect_sound(from_hex(hex));
  EXPECT_EQ(packets.size(), 4U);
  EXPECT_EQ(packets["v2_cnp_connectx4lx"].opcode, Opcode::kCnp);
  EXPECT_EQ(packets["v2_write_only_rnic"].remote_address, 0x615eb7c6b000U);
  EXPECT_EQ(packets["v2_write_only_rnic"].payload_size, 64U);
  EXPECT_EQ(packets["v2_ack_rnic"].msn, 3U);
  EXPECT_EQ(packets["v2_ack_vlan"].psn, Psn{0xcf7bf7});
}

TEST(Wire, RebuildsEveryFrameOfASoftRoceCaptureFromItsFields) {
  std::array<char, PCAP_ERRBUF_SIZE> error{};
  const std::unique_ptr<pcap_t, decltype(&pcap_close)> capture{
      pcap_open_offline(kSoftRoceCapture, error.data()), pcap_close};
  ASSERT_TRUE(capture) << error.data();
  std::map<int, int> by_opcode;
  pcap_pkthdr header{};
  while (const u_char* data = pcap_next(capture.get(), &header)) {
    const auto bytes = std::as_bytes(std::span{data, header.caplen});
    ++by_opcode[number(expect_sound(bytes).opcode)];
    const FramePtr frame = read_frame(bytes);
    const FramePtr rebuilt = build_frame(parse_packet(*frame).value());
    // The port fills in the MAC addresses, which the ICRC does not cover.
    std::copy_n(bytes.begin(), 2 * sizeof(MacAddress), rebuilt->header.begin());
    ASSERT_EQ(rebuilt->icrc_state, IcrcState::kNotComputed);
    EXPECT_EQ(bytes_of(*rebuilt), std::vector(bytes.begin(), bytes.end()));
  }
  // As tshark counts the 131 frames.
  const std::map<int, int> expected{{0, 4},  {1, 4},   {2, 4},   {4, 13}, {6, 5},  {7, 5},
                                    {8, 5},  {10, 2},  {12, 7},  {13, 5}, {14, 5}, {15, 5},
                                    {16, 2}, {17, 24}, {18, 10}, {19, 5}, {20, 5}, {32, 4},
                                    {33, 4}, {34, 4},  {100, 9}};
  EXPECT_EQ(by_opcode, expected);
}

TEST(Wire, AnEndpointDiscardsArbitraryBytes) {
  Side side{NodeId{1}, NodeId{0}, {}};
  check_property(
      [&](std::uint64_t seed) {
        Random random{seed};
        const auto bytes = random_bytes(random, random.below(random.chance(0.8) ? 128 : 9000));
        const FramePtr frame = read_frame(bytes);
        RC_ASSERT((frame != nullptr) == (bytes.size() >= 14 && bytes.size() <= 8192));
        if (!frame) return;
        const std::int64_t before = side.endpoint.discards();
        side.endpoint.handle_frame(Time{}, *frame);
        RC_ASSERT(side.endpoint.discards() == before + 1);
        RC_ASSERT(std::ranges::equal(
            std::span{bytes}, std::span<const std::byte>{bytes_of(*frame)}.first(bytes.size())));
      },
      1000);
  EXPECT_TRUE(side.untouched());
}

/// Changes header bytes, then mends the checksum and the ICRC so that the change gets past them.
FramePtr mutated(const Frame& original, Random& random) {
  auto bytes = bytes_of(original);
  for (std::uint64_t changes = 1 + random.below(2); changes > 0; --changes) {
    bytes[12 + random.below(original.header_size - 12)] ^= std::byte{1} << random.below(8);
  }
  auto ip = read_header<Ipv4Header>(bytes, sizeof(EthernetHeader)).value();
  set_checksum(ip);
  write_header(bytes, sizeof(EthernetHeader), ip);
  if (random.chance(0.1)) bytes.resize(sizeof(EthernetHeader) + random.below(400));
  FramePtr frame = read_frame(bytes);
  frame->icrc = compute_icrc(*frame);
  return frame;
}

TEST(Wire, MutatedTrafficNeverWritesOutsideTheRegion) {
  int broken = 0;
  int written = 0;
  check_property(
      [&](std::uint64_t seed) {
        Random random{seed};
        ConnectedPair pair;
        // Every message touches an edge of the region, so that a slip of one byte shows.
        for (std::uint64_t id = 0; id < 4; ++id) {
          const auto size = static_cast<std::int64_t>(random.below(700));
          const Extent edge =
              Side::part(random.chance(0.5) ? 0 : Side::kRegion.size.count() - size, size);
          SendRequest request{id, edge, edge, 1};
          if (random.chance(0.3)) request.remote.reset();
          if (random.chance(0.2)) request = {id, edge, edge, {}, Verb::kRead};
          if (random.chance(0.2)) {
            const Extent word = Side::part(Side::kRegion.size.count() - 8, 8);
            request = {
                .id = id, .local = word, .remote = word, .verb = Verb::kFetchAdd, .compare_add = 1};
          }
          pair.b.endpoint.post_receive(kFirstQpn, {id, edge});
          pair.a.endpoint.post_send(Time{}, kFirstQpn, request);
        }
        for (Time now; now < microseconds(20); now += microseconds(1)) {
          for (const auto& [from, to] : {std::pair{&pair.a, &pair.b}, {&pair.b, &pair.a}}) {
            const FramePtr frame = from->poll(now);
            if (!frame) continue;
            if (random.chance(0.5)) to->endpoint.handle_frame(now, *mutated(*frame, random));
            to->endpoint.handle_frame(now, *frame);
          }
        }
        RC_ASSERT(pair.a.untouched_outside(Side::kRegion));
        RC_ASSERT(pair.b.untouched_outside(Side::kRegion));
        broken += pair.b.report().broken_connections.empty() ? 0 : 1;
        written += pair.b.untouched() ? 0 : 1;
      },
      1000);
  EXPECT_GT(broken, 100) << "the mutations must reach the responder's checks";
  EXPECT_GT(written, 100);
}

// The identification takes the checksum through every value, those at which it wraps included.
TEST(SpendHop, GivesTheChecksumThatAFullSumGives) {
  IpPacket packet;
  for (std::uint32_t identification = 0; identification <= 0xffff; ++identification) {
    packet.identification = identification;
    for (const std::uint8_t ttl : {1, 255}) {
      packet.ttl = ttl;
      const FramePtr frame = packet.frame();
      spend_hop(*frame, find_ipv4(frame->header_bytes()).value());
      --packet.ttl;
      ASSERT_EQ(octets_of(*frame), packet.octets()) << identification;
    }
  }
}

}  // namespace
}  // namespace weft::roce
