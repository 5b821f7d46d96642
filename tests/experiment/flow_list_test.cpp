/// The readers of lists of flows and of distributions of sizes.
#include "experiment/flow_list.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "core/quantity.h"
#include "experiment/size_distribution.h"
#include "tests/experiment/input_error.h"
#include "tests/experiment/runs.h"
#include "tests/property.h"

namespace weft::experiment {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// Host n is called `hn` or `n`.
NodeId host_called(std::string_view name) {
  return static_cast<NodeId>(parse_integer(name.substr(name.starts_with('h') ? 1 : 0)));
}

FlowList list_in(std::string_view text) {
  return read_flow_list(DataFile{"f", std::string{text}}, host_called);
}
SizeDistribution sizes_in(std::string_view text) {
  return SizeDistribution::read(DataFile{"f", std::string{text}});
}

/// Each as `from to bytes picoseconds priority`.
std::vector<std::string> flows_in(std::string_view text) {
  std::vector<std::string> flows;
  for (const ListedFlow& flow : list_in(text).flows) {
    flows.push_back(fmt::format("{} {} {} {} {}", number(flow.from), number(flow.to),
                                flow.size.count(), flow.start.count(),
                                flow.priority ? *flow.priority : -1));
  }
  return flows;
}

TEST(FlowList, ReadsATableHoweverItIsLaidOut) {
  for (const char* text : {
           "from,to,size,start\nh0,h1,1500000,2.5us",
           "Flows from A to B\n\nStart (µs);Size [MB];DST;Src\n;;;\n2,5;1,5;h1;h0\n",
           "sep=,\n\"from\",to,note,bytes,start_ns\nh0,h1,\"a, \"\"b\"\"\nc\",1.5e6,2500",
           "source\tdestination\tsize\tstart time in ms\nh0\th1\t1,500,000\t0.0025",
           "| from | to | size | start |\n|---|---|---|---|\n| h0 | h1 | 1.5 MB | 2500 ns |",
           "from  to  size    start\nh0    h1  1500KB  2.5us",
           "note,from,to,size,START (\u039cS)\n\"a\nb\",h0,h1,1.5MB,2.5",
           "h0,h1,1.5MB,2.5us",
           "# Flows from A to B\nh0,h1,1.5MB,2.5us",
           "# Flows from h0 to h1, size in bytes\nh0,h1,1500000,2.5us",
           "# time for each sender to write\nh0,h1,1500000,2.5us",
           "# to from size in KB start in us note\nh1,h0,1500,2.5",
           "Flows for 8 hosts\nfrom to sizeKB startUs group\nh0 h1 1500 2.5 B",
           "Sizes in KB\n,from,to,size_KB,start\n0,h0,h1,1500,2.5us",
           "# dst,src,size_kb,start_us\nh1,h0,1.5e+03,2.5e+00",
           "# dst src size_kb start_us\nh1,h0,1500,2.5",
           "```\nfrom to start (us) size (KB)\nh0 h1 2.5 1500\n```",
           "from,to,bytes,start_ns,fct_ns,verb\nh1,h0,1500000,2500.0,,read",
       }) {
    EXPECT_THAT(flows_in(text), ElementsAre("0 1 1500000 2500000 -1")) << text;
  }
}

TEST(FlowList, HpccsCountGovernsAndItsCustomaryStartIsTheOrigin) {
  const char* const text =
      "2\n2 1 3 100 2000 2\n3 1 4 100 10 2.000001\n4 1 3 100 5 1\nsrc dst size";
  EXPECT_THAT(flows_in(text), ElementsAre("2 1 2000 2000000000000 3", "3 1 10 2000001000000 4"));
  EXPECT_EQ(list_in(text).origin, seconds(2));
  EXPECT_EQ(list_in("2\n0 1 3 100 9 1.5\n0 1 3 100 9 2.5").origin, Time{});
}

TEST(FlowList, TakesUnitsAndExponentsInTheFormatsOfOtherTools) {
  for (const char* text : {"1\n0 1 3 100 1e6 1.5e-6", "1\n0 1 3 100 1 MB 1.5 µs"}) {
    EXPECT_THAT(flows_in(text), ElementsAre("0 1 1000000 1500000 3")) << text;
  }
  for (const char* text : {"0->1 START 1.5e6 Size 1e6", "0->1 start 1.5 µs size 1 MB id 1"}) {
    EXPECT_THAT(flows_in(text), ElementsAre("0 1 1000000 1500000 -1")) << text;
  }
}

TEST(FlowList, LeavesOutTheFlowsOfAResultThatNeverStarted) {
  const char* text = "from,to,bytes,start_ns,fct_ns\nh0,h1,7,,\nh0,h2,8,1,\nh0,h3,9,,";
  EXPECT_THAT(flows_in(text), ElementsAre("0 2 8 1000 -1"));
  EXPECT_THAT(list_in(text).unstarted_lines, ElementsAre(2, 4));
}

TEST(FlowList, RefusesWithTheLineAndAFix) {
  const std::string pair = "0->1 start 0 size 9 send_done_trigger 1\n1->0 trigger 1 size 9\n";
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"hello", "f: this is no list of flows"},
           {"from,to,size", "f: this lists no flows"},
           {"from,to,size,strat\nh0,h1,9,1us", "f:1: no column is named `start`"},
           {"from,to,size,start,priorty\nh0,h1,9,0,4", "f:1: 'priorty' may be meant as"},
           {"from,to,size\n#N/A,h1,9\nh0,h1,9", "f:2: this row starts with a spreadsheet's"},
           {"from,to,size\nh0,h1,9\n#REF!,h1,9", "f:3: this row starts with a spreadsheet's"},
           {"from,to,size,bytes\nh0,h1,9,9", "f:1: two columns could be `size`"},
           {"from,to,size,start\n\nh0,h1,9,5", "f:3: the start '5' has no unit"},
           {"from,to,size\nh0,h1,1,000", "f:2: this row has 4 cells"},
           {"from;to;size\nh0;h1;1,000", "f:2: the comma in '1,000' could mark"},
           {"from;to;size\nh0;h1;1.000", "f:2: the point in '1.000' could mark"},
           {"from,to,size\nh0,,9", "f:2: `to` is empty"},
           {"from,to,size\nh0,h1,0", "f:2: the size is 0 bytes"},
           {"from,to,size\nh0,\"h1,9\nh0,h1,9", "f:2: a quote is left open"},
           {"h0,h1,1MB,0\nfrom,to,size,start\nh0,h3,1MB,0", "f:1: this looks like a flow"},
           {"Trial\n9;h0;h1\nsize;from;to\n9;h0;h3", "f:2: this looks like a flow"},
           {"from,to,size,start,note\nh0,h2,9,0,\"\nh0,h3,9,0,\"", "f:2: a quote is left open"},
           {"note,from,to,size,at\n\"a,h0,h2,9,0\nb\",h0,h3,9,0", "f:2: a quote is left open"},
           {"src,dst,size,,prio\n0,1,8000,5us,3", "f:2: '5us' is in column 4, which has no"},
           {",src,dst,size\n5us,0,1,8000", "f:2: '5us' is in column 1"},
           {"from to start_us size note\nh0 h1 5 10 MB", "f:2: 'MB' may be the unit of 10"},
           {"from to size start_us note\nh0 h1 10 5 ms", "f:2: 'ms' may be the unit of 5"},
           {"src,dst,size,unit,start_us\n0,1,8,MB,1", "f:1: units are not read from a column"},
           {"# Sizes in KB\nfrom,to,size\n1,0,64", "f:3: line 1 may give the size '64' a unit"},
           {"# dst src len\n1,0,64", "f:1: no column is named `size`"},
           {"from,to,bytes,start_ns,fct_ns\nh0,h1,9,,70", "f:2: `start` is empty"},
           {"from,to,bytes,start_ns\nh0,h1,9,", "f:2: `start` is empty"},
           {"0-1 start 0 size 9\n0->2 start 0 size 9",
            "f:1: '0-1 start 0 size 9' is no connection"},
           {"from,to,size,start\nh0,h1,9,-1us", "f:2: the start is -"},
           {"from,to,size,prio\nh0,h1,9,8", "f:2: the priority is 8"},
           {"3\n0 1 3 100 9 2", "f:2: the flows end after 1, but line 1 counts 3"},
           {"1\n0 1 3 100 2.0 9.5", "f:2: the size in bytes is '2.0'"},
           {"0 1 3 100 9 2", "f:1: HPCC's flows need their count"},
           {"Connections 2\n0->1 start 0 size 9", "f:1: this counts 2 connections"},
           {"0->1 size 9", "f:1: a flow needs either a start or a trigger"},
           {"0->1 start 0 sise 9", "f:1: 'sise' is unknown"},
           {pair, "f:1: trigger 1 is not defined"},
           {pair + "trigger id 1 barrier", "f:3: the trigger lacks"},
           {pair + "trigger id 1 barrier count 2", "f:2: this flow would never start"},
           {pair + "2->0 trigger 1 size 9\ntrigger id 1 multishot", "f:3: this flow would never"},
           {"0->1 trigger 1 size 9 send_done_trigger 1\ntrigger id 1 oneshot", "f:1: this flow"},
       }) {
    EXPECT_THAT(input_error_of([&, &text = text] { list_in(text); }), HasSubstr(message));
  }
}

