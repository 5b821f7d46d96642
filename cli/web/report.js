// The report of a run or of a sweep of sizes: findings, totals, ports, and the order of the rest.
"use strict";

/** The rows of a table that names its columns once, as objects. */
const unpack = ({ columns, rows }) =>
  rows.map((row) => Object.fromEntries(columns.map((name, index) => [name, row[index]])));

const column = (title, key, show = null, help = null) =>
  ({ title, value: (row) => row[key], show, help });

const sum = (values) => values.reduce((total, value) => total + value, 0);
const largest = (values) => values.reduce((most, value) => Math.max(most, value), 0);
const counted = (count, noun) => `${format.count(count)} ${noun}${count === 1 ? "" : "s"}`;
const largestFirst = (items, valueOf) =>
  items.map((item) => [valueOf(item), item]).filter(([value]) => value > 0)
    .sort(([a], [b]) => b - a).map(([, item]) => item);

const pausedText = (text, { stuck }) => (stuck ? el("span", { class: "bad" }, `${text}, then stuck`) : text);

/** A box for names of nodes. `draw` gets a test that a row passes if it has all of them. */
function nodeFilter(draw) {
  const input = el("input", {
    type: "search",
    size: 36,
    placeholder: "Only these nodes, such as: leaf0 h3",
    "aria-label": "Filter by node",
    input() {
      const words = input.value.toLowerCase().split(/\s+/).filter(Boolean);
      draw((...names) => words.every((word) => names.some((name) => name.toLowerCase() === word)));
    },
  });
  return input;
}

const isRepeated = data.repeat?.seeds.length > 1;

function showHeading() {
  const parts = [
    data.sweep ? "A sweep of sizes" : `${format.time(data.simulated_ns)} of fabric time`,
    `run on ${data.runtime}`, `seed ${data.seed}${isRepeated ? `, the first of ${data.repeat.seeds.length}` : ""}`, `Weft ${data.weft_version}`,
  ];
  document.querySelector("main").append(el("p", { class: "subtitle" },
    data.partial && el("b", { class: "bad" }, "Partial: it was interrupted \u00b7 "), parts.join(" \u00b7 ")));
}

function totalTiles() {
  const { totals } = data;
  const tile = (value, caption, isBad = false) =>
    el("div", { class: isBad ? "bad" : null }, el("b", {}, value), caption);
  const finished = (all, unfinished, caption) => all > 0 &&
    tile(`${format.count(all - unfinished)} of ${format.count(all)}`, caption, unfinished > 0);
  return el("div", { class: "tiles" },
    finished(data.flows.of, data.unfinished_flows, "flows finished"),
    finished(data.collectives.of, data.unfinished_collectives, "collectives finished"),
    tile(format.bytes(totals.max_queue_bytes), "longest queue"),
    tile(format.count(totals.pause_frames), "pause frames"),
    tile(format.count(totals.ecn_marks), "ECN marks"),
    tile(format.count(totals.drops), "drops", totals.drops > 0),
    tile(format.count(totals.retransmitted_packets), "packets resent"),
    totals.corrupted > 0 && tile(format.count(totals.corrupted), "corrupted frames", true),
    totals.watchdog_trips > 0 && tile(format.count(totals.watchdog_trips), "watchdog trips", true));
}

/** Sets off each `key=value`, which `--set` takes as it stands. */
const withSettings = (text) =>
  text.split(/(\b[a-z_][\w.]*=[\w./]*\w)(?:\.$)?/).map((part, index) => (index % 2 ? el("code", {}, part) : part));

const findingCard = (style, kind, paragraphs) =>
  el("div", { class: `finding ${style}` }, el("b", {}, kind), el("div", {}, paragraphs));

