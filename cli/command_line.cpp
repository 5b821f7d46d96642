/// Every command with its options, and the parsing of a command line.
#include "cli/options.h"
#include "cli/ranked.h"
#include "cli/stop_signals.h"
#include "experiment/simulated_fabric.h"

namespace weft::cli {
namespace {

/// Every command, with the arguments that parsing fills in.
class CommandLine {
 public:
  CommandLine(CLI::App& app, std::span<char* const> line) : app_(app), line_(line) {
    add_runs();
    add_descriptions();
    add_lifetime();
    add_changes();
    add_views();
    add_plumbing();
  }

  /// `program` is what follows the `--` of `weft exec` or `weft complete`.
  int run_parsed(const std::vector<std::string>& program) {
    words_.insert(words_.end(), program.begin(), program.end());
    if (chosen_) return chosen_();
    fmt::print(stderr, "{}", app_.help());
    return kBadInput;
  }

 private:
  CLI::App& add(CLI::App& parent, const char* name, const char* help, std::function<int()> work) {
    return *parent.add_subcommand(name, help)
                ->group(group_)
                ->callback([this, work = std::move(work)] { chosen_ = work; });
  }

  CLI::App& add_on_fabric(const char* name, const char* help, std::function<int()> work) {
    CLI::App& command = add(app_, name, help, std::move(work));
    add_name_option(command, fabric_.name);
    return command;
  }

  CLI::App& add_report(const char* name, const char* help, std::function<int()> work) {
    CLI::App& command = add_on_fabric(name, help, std::move(work));
    add_json_flag(command, fabric_.json);
    return command;
  }

  CLI::App& add_new_fabric(const char* name, const char* help, std::function<int()> work) {
    CLI::App& command = add(app_, name, help, std::move(work));
    add_file_options(command, new_fabric_.file);
    command.add_option("--name", new_fabric_.name, "Several fabrics can stand side by side")
        ->type_name("NAME")
        ->capture_default_str();
    add_slowdown_option(command, new_fabric_.slowdown,
                        "Wall time for each unit of fabric time: 1, or with rxe hosts the least at "
                        "which they fill their links");
    return command;
  }

  /// Makes a command one whose simulations the ranks share.
  std::function<int()> shared_out(RunArguments& arguments, std::function<int()> work) {
    return [this, &arguments, work = std::move(work)] {
      const auto lead = [&](runtime::Ranks* ranks) {
        arguments.ranks = ranks;
        check_runtime(arguments);
        return work();
      };
      return lead_or_serve(line_, lead, [](runtime::Ranks& ranks) {
        // The leader ends the run, and needs this rank's part of it.
        note_stop_signals();
        experiment::serve_simulations(ranks);
      });
    };
  }

  void add_runs() {
    group_ = "Experiments";
    CLI::App& command = add(app_, "run", "Run an experiment's workload",
                            shared_out(run_, [this] { return run(run_, words_); }));
    add_run_options(command, run_, "-o,--out");
    add_metric_names_option(command, run_.metrics)->needs("--repeat");
    command.add_option("--pcap", words_, "Write NODE.pcapng to DIR, or else here; repeatable")
        ->type_name("NODE")
        ->delimiter(',')
        ->allow_extra_args(false);

    const auto sizes = shared_out(bench_.run, [this] {
      check_positionals(bench_);
      return bench(bench_);
    });
    add_bench_options(
        add(app_, "bench", "Sweep a collective's size, with algorithms side by side", sizes),
        bench_);
    const auto combinations = [this] {
      return lead_or_serve(
          line_, [&](runtime::Ranks* ranks) { return sweep(sweep_, ranks); },
          [&](runtime::Ranks& ranks) { serve_sweep(sweep_, ranks); });
    };
    add_sweep_options(add(app_, "sweep", "Run every combination of some settings, and compare them",
                          combinations),
                      sweep_);
  }

