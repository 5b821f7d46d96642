#include <fmt/core.h>
#include <gmock/gmock.h>

#include "experiment/experiment_file.h"
#include "experiment/importer.h"
#include "tests/experiment/input_error.h"
#include "tests/property.h"
#include "topologies/export.h"
#include "topologies/import/hostlist.h"
#include "topologies/paths.h"

namespace weft::experiment {
namespace {

using topologies::imports::expand_hostlist;

/// By way of the printed file, as a user would get it.
topologies::Graph imported_graph(const std::string& text) {
  const ExperimentFile file{parse_document(import_topology(text, "in").text, "out")};
  topologies::Graph graph = topologies::build(file.experiment().topology);
  plan_faults(file.experiment().faults, graph);
  return graph;
}

std::size_t any_below(std::size_t end) {
  return *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, end));
}

TEST(Import, ReadsHpccsQuantitiesAsPeopleWriteThem) {
  EXPECT_EQ(import_topology("3 1 2e0\n2\n0 2 100 Gb/s 1 µs 0\n1 2 1e11 1e-6 S 0.0\n", "in").text,
            import_topology("3 1 2\n2\n0 2 100Gbps 1000ns 0\n1 2 100Gbps 1000ns 0\n", "in").text);
}

TEST(ResolvedExperiment, SaysOfEachOfManyLinksOnlyWhatItSets) {
  std::string text = "topology:\n  kind: custom\n  hosts: [a, b]\n  links:\n";
  for (int link = 0; link < 1001; ++link) text += "  - {ends: [a, b], rate: 10Gbps}\n";
  const std::string resolved =
      resolved_yaml(ExperimentFile{parse_document(text, "in")}.experiment());
  const Document document = parse_document(resolved, "out");
  EXPECT_EQ(to_yaml_line(document.find("topology")->value.find("links")->value.items().back()),
            "{ends: [a, b], rate: 10Gbps}");
  EXPECT_EQ(resolved_yaml(ExperimentFile{document}.experiment()), resolved);
}

TEST(Hostlist, PadsToTheWidthOfARangesStartAndMultipliesBrackets) {
  EXPECT_THAT(expand_hostlist("n[08-10,7],login", 9),
              testing::ElementsAre("n08", "n09", "n10", "n7", "login"));
  EXPECT_THAT(expand_hostlist("r[1-2]n[9-10]-ib", 4),
              testing::ElementsAre("r1n9-ib", "r1n10-ib", "r2n9-ib", "r2n10-ib"));
}

TEST(Hostlist, RefusesBadBracketsAndTooManyNames) {
  const auto error = [](const char* list) {
    return input_error_of([&] { expand_hostlist(list, 4); });
  };
  for (const char* list : {"n[2-1]", "n[]", "n[1,]", "n[a-b]", "n[1-[2]]"}) {
    EXPECT_THAT(error(list), testing::HasSubstr("bad range")) << list;
  }
  for (const char* list : {"n[1", "n1]"}) EXPECT_THAT(error(list), testing::HasSubstr("unmatched"));
  for (const char* list : {"n[1-5]", "a[1-2]b[1-3]", "a[1-4],b", "n[0-9223372036854775807]"}) {
    EXPECT_THAT(error(list), testing::HasSubstr("past the limit")) << list;
  }
}