/** One for each kind. Advice that the next finding repeats is given once. */
function findingCards() {
  // These tell how the run was made or which limit it met, and not that the fabric is in trouble.
  const remarks = [
    "assumption", "baseline", "changed-live", "fallback", "few-slots", "live-settings", "overflow",
    "rxe-simulated", "slow-alu", "straggler", "warm-up",
  ];
  return [...new Set(data.findings.map(({ kind }) => kind))].map((kind) =>
    findingCard(remarks.includes(kind) ? "remark" : "", kind,
      data.findings.filter((one) => one.kind === kind).map(({ evidence, advice }, index, all) => [
        el("p", { class: "evidence" }, evidence),
        advice !== "" && advice !== all[index + 1]?.advice && el("p", { class: "advice" }, withSettings(advice)),
      ])));
}

function showFindings() {
  section("Findings",
    findingCards(),
    data.findings.length === 0 && (data.why_empty
      ? findingCard("remark", "None", data.why_empty)
      : findingCard("none", "None", "The run shows none of the faults that Weft looks for.")),
    "slowdown" in data && note(
      `The run was paced, ${format.number(data.slowdown)} times slower than the wall clock, and `,
      `was up to ${format.time(data.max_late_ns)} late. `, data.rxe_note ?? ""),
    Boolean(data.totals) && totalTiles());
}

function showPorts() {
  if (data.ports.of === 0) {
    if (data.simulated_ns === 0 || data.warm_up_ns < data.simulated_ns) return;
    section("Ports", note(`The run ended within the warm-up of ${format.time(data.warm_up_ns)}, `,
      "so there are no statistics. Lower statistics.warm_up."));
    return;
  }
  const ports = unpack(data.ports);
  const ifAny = (title, key) =>
    (ports.some((port) => port[key] > 0) ? [column(title, key, format.count)] : []);
  const columns = [
    column("node", "node"),
    column("to peer", "peer"),
    column("port", "port", format.count),
    column("priority", "priority", format.count),
    column("load", "utilisation", format.percent, "The share of the time spent sending"),
    column("sent", "wire_bytes", format.bytes),
    column("queue mean", "queue_mean_bytes", format.bytes),
    column("queue p50", "queue_p50_bytes", format.bytes),
    column("queue p99", "queue_p99_bytes", format.bytes),
    column("queue max", "queue_max_bytes", format.bytes),
    column("paused", "paused_ns", (time, port) => pausedText(format.time(time), port),
      "How long the peer kept it from sending"),
    column("pauses sent", "pauses_sent", format.count, "How often it paused the peer"),
    column("ECN marks", "ecn_marks", format.count),
    column("drops", "drops", format.count),
    ...ifAny("corrupted", "corrupted"),
    ...ifAny("watchdog trips", "watchdog_trips"),
  ];
  const holder = el("div");
  const draw = (matches) =>
    holder.replaceChildren(table(columns, ports.filter((port) => matches(port.node, port.peer)), 16));
  section("Ports",
    note("A row for each port and priority that was used, ",
      data.warm_up_ns > 0 ? `after the warm-up of ${format.time(data.warm_up_ns)}. ` : "over the whole run. ",
      "The longest queues, the longest pauses, the most drops and the most bytes come first; ",
      "a click on a heading sorts. Percentiles are by time.",
      ports.length < data.ports.of &&
        ` These are the busiest ${format.count(ports.length)} of ${format.count(data.ports.of)}; ports.csv has all.`),
    el("div", { class: "controls" }, nodeFilter(draw)), holder);
  draw(() => true);
}

function showExperiment() {
  section("Experiment", data.experiment === null
    ? note("It is too long for this page; experiment.yaml has it.")
    : el("details", {}, el("summary", {}, "Every setting, as in experiment.yaml"),
      el("pre", {}, data.experiment)));
}

showHeading();
if (isRepeated) showRepeat(data.repeat);
showFindings();
if (data.training?.length > 0) showTraining();
if (data.faults.of > 0) showFaults();
if (data.map) showMap(data.map);
if (data.ports) showSeries(data.series);
if (data.flows?.of > 0) showFlows();
if (data.collectives.of > 0) showCollectives();
if (data.ports) showPorts();
showExperiment();