  void add_descriptions() {
    CLI::App& topo =
        *app_.add_subcommand("topo", "Look at topologies")->group(group_)->require_subcommand(1);
    add_settings();
    add_json_flag(add(app_, "doctor", "Say what this machine can run, and how to get the rest",
                      [this] { return doctor(file_.json); }),
                  file_.json);
    group_ = "Subcommands";
    add_json_flag(add(topo, "list", "List the presets", [this] { return topo_list(file_.json); }),
                  file_.json);
    CLI::App& draw =
        add(topo, "draw", "Draw a fabric as SVG", [this] { return topo_draw(file_, picture_); });
    add_file_options(draw, file_);
    draw.add_option("-o,--out", picture_, "In place of standard output")->type_name("FILE.svg");
    CLI::App& show = add(topo, "show", "Show a fabric's counts, capacity and cost",
                         [this] { return topo_show(file_); });
    add_file_options(show, file_);
    add_json_flag(show, file_.json);
    CLI::App& matrix = add(topo, "matrix", "Show a server's inside as `nvidia-smi topo -m` does",
                           [this] { return topo_matrix(file_, server_); });
    add_file_options(matrix, file_);
    matrix.add_option("--server", server_, "Which server, from 0")->type_name("N");
    add_json_flag(matrix, file_.json);
    add_exchanges(topo);
  }

  void add_settings() {
    CLI::App& list = add(app_, "settings", "List every key of an experiment file", [this] {
      if (schema_) return print_schema();
      return markdown_ ? print_settings_reference() : list_settings(file_.json);
    });
    add_json_flag(list, file_.json);
    list.add_flag("--schema", schema_, "Print a JSON Schema of experiment files, for editors");
    list.add_flag("--markdown", markdown_, "Print the list as Markdown tables")
        ->excludes("--json", "--schema");
  }

  void add_exchanges(CLI::App& topo) {
    CLI::App& read = add(topo, "import", "Print an experiment file for another tool's topology",
                         [this] { return topo_import(file_.source, file_.json); });
    read.add_option("PATH", file_.source,
                    "From nvidia-smi, ibnetdiscover, Slurm, containerlab, HPCC, htsim or SimAI; - "
                    "is standard input")
        ->required();
    add_json_flag(read, file_.json);
    CLI::App& write = add(topo, "export", "Print a fabric in another tool's format",
                          [this] { return topo_export(file_, format_); });
    add_file_options(write, file_);
    write.add_option("--format", format_, "Graphviz's DOT, or the topology text of HPCC")
        ->transform(CLI::IsMember({"graphviz", "hpcc"}, CLI::ignore_case))
        ->required();
    add_json_flag(write, file_.json);
  }

  void add_lifetime() {
    group_ = "Standing fabrics";
    CLI::App& start = add_new_fabric("up", "Start a fabric that stays",
                                     [this] { return up(new_fabric_, place_ == "docker"); });
    start.add_option("--on", place_, "Network namespaces (needs root), or containers")
        ->transform(CLI::IsMember({"netns", "docker"}, CLI::ignore_case))
        ->capture_default_str();
    add_metrics_option(start, new_fabric_.metrics);
    add_json_flag(start, new_fabric_.file.json);
    add_report("down", "Remove it, in whatever state it is", [this] { return down(fabric_); });
    add_new_fabric("compose", "Print a compose file for a fabric",
                   [this] { return compose(new_fabric_); });
    add_report("status", "Show its nodes, changes and clock; exit 3 unless it is ready",
               [this] { return status(fabric_); });
    CLI::App& enter = add_on_fabric("exec", "Run a program on a node: weft exec h0 -- ping h4",
                                    [this] { return exec(fabric_, node_, words_); });
    enter.add_option("NODE", node_, "A host or a switch")->required();
    enter.add_option("COMMAND", words_, "The program and its arguments, after --");
  }

  void add_changes() {
    CLI::App& cable = add_report("link", "Break, mend or degrade a link",
                                 [this] { return link(fabric_, node_, peer_, words_); });
    cable.add_option("A", node_, "The node at one end")->required();
    cable.add_option("B", peer_, "The node at the other")->required();
    cable.add_option("CHANGE", words_, "down, up, loss=0.01 or rate=50G")->required();
    CLI::App& tune = add_report("set", "Change ECN, PFC or routing, live",
                                [this] { return set(fabric_, words_, clear_); });
    tune.add_option("SETTING", words_,
                    "[NODE] switch.ecn.kmin=100KB ...; every switch without NODE");
    tune.add_flag("--reset", clear_, "First undo what was set on NODE, or without NODE all of it");
  }