TEST(Import, MutatedInputGivesAFabricThatBuildsOrARefusalThatNamesTheFile) {
  const std::vector<std::string> samples{
      "4 2 4\n2 3\n0 2 100Gbps 1us 0\n1 3 25Gbps 0.001ms 0.01\n2 3 1Gbps 5ns 0\n2 3 1Gbps 5ns 0\n",
      ("5 2 2 1 6 H100\n2 3 4\n0 2 9Gbps 1ns 0\n0 3 9Gbps 2ns 0.1\n1 2 9Gbps 1ns 0\n"
       "1 3 9Gbps 1ns 0\n0 4 1Gbps 1us 0\n0 1 1Gbps 1us 0\n"),
      ("\tGPU0\tGPU1\tGPU2\tNIC0\tCPU Affinity\nGPU0\t X \tNV2\tSYS\tPXB\t0-7\n"
       "GPU1\tNV2\t X \tNV1\tNODE\t0-7\nGPU2\tSYS\tNV1\t X \tSYS\t8-9\nNIC0\tPXB\tNODE\tSYS\t X\n"),
      "BlockName=a Nodes=n[1-2]\nBlockName=b Nodes=n3\nBlockSizes=1\n",
      "RingName=r Nodes=n[1-3]\n",
      "3 1 0 1 2 H100\n2\n0 2 100Gbps 1us 0\n1 2 100Gbps 1us 0\n",
      ("SwitchName=a Nodes=n[1-2] LinkSpeed=2\nSwitchName=b \\\n Nodes=\"n[2,04]\"\n"
       "SwitchName=c Switches=a,b\n"),
      ("Switch 8 \"S-1\" # \"MF0;s:x/U1\"\n[1] \"H-2\"[1](2) # \"a b\" lid 1 4xEDR\n"
       "[2] \"H-2\"[2] # \"a b\" lid 2 1xSDR\nCa 2 \"H-2\" # \"a b\"\n[1](2) \"S-1\"[1] # 4xEDR\n"),
      "CA 1 1 0x2 4x EDR - SW 2 1 0x1 ( 'a' - 's' )\nSW 2 2 0x1 4x SDR 's'\n",
      ("Nodes 4\nTiers 3\nPodsize 2\nTier 0\nRadix_Down 2\nRadix_Up 1\nDownlink_speed_Gbps 1\n"
       "Downlink_Latency_ns 1\nOversubscribed 2\nTier 1\nRadix_Down 1\nRadix_Up 1\n"
       "Downlink_speed_Gbps 1\nDownlink_Latency_ns 1\nTier 2\nRadix_Down 2\nDownlink_speed_Gbps 1\n"
       "Downlink_Latency_ns 1\n"),
      ("topology:\n  nodes:\n    a: {kind: linux}\n    s:\n      kind: ${K:=srl}\n  links:\n"
       "    - endpoints: [\"a:1\", {node: s, interface: e1}]\n")};
  for (const std::string& sample : samples) EXPECT_GT(imported_graph(sample).hosts(), 0);
  const std::string letters = std::string{"0129 \n\t\r#\"'[]-,=:\\{}$x\x1b\xff"} + '\0';
  check_property(
      [&] {
        std::string text = samples[any_below(samples.size())];
        for (std::size_t edits = 1 + any_below(3); edits > 0; --edits) {
          const std::string piece = any_below(4) == 0
                                        ? text.substr(any_below(text.size() + 1), any_below(40))
                                        : letters.substr(any_below(letters.size()), any_below(2));
          text.replace(any_below(text.size() + 1), any_below(3), piece);
        }
        // An error in the printed file would start with "out".
        const std::string error = input_error_of([&] { imported_graph(text); });
        RC_ASSERT(error == "no error" || error.starts_with("in:"));
      },
      3000);
}

/// A device's socket, host bridge, upper switch and lower switch.
using Slot = std::array<std::size_t, 4>;

std::string cell_between(const Slot& a, const Slot& b) {
  constexpr std::array kCells{"SYS", "NODE", "PHB", "PXB", "PIX"};
  return kCells.at(std::ranges::mismatch(a, b).in1 - a.begin());
}

/// The roles on the one nearest path tell the cell, by the legend of `nvidia-smi topo -m`.
std::string cell_in(const topologies::Graph& graph, NodeId from, NodeId to) {
  using topologies::Role;
  const auto reach = topologies::reach_to(graph, to);
  std::map<Role, int> crossed;
  while (from != to) {
    from = std::ranges::min(graph.links(from), {}, [&](const LinkPlan& link) {
             return reach[number(link.peer)].distance;
           }).peer;
    ++crossed[graph.role(from)];
  }
  if (crossed[Role::kSocket] > 0) return crossed[Role::kSocket] > 1 ? "SYS" : "NODE";
  if (crossed[Role::kHostBridge] > 0) return "PHB";
  return crossed[Role::kPcieSwitch] > 1 ? "PXB" : "PIX";
}

