#include "experiment/spelling.h"

#include <gmock/gmock.h>

#include <vector>

namespace weft::experiment {
namespace {

TEST(Suggestion, NamesTheNearestWordOrListsAll) {
  const std::vector<std::string> known{"kmin", "kmax", "hosts_per_leaf"};
  EXPECT_EQ(suggestion("kmxa", known), "did you mean 'kmax'?");
  EXPECT_EQ(suggestion("HOSTS", known), "did you mean 'hosts_per_leaf'?");
  EXPECT_EQ(suggestion("colour", known), "use one of kmin, kmax, hosts_per_leaf");
}

TEST(Suggestion, StaysShortAmongManyWords) {
  std::vector<std::string> known(10'000);
  for (std::size_t i = 0; i < known.size(); ++i) known[i] = "h" + std::to_string(i);
  const std::string text = suggestion(std::string(100'000, 'x'), known);
  EXPECT_LT(text.size(), 300);
  EXPECT_THAT(text, testing::MatchesRegex("use one of h0, h1, .* and [0-9]+ more"));
}

TEST(Excerpt, IsOneLineAndCutsBetweenCharacters) {
  EXPECT_EQ(excerpt("a\nb"), "a b");
  EXPECT_EQ(excerpt(std::string(99, 'x') + "\u00b5s"), std::string(99, 'x') + "...");
}

TEST(Suggestion, TakesTwoSlipsInAShortWordForAnotherWord) {
  const std::vector<std::string> known{"at", "link", "state", "loss"};
  EXPECT_EQ(suggestion("rate", known), "use one of at, link, state, loss");
  EXPECT_EQ(suggestion("node", known), "use one of at, link, state, loss");
  EXPECT_EQ(suggestion("sate", known), "did you mean 'state'?");
}

}  // namespace
}  // namespace weft::experiment
