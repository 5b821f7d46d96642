// Queues, rates and pauses over time.
"use strict";

const kMostLines = 6;
const kMostPauseRows = 24;
const kRatePoints = 48;

const warmUpShade = {
  id: "warmUp",
  beforeDatasetsDraw({ ctx, chartArea, scales }) {
    if (data.warm_up_ns === 0) return;
    const end = Math.min(chartArea.right, scales.x.getPixelForValue(data.warm_up_ns));
    ctx.save();
    ctx.fillStyle = "#56607018";
    ctx.fillRect(chartArea.left, chartArea.top, end - chartArea.left, chartArea.height);
    ctx.fillStyle = "#566070";
    ctx.fillText("warm-up", chartArea.left + 4, chartArea.top + 11);
    ctx.restore();
  },
};

/** A run ends with its last frame, so a standstill needs room beyond that to be seen. */
const kAxisEnd = data.simulated_ns * (data.standstill ? 1.25 : 1);

const standstillShade = {
  id: "standstill",
  beforeDatasetsDraw({ ctx, chartArea, scales }) {
    if (!data.standstill) return;
    const start = scales.x.getPixelForValue(data.simulated_ns);
    ctx.save();
    ctx.fillStyle = `${kStuck}1c`;
    ctx.fillRect(start, chartArea.top, chartArea.right - start, chartArea.height);
    Object.assign(ctx, { fillStyle: kStuck, textAlign: "right", font: `bold 11px ${Chart.defaults.font.family}` });
    ctx.fillText("standstill", chartArea.right, chartArea.top - 6);
    ctx.restore();
  },
};

const timeMarks = () => [warmUpShade, standstillShade, faultMarks()];
const timeLayout = () => ({ padding: { top: data.standstill || pastFaults().length > 0 ? 18 : 0 } });

const timeAxis = () => ({
  type: "linear",
  min: 0,
  max: kAxisEnd,
  ticks: { callback: format.time, maxTicksLimit: 8, maxRotation: 0, includeBounds: false },
});

/** The start and end of each step. A scrap at the end of the run joins the step before it. */
function spans(step) {
  const count = Math.max(1, Math.round(data.simulated_ns / step));
  return Array.from({ length: count }, (_, index) =>
    [index * step, index + 1 === count ? data.simulated_ns : (index + 1) * step]);
}

/** A point for each `factor` steps, from `combine(values, nanoseconds)`, and one to end the line. */
function steps(values, combine, factor = 1) {
  const points = spans(data.series.step_ns * factor).map(([start, end], index, all) => ({
    x: start,
    y: combine(values.slice(index * factor, index + 1 < all.length ? (index + 1) * factor : undefined), end - start),
  }));
  return [...points, { x: data.simulated_ns, y: points.at(-1).y }];
}
const inGbps = (bytes, nanoseconds) => 8 * sum(bytes) / nanoseconds;
const perMicrosecond = (counts, nanoseconds) => 1000 * sum(counts) / nanoseconds;
const gbpsText = (rate) => `${format.number(rate)}\u00a0Gb/s`;

const line = (label, points, colour, style = {}) => ({
  label, data: points, borderColor: colour, backgroundColor: colour,
  borderWidth: 1.5, pointRadius: 0, stepped: true, ...style,
});

/** Carries a line on through a standstill, in which only a queue that `holds` stays above zero. */
function toAxisEnd(points, holds = false) {
  if (!data.standstill) return points;
  const y = holds ? points.at(-1).y : 0;
  return [...points.slice(0, -1), { x: data.simulated_ns, y }, { x: kAxisEnd, y }];
}

function timeChart(parent, title, datasets, show) {
  return chart(parent, title, {
    type: "line",
    data: { datasets },
    plugins: timeMarks(),
    options: {
      layout: timeLayout(),
      parsing: false,
      interaction: { mode: datasets.length > 12 ? "nearest" : "index", intersect: false },
      scales: { x: timeAxis(), y: { beginAtZero: true, ticks: { callback: show, maxTicksLimit: 7 } } },
      plugins: {
        legend: { display: datasets.length <= 12 },
        tooltip: {
          callbacks: {
            title: ([item]) => format.time(item.parsed.x),
            label: (item) => `${item.dataset.label}: ${show(item.parsed.y)}`,
          },
        },
      },
    },
  }, 250);
}

