#include "tests/soak/isolation.h"

#include <gmock/gmock.h>

#include "core/errors.h"
#include "tests/soak/tally.h"

namespace weft::soak {
namespace {

using testing::HasSubstr;

Attempt attempt_with(const std::function<Verdict(const std::string&)>& judge) {
  return attempt_in_child([] { return "the file"; }, judge, std::chrono::seconds{1});
}

TEST(SoakIsolation, BringsBackTheFileAndTheBreach) {
  const Attempt attempt = attempt_with([](const std::string& yaml) {
    Verdict verdict;
    verdict.note_tested(Invariant::kLinksConserve);
    verdict.expect(Invariant::kDataRight, false, "{} is wrong", yaml);
    return verdict;
  });
  EXPECT_EQ(attempt.end, Attempt::End::kFailed);
  EXPECT_EQ(attempt.yaml, "the file");
  EXPECT_EQ(attempt.reason, "not true that data is right: the file is wrong\n");
  EXPECT_EQ(attempt.tested, 1);
}

TEST(SoakIsolation, TakesOnlyBadInputForARefusal) {
  EXPECT_EQ(attempt_with([](const auto&) -> Verdict { throw InputError("no"); }).end,
            Attempt::End::kRefused);
  EXPECT_EQ(attempt_with([](const auto&) -> Verdict { throw EmulatorError("no"); }).end,
            Attempt::End::kFailed);
}

TEST(SoakIsolation, ReportsACrashWithItsFile) {
  const Attempt attempt = attempt_with([](const auto&) -> Verdict { std::abort(); });
  EXPECT_EQ(attempt.end, Attempt::End::kFailed);
  EXPECT_EQ(attempt.yaml, "the file");
  EXPECT_THAT(attempt.reason, HasSubstr("Aborted"));
}

TEST(SoakIsolation, EndsARunThatWouldNot) {
  const Attempt attempt = attempt_with([](const auto&) -> Verdict {
    for (volatile bool spins = true; spins;) continue;
    return {};
  });
  EXPECT_EQ(attempt.end, Attempt::End::kFailed);
  EXPECT_THAT(attempt.reason, HasSubstr("did not end"));
}

TEST(SoakTally, IsHollowWithManyRefusalsOrAnUntestedInvariant) {
  Tally tally{.experiments = 200, .refused = 20};
  tally.tested.fill(2);
  EXPECT_FALSE(tally.is_hollow());
  tally.tested.back() = 1;
  EXPECT_TRUE(tally.is_hollow());
  tally.tested.back() = 2;
  tally.refused = 21;
  EXPECT_TRUE(tally.is_hollow());
}

}  // namespace
}  // namespace weft::soak
