#include "runtime/codec.h"

#include <gmock/gmock.h>

#include "core/errors.h"
#include "runtime/protocol.h"
#include "tests/property.h"

namespace weft::runtime {
namespace {

struct Marking {
  Bytes threshold{400};
  std::optional<double> chance = 0.2;
  PayloadMode mode = PayloadMode::kReal;

  static void declare(auto& self, auto& visit) {
    visit("threshold", self.threshold, "Help.", Limits{Bytes{1}, Bytes{9}}, Required{});
    visit("chance", self.chance, "Help.");
    visit("mode", self.mode, "Help.");
  }
  bool operator==(const Marking&) const = default;
};

struct Specimen {
  bool flag = false;
  std::uint8_t small = 0;
  std::uint64_t large = 0;
  Time time;
  NodeId node{};
  std::string text;
  std::vector<std::vector<std::int32_t>> table{{1}};
  std::variant<std::monostate, Marking> kind;

  WEFT_FIELDS(flag, small, large, time, node, text, table, kind)
  bool operator==(const Specimen&) const = default;
};

Specimen any_sample() {
  using rc::gen::arbitrary;
  Specimen sample{*arbitrary<bool>(),
                  *arbitrary<std::uint8_t>(),
                  ~*arbitrary<std::uint64_t>(),
                  Time{*arbitrary<std::int64_t>()},
                  NodeId{*arbitrary<std::uint32_t>()},
                  *arbitrary<std::string>(),
                  *arbitrary<std::vector<std::vector<std::int32_t>>>()};
  if (*arbitrary<bool>()) {
    sample.kind = Marking{Bytes{*arbitrary<std::int64_t>()},
                          *arbitrary<bool>() ? std::optional{*arbitrary<double>()} : std::nullopt,
                          PayloadMode::kNone};
  }
  return sample;
}

template <class T>
T decode_as(std::string body) {
  T value{};
  decode({.body = std::move(body)}, value);
  return value;
}

TEST(Codec, GivesBackWhatItWasGiven) {
  check_property([] {
    const Specimen sample = any_sample();
    RC_ASSERT(decode_as<Specimen>(encode(sample).body) == sample);
  });
}

TEST(Codec, WritesProtobuf) {
  // Field 1, packed, with one byte in it: -3 in zigzag.
  EXPECT_EQ(encode(-3).body, "\x0a\x01\x05");
}

TEST(Codec, KeepsBuffersOutOfTheBodyAndDoesNotCopyThem) {
  const JobReport job{.received = Buffer{mebibytes(64)}};
  const OutgoingMessage message = encode(job);
  EXPECT_LT(message.body.size(), 1000);
  ASSERT_EQ(message.attachments.size(), 1);
  EXPECT_EQ(message.attachments[0].data(), job.received.data());
}

TEST(Codec, RejectsValuesOfAnotherShape) {
  using Two = std::variant<int, double>;
  using Three = std::variant<int, double, bool>;
  EXPECT_THROW(decode_as<std::uint8_t>(encode(256).body), EmulatorError);
  EXPECT_THROW(decode_as<std::uint32_t>(encode(-1).body), EmulatorError);
  EXPECT_THROW(decode_as<bool>(encode(2).body), EmulatorError);
  EXPECT_THROW(decode_as<PayloadMode>(encode(2).body), EmulatorError);
  EXPECT_THROW(decode_as<int>(encode(1.0).body), EmulatorError);
  EXPECT_THROW(decode_as<int>(encode(1, 2).body), EmulatorError);
  EXPECT_THROW(decode_as<std::vector<int>>(encode(1).body), EmulatorError);
  EXPECT_THROW(decode_as<std::optional<int>>(encode(std::vector{1, 2}).body), EmulatorError);
  EXPECT_THROW(decode_as<Two>(encode(Three{true}).body), EmulatorError);
  EXPECT_THROW(decode_as<PortSetup>(encode(std::vector<std::string>(1)).body), EmulatorError);
  EXPECT_THROW(decode_as<PortSetup>(encode(std::vector<std::string>(3)).body), EmulatorError);
  EXPECT_THROW(decode_as<Buffer>(encode(Buffer{}).body), EmulatorError);
}

TEST(Codec, RejectsEveryTruncation) {
  const std::string body = encode(Specimen{.kind = Marking{}}).body;
  for (std::size_t size = 0; size < body.size(); ++size) {
    EXPECT_THROW(decode_as<Specimen>(body.substr(0, size)), EmulatorError) << size;
  }
}

TEST(Codec, RejectsGarbage) {
  check_property([](const std::string& garbage) {
    RC_ASSERT_THROWS_AS(decode_as<Specimen>(garbage), EmulatorError);
  });
}

TEST(Codec, ADamagedMessageIsRejectedOrIsAValidOne) {
  const std::string intact = encode(Specimen{.text = "leaf0", .kind = Marking{}}).body;
  int rejected = 0;
  for (std::size_t bit = 0; bit < intact.size() * 8; ++bit) {
    std::string body = intact;
    body[bit / 8] = static_cast<char>(body[bit / 8] ^ 1 << bit % 8);
    try {
      const auto sample = decode_as<Specimen>(body);
      EXPECT_EQ(decode_as<Specimen>(encode(sample).body), sample);
    } catch (const EmulatorError&) {
      ++rejected;
    }
  }
  EXPECT_GT(rejected, 0);
}

}  // namespace
}  // namespace weft::runtime
