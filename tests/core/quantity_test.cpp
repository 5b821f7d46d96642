#include "core/quantity.h"

#include <gmock/gmock.h>

#include <cmath>

#include "core/errors.h"
#include "tests/property.h"

namespace weft {
namespace {

using testing::AllOf;
using testing::HasSubstr;

template <class Value>
void expect_all(Value (*parse)(std::string_view), Value expected,
                std::initializer_list<std::string_view> texts) {
  for (const std::string_view text : texts) EXPECT_EQ(parse(text), expected) << text;
}

template <class Value>
void expect_refusals(Value (*parse)(std::string_view), const std::string& advice,
                     std::initializer_list<std::string> texts) {
  for (const std::string& text : texts) {
    try {
      parse(text);
      ADD_FAILURE() << "accepted '" << text << "'";
    } catch (const InputError& error) {
      EXPECT_THAT(error.what(), AllOf(HasSubstr("'" + text + "'"), HasSubstr(advice)));
    }
  }
}

TEST(Quantity, DoesNotRunTwoNumbersTogether) {
  expect_refusals(parse_integer, "two numbers",
                  {"4 8", "4  16", "1 000 00", "1 2345", "4096 512", "4\u00a08"});
  EXPECT_EQ(parse_integer("16 384"), 16'384);
}

TEST(Quantity, ReadsTimesAsPeopleWriteThem) {
  expect_all(parse_time, Time{1'500'000},
             {"1.5us", "1.5 us", " 1.5us ", "1.5\u00b5s", "1.5\u03bcs", "1.5\u00a0us",
              "1.5\u202fus", "1.5\tus", "1500ns", "1_500 ns", "1 500 000 ps", "0.0015ms", "1.5e-6s",
              "+1.5 usec", "1.5 microseconds"});
  expect_all(parse_time, Time{2'000'000'000'000}, {"2s", "2 seconds", "2. s"});
  expect_all(parse_time, Time{100'000'000'000}, {"0.1s", ".1s"});
  expect_all(parse_time, Time{}, {"0", "0ns"});
}

TEST(Quantity, ReadsDecimalAndBinarySizes) {
  expect_all(parse_bytes, Bytes{2'000'000},
             {"2MB", "2 mb", "2000kB", "2000000", "2e6", "2_000_000B"});
  expect_all(parse_bytes, Bytes{67'108'864}, {"64MiB", "64Mi", "64 mib", "0.0625GiB"});
  expect_all(parse_bytes, Bytes{1536}, {"1.5KiB", "1536 bytes"});
}

TEST(Quantity, ReadsRatesInBitsAndInBytes) {
  expect_all(parse_rate, Rate{400'000'000'000},
             {"400G", "400Gbps", "400 gbps", "400Gb/s", "400 Gbit/s", "400GbE", "0.4Tbps",
              "400000Mbps", "50GB/s", "50GBps"});
  expect_all(parse_rate, Rate{8'589'934'592}, {"1GiB/s"});
  expect_all(parse_rate, kUnlimited, {"unlimited", "Unlimited"});
}

TEST(Quantity, ReadsPlainNumbers) {
  expect_all<std::int64_t>(parse_integer, 1000, {"1000", "1_000", "1e3", "+1000"});
  expect_all<std::int64_t>(parse_integer, (1LL << 53) + 1, {"9007199254740993"});
  expect_all(parse_real, 0.125, {"0.125", "12.5%", "12.5 %", "1/8", "1.25e-1"});
}

TEST(Quantity, RefusesWhatHasTwoReadings) {
  expect_refusals(parse_bytes, "write 64MB or 64MiB", {"64M"});
  expect_refusals(parse_bytes, "bits or bytes", {"10Mb", "10 Gb", "10Gib"});
  expect_refusals(parse_rate, "bits or bytes", {"100GBPS", "100GB/S"});
  expect_refusals(parse_time, "use a point", {"1,5ms", "1,000ns"});
}

TEST(Quantity, RefusesMissingAndForeignUnits) {
  expect_refusals(parse_time, "no unit", {"5"});
  expect_refusals(parse_rate, "no unit", {"100"});
  expect_refusals(parse_time, "unknown unit", {"5MB", "5m", "1.2.3us"});
  expect_refusals(parse_bytes, "unknown unit", {"5ms", "5Gbps", "0x10"});
  expect_refusals(parse_rate, "unknown unit", {"100GB", "5us"});
  expect_refusals(parse_real, "plain number", {"1ms"});
}

TEST(Quantity, RefusesWhatIsNoNumberOrDoesNotFit) {
  expect_refusals(parse_time, "not a number", {"", "us", "fast", "inf", "nan s"});
  expect_refusals(parse_bytes, "whole number", {"1.5", "0.5B"});
  expect_refusals(parse_integer, "whole number", {"1.5", "8x"});
  expect_refusals(parse_time, "too large", {"1e7s", "-1e7s"});
  expect_refusals(parse_bytes, "too large", {"1e30GB"});
  expect_refusals(parse_real, "too large", {"1e400"});
  expect_refusals(parse_real, "zero", {"1/0", "0/0"});
}

TEST(Quantity, PrintsInTheLargestExactUnit) {
  EXPECT_EQ(to_text(Time{}), "0ns");
  EXPECT_EQ(to_text(Time{999}), "999ps");
  EXPECT_EQ(to_text(nanoseconds(1500)), "1.5us");
  EXPECT_EQ(to_text(Time{1'000'001}), "1000.001ns");
  EXPECT_EQ(to_text(Bytes{}), "0B");
  EXPECT_EQ(to_text(Bytes{4097}), "4097B");
  EXPECT_EQ(to_text(Bytes{400'000}), "400KB");
  EXPECT_EQ(to_text(mebibytes(64)), "64MiB");
  EXPECT_EQ(to_text(mbps(2500)), "2.5Gbps");
  EXPECT_EQ(to_text(kUnlimited), "unlimited");
}

TEST(Quantity, ParsingThePrintedTextGivesTheValueBack) {
  check_property(
      [] {
        constexpr std::int64_t kLimit = 8'000'000'000'000'000'000;
        // Round multiples are the ones that print with a prefix and a fraction.
        const std::int64_t base = *rc::gen::element(2, 10);
        std::int64_t count = *rc::gen::inRange(-kLimit / 8, kLimit) >> *rc::gen::inRange(0, 63);
        for (int steps = *rc::gen::inRange(0, 42); steps > 0; --steps) {
          if (std::abs(count) < kLimit / base) count *= base;
        }
        RC_ASSERT(parse_time(to_text(Time{count})).count() == count);
        RC_ASSERT(parse_bytes(to_text(Bytes{count})).count() == count);
        RC_ASSERT(parse_rate(to_text(Rate{count})).count() == count);
      },
      2000);
}

TEST(Units, TimeToSendIsExactOrRoundedUp) {
  EXPECT_EQ(time_to_send(Bytes{4178}, gbps(100)), Time{4178 * 80});
  EXPECT_EQ(time_to_send(Bytes{1}, gbps(3)), Time{2667});
  EXPECT_EQ(time_to_send(Bytes{}, gbps(3)), Time{});
  EXPECT_EQ(time_to_send(gibibytes(1), kUnlimited), Time{});
}

TEST(Units, LargeSizesDoNotOverflow) {
  for (const Bytes size : {mebibytes(1), mebibytes(1) + Bytes{1}, gibibytes(1024)}) {
    EXPECT_EQ(time_to_send(size, gbps(400)), Time{size.count() * 20});
    EXPECT_EQ(bytes_in(Time{size.count() * 20}, gbps(400)), size);
  }
  EXPECT_EQ(bytes_in(Time{81}, gbps(100)), Bytes{2});
  EXPECT_EQ(scale_from_100g(gbps(200), gbps(400)), gbps(800));
}

}  // namespace
}  // namespace weft