/// The same flows as a CSV, as HPCC's file and as htsim's, and what each should give.
std::array<std::pair<std::string, std::vector<std::string>>, 3> random_lists(Random& random) {
  const std::uint64_t count = 1 + random.below(6);
  const char* const separator = pick(random, {",", ";", "\t", " , ", " "});
  std::array<std::pair<std::string, std::vector<std::string>>, 3> lists;
  auto& [csv, hpcc, htsim] = lists;
  const std::uint64_t turn = random.below(5);
  const auto add_row = [&](std::vector<std::string> cells) {
    std::ranges::rotate(cells, cells.begin() + static_cast<int>(turn));
    csv.first += fmt::format("{}\n", fmt::join(cells, separator));
  };
  add_row({"From", "TO", "size", "start_ps", "priority"});
  hpcc.first = fmt::format("{}\n", count);
  htsim.first = fmt::format("Nodes 99\nConnections {}\n", count);
  for (std::uint64_t id = 1; id <= count; ++id) {
    const auto [from, to, priority] =
        std::array{random.below(99), random.below(99), random.below(8)};
    const std::uint64_t size = 1 + random.below(std::uint64_t{1} << 40);
    const std::uint64_t start = random.below(1'000'000'000'000);
    add_row({std::to_string(from), std::to_string(to), std::to_string(size), std::to_string(start),
             std::to_string(priority)});
    hpcc.first += fmt::format("{} {} {} 100 {} 0.{:012}\n", from, to, priority, size, start);
    htsim.first += fmt::format("{}->{} id {} start {} size {}\n", from, to, id, start, size);
    const std::string flow = fmt::format("{} {} {} {} ", from, to, size, start);
    csv.second.push_back(flow + std::to_string(priority));
    hpcc.second.push_back(csv.second.back());
    htsim.second.push_back(flow + "-1");
  }
  return lists;
}