  void add_views() {
    CLI::App& count = add_report("counters", "Show the counters of ports and trees",
                                 [this] { return counters(fabric_, only_node_, clear_); });
    count.add_option("NODE", only_node_, "Show this node alone");
    count.add_flag("--clear", clear_, "Then start every node's counters again from zero");

    CLI::App& record =
        add_on_fabric("capture", "Write a node's frames as pcapng, to a file or a pipe",
                      [this] { return capture(fabric_, capture_); });
    record.add_option("NODE", capture_.node, "A host or a switch")->required();
    record.add_option("-w,--write", capture_.path, "In place of standard output")
        ->type_name("FILE");
    record.add_option("--seconds", capture_.seconds, "Stop after this much wall time")
        ->check(within({0.001, 1e6}));

    CLI::App& watch = add_report("top", "Watch rates, queues, pauses, marks and drops",
                                 [this] { return top(fabric_, top_); });
    watch.add_option("NODE", top_.node, "Show this node alone");
    watch.add_option("--interval", top_.interval_s, "Seconds of wall time between frames")
        ->check(within({0.01, 3600}))
        ->capture_default_str();
    watch.add_option("--count", top_.count, "Stop after this many frames")
        ->check(within({1, 1e9}))
        ->excludes("--json");
  }

  void add_plumbing() {
    group_ = "Plumbing, which the commands above start";
    CLI::App& supervise = add_new_fabric("serve", "Be a fabric's supervisor",
                                         [this]() -> int { serve(new_fabric_, spawn_); });
    supervise.get_option("FILE")->required(false)->description(
        "By default the text in $WEFT_EXPERIMENT");
    add_metrics_option(supervise, new_fabric_.metrics);
    supervise.add_flag("--spawn", spawn_, "Start the daemons too, in namespaces");
    add_on_fabric("attach", "Join standard input and output to a supervisor",
                  [this] { return attach(fabric_); });
    group_ = "";  // Not shown.
    add(app_, "manual", "Print the manual page", [this] { return print_manual(help_of(app_)); });
    add(app_, "complete", "List what may take the place of the last word after --",
        [this] { return print_completions(help_of(app_), words_); });
  }

  CLI::App& app_;
  std::span<char* const> line_;
  std::string group_;
  std::function<int()> chosen_;

  RunArguments run_;
  BenchArguments bench_;
  SweepArguments sweep_;
  FileArguments file_;
  NewFabricArguments new_fabric_;
  FabricArguments fabric_;
  CaptureArguments capture_;
  TopArguments top_;
  std::string place_ = "netns";
  std::string picture_ = "-";
  std::string node_;
  std::string peer_;
  std::int64_t server_ = 0;
  std::string format_;
  std::optional<std::string> only_node_;
  std::vector<std::string> words_;
  bool clear_ = false;
  bool spawn_ = false;
  bool schema_ = false;
  bool markdown_ = false;
};

}  // namespace

int dispatch(int argc, char** argv) {
  CLI::App app{"Weft emulates AI-cluster fabrics: RoCEv2, PFC, ECN and in-network reduction.",
               "weft"};
  app.set_version_flag("--version", "weft " WEFT_VERSION);
  app.footer("Try: weft bench allreduce leaf-spine -b 16 -e 64M -f 4");
  app.require_subcommand(0, 1);

  CommandLine line{app, {argv, argv + argc}};

  // CLI11 would read meanings of its own into a program's arguments, such as a list into `[a,b]`.
  char** const end = argv + argc;
  const std::string_view command = argc > 1 ? argv[1] : "";
  const bool takes_program = command == "exec" || command == "complete";
  char** const dashes = takes_program ? std::find(argv, end, std::string_view{"--"}) : end;
  try {
    app.parse(static_cast<int>(dashes - argv), argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kDone : kBadInput;
  }
  return line.run_parsed({dashes == end ? end : dashes + 1, end});
}

}  // namespace weft::cli
