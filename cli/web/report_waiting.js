// What collectives cost besides their time: waiting for late ranks, slots, and bytes on the wire.
"use strict";

const kWaiting = "#e69f00";
const kWorking = "#0072b2";
const kRoom = "#d5dae2";

/** The switch whose slots the collective filled the most, if it used any. */
const fullestSwitch = ({ switches }) => largestFirst(switches, (one) => one.peak_slots)[0];

/** Bars in rows, with `datasets` of [label, colour, values] laid end to end. */
function stackedBars(parent, title, labels, datasets, show) {
  chart(parent, title, {
    type: "bar",
    data: { labels, datasets: datasets.map(([label, backgroundColor, values]) => ({ label, backgroundColor, data: values })) },
    options: {
      indexAxis: "y",
      scales: {
        x: { stacked: true, ticks: { callback: show, maxTicksLimit: 4, maxRotation: 0 } },
        y: { stacked: true, ...rowAxis() },
      },
      plugins: { tooltip: namedTooltip(show) },
    },
  }, 70 + 38 * labels.length);
}

function costCharts(cells, collectives) {
  const labels = collectives.map(collectiveLabel);
  stackedBars(cells[0], "Waiting", labels, [
    ["for the last rank", kWaiting, collectives.map((one) => one.wait_ns)],
    ["the rest", kWorking, collectives.map((one) => (one.time_ns === null ? null : one.time_ns - one.wait_ns))],
  ], format.time);
  stackedBars(cells[1], "Bytes on the wire", labels, [
    ["from hosts", kWorking, collectives.map((one) => one.wire_bytes)],
    ["from switches", colourOf(2), collectives.map((one) => one.fabric_wire_bytes - one.wire_bytes)],
  ], format.bytes);
  if (cells.length < 3) return;
  const slots = (valueOf) => collectives.map(fullestSwitch).map((one) => (one ? valueOf(one) : null));
  stackedBars(cells[2], "Slot use", labels, [
    ["mean", kWorking, slots((one) => one.mean_slots)],
    ["up to the peak", colourOf(5), slots((one) => one.peak_slots - one.mean_slots)],
    ["unused", kRoom, slots((one) => Math.max(0, one.slots - one.peak_slots))],
  ], format.number);
}

/** A bar for each rank from its start to its finish, or to the end of the run. */
function rankTimeline(parent, collective) {
  const ranks = collective.rank_times;
  const last = largest(ranks.map((one) => one.start_ns ?? 0));
  const end = (one) => one.finish_ns ?? Math.max(data.simulated_ns, one.start_ns);
  const spans = (spanOf) => ranks.map((one) => (one.start_ns === null ? null : spanOf(one, Math.min(last, end(one)))));
  const name = (one) => one.host + (one.finish_ns === null ? " (unfinished)" : "");
  return chart(parent, "Each rank from start to finish", {
    type: "bar",
    data: {
      labels: ranks.map(name),
      datasets: [
        { label: "before the last rank starts", backgroundColor: kWaiting, data: spans((one, turn) => [one.start_ns, turn]) },
        { label: "after", backgroundColor: kWorking, data: spans((one, turn) => [turn, end(one)]) },
      ],
    },
    options: {
      indexAxis: "y",
      grouped: false,
      scales: {
        x: { min: Math.min(collective.start_ns, last), ticks: { callback: format.time, maxRotation: 0, includeBounds: false } },
        y: rowAxis(),
      },
      plugins: { tooltip: { callbacks: { label: ({ raw }) => raw.map(format.time).join(" to ") } } },
    },
  }, 70 + 14 * ranks.length);
}

const switchTable = ({ switches }) => el("div", { id: "switches" }, table([
  column("switch", "node"),
  column("slots", "slots", format.count, "The most that the collective may hold there"),
  column("peak", "peak_slots", format.count),
  column("mean", "mean_slots", format.number, "Over the collective's time"),
  column("chunks reduced", "reduced_chunks", format.count),
  column("chunks without a slot", "overflowed_chunks", format.count, "They went to a host"),
], switches, 8));

/** Opens with the collective that waited the longest. */
function showOneCollective(parent, collectives) {
  const listed = collectives.filter((one) => one.rank_times.length > 0);
  if (listed.length === 0) return;
  const first = largestFirst(listed, (one) => one.wait_ns)[0] ?? listed[0];
  const holder = el("div");
  let drawn = null;
  const draw = (collective) => {
    drawn?.destroy();
    holder.replaceChildren();
    drawn = rankTimeline(holder, collective);
    if (collective.rank_times.length < collective.ranks) {
      holder.append(note(`These are the ${collective.rank_times.length} of its ${counted(collective.ranks, "rank")} that started first and last.`));
    }
    if (collective.switches.length > 0) holder.append(switchTable(collective));
  };
  const options = listed.map((one, index) =>
    el("option", { selected: one === first ? "" : null }, `${index}: ${collectiveLabel(one).join(", ")}`));
  const choice = el("select", { change: (event) => draw(listed[event.target.selectedIndex]) }, options);
  if (listed.length > 1) parent.append(el("div", { class: "controls" }, el("label", {}, "Ranks and switches of ", choice)));
  parent.append(holder);
  draw(first);
}

function showWaiting(parent, collectives, charted) {
  const cells = Array.from({ length: charted.some(fullestSwitch) ? 3 : 2 }, () => el("div"));
  parent.append(el("div", { class: "costs" }, cells));
  costCharts(cells, charted);
  const ifAny = (one) => (collectives.some((row) => one.value(row)) ? [one] : []);
  const ofSwitch = (title, key, show) => ifAny({ title, value: (one) => fullestSwitch(one)?.[key], show });
  parent.append(
    note("A rank waits from its own start until the last rank's, though it may get some work done meanwhile. ",
      "Time lost to other traffic is in the rest. ",
      cells.length > 2 && "Slots are those of the switch at which the collective held the most."),
    el("div", { id: "costs" }, table([
      column("operation", "operation"),
      { title: "algorithm", value: algorithmText },
      column("size", "bytes", binarySize),
      column("longest wait", "wait_ns", format.time),
      ...ifAny(column("mean wait", "mean_wait_ns", format.time)),
      ...ifAny(column("last to start", "last_to_start")),
      column("hosts sent", "wire_bytes", format.bytes, "Ranks and parameter servers, with headers, ACKs and resent packets"),
      column("all sent", "fabric_wire_bytes", format.bytes, "With what the switches' engines sent. A packet counts once, however many links it crosses"),
      ...ofSwitch("switch", "node"),
      ...ofSwitch("slots", "slots", format.count),
      ...ofSwitch("peak", "peak_slots", format.count),
      ...ofSwitch("mean", "mean_slots", format.number),
      ...ifAny({ title: "chunks without a slot", value: (one) => sum(one.switches.map((each) => each.overflowed_chunks)), show: format.count }),
      ...ifAny(column("restarts", "restarts", format.count)),
    ], collectives, 16)));
  if (!data.sweep) showOneCollective(parent, collectives);
}