TEST(FlowList, ReadsBackAnyFlowsInEachFormat) {
  check_property(
      [](std::uint32_t seed) {
        Random random{seed};
        for (const auto& [text, flows] : random_lists(random)) RC_ASSERT(flows_in(text) == flows);
      },
      50);
}

TEST(FlowList, ADamagedFileIsReadOrRefusedByName) {
  check_property(
      [](std::uint32_t seed) {
        Random random{seed};
        std::vector<std::string> texts{
            "0 0\n10KB 15%\n30000 100\n",
            "0->1 start 0 size 9 recv_done_trigger 1\n1->0 trigger 1 size 9\ntrigger id 1 barrier "
            "count 1\n"};
        for (const auto& list : random_lists(random)) texts.push_back(list.first);
        for (std::string& text : texts) {
          for (std::uint64_t hits = 1 + random.below(3); hits > 0; --hits) {
            text.replace(random.below(text.size()), random.below(4),
                         pick(random, {" ", "\"", ",", "\n", "->", "-", "#", "e99", "%", "\xff"}));
          }
          for (const std::string& message :
               {input_error_of([&] { list_in(text); }), input_error_of([&] { sizes_in(text); })}) {
            RC_ASSERT(message == "no error" || message.starts_with("f:"));
          }
        }
      },
      100);
}

TEST(FlowList, ReadsTheFilesThatHpccAndHtsimShip) {
  const std::string folder = WEFT_SOURCE_DIR "/../shared/data/";
  if (!std::filesystem::exists(folder)) GTEST_SKIP() << "../shared/data is not there";
  for (const auto& [name, flows, triggers, size] :
       {std::tuple{"hpcc/flow.txt", 2, 0, 200'000'000},
        {"htsim/perm_128n_128c_2MB.cm", 128, 0, 2'000'000},
        {"htsim/perm_1024n_1024c_0u_2000000b.cm", 1024, 0, 2'000'000},
        {"htsim/alltoall_serial_16n.cm", 240, 224, 2'000'000}}) {
    const FlowList list = read_flow_list(read_data_file(folder + name, "path"), host_called);
    EXPECT_EQ(std::ranges::count(list.flows, Bytes{size}, &ListedFlow::size), flows) << name;
    EXPECT_EQ(list.triggers.size(), triggers) << name;
  }
}

