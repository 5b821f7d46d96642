// What --repeat found over its seeds.
"use strict";

const kMostSamples = 8;

function formatOfMetric(name) {
  if (name.endsWith("_ns")) return format.time;
  if (name.endsWith("_bytes")) return format.bytes;
  if (name.endsWith("_gbps")) return gbpsText;
  return name.endsWith("_GBps") ? bandwidthText : format.number;
}

function estimateText(estimate, show) {
  if ((estimate?.mean ?? null) === null) return "\u2013";
  return show(estimate.mean) + (estimate.ci95 ? ` \u00b1 ${show(estimate.ci95[1] - estimate.mean)}` : "");
}

/** Each outcome other than "done", and each kind of finding, with its seeds. */
function outcomesText(runs) {
  const outcomes = runs.flatMap(({ status, findings, seed }) =>
    [...(status === "done" ? [] : [status]), ...findings].map((word) => ({ word, seed })));
  return [...groupedBy(outcomes, ({ word }) => word)].map(([word, own]) =>
    `${word} (${own.length === runs.length ? "all seeds" : `seed${own.length > 1 ? "s" : ""} ${firstFew(own.map(({ seed }) => seed), ", ")}`})`).join("; ");
}

const firstFew = (words, between) =>
  [...words.slice(0, kMostSamples), ...(words.length > kMostSamples ? ["\u2026"] : [])].join(between);

function metricsTable(metrics) {
  const rows = Object.entries(metrics).map(([name, estimate]) => ({ name, show: formatOfMetric(name), ...estimate }));
  return table([
    column("metric", "name"),
    column("mean \u00b1 95% interval", "mean", (_, row) => estimateText(row, row.show)),
    { title: "by seed", value: (row) => firstFew(row.samples.map((one) => (one === null ? "\u2013" : row.show(one))), " \u00b7 ") },
  ], rows.map((row) => ({ ...row, name: row.name.replace(/_(ns|bytes|gbps|GBps)$/, "") })));
}

function repeatedCollectivesTable(collectives) {
  const estimated = (title, key, show) =>
    ({ title, value: (row) => row[key]?.mean, show: (_, row) => estimateText(row[key], show) });
  return table([
    column("size", "bytes", binarySize),
    column("algorithm", "algorithm"),
    estimated("time", "time_ns", format.time),
    estimated("bus bandwidth", "busbw_GBps", bandwidthText),
    estimated("speedup", "speedup", format.number),
    { title: "outcomes and findings", value: (row) => outcomesText(row.runs) },
  ], collectives);
}

function showRepeat({ seeds, metrics, collectives, runs, note: verdict }) {
  const outcomes = outcomesText(runs ?? []);
  section("Seeds",
    el("p", {}, `This table covers seeds ${seeds[0]} to ${seeds.at(-1)}. `,
      el("b", {}, `The rest of the page is seed ${seeds[0]} alone.`)),
    collectives ? repeatedCollectivesTable(collectives) : metricsTable(metrics ?? {}),
    outcomes !== "" && el("p", {}, `Outcomes and findings: ${outcomes}.`),
    note(verdict));
}
