#include "runtime/channels.h"

#include <gmock/gmock.h>
#include <sys/resource.h>

#include <csignal>
#include <future>

#include "core/random.h"
#include "runtime/codec.h"
#include "runtime/protocol.h"

namespace weft::runtime {
namespace {

using Clock = std::chrono::steady_clock;

Clock::time_point soon() { return Clock::now() + std::chrono::milliseconds{2}; }
Clock::time_point much_later() { return Clock::now() + std::chrono::minutes{1}; }

TEST(Channels, CarryAReportFarLargerThanTheSocketsBuffer) {
  NodeReport report{.frames_sent = 7};
  report.jobs.resize(2);
  report.jobs[1].received = Buffer{mebibytes(5) + Bytes{3}};
  const auto sent = report.jobs[1].received.bytes();
  Random random{1};
  for (std::byte& byte : sent) byte = static_cast<std::byte>(random.next());

  Channels weft;
  Channels daemon;
  daemon.add(weft.add_pair());
  const auto sending = std::async(std::launch::async, [&] { daemon.send(0, encode(report)); });
  NodeReport copy;
  decode(weft.receive(0), copy);
  EXPECT_EQ(copy.frames_sent, 7);
  ASSERT_EQ(copy.jobs.size(), 2);
  EXPECT_EQ(copy.jobs[0].received.data(), nullptr);
  EXPECT_TRUE(std::ranges::equal(copy.jobs[1].received.bytes(), sent));
}

TEST(Channels, WaitingFindsTheOneThatSpoke) {
  Channels weft;
  Channels daemons;
  for (int i = 0; i < 3; ++i) daemons.add(weft.add_pair());
  EXPECT_EQ(weft.wait_for_any(soon()), std::nullopt);
  daemons.send(1, encode(1));
  daemons.send(1, encode(2));
  for (const int expected : {1, 2}) {
    ASSERT_EQ(weft.wait_for_any(much_later()), 1);
    int value = 0;
    decode(weft.receive(1), value);
    EXPECT_EQ(value, expected);
  }
  EXPECT_EQ(weft.wait_for_any(soon()), std::nullopt);
}

TEST(Channels, NameTheOneThatClosed) {
  Channels weft;
  const Descriptor alive = weft.add_pair();
  weft.add_pair();
  EXPECT_EQ(weft.wait_for_any(much_later()), 1);
  const auto closed = testing::Throws<ChannelClosed>(testing::Property(&ChannelClosed::channel, 1));
  EXPECT_THAT([&] { weft.receive(1); }, closed);
  EXPECT_THAT([&] { weft.send(1, encode(1)); }, closed);
}

TEST(Channels, RejectAnAbsurdLength) {
  Channels weft;
  const Descriptor other = weft.add_pair();
  ASSERT_EQ(write(other.get(), "not a message", 13), 13);
  EXPECT_THAT([&] { weft.receive(0); },
              testing::ThrowsMessage<EmulatorError>(testing::HasSubstr("too long")));
}

TEST(Channels, CarryABodyThatComesInManyPieces) {
  std::string sent(3'000'001, 0);
  Random random{1};
  for (char& letter : sent) letter = static_cast<char>(random.next());
  Channels weft;
  Channels daemon;
  daemon.add(weft.add_pair());
  const auto sending = std::async(std::launch::async, [&] { daemon.send(0, {sent}); });
  EXPECT_TRUE(weft.receive(0).body == sent);
}

TEST(Channels, TakeNoMemoryForBytesThatNeverCome) {
  const auto peak = [] {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return kibibytes(usage.ru_maxrss);
  };
  Channels weft;
  const std::uint64_t length = gibibytes(1).count();
  ASSERT_EQ(write(weft.add_pair().get(), &length, sizeof length), sizeof length);
  const Bytes before = peak();
  EXPECT_THROW(weft.receive(0), ChannelClosed);
  EXPECT_LT(peak() - before, mebibytes(64));
}

TEST(Channels, ASignalInterruptsAWait) {
  for (const int signal : {SIGINT, SIGTERM}) {
    Channels weft;
    const Descriptor silent = weft.add_pair();
    weft.catch_signals();
    std::raise(signal);
    EXPECT_THAT([&] { weft.receive(0); },
                testing::Throws<Interrupted>(testing::Property(&Interrupted::signal, signal)));
  }
}

TEST(Channels, LeaveAnUnreportedSignalToTheOldHandler) {
  static volatile std::sig_atomic_t handled;
  handled = 0;
  const auto original = std::signal(SIGTERM, [](int signal) { handled = signal; });
  {
    Channels weft;
    weft.catch_signals();
    std::raise(SIGTERM);
    EXPECT_EQ(handled, 0);
  }
  EXPECT_EQ(handled, SIGTERM);
  std::signal(SIGTERM, original);
}

}  // namespace
}  // namespace weft::runtime