/** Gives each a `name`, which has its port's number only if links are parallel. */
function namedPorts(series) {
  const ports = unpack(series.ports);
  const numbers = new Map();
  const ends = (port) => `${port.node} \u2192 ${port.peer}`;
  for (const port of ports) numbers.set(ends(port), (numbers.get(ends(port)) ?? new Set()).add(port.port));
  return ports.map((port) => ({
    ...port,
    name: `${ends(port)}${numbers.get(ends(port)).size > 1 ? ` port ${port.port}` : ""} p${port.priority}`,
  }));
}

/** `factor` is how many steps make a point of a rate. */
function seriesCharts(parent, series, ports, matches, factor) {
  const chosen = ports.filter((port) => matches(port.node, port.peer));
  // What would lie flat on the axis, as a queue of one ACK does, only crowds the legend.
  const best = (measure) => largestFirst(chosen, measure).slice(0, kMostLines)
    .filter((port, _, [first]) => measure(port) >= measure(first) / 100);
  const [queued, busy] = [best((port) => largest(port.queue)), best((port) => sum(port.sent))];
  const coloured = [...new Set([...queued, ...busy])];
  const portLine = (port, points, order) =>
    line(port.name, points, colourOf(coloured.indexOf(port)), { order });
  const charts = [
    timeChart(parent, "Longest queues", [
      ...queued.map((port, index) => portLine(port, toAxisEnd(steps(port.queue, largest), port.stuck), index)),
      line("longest of all ports", toAxisEnd(steps(series.fabric.queue, largest), true), "#e6eaf0", { fill: true, borderWidth: 0, order: kMostLines }),
    ], format.bytes),
    timeChart(parent, "Rates of the busiest ports",
      busy.map((port, index) => portLine(port, toAxisEnd(steps(port.sent, inGbps, factor)), index)), gbpsText),
  ];

  const flows = series.flows.filter((flow) => matches(flow.from, flow.to));
  if (flows.length > 0) {
    const title = flows.length < data.flows.of
      ? `Goodput of ${flows.length} of the ${counted(data.flows.of, "flow")}` : "Goodput of flows";
    charts.push(timeChart(parent, title, flows.map((flow, index) => line(
      flowName(flow), toAxisEnd(steps(flow.delivered, inGbps, factor)),
      colourOf(index), { borderWidth: flows.length > 12 ? 0.8 : 1.5 })), gbpsText));
  }
  const events = [["ECN marks", series.fabric.marks, "#e69f00"], ["buffer drops", series.fabric.drops, "#b3261e"]]
    .filter(([, counts]) => counts.length > 0)
    .map(([label, counts, colour]) => line(label, toAxisEnd(steps(counts, perMicrosecond, factor)), colour));
  if (events.length > 0) {
    charts.push(timeChart(parent, "ECN marks and buffer drops in the whole fabric", events,
      (rate) => `${format.number(rate)}/\u00b5s`));
  }
  return charts;
}

/** The stretches in which a port was paused for about the same share of the time. */
function pauseBars(port, label) {
  const points = steps(port.paused, (times, nanoseconds) => sum(times) / nanoseconds);
  const bars = [];
  points.slice(0, -1).forEach(({ x, y }, index) => {
    if (y === 0) return;
    const [last, end, level] = [bars.at(-1), points[index + 1].x, Math.ceil(y * 10)];
    if (last?.x[1] !== x || last.level !== level) bars.push({ x: [x, end], y: label, level, paused: 0 });
    bars.at(-1).x[1] = end;
    bars.at(-1).paused += y * (end - x);
  });
  return bars;
}