TEST(Import, TheMatrixOfAnyPcieTreeGivesATreeWithThosePaths) {
  check_property([] {
    const std::size_t gpus = 1 + any_below(8);
    std::vector<Slot> slots(gpus + 1 + any_below(4));
    for (Slot& slot : slots) slot = {any_below(2), any_below(2), any_below(2), any_below(2)};
    std::string text;
    for (std::size_t a = 0; a < slots.size(); ++a) {
      text += (a < gpus ? "GPU" : "mlx5_") + std::to_string(a);
      for (std::size_t b = 0; b < slots.size(); ++b) {
        text += "\t" + (a == b ? " X " : cell_between(slots[a], slots[b]));
      }
      text += '\n';
    }

    const topologies::Graph graph = imported_graph(text);
    const auto device = [&](std::size_t index) {
      return index < gpus ? topologies::node_id(index)
                          : graph.find("s0-nic" + std::to_string(index - gpus)).value();
    };
    for (std::size_t a = 0; a < slots.size(); ++a) {
      for (std::size_t b = 0; b < a; ++b) {
        RC_ASSERT(cell_in(graph, device(a), device(b)) == cell_between(slots[a], slots[b]));
      }
    }
  });
}

TEST(Import, BondingASimAiFileKeepsEachGpusBandwidth) {
  check_property([] {
    const std::size_t gpus = 2 + any_below(4);
    const std::size_t chips = 1 + any_below(4);
    std::vector<Rate> expected(gpus);
    std::string rows;
    std::string ids;
    for (std::size_t chip = gpus; chip < gpus + chips; ++chip) {
      ids += fmt::format("{} ", chip);
      for (std::size_t gpu = 0; gpu < gpus; ++gpu) {
        const auto rate = std::int64_t(1 + any_below(2));
        expected[gpu] += gbps(rate);
        rows += fmt::format("{} {} {}Gbps 25ns 0\n", gpu, chip, rate);
      }
    }

    const topologies::Graph graph = imported_graph(fmt::format(
        "{} {} {} 0 {} A100\n{}\n{}", gpus + chips, gpus, chips, gpus * chips, ids, rows));
    RC_ASSERT(graph.size() == gpus + 1);
    for (std::size_t gpu = 0; gpu < gpus; ++gpu) {
      const auto& links = graph.links(topologies::node_id(gpu));
      RC_ASSERT(links.size() == 1 && links[0].rate == expected[gpu] && links[0].width == chips);
    }
  });
}

TEST(Export, HpccTextImportsToTheSamePortsRatesAndDelays) {
  check_property([] {
    const std::size_t hosts = 3 + any_below(6);
    const std::size_t switches = 1 + any_below(5);
    std::vector<std::pair<std::size_t, std::size_t>> pairs;
    const auto add_anywhere = [&](std::size_t a, std::size_t b) {
      if (a != b) pairs.emplace(pairs.begin() + std::ptrdiff_t(any_below(pairs.size() + 1)), a, b);
    };
    for (std::size_t i = 0; i < hosts; ++i) {
      add_anywhere(i, hosts + any_below(switches));
      if (any_below(3) == 0) add_anywhere(i, any_below(hosts + switches));
    }
    for (std::size_t i = 1; i < switches; ++i) {
      add_anywhere(hosts + i, hosts + any_below(i));
      add_anywhere(hosts + any_below(switches), hosts + any_below(switches));
    }
    topologies::Graph graph;
    graph.add_hosts(std::int64_t(hosts));
    graph.add_switches("x", std::int64_t(switches));
    for (const auto& [a, b] : pairs) {
      graph.connect(topologies::node_id(a), topologies::node_id(b),
                    {mbps(1) + Rate(std::int64_t(any_below(std::size_t{1} << 46))),
                     Time(std::int64_t(any_below(std::size_t{1} << 39)))});
    }

    const topologies::Graph again = imported_graph(to_hpcc(graph).text);
    RC_ASSERT(again.hosts() == hosts && again.size() == graph.size());
    for (std::size_t i = 0; i < graph.size(); ++i) {
      const NodeId node = topologies::node_id(i);
      RC_ASSERT(std::ranges::equal(graph.links(node), again.links(node),
                                   [](const LinkPlan& a, const LinkPlan& b) {
                                     return a.peer == b.peer && a.peer_port == b.peer_port &&
                                            a.rate == b.rate && a.delay == b.delay;
                                   }));
    }
  });
}

}  // namespace
}  // namespace weft::experiment
