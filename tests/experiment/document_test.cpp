#include "experiment/document.h"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <fstream>

#include "tests/experiment/input_error.h"
#include "tests/property.h"

namespace weft::experiment {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;
using namespace std::string_view_literals;

Document parse(std::string_view text) { return parse_document(text, "x.yaml"); }

std::string error_of(std::string_view text) {
  return input_error_of([&] { parse(text); });
}

auto says(int line, const std::string& words) {
  return AllOf(StartsWith(fmt::format("x.yaml:{}: ", line)), HasSubstr(words));
}

std::string repeated(std::string_view piece, std::size_t times) {
  std::string text;
  for (std::size_t i = 0; i < times; ++i) text += piece;
  return text;
}

std::string after(std::string_view text, std::string_view assignment) {
  Document root = parse(text);
  apply_assignment(root, assignment);
  return to_yaml_line(root);
}

TEST(Document, KeepsOrderKindsAndLines) {
  const Document root = parse("# note\nb: 1\n\na:\n  - x\n  - {k: ~}\nc:\n\nd: '2'\n");
  EXPECT_EQ(to_yaml_line(root), R"({b: 1, a: [x, {k: ~}], c: ~, d: "2"})");
  EXPECT_EQ(place_of(root, "b"), "x.yaml:2");
  EXPECT_EQ(place_of(root, "A.1.k"), "x.yaml:6");
  EXPECT_EQ(place_of(root, "a[0]"), "x.yaml:5");
  EXPECT_EQ(place_of(root, "a.2.k"), "x.yaml:4");
  EXPECT_EQ(place_of(root, "nowhere"), "x.yaml:2");
  EXPECT_EQ(root.find("c")->value.place().text(), "x.yaml:7");
}

TEST(Document, ReadsFilesAsEditorsSaveThem) {
  const Document clean = parse("a:\n  b: 1\u00b5s\n");
  for (const std::string_view text :
       {"a:\r\n  b: 1\u00b5s\r\n", "a:\r  b: 1\u00b5s", "\ufeffa:\n  b: 1\u00b5s",
        "---\na:\n\t\n\t# 1 \xb5s\n  b:\t1\u00b5s \t\n...\n",
        "a: # 1 \xb5s\n  b: 1\u00b5s\t# \xb5\n", "%YAML 1.2\n---\na: {b: 1\u00b5s}\n---\n",
        "{\n\t\"a\": {\n\t\t\"b\":\"1\u00b5s\"\n\t}\n}\n"}) {
    EXPECT_EQ(parse(text), clean) << text;
  }
  std::string little;
  std::string big;
  for (const char16_t unit : u"\ufeffa:\r\n  b: 1\u00b5s\r\n"sv) {
    little += {static_cast<char>(unit), static_cast<char>(unit >> 8)};
    big += {static_cast<char>(unit >> 8), static_cast<char>(unit)};
  }
  EXPECT_EQ(parse(little), clean);
  EXPECT_EQ(place_of(parse(big), "a.b"), "x.yaml:2");
  EXPECT_THAT(error_of(little + "x"), HasSubstr("UTF-16"));
}

TEST(Document, ACommentEndsOnlyWithItsLine) {
  for (const std::string odd : {"\u2028", "\u2029", "\u0085", "\u0099"}) {
    const Document file = parse_document("a: 1 # note" + odd + "b: 2\nc:\n-\t\t3\n", "f");
    EXPECT_EQ(to_yaml_line(file), "{a: 1, c: [3]}");
  }
  EXPECT_THAT(error_of("a: 1\nb: 2\u2028c: 3"), testing::HasSubstr(":2: a Unicode line separator"));
}

TEST(Document, MergesGiveWayToOwnKeysAndEarlierMerges) {
  const Document root = parse("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {<<: [*a, *b], X: 3}");
  EXPECT_EQ(to_yaml_line(root.find("c")->value), "{X: 3, y: 1, z: 2}");
  EXPECT_EQ(place_of(root, "c.z"), "x.yaml:2");
}

TEST(Document, NamesTheLineAndFixOfASlip) {
  EXPECT_THAT(error_of("a:\n\tb: 1\n"), says(2, "tab"));
  EXPECT_THAT(error_of("a:\n  b: 1\n\tc: 2\n"), says(3, "tab"));
  EXPECT_THAT(error_of("a:\n  b: 1\n  \tc: 2\n"), says(3, "tab"));
  EXPECT_THAT(error_of("a:\n\t- 1\n"), says(2, "tab"));
  EXPECT_THAT(error_of("a: 1\nb: 2\na: 3\n"), says(3, "twice, first on line 1"));
  EXPECT_THAT(error_of("a: 1\n---\nb: 2\n"), says(2, "second document"));
  EXPECT_THAT(error_of(""), says(1, "empty"));
  EXPECT_THAT(error_of("# only\n---\n"), says(1, "empty"));
  EXPECT_THAT(error_of("a: 1\n\0\1"sv), says(2, "binary"));
  EXPECT_THAT(error_of("a: 1\nb: 1\xb5s\n"), says(2, "UTF-8"));
  EXPECT_THAT(error_of("a: 1\nb: \"x\nc: 2\n"), says(2, "never closed"));
  EXPECT_THAT(error_of("a: 1\nb: [x, y\nc: 2\n"), says(2, "add a ]"));
  EXPECT_THAT(error_of("a:\n    b: 1\n  c: 2\n"), says(3, "indentation"));
  EXPECT_THAT(error_of("a: *b\n"), says(1, "&name"));
  EXPECT_THAT(error_of("a: &a [*a]\n"), says(1, "its own anchor"));
  EXPECT_THAT(error_of("a: {<<: 3}\n"), says(1, "merges maps"));
  EXPECT_THAT(error_of("a: !include b\n"), says(1, "!include"));
  EXPECT_THAT(error_of("a: 1\n\u00e9: 'x\n"), says(2, "add a '"));
  EXPECT_THAT(error_of("a: 1\nb: {c: 1,5MB}\n"), says(2, "the comma in '1,5MB'"));
  EXPECT_THAT(error_of("a: 1\nb: {c:[1]}\n"), says(2, "a space after the colon"));
  EXPECT_THAT(error_of("a: 1\nb 2\n\nc: 3\n"), says(2, "'key: value'"));
  EXPECT_THAT(error_of("{\n\t\"a\": 1,\n\t\"b\" \"c\"\n}"), says(3, "commas"));
  EXPECT_THAT(error_of("%TAG ! x\n---\na: 1\n"), says(1, "tags"));
  EXPECT_THAT(error_of("[a]: 1\n"), says(1, "key"));
  EXPECT_THAT(error_of(","), says(1, "not valid YAML"));
}

TEST(Document, SpotsAMissingSpaceAfterAColon) {
  for (const std::string_view text :
       {"\nmtu:1024\n", "\nmtu:1024\n\nb: 1\n", "a: 1\nmtu:1024\n", "a: 1\nmtu:1024\nb: 2\n",
        "nic:\n  mtu:1024\n", "nic:\n  mtu:1024\n  qps:2\n", "a: 1\nnic: {mtu:1024}\n",
        "nic:\n  mtu:1024\n  qps: 2\n", "nics:\n- mtu:1024\n\n  qps: 2\n"}) {
    EXPECT_THAT(error_of(text), says(2, "write 'mtu: 1024'")) << text;
  }
  EXPECT_EQ(parse("image: debian:12").find("image")->value.text(), "debian:12");
}

TEST(Document, HoldsToItsLimits) {
  EXPECT_TRUE(parse(repeated("[", 32) + repeated("]", 32)).is_list());
  EXPECT_TRUE(parse(repeated("- ", 32) + "x").is_list());
  EXPECT_THAT(error_of(repeated("[", 1'000'000)), says(1, "limit of 32"));
  EXPECT_THAT(error_of(repeated("- ", 33) + "x"), says(1, "limit of 32"));
  EXPECT_THAT(error_of("a: &a " + repeated("[", 31) + repeated("]", 31) + "\nb: [*a]"),
              says(2, "limit of 32"));
  EXPECT_THAT(error_of(std::string(kMaxDocumentBytes + 1, '#')), HasSubstr("16MiB"));
  EXPECT_THAT(error_of("[" + repeated("1,", 250'000) + "\n1]"), says(2, "limit of 250000 items"));
  std::string anchors;
  for (int line = 1; line <= 100'001; ++line) anchors += fmt::format("- &a{} x\n", line);
  EXPECT_THAT(error_of(anchors), says(100'001, "limit of 100000 anchors"));
  EXPECT_THAT(error_of("a: &a " + repeated("x", 1 << 16) + "\nb: [" + repeated("*a,", 1024) + "]"),
              says(2, "64MiB"));
}

TEST(Document, CountsNodesWithAliasesExpanded) {
  // The root, then 1,199 lists of 1,000 nodes each, then 999 more.
  const std::string full =
      "- &a [" + repeated("x,", 999) + "]\n" + repeated("- *a\n", 1198) + repeated("- x\n", 999);
  EXPECT_EQ(parse(full).items().size(), 2198);
  EXPECT_THAT(error_of(full + "- x\n"), says(2199, "1200000"));
}

TEST(Document, ReadsAFileAndSaysWhyItCannot) {
  const std::filesystem::path folder = testing::TempDir();
  const auto path = folder / fmt::format("weft-document-{}.yaml", getpid());
  std::ofstream{path} << repeated("# longer than one read\n", 5000) << "a: 1\n";
  EXPECT_EQ(place_of(read_document(path), "a"), path.string() + ":5001");
  std::filesystem::remove(path);
  EXPECT_THAT(input_error_of([&] { read_document(path); }), HasSubstr("No such file"));
  EXPECT_THAT(input_error_of([&] { read_document(folder); }), HasSubstr("directory"));
}

TEST(Assignment, ReplacesAppendsAndCreates) {
  EXPECT_EQ(after("a_b: {c: 1}", "A-B.C=[2, x]"), "{a_b: {c: [2, x]}}");
  EXPECT_EQ(after("a: [{s: 1}]", "a.0.s=2"), "{a: [{s: 2}]}");
  EXPECT_EQ(after("a: [1]", "a[1]={k: v}"), "{a: [1, {k: v}]}");
  EXPECT_EQ(after("a: x", "a.1=y"), "{a: [x, y]}");
  EXPECT_EQ(after("a: 1", "b.0.c=x=y"), R"({a: 1, b: [{c: "x=y"}]})");
  EXPECT_EQ(after("a: 1", "a="), "{a: ~}");
  EXPECT_EQ(after("a: {h.1: {x: 1}}", "a.h.1.x=2"), "{a: {h.1: {x: 2}}}");
  EXPECT_EQ(after("a: &a {x: 1}\nb: *a", "a.x=2"), "{a: {x: 2}, b: {x: 1}}");
  EXPECT_EQ(after("a: off", "a.x=2"), R"({a: {"=": off, x: 2}})");
}

TEST(Assignment, IsThePlaceOfWhatItSets) {
  Document root = parse("a:\n  b: 1\n  c: 2\n");
  apply_assignment(root, "a.b=3");
  EXPECT_EQ(place_of(root, "a.b"), "--set a.b=3");
  EXPECT_EQ(place_of(root, "a.c"), "x.yaml:3");
  EXPECT_EQ(place_of(root, "a"), "x.yaml:1");
}

TEST(Assignment, RefusesWhatItCannotApply) {
  const auto error = [](const std::string& assignment) {
    return input_error_of([&] { after("a: [1, 2]", assignment); });
  };
  EXPECT_THAT(error("a"), StartsWith("--set a: there is no '='"));
  EXPECT_THAT(error("a..b=1"), HasSubstr("empty"));
  EXPECT_THAT(error("=1"), HasSubstr("empty"));
  EXPECT_THAT(error("a.3=1"), HasSubstr("a has 2 items"));
  EXPECT_THAT(error("a.size=1"), HasSubstr("a is a list"));
  EXPECT_THAT(error("a=[1"), StartsWith("--set a=[1: the [ here is never closed"));
  EXPECT_THAT(error(repeated("b.", 32) + "b=1"), HasSubstr("limit of 32"));
}

TEST(Document, AnyTextStaysTextThroughYaml) {
  const std::vector<std::string> pieces{
      "a",   "1",  " ", "\n",   "\r",     "\t",     ":",          "#",   "-",  "---",
      "...", "<<", "~", "null", "[",      "}",      ",",          "?",   "&",  "*",
      "!",   "|",  "'", "\"",   "\\",     "\u00a0", "\u0085",     "%",   "\4", "=",
      "@",   ">",  "{", "\x7f", "\ufeff", "\u2028", "\U0001f600", {'\0'}};
  check_property(
      [&] {
        std::string text;
        for (int left = *rc::gen::inRange(0, 6); left > 0; --left) {
          text += *rc::gen::elementOf(pieces);
        }
        const Document word = Document::scalar(text);
        const Document root =
            Document::map({{text, word},
                           {"flow", Document::list({word, word})},
                           {"block", Document::list({word,
                                                     {},
                                                     Document::map({}),
                                                     Document::list({}),
                                                     Document::map({{text, {}}})})}});
        RC_ASSERT(parse(to_yaml(root)) == root);
        RC_ASSERT(parse(to_yaml_line(root)) == root);
      },
      2000);
}

}  // namespace
}  // namespace weft::experiment