function showPauses(series, ports) {
  const parent = section("Pauses");
  if (series.paused_ports === 0) {
    const why = data.why_no_pauses ? `: ${data.why_no_pauses}` : "";
    parent.append(note(`No port was paused, or left without credit${why}.`));
    return;
  }
  const { ramp } = kMeasures.find(({ key }) => key === "paused");
  const firstPause = (port) => (port.paused.length > 0 ? port.paused.findIndex((time) => time > 0) : Infinity);
  const rows = largestFirst(ports, (port) => sum(port.paused) + (port.stuck ? data.simulated_ns : 0)).slice(0, kMostPauseRows)
    .sort((a, b) => firstPause(a) - firstPause(b));
  const labels = rows.map((port) => port.name + (port.stuck ? " (stuck)" : ""));
  const bars = rows.flatMap((port, index) => pauseBars(port, labels[index]));
  chart(parent, "Pause timeline", {
    type: "bar",
    data: {
      labels,
      datasets: [{
        label: "paused",
        data: bars,
        backgroundColor: bars.map((bar) => shade(ramp, bar.level / 10)),
        barPercentage: 1,
        minBarLength: 1,
      }, {
        label: "stuck",
        data: rows.flatMap((port, index) => (data.standstill && port.stuck ? [{ x: [data.simulated_ns, kAxisEnd], y: labels[index] }] : [])),
        backgroundColor: kStuck,
        barPercentage: 1,
      }],
    },
    plugins: timeMarks(),
    options: {
      layout: timeLayout(),
      indexAxis: "y",
      datasets: { bar: { grouped: false } },
      scales: { x: timeAxis(), y: rowAxis() },
      plugins: {
        legend: { display: false },
        tooltip: {
          callbacks: {
            label: ({ raw, dataset }) => (dataset.label === "stuck" ? `stuck from ${format.time(raw.x[0])} on`
              : `paused for ${format.time(raw.paused)} between ${raw.x.map(format.time).join(" and ")}`),
          },
        },
      },
    },
  }, 40 + timeLayout().padding.top + 19 * Math.max(2, rows.length));
  parent.append(note(
    "In the row A \u2192 B, B kept A from sending. Darker is more of the time, and rows are in order of their first pause. ",
    rows.some((port) => port.stuck) && "A stuck port still held frames behind a pause when the run ended. ",
    rows.length < series.paused_ports &&
      `These are the ${rows.length} that were paused the longest, of ${format.count(series.paused_ports)}.`));
}

function showSeries(series) {
  if (!series) {
    if (data.simulated_ns > 0) section("Over time", note("No series were recorded. Raise statistics.points."));
    return;
  }
  const ports = namedPorts(series);
  const holder = el("div", { class: "columns" });
  const count = data.simulated_ns / series.step_ns;
  const factors = [1, 2, 4, 8, 16, 32, 64].filter((one) => one === 1 || count / one >= 8);
  // Pauses and whole packets make a rate jump from one short step to the next.
  let factor = factors.find((one) => count / one <= kRatePoints && one * series.step_ns >= 8000) ?? factors.at(-1);
  let matches = () => true;
  let charts = [];
  const draw = () => {
    charts.forEach((old) => old.destroy());
    holder.replaceChildren();
    charts = seriesCharts(holder, series, ports, matches, factor);
  };
  const averaging = el("select", { change() { factor = Number(averaging.value); draw(); } },
    factors.map((one) => el("option", { value: one, selected: one === factor ? "" : null }, format.time(one * series.step_ns))));
  const controls = el("div", { class: "controls" },
    nodeFilter((test) => { matches = test; draw(); }), el("label", { class: "note" }, "Rates are means over ", averaging));
  const standstill = Boolean(data.standstill) && el("p", { class: "bad" },
    `No frame moved after ${format.time(data.simulated_ns)}. The red band stands for all the time after that.`);
  section("Over time", standstill, controls, holder, note(
    `A queue shows its peak in each step of ${format.time(series.step_ns)}. p3 is priority 3. `,
    "Equal lines cover each other; a click in a legend hides one. ",
    series.ports.of > kMostLines &&
      `A chart shows at most ${kMostLines} of the ${format.count(series.ports.of)} ports and priorities; name nodes above to see others. `,
    ports.length < series.ports.of &&
      `This page holds the series of the busiest ${format.count(ports.length)}, and port_series.csv those of more. `,
    series.flows.length < data.flows.of &&
      `${format.count(series.flows.length)} of the ${counted(data.flows.of, "flow")} have a series: those among the first 64 that delivered anything.`));
  draw();
  showPauses(series, ports);
}