TEST(SizeDistribution, IsLinearBetweenItsPointsHoweverTheyAreWritten) {
  // A quarter have 1000 bytes, and the rest spread evenly from there to 5000.
  for (const char* text :
       {"1000 25\n5000 100", "size (KB),cdf\n1,0.25\n5,1", "Flow sizes, in KB, CDF\n1,0.25\n5,1",
        "note;CDF;Size (KB);count\nfirst;0,25;1;7\n;1;5", "1 KB 25,0\n5KB\t100%",
        "Web search\n1000;25,0\n;\n5000;100 # all",
        "Flow size (KB)  cumulative percent\n-----\n1 25\n5 100", "# size_kb cdf\n1 0.25\n5 1",
        "size,cdf\nKB,%\n1,25\n5,100", "cdf,size in KB\n0.25,1\n1,5", "sizeKB,cdf\n1,25\n5,100",
        "SIZEKB,CDF\n1,25\n5,100", "# sizes are in KB.\n1 25\n5 100",
        "# unit: kilobytes\n1 25\n5 100", "# Measured from packets at a switch\n1000 25\n5000 100",
        "CDF of sizes up to 5 KB\nTrial 7\n1000 25\n5000 100"}) {
    EXPECT_EQ(sizes_in(text).mean(), 0.25 * 1000 + 0.75 * 3000) << text;
  }
  const SizeDistribution sizes = sizes_in("1000 25\n5000 100");
  Random random{1};
  std::array<int, 4> counts{};
  for (int i = 0; i < 40'000; ++i) {
    const std::int64_t size = sizes.draw(random).count();
    ++counts.at(size == 1000 ? 0 : size <= 2000 ? 1 : size <= 5000 ? 2 : 3);
  }
  EXPECT_NEAR(counts[0], 10'000, 400);  // Four standard deviations, at most.
  EXPECT_NEAR(counts[1], 7'500, 400);
  EXPECT_EQ(counts[3], 0);
}

TEST(SizeDistribution, RefusesWithTheLineAndAFix) {
  for (const auto& [text, message] :
       {std::pair{"0 0\n100 60\n200 40", "f:3: this point lies below"},
        {"0 0\n100 97", "f:2: the distribution ends at 97%"},
        {"0 0\n100 1%", "f:2: the distribution ends at 1%"},
        {"0 0\n15 10000", "f:2: 10000 is no percentage"},
        {"6 1 0.15\n9 1 1", "f:1: '6 1 0.15' is not a point"},
        {"<1000 25\n5000 100", "f:1: '<1000' is not a number"},
        {"size,cdf\nn/a,25\n5000,100", "f:2: 'n/a' is not a number"},
        {"size (packets),cdf\n1,25\n5,100", "f:1: sizes in 'packets' have no certain"},
        {"packets,cdf\n1,0\n100,1", "f:1: sizes in 'packets'"},
        {"bits,cdf\n1,0\n100,1", "f:1: sizes in 'bits'"},
        {"size (Kbits),cdf\n1,0\n100,1", "f:1: sizes in 'Kbits'"},
        {"size (Mb),cdf\n1,0\n100,1", "f:1: sizes in 'Mb'"},
        {"cdf,size (blocks)\n0,1\n1,100", "f:1: sizes in 'blocks'"},
        {"size (1000 bytes),cdf\n1,0\n100,1", "f:1: sizes in '1000 bytes'"},
        {"# in units of 1460 bytes\n1,0\n100,1", "f:1: sizes in 'units of 1460'"},
        {"# sizes went from KB to bytes\n1,0\n100,1", "f:1: sizes in 'KB or bytes'"},
        {"0 100", "f:1: the mean size is below"},
        {"sizes", "f: there are no points"}}) {
    EXPECT_THAT(input_error_of([&text = text] { sizes_in(text); }), HasSubstr(message));
  }
}

TEST(SizeDistribution, HasThePublishedMeansOfWebSearchAndHadoop) {
  const std::string folder = WEFT_SOURCE_DIR "/../shared/data/hpcc/";
  if (!std::filesystem::exists(folder)) GTEST_SKIP() << "../shared/data/hpcc is not there";
  const auto mean = [&](const char* name) {
    return SizeDistribution::read(read_data_file(folder + name, "sizes")).mean();
  };
  EXPECT_NEAR(mean("WebSearch_distribution.txt"), 1'711'250, 0.5);
  EXPECT_NEAR(mean("FbHdp_distribution.txt"), 120'421, 0.5);
}

}  // namespace
}  // namespace weft::experiment
