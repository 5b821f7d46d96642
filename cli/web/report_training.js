// Training jobs: where the time of a step went, and the speedup over the hosts' algorithms.
"use strict";

const kStepParts = [
  ["compute", "compute_ns"],
  ["data-parallel communication", "exposed_data_ns"],
  ["tensor-parallel communication", "exposed_tensor_ns"],
  ["pipeline transfers", "exposed_pipeline_ns"],
  ["expert-parallel communication", "exposed_expert_ns"],
  ["communication", "exposed_other_ns"],
  ["pipeline bubble", "bubble_ns"],
  ["waiting for other ranks", "waiting_ns"],
  ["waiting for the CPU", "cpu_ns"],
];

function baselineText({ baseline, baseline_tensor: tensor }) {
  return (tensor ?? baseline) === baseline ? baseline : `${baseline} (${tensor} for tensors)`;
}

/** A job's bar, and below it that of its second run, whose parts are not kept. */
function barsOf(job) {
  if (job.baseline_step_time_ns === null) return [job];
  return [job, { name: `the same with ${baselineText(job)}`, second_run_ns: job.baseline_step_time_ns }];
}

function stepBars(parent, jobs) {
  const datasets = kStepParts
    .map(([label, key], index) => ({ label, data: jobs.map((job) => job[key] ?? null), backgroundColor: colourOf(index) }))
    .concat({ label: "second run", data: jobs.map((job) => job.second_run_ns ?? null), backgroundColor: "#9aa3af" })
    .filter((part) => part.data.some((time) => time > 0));
  chart(parent, "The time of a step", {
    type: "bar",
    data: { labels: jobs.map((job) => job.name), datasets },
    options: {
      indexAxis: "y",
      scales: {
        x: { stacked: true, ticks: { callback: format.time, maxTicksLimit: 8, maxRotation: 0 } },
        y: { stacked: true, grid: { display: false } },
      },
      plugins: { tooltip: namedTooltip(format.time) },
    },
  }, 70 + 38 * jobs.length);
}

function showTraining() {
  const jobs = data.training;
  const parent = section("Training", note(
    "Times are means over ranks and steps. Communication counts only while it keeps a GPU idle and ",
    "all of its ranks have arrived. The speedup is from a second run, with the baseline's algorithm."));
  const finished = jobs.filter((job) => job.step_time_ns !== null);
  if (finished.length > 0) stepBars(parent, finished.slice(0, kMostBars).flatMap(barsOf));
  parent.append(
    table([
      column("job", "name"),
      column("ranks", "ranks", format.count),
      column("steps", "steps", format.count),
      column("step time", "step_time_ns", timeOrUnfinished),
      column("compute", "compute_ns", format.time),
      column("exposed communication", "exposed_communication_ns", format.time),
      column("baseline", "baseline"),
      column("its step time", "baseline_step_time_ns", format.time),
      column("speedup", "speedup", format.number),
    ], jobs.map((job) => ({ ...job, baseline: baselineText(job) }))),
    table([
      column("job", "name"),
      column("traffic", "traffic"),
      column("operation", "operation"),
      { title: "algorithm", value: (row) => (row.fallback === null ? row.algorithm : `${row.algorithm} (fallback)`) },
      column("count", "count", format.count),
      column("size in all", "bytes", format.bytes),
      column("exposed in a step", "exposed_ns", format.time),
    ], jobs.flatMap((job) => job.communication.map((row) => ({ ...row, name: job.name })))));
}
