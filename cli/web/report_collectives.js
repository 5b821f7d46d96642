// Collectives side by side: as bars after a run, and over their sizes after a sweep.
"use strict";

const kMostBars = 16;

/** As nccl-tests' flags write a size. */
function binarySize(bytes) {
  const power = [3, 2, 1].find((one) => bytes > 0 && bytes % 1024 ** one === 0);
  return power ? `${bytes / 1024 ** power}\u00a0${" KMG"[power]}iB` : format.bytes(bytes);
}

function algorithmText({ algorithm, requested_algorithm: requested, fallback }) {
  if (fallback !== null) return `${requested}, fell back to ${algorithm}`;
  return requested === algorithm ? algorithm : `${requested}: ${algorithm}`;
}

/** Two lines. */
const collectiveLabel = (one) => [
  algorithmText(one) + (one.time_ns === null ? " (unfinished)" : ""),
  `${one.operation} ${binarySize(one.bytes)}, ${counted(one.ranks, "rank")}`,
];
const bandwidthText = (rate) => `${format.number(rate)}\u00a0GB/s`;

function collectiveBars(parent, title, collectives, key, show) {
  const algorithms = [...new Set(collectives.map((one) => one.algorithm))];
  const colours = collectives.map((one) => colourOf(algorithms.indexOf(one.algorithm)));
  chart(parent, title, {
    type: "bar",
    data: {
      labels: collectives.map(collectiveLabel),
      datasets: [{
        label: title,
        data: collectives.map((one) => one[key]),
        borderColor: colours,
        borderWidth: 2,
        borderSkipped: false,
        backgroundColor: collectives.map((one, index) => (one.fallback === null ? colours[index] : "#fff")),
      }],
    },
    options: {
      indexAxis: "y",
      scales: {
        x: { ticks: { callback: show, maxTicksLimit: 6, maxRotation: 0 } },
        y: rowAxis(),
      },
      plugins: { legend: { display: false }, tooltip: { callbacks: { label: ({ raw }) => show(raw) } } },
    },
  }, 40 + 38 * collectives.length);
}

function collectiveLines(parent, title, collectives, key, show) {
  const sizes = [...new Set(collectives.map((one) => one.bytes))];
  const algorithms = [...new Set(collectives.map((one) => one.requested_algorithm))];
  const datasets = algorithms.map((name, index) => {
    const own = sizes.map((size) => collectives.find((one) => one.bytes === size && one.requested_algorithm === name));
    const fellBack = own.map((one) => Boolean(one?.fallback));
    return {
      label: name + (fellBack.includes(true) ? " (\u00d7: fell back)" : ""),
      data: own.map((one) => one?.[key] ?? null),
      borderColor: colourOf(index),
      backgroundColor: colourOf(index),
      borderWidth: 2,
      pointStyle: fellBack.map((did) => (did ? "crossRot" : "circle")),
      pointRadius: fellBack.map((did) => (did ? 7 : 2.5)),
    };
  });
  chart(parent, title, {
    type: "line",
    data: { labels: sizes.map(binarySize), datasets },
    options: {
      interaction: { mode: "index", intersect: false },
      scales: {
        x: { ticks: { maxRotation: 0 } },
        y: key === "time_ns"
          ? { type: "logarithmic", ticks: { callback: roundTicks(show) } }
          : { beginAtZero: true, ticks: { callback: show } },
      },
      plugins: { tooltip: namedTooltip(show) },
    },
  }, 320);
}

function showCollectives() {
  const collectives = unpack(data.collectives);
  const charted = data.sweep ? collectives : collectives.slice(0, kMostBars);
  const [left, right] = [el("div"), el("div")];
  const parent = section("Collectives", el("div", { class: "columns" }, left, right));
  const hasCurves = data.sweep && collectives[0].bytes !== collectives.at(-1).bytes;
  const draw = hasCurves ? collectiveLines : collectiveBars;
  draw(left, "Time", charted, "time_ns", format.time);
  if (charted.some((one) => one.bytes > 0)) draw(right, "Bus bandwidth", charted, "busbw_GBps", bandwidthText);
  parent.append(...[...data.crossovers ?? [], ...data.above_line_rate ?? []].map(({ message }) => el("p", {}, message)));

  const speedups = data.speedups ?? [];
  const speedupOf = (one) => speedups.find((row) => row.bytes === one.bytes && row.algorithm === one.requested_algorithm);
  const speedupText = (value, one) =>
    timesText(value) + (speedupOf(one)?.timeouts > 0 ? ` (${counted(speedupOf(one).timeouts, "timeout")})` : "");
  const reasons = new Set(collectives.map((one) => one.fallback).filter(Boolean));
  parent.append(
    note(data.sweep ? "Each point is a run of its own, on an idle fabric. " : "They shared the fabric with whatever else ran at the time. ",
      "Bus bandwidth is nccl-tests' figure, which can exceed a link's rate if switches reduce. ",
      charted.length < data.collectives.of &&
        `The charts show the first ${charted.length} of ${format.count(data.collectives.of)}; collectives.csv has all. `,
      reasons.size > 0 && `${hasCurves ? "A cross" : "A hollow bar"} is a fallback: ${[...reasons].slice(0, 3).join("; ")}`),
    table([
      column("operation", "operation"),
      { title: "algorithm", value: algorithmText },
      column("ranks", "ranks", format.count),
      column("size", "bytes", binarySize),
      column("type", "dtype"),
      ...(data.sweep ? [] : [column("start", "start_ns", format.time)]),
      column("time", "time_ns", timeOrUnfinished),
      column("algbw GB/s", "algbw_GBps", format.number),
      column("busbw GB/s", "busbw_GBps", format.number),
      ...(speedups.length === 0 ? [] : [
        { title: `speedup over ${speedups[0].over}`, value: (one) => speedupOf(one)?.speedup ?? null, show: speedupText }]),
      column("packets resent", "retransmitted_packets", format.count),
      column("wrong", "wrong", format.count, "Elements that differ from the independent computation"),
      ...(collectives.some((one) => one.error_rms > 0) ? [
        column("rms error", "error_rms", (error) => error?.toExponential(1) ?? "\u2013", "Against the exact result")] : []),
    ], collectives, 48));
  const chosen = data.sweep ? [] : collectives.filter((one) => one.choice !== null);
  const choices = new Set(chosen.map((one) => `For the ${one.operation} of ${binarySize(one.bytes)}, auto chose ${one.choice}.`));
  parent.append(...[...choices].slice(0, 3).map((text) => note(text)));
  showWaiting(parent, collectives, data.sweep ? collectives.filter((one) => one.bytes === collectives.at(-1).bytes) : charted);
}
