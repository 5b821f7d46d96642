#include "experiment/setting_reader.h"

#include <gmock/gmock.h>

#include <cmath>

#include "experiment/setting_writer.h"
#include "tests/experiment/input_error.h"
#include "tests/experiment/sample_settings.h"
#include "tests/property.h"

namespace weft::experiment::sample {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

constexpr std::string_view kEverything = R"(SEED: 1_000
name: "auto"
resend: Selective
ecn: &marks {kmin: 400KB, pmax: 5%}
uplink:
  rate: 400G
cc: ALL_IDLE
priorities: 5
workload:
  - {kind: flow, size: 2MiB}
  - all-idle
faults:
  - at: 1.5 us
overrides: {Leaf0: {ecn: {<<: *marks}}}
)";

Settings read(std::string_view text, std::initializer_list<std::string_view> assignments = {}) {
  Document root = parse_document(text, "x.yaml");
  for (const std::string_view assignment : assignments) apply_assignment(root, assignment);
  Settings settings;
  read_settings(root, settings);
  return settings;
}

std::string error_of(std::string_view text,
                     std::initializer_list<std::string_view> assignments = {}) {
  return input_error_of([&] { read(text, assignments); });
}

TEST(ReadSettings, ReadsEveryShape) {
  const Settings expected{
      .seed = 1000,
      .name = "auto",
      .resend = Resend::kSelective,
      .ecn = {.kmin = Bytes{400'000}, .pmax = 0.05},
      .uplink = Paced{.rate = gbps(400)},
      .cc = Idle{},
      .priorities = {5},
      .workload = {Flow{mebibytes(2)}, Idle{}},
      .faults = {{nanoseconds(1500)}},
      .overrides = {{"Leaf0", parse_document("ecn: {kmin: 400KB, pmax: 5%}", "other")}}};
  EXPECT_EQ(read(kEverything), expected);
}

TEST(ReadSettings, NullAndEmptyKeepDefaultsButEmptyAList) {
  EXPECT_EQ(read("ecn:\ncc: {}\nuplink: Auto\nname: ~\noverrides:\nresend: GO_BACK_N"), Settings{});
  EXPECT_TRUE(read("priorities:").priorities.empty());
  EXPECT_EQ(read("uplink: {}").uplink, Paced{});
  EXPECT_EQ(read(R"({"ecn": {"kmin": "auto"}})"), Settings{});
}

TEST(ReadSettings, ReadsOverWhatIsThere) {
  Settings settings = read("ecn: {kmin: 1KB}\nuplink: {gain: 2}\ncc: {gain: 3}");
  read_settings(parse_document("ecn: Off\nuplink: {rate: 5G}\ncc: paced", "y"), settings);
  EXPECT_EQ(settings.ecn, (Ecn{.enabled = false, .kmin = Bytes{1000}}));
  EXPECT_EQ(settings.uplink, (Paced{gbps(5), 2}));
  EXPECT_EQ(std::get<Paced>(settings.cc), (Paced{gbps(2), 3}));
}

TEST(ReadSettings, AKeySetUnderAShorthandKeepsItsMeaning) {
  EXPECT_EQ(read("ecn: no", {"ecn.pmax=1"}).ecn, (Ecn{.enabled = false, .pmax = 1}));
  EXPECT_TRUE(read("ecn: no", {"ecn.enabled=yes"}).ecn.enabled);
  EXPECT_EQ(read("uplink: auto", {"uplink.gain=1"}).uplink, Paced{.gain = 1});
  EXPECT_EQ(read("cc: paced", {"cc.kind=all-idle"}).cc.index(), 0);
  EXPECT_EQ(std::get<Flow>(read("workload: [flow]", {"workload.0.size=9"}).workload[0]).size,
            Bytes{9});
}

TEST(ReadSettings, AShorthandInAnOverrideSurvivesWriting) {
  const Settings first = read("overrides: {s0: {ecn: no}}", {"overrides.s0.ecn.pmax=1"});
  Settings node;
  read_settings(read(to_yaml(write_settings(first))).overrides.at("s0"), node);
  EXPECT_EQ(node.ecn, (Ecn{.enabled = false, .pmax = 1}));
}

TEST(ReadSettings, ErrorsGivePlaceKeyAndFix) {
  EXPECT_EQ(error_of("ecn:\n  kmni: 1"), "x.yaml:2: ecn.kmni: unknown key; did you mean 'kmin'?");
  EXPECT_EQ(error_of("cc: {zzz: 1}"),
            "x.yaml:1: cc.zzz: unknown key for kind paced; use one of kind, rate, gain");
  EXPECT_EQ(error_of("seed: 1", {"ecn.kmin=2GiB"}),
            "--set ecn.kmin=2GiB: ecn.kmin: '2GiB' is too high; use 0B to 1GiB");
  EXPECT_EQ(error_of("priorities:\n- 1\n- -1"),
            "x.yaml:3: priorities.1: '-1' is too low; use 0 to 7");
  EXPECT_EQ(error_of("cc: cubic"),
            "x.yaml:1: cc: 'cubic' is not a known kind; use one of all-idle, paced");
  EXPECT_EQ(error_of("resend: x"),
            "x.yaml:1: resend: 'x' is not a choice here; use one of go-back-n, selective");
  EXPECT_THAT(error_of("faults: [{at: 5}]"), StartsWith("x.yaml:1: faults.0.at: '5' has no unit"));
  EXPECT_THAT(error_of("seed: 1\nSeed: 2"), StartsWith("x.yaml:2: 'seed' and 'Seed' are the same"));
  EXPECT_THAT(error_of("ecn: 3"), HasSubstr("ecn: '3' is neither"));
  EXPECT_THAT(error_of("seed:\n\nname: x"), StartsWith("x.yaml:1: seed: the value is missing"));
  EXPECT_THAT(error_of("seed: 1", {"seed.x=2"}), StartsWith("--set seed.x=2: seed: found a map"));
  EXPECT_THAT(error_of("faults: {at: 0}"), HasSubstr("where a list belongs"));
  EXPECT_THAT(error_of("overrides: [a]"), HasSubstr("where a map belongs"));
  EXPECT_THAT(error_of("hello"), HasSubstr("where keys belong"));
  EXPECT_THAT(error_of("workload:\n- kind:flow"), HasSubstr("write 'kind: flow'"));
}

TEST(ReadSettings, PutsThePrefixBeforeKeys) {
  Ecn ecn;
  EXPECT_THAT(input_error_of([&] { read_settings(parse_document("pmax: 2", "y"), ecn, "a.b"); }),
              StartsWith("y:1: a.b.pmax: "));
}

struct Plan {
  std::variant<Idle, Paced> shape;
  static void declare(auto& self, auto& visit) { visit("shape", self.shape, "Form.", Required{}); }
};

TEST(ReadSettings, InsistsOnRequiredKeysAndKinds) {
  EXPECT_EQ(error_of("workload:\n- kind: flow"),
            "x.yaml:2: workload.0: the key 'size' is missing; add it. Length.");
  EXPECT_THAT(error_of("workload: [{size: 1}]"), HasSubstr("'kind' is missing; use one of flow"));
  const auto plan_error = [](std::string_view text) {
    Plan plan;
    return input_error_of([&] { read_settings(parse_document(text, "y"), plan); });
  };
  EXPECT_THAT(plan_error("{}"), HasSubstr("'shape' is missing"));
  EXPECT_THAT(plan_error("shape:"), HasSubstr("shape: the value is missing"));
  EXPECT_THAT(plan_error("shape: {}"), HasSubstr("'kind' is missing"));
}

TEST(WriteSettings, ResolvesEveryKey) {
  EXPECT_EQ(to_yaml(write_settings(Settings{})), R"(seed: 1
name: auto
resend: go-back-n
ecn:
  enabled: true
  kmin: auto
  pmax: 0.2
uplink: auto
cc:
  kind: paced
  rate: 2Gbps
  gain: 0.5
priorities: [3]
workload: []
faults: []
overrides: {}
)");
}

TEST(DescribeSettings, GoesIntoEveryKindAndItem) {
  std::vector<std::string> rows;
  for (const SettingHelp& row : describe_settings(Settings{})) {
    rows.push_back(row.key + '|' + row.default_value + '|' + row.limits + '|' + row.help);
  }
  EXPECT_THAT(rows,
              ElementsAre("seed|1||Seed.", "name|auto||Name.",
                          "resend|go-back-n|go-back-n, selective|Resend.", "ecn|true||ECN.",
                          "ecn.enabled|true||Marks.", "ecn.kmin|auto|0B to 1GiB|Starts.",
                          "ecn.pmax|0.2|0 to 1|Chance.", "uplink|auto||Uplink.",
                          "uplink.rate|1Gbps||Speed.", "uplink.gain|0.5||Gain.",
                          "cc|paced|all-idle, paced|Control.", "cc[paced].rate|2Gbps||Speed.",
                          "cc[paced].gain|0.5||Gain.", "priorities|[3]|0 to 7|Lanes.",
                          "workload|[]|flow, all-idle|Work.",
                          "workload[flow].size|required|1B to 1GiB|Length.", "faults|[]||Faults.",
                          "faults[].at|0ns||When.", "overrides|{}||By node."));
}

std::int64_t between(std::int64_t low, std::int64_t high) {
  return *rc::gen::resize(100, rc::gen::inRange(low, high + 1));
}

Settings any_settings() {
  const auto count = [] { return between(0, 8'999'999'999'999'999'999) >> between(0, 62); };
  const auto paced = [&] {
    const auto mantissa = static_cast<double>(between(-(1LL << 53), 1LL << 53));
    return Paced{between(0, 9) == 0 ? kUnlimited : Rate{count()},
                 std::ldexp(mantissa, static_cast<int>(between(-1100, 960)))};
  };
  Settings settings{.seed = count() * between(-1, 1), .resend = static_cast<Resend>(between(0, 1))};
  settings.name = *rc::gen::element<std::optional<std::string>>(std::nullopt, "", "auto", "AUTO",
                                                                "null", "a: b", " x", "1", "h0");
  settings.ecn.enabled = between(0, 1) == 1;
  if (between(0, 1) == 1) settings.ecn.kmin = Bytes{between(0, 1 << 30)};
  if (between(0, 1) == 1) settings.uplink = paced();
  settings.cc = Idle{};
  if (between(0, 1) == 1) settings.cc = paced();
  settings.priorities.assign(between(0, 3), between(0, 7));
  for (auto left = between(0, 3); left > 0; --left) {
    settings.workload.emplace_back(Flow{Bytes{between(1, 1 << 30)}});
    settings.workload.emplace_back(Idle{});
    settings.faults.push_back({Time{count()}});
    settings.overrides["h" + std::to_string(left)] = write_settings(settings.ecn);
  }
  return settings;
}

TEST(WriteSettings, ReadsBackExactly) {
  check_property(
      [] {
        const Settings settings = any_settings();
        const std::string text = to_yaml(write_settings(settings));
        RC_LOG(text);
        RC_ASSERT(read(text) == settings);
      },
      500);
}

TEST(ReadSettings, MutatedTextGivesSettingsOrAnErrorWithAPlace) {
  constexpr std::string_view kLetters = " \n\t\r:-,[]{}&*!|>'\"#%?<=~.\\019aeK\xff";
  const auto mutated = [&](std::string text) {
    for (auto left = between(0, 4); left > 0; --left) {
      const std::string letters(between(0, 2), kLetters[between(0, std::ssize(kLetters) - 1)]);
      const auto start = between(0, std::ssize(text));
      text.replace(start, between(0, 3), letters);
    }
    return text;
  };
  check_property(
      [&] {
        const std::string text = mutated(std::string{kEverything});
        const std::string assignment = mutated("workload.0.size=1MB");
        try {
          const Settings settings = read(text, {assignment});
          RC_ASSERT(input_error_of([&] {
                      RC_ASSERT(read(to_yaml(write_settings(settings))) == settings);
                    }) == "no error");
        } catch (const InputError& error) {
          const std::string message = error.what();
          RC_ASSERT(message.starts_with("x.yaml:") || message.starts_with("--set "));
          RC_ASSERT(message.find('\n') == std::string::npos);
        }
      },
      3000);
}

}  // namespace
}  // namespace weft::experiment::sample
