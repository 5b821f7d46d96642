// What every page is made of: its data, elements, numbers with units, tables and charts.
// Users' text reaches the page only as text nodes, attribute values or a canvas's text.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);

// The first seven are Okabe and Ito's, which colour-blind readers can tell apart.
const palette = [
  "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#8452b8",
  "#8c564b", "#7f8a99", "#9a9a00", "#e0162b",
];
const colourOf = (index) => palette[index % palette.length];

/** Strings and numbers among the children become text; null and false are left out. */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== null) element.setAttribute(name, value);
  }
  for (const child of children.flat(2)) {
    if (child !== null && child !== false) element.append(child);
  }
  return element;
}

/** An attribute that is a function listens for the event of its name. */
const el = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

const note = (...children) => el("p", { class: "note" }, ...children);

const badText = (text) => el("span", { class: "bad" }, text);

/** A map from each key to its items. Both keep their order. */
function groupedBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

/** Adds a section to the page, and a link to it. */
function section(title, ...children) {
  const id = title.toLowerCase().replace(/\W+/g, "-");
  const element = el("section", { id }, el("h2", {}, title), ...children);
  document.querySelector("main").append(element);
  document.querySelector("nav").append(el("a", { href: `#${id}` }, title));
  return element;
}

const format = (() => {
  const whole = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
  const brief = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });
  const number = (value) => (Math.abs(value) >= 1000 ? whole : brief).format(value);
  const scaled = (units) => (value) => {
    let power = 0;
    while (power + 1 < units.length && Math.abs(value) >= 999.5 * 1000 ** power) power += 1;
    return `${number(value / 1000 ** power)}\u00a0${units[power]}`;
  };
  const orDash = (write) => (value) => ((value ?? null) === null ? "\u2013" : write(value));
  return {
    number: orDash(number),
    count: orDash(whole.format),
    percent: orDash((share) =>
      share > 0 && share < 0.001 ? "<0.1%" : `${(100 * share).toFixed(1)}%`),
    bytes: orDash(scaled(["B", "KB", "MB", "GB", "TB"])),
    /** From nanoseconds. */
    time: orDash(scaled(["ns", "\u00b5s", "ms", "s"])),
    text: orDash(String),
  };
})();

const timeOrUnfinished = (time) => (time === null ? badText("unfinished") : format.time(time));

/**
 * A table that sorts by a click on a heading, and shows `limit` rows until it is asked for more.
 * A column is {title, value(row), show(value, row), help}. Without `show` it is text.
 */
function table(columns, rows, limit = 20) {
  const order = new Intl.Collator("en", { numeric: true });
  const kind = (column) => ({ class: column.show ? null : "text" });
  const body = el("tbody");
  const more = el("div", { class: "controls note" });
  let sorted = rows;
  let shown = limit;

  function draw() {
    body.replaceChildren(...sorted.slice(0, shown).map((row) => el("tr", {}, columns.map((column) =>
      el("td", kind(column), (column.show ?? format.text)(column.value(row), row))))));
    more.replaceChildren();
    if (shown >= rows.length) return;
    more.append(`${format.count(shown)} of ${format.count(rows.length)} rows`,
      el("button", { click: () => { shown *= 4; draw(); } }, "Show more"));
  }

  function sortBy(column, heading) {
    const before = heading.getAttribute("aria-sort");
    const descending = before ? before === "ascending" : Boolean(column.show);
    for (const other of heading.parentNode.children) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
    sorted = [...rows].sort((first, second) => {
      const [a, b] = [column.value(first) ?? null, column.value(second) ?? null];
      if (a === null || b === null) return (a === null) - (b === null);
      const difference = typeof a === "number" && typeof b === "number" ? a - b : order.compare(a, b);
      return descending ? -difference : difference;
    });
    draw();
  }

  const headings = columns.map((column) => el("th", {
    ...kind(column),
    title: column.help ?? null,
    click: (event) => sortBy(column, event.currentTarget),
  }, column.title));
  draw();
  return el("div", { class: "table" },
    el("table", {}, el("thead", {}, el("tr", {}, headings)), body), more);
}

/** Draws a Chart.js configuration at the end of `parent`, which must be in the page already. */
function chart(parent, title, config, height = 260) {
  const canvas = el("canvas", { role: "img", "aria-label": title });
  parent.append(el("div", {},
    el("h3", {}, title), el("div", { class: "chart", style: `height: ${height}px` }, canvas)));
  return new Chart(canvas, config);
}

/** For a chart of rows, each with its label. */
const rowAxis = () => ({ ticks: { autoSkip: false }, grid: { display: false } });
/** Labels a logarithmic axis only at 1, 2 and 5 times the powers of ten. */
const roundTicks = (show) => (value) => (/^[125]0*$/.test(String(value)) ? show(value) : null);
/** A tooltip that gives a value after the name of its dataset. */
const namedTooltip = (show) => ({ callbacks: { label: (item) => `${item.dataset.label}: ${show(item.raw)}` } });

Object.assign(Chart.defaults, { animation: false, maintainAspectRatio: false, color: "#566070" });
Chart.defaults.locale = "en-US";
Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
Chart.defaults.font.size = 11;
Chart.defaults.borderColor = "#e8ebf0";
Chart.defaults.plugins.legend.position = "bottom";
Object.assign(Chart.defaults.plugins.legend.labels, { boxWidth: 10, boxHeight: 10, padding: 8 });
