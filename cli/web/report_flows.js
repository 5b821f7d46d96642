// Slowdown by the size of a flow, its distribution, and the slowest flows.
"use strict";

const kPercentiles = [["median", "p50", "#0072b2"], ["p95", "p95", "#e69f00"], ["p99", "p99", "#d55e00"], ["worst", "max", "#7f8a99"]];

const timesText = (slowdown) => (slowdown === null ? format.number(null) : `${format.number(slowdown)}\u00d7`);
const flowName = (flow) => `${flow.from} \u2192 ${flow.to} #${flow.flow}`;
const sizesText = (bin) =>
  (bin.min_bytes === bin.max_bytes ? "" : `${format.bytes(bin.min_bytes)} to `) + format.bytes(bin.max_bytes);

/** Logarithmic if it spans much. */
function slowdownAxis(worst) {
  if (worst < 20) return { type: "linear", beginAtZero: true, ticks: { callback: timesText, maxTicksLimit: 8 } };
  return { type: "logarithmic", min: Math.min(1, data.slowdown_curve[0][0]), ticks: { callback: roundTicks(timesText), maxRotation: 0 } };
}

function slowdownBySize(parent, bins, worst) {
  const datasets = kPercentiles.map(([label, key, colour]) => ({
    label,
    data: bins.map((bin) => bin[`slowdown_${key}`]),
    borderColor: colour,
    backgroundColor: colour,
    borderWidth: key === "max" ? 1 : 2,
    borderDash: key === "max" ? [4, 3] : [],
    maxBarThickness: 44,
  })).filter((set) => set.data.some((value) => value !== null));
  const labels = bins.map((bin) => [
    (bin.min_bytes === bin.max_bytes ? "" : "\u2264") + format.bytes(bin.max_bytes),
    `n=${format.count(bin.flows)}`,
    ...(bin.unfinished > 0 ? [format.count(bin.unfinished), "unfinished"] : []),
  ]);
  const color = ({ index }) => (bins[index]?.unfinished > 0 ? "#b3261e" : Chart.defaults.color);
  chart(parent, "Slowdown by flow size", {
    type: bins.length > 3 ? "line" : "bar",
    data: { labels, datasets },
    options: {
      interaction: { mode: "index", intersect: false },
      scales: {
        x: { offset: true, ticks: { autoSkip: false, maxRotation: 0, color, font: { size: bins.length > 7 ? 9 : 11 } } },
        y: slowdownAxis(worst),
      },
      plugins: { tooltip: { callbacks: { title: ([item]) => sizesText(bins[item.dataIndex]) } } },
    },
  }, 280);
}

/** Unfinished flows keep it below 100%. */
function slowdownCurve(parent, flows, worst) {
  const points = data.slowdown_curve.map(([x, count]) => ({ x, y: count / flows }));
  chart(parent, "Share of flows within a slowdown", {
    type: "line",
    data: { datasets: [line("flows", [{ x: points[0].x, y: 0 }, ...points], colourOf(0), { borderWidth: 2 })] },
    options: {
      interaction: { mode: "nearest", axis: "x", intersect: false },
      scales: {
        x: slowdownAxis(worst),
        y: { min: 0, max: 1, ticks: { callback: (share) => `${Math.round(100 * share)}%`, stepSize: 0.25 } },
      },
      plugins: {
        legend: { display: false },
        tooltip: {
          callbacks: { title: () => "", label: ({ raw }) => `${format.percent(raw.y)} within ${timesText(raw.x)}` },
        },
      },
    },
  }, 280);
}

/** Among a few flows it matters who suffered. */
function slowdownBars(parent, flows, worst) {
  chart(parent, "Slowdown of each flow", {
    type: "bar",
    data: {
      labels: flows.map((flow) => flowName(flow) + (flow.fct_ns === null ? " (unfinished)" : "")),
      datasets: [{ label: "slowdown", data: flows.map((flow) => flow.slowdown), backgroundColor: colourOf(0), maxBarThickness: 22 }],
    },
    options: {
      indexAxis: "y",
      scales: { x: slowdownAxis(worst), y: rowAxis() },
      plugins: { legend: { display: false }, tooltip: { callbacks: { label: ({ raw }) => timesText(raw) } } },
    },
  }, 280);
}

function showSlowdowns(parent, bins) {
  const flows = sum(bins.map((bin) => bin.flows));
  const unfinished = sum(bins.map((bin) => bin.unfinished));
  if (unfinished < flows) {
    const worst = data.slowdown_curve.at(-1)[0];
    const holder = parent.appendChild(el("div", { class: "columns" }));
    const [left, right] = [holder.appendChild(el("div")), holder.appendChild(el("div"))];
    slowdownBySize(left, bins, worst);
    if (data.flows.of > kMostBars) slowdownCurve(right, flows, worst);
    else slowdownBars(right, unpack(data.flows).filter((flow) => flow.ideal_ns !== null), worst);
  }
  const known = kPercentiles.filter(([, key]) => bins.some((bin) => bin[`slowdown_${key}`] !== null));
  const redCount = (count) => el("span", { class: count > 0 ? "bad" : null }, format.count(count));
  parent.append(
    note("Slowdown is a flow's time over its ideal: what it would take with its path to itself, which is computed, not measured. ",
      "A p95 needs 20 finished flows, and a p99 needs 100. ",
      flows < data.flows.of && `Left out for want of an ideal, as a transfer has none: ${counted(data.flows.of - flows, "flow")}. `,
      unfinished > 0 && el("b", { class: "bad" },
        `${counted(unfinished, "flow")} did not finish. `,
        unfinished < flows && "The percentiles count only the others, so the true tail is longer.")));
  if (unfinished === flows) return;
  parent.append(
    table([
      { title: "size", value: (bin) => bin.max_bytes, show: (_, bin) => sizesText(bin) },
      column("flows", "flows", format.count),
      column("unfinished", "unfinished", redCount),
      ...known.map(([label, key]) => column(`${label} slowdown`, `slowdown_${key}`, timesText)),
      ...known.map(([label, key]) => column(`${label} time`, `fct_${key}_ns`, format.time)),
    ], bins));
}

function showFlows() {
  const parent = section("Flows");
  if (data.slowdown_bins.length > 0) showSlowdowns(parent, data.slowdown_bins);
  const flows = unpack(data.flows);
  const timeOf = (time, flow) => (time === null && flow.start_ns === null ? badText("never started") : timeOrUnfinished(time));
  parent.append(
    el("h3", {}, "The slowest flows"),
    table([
      column("#", "flow", String, "Its place in flows.csv, from 0"),
      column("from", "from"),
      column("to", "to"),
      column("size", "bytes", format.bytes),
      column("start", "start_ns", format.time),
      column("time", "fct_ns", timeOf),
      column("computed ideal", "ideal_ns", format.time),
      column("slowdown", "slowdown", timesText),
      column("Gb/s", "goodput_gbps", format.number),
      column("packets resent", "retransmitted_packets", format.count),
    ], flows, 8));
  if (flows.length < data.flows.of) {
    parent.append(note(`This page holds the slowest ${format.count(flows.length)} of ${format.count(data.flows.of)}; flows.csv has all.`));
  }
}
