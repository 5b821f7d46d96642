// The picture of the fabric, coloured by load and by pauses, and a cell for each link.
"use strict";

const kIdle = "#d9dee5";
const kStuck = "#e0162b";
const kMostBadges = 5;
const kMeasures = [
  { key: "load", title: "Load", meaning: "of the time spent sending",
    ramp: [[168, 200, 228], [240, 196, 80], [228, 108, 30], [165, 15, 21]] },
  { key: "paused", title: "Pauses", meaning: "of the time paused or without credit",
    ramp: [[205, 184, 226], [160, 110, 200], [140, 30, 150], [63, 0, 90]] },
];

/** The colour at `place`, from 0 to 1. */
function shade(ramp, place) {
  const scaled = Math.min(1, place) * (ramp.length - 1);
  const below = Math.min(Math.floor(scaled), ramp.length - 2);
  const mix = (low, channel) => Math.round(low + (ramp[below + 1][channel] - low) * (scaled - below));
  return `rgb(${ramp[below].map(mix).join(", ")})`;
}

const svgEl = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const linkName = (link) => `${link.sender.name} \u2192 ${link.receiver.name}`;
const linkText = (link) =>
  `${linkName(link)}: load ${format.percent(link.load)}, paused ${format.percent(link.paused)}, ` +
  `queue up to ${format.bytes(link.queue)}, ${counted(link.drops, "drop")}${link.stuck ? "; stuck at the end" : ""}`;

/** By "boxA boxB", the links from the nodes of one to those of the other. */
function linksByBoxes(map, links) {
  const boxesOf = map.nodes.rows.map(() => []);
  map.boxes.forEach((nodes, box) => nodes.forEach((node) => boxesOf[node].push(box)));
  const found = new Map();
  for (const link of links) {
    for (const from of boxesOf[link.from]) {
      for (const to of boxesOf[link.to]) {
        const key = `box${from} box${to}`;
        if (!found.has(key)) found.set(key, []);
        found.get(key).push(link);
      }
    }
  }
  return (from, to) => found.get(`${from} ${to}`) ?? [];
}

/** The drawing of `weft topo draw`, without its heading and its legend of links. */
function bareDrawing(map, parent) {
  const parsed = new DOMParser().parseFromString(map.svg, "image/svg+xml");
  const svg = document.importNode(parsed.documentElement, true);
  svg.querySelectorAll(":scope > text, :scope > title, .page, .kind, .mark, .line title")
    .forEach((element) => element.remove());
  parent.append(svg);
  const panels = [...svg.querySelectorAll(".panel")].map((panel) => panel.getBBox());
  const top = panels[0].y - 14;
  const height = panels.at(-1).y + panels.at(-1).height + 14 - top;
  const width = 20 + largest([...svg.querySelectorAll(".panel > g, .panel > text")]
    .map((part) => part.getBBox().x + part.getBBox().width + (part.transform.baseVal[0]?.matrix.e ?? 0)));
  svg.removeAttribute("width");
  svg.removeAttribute("height");
  svg.setAttribute("viewBox", `0 ${top} ${width} ${height}`);
  svg.style.maxWidth = `${width * 1.15}px`;
  return svg;
}

/** Where `path` is at `share` of its way from `box`, and the direction there in degrees. */
function pointFrom(path, box, share) {
  const length = path.getTotalLength();
  const gap = (point) => gapTo(box.getBBox(), point);
  const forwards = gap(path.getPointAtLength(0)) <= gap(path.getPointAtLength(length));
  const at = (part) => path.getPointAtLength(length * (forwards ? part : 1 - part));
  const [here, next] = [at(share), at(share + 0.02)];
  return { x: here.x, y: here.y, angle: Math.atan2(next.y - here.y, next.x - here.x) * 180 / Math.PI };
}

/** The hottest of the links that one line or frame stands for. */
function heatOf(links, scale) {
  const link = links.reduce((best, one) => (scale.of(one) > scale.of(best) ? one : best), links[0]);
  if (!link) return { links, value: 0, title: "No link of these is on this page" };
  const mean = sum(links.map((one) => one[scale.key])) / links.length;
  const others = links.length > 2 ? `\nThe hottest of ${links.length} directions; their mean is ${format.percent(mean)}` : "";
  return { links, link, value: scale.of(link), title: linkText(link) + others };
}

/** Returns each line with its heat, its faults and the places for its badges. */
function paintLines(svg, boxes, { between, faultsBetween }, scale) {
  const lines = [...svg.querySelectorAll(".line")].map((path) => {
    const { from, to } = path.dataset;
    const heat = heatOf([...between(from, to), ...(from === to ? [] : between(to, from))], scale);
    const pointOf = (link, share) => pointFrom(path, boxes.get(between(from, to).includes(link) ? from : to), share);
    const faults = [...faultsBetween(from, to), ...faultsBetween(to, from)].map((link) => link.fault);
    const middle = (share) => pointFrom(path, boxes.get(from), share);
    return { path, pointOf, middle, faults: [...new Set(faults)], ...heat };
  }).sort((a, b) => a.value - b.value);

  const arrows = lines.filter((line) => line.value > 0).slice(-48);
  for (const line of lines) {
    const { path, value } = line;
    const width = value > 0 ? 1.5 + (lines.length > 100 ? 2 : 3.5) * Math.min(1, value / scale.top) : 1;
    Object.assign(path.style, { stroke: scale.colour(value), strokeWidth: width });
    if (line.faults.length > 0) {
      Object.assign(path.style, { strokeDasharray: "7 5", strokeLinecap: "butt" },
        value === 0 && { stroke: kFault, strokeWidth: 1.5 });
    }
    path.append(svgEl("title", {}, [line.title, ...line.faults.slice(0, 5).map(faultText)].join("\n")));
    const firstBox = path.parentNode.querySelector(".box");
    firstBox.before(path);
    if (!arrows.includes(line)) continue;
    const { x, y, angle } = line.pointOf(line.link, 0.7);
    firstBox.before(svgEl("path", {
      d: "M7 0 L-6 -6 L-6 6 Z",
      fill: scale.colour(value),
      transform: `translate(${x} ${y}) rotate(${angle}) scale(${0.55 + width / 8})`,
    }));
  }
  return lines;
}

/** Links within a stack have no line, so they colour its frame. Returns the like of `paintLines`. */
function paintStacks(boxes, { between, faultsBetween }, scale) {
  return [...boxes.values()].filter((box) => box.dataset.hiddenLinks !== "0").map((box) => {
    const heat = heatOf(between(box.id, box.id), scale);
    box.append(svgEl("title", {}, heat.title));
    for (const card of heat.value > 0 ? box.querySelectorAll("rect") : []) {
      Object.assign(card.style, { stroke: scale.colour(heat.value), strokeWidth: 3 });
    }
    const { x, y, width } = box.getBBox();
    const faults = faultsBetween(box.id, box.id).map((link) => link.fault);
    const corner = () => ({ x: x + width, y, angle: 45 });
    return { path: box, pointOf: corner, middle: corner, faults, ...heat };
  });
}

function paintDrawing(svg, finders, scale, hottest) {
  const boxes = new Map([...svg.querySelectorAll(".box")].map((box) => [box.id, box]));
  const owners = [...paintLines(svg, boxes, finders, scale), ...paintStacks(boxes, finders, scale)];
  const addBadge = badgePlacer(svg);
  hottest.forEach((link, index) => {
    const owner = owners.find((one) => one.links.includes(link));
    if (!owner) return;
    addBadge(owner.path, (share) => owner.pointOf(link, share), { style: "hot", label: index + 1, title: linkText(link) });
  });
  for (const letter of kLetters) {
    const owner = owners.find((one) => one.faults.some((fault) => fault.letter === letter));
    if (!owner) continue;
    const title = faultText(owner.faults.find((fault) => fault.letter === letter));
    addBadge(owner.path, owner.middle, { style: "fault", label: letter, title });
  }
  for (const box of boxes.values()) box.removeAttribute("id");
}

/** A strip for each pair of layers that is not all idle, in which every link has a cell, in order of its sender. */
function linkCells(links, scale, room) {
  const groups = [...groupedBy(links, (link) => `${link.sender.layer} \u2192 ${link.receiver.layer}`)]
    .filter(([, group]) => group.some((link) => scale.of(link) > 0));
  const most = largest(groups.map(([, group]) => group.length));
  const across = most <= 64 ? 64 : most <= 2048 ? 128 : 256;
  const side = Math.max(3, Math.min(14, Math.floor((room - 170) / across)));
  return el("div", { class: "cells note" }, groups.map(([name, group]) => {
    const canvas = el("canvas", {
      width: side * Math.min(across, group.length),
      height: side * Math.ceil(group.length / across),
      role: "img",
      "aria-label": name,
      mousemove({ offsetX, offsetY }) {
        const shown = side * canvas.clientWidth / canvas.width;
        const link = group[Math.floor(offsetY / shown) * across + Math.floor(offsetX / shown)];
        canvas.title = link ? linkText(link) : "";
      },
    });
    const pen = canvas.getContext("2d");
    const filled = side > 4 ? side - 1 : side;
    group.forEach((link, index) => {
      pen.fillStyle = scale.of(link) > 0 ? scale.colour(scale.of(link)) : "#eef1f5";
      pen.fillRect(side * (index % across), side * Math.floor(index / across), filled, filled);
    });
    return [el("span", {}, name), canvas];
  }));
}

function showMeasure(figure, map, links, finders, { key, title, meaning, ramp }) {
  const most = largest(links.map((link) => link[key]));
  const top = [0.01, 0.05, 0.1, 0.25, 0.5].find((limit) => most > 0 && most <= limit) ?? 1;
  // A run ends as soon as it is stuck, so the worst pauses of all may have been short until then.
  const isStuck = (link) => key === "paused" && link.stuck;
  const scale = {
    top,
    key,
    of: (link) => link[key] + (isStuck(link) ? 2 : 0),
    colour: (value) => (value >= 2 ? kStuck : value > 0 ? shade(ramp, value / top) : kIdle),
  };
  const ranked = largestFirst(links, scale.of);
  const stops = ramp.map((_, index) => shade(ramp, index / (ramp.length - 1))).join(", ");
  figure.append(el("h3", {}, title), el("div", { class: "scale note" },
    "0", el("i", { style: `background: linear-gradient(to right, ${stops})` }), `${100 * top}% ${meaning}`,
    links.some(isStuck) && [el("i", { style: `width: 18px; margin-left: 12px; background: ${kStuck}` }), "stuck"]));
  const hottest = ranked.slice(0, kMostBadges);
  paintDrawing(bareDrawing(map, figure), finders, scale, hottest);
  if (hottest.length === 0) return;
  if (links.length > 100) figure.append(linkCells(links, scale, figure.clientWidth));
  figure.append(table([
    { title: "", value: (link) => hottest.indexOf(link) + 1 },
    { title: key === "load" ? "busiest links" : "links paused the longest", value: linkName },
    column("load", "load", format.percent),
    column("paused", "paused", (share, link) => pausedText(format.percent(share), link)),
    column("queue max", "queue", format.bytes),
    column("drops", "drops", format.count),
  ], hottest));
}

function showMap(map) {
  const parent = section("Topology");
  if (map.refusal) {
    parent.append(note(`There is no picture: ${map.refusal}.`));
    return;
  }
  const nodes = unpack(map.nodes);
  const links = unpack(map.links)
    .map((link) => ({ ...link, sender: nodes[link.from], receiver: nodes[link.to] }));
  const faultyLinks = pastFaults().flatMap((fault) => fault.peers.map((to) => ({ from: fault.node, to, fault })));
  const measures = kMeasures.filter(({ key }) => key === "load" || links.some((link) => link[key] > 0 || link.stuck));
  const isNarrow = Number(map.svg.match(/ width="(\d+)"/)[1]) < 820;
  const figures = measures.map(({ key }) =>
    el("div", { class: isNarrow && measures.length === 1 ? "map alone" : "map", id: `map-${key}` }));
  parent.append(el("div", { class: isNarrow && figures.length > 1 ? "columns" : null }, figures), note(
    map.since_ns > 0 ? `After the warm-up of ${format.time(map.since_ns)}. ` : "Over the whole run. ",
    "A line has the colour of its hotter direction, which an arrow shows on the hottest lines; grey is none. ",
    map.boxes.some((box) => box.length > 1) &&
      "A stack (\u00d7 N) is many nodes: a line to it shows the hottest of their links, and its frame the hottest within it. ",
    links.length > 100 && "The strips have a cell for each direction of each link between two layers; point at one for its name. ",
    links.some((link) => link.stuck) && "A stuck link still had frames behind a pause when the run ended. ",
    faultyLinks.length > 0 && "A dashed line had a fault, whose letter is on one of its links. ",
    measures.length === 1 && "No link was paused. ",
    links.length < map.links.of &&
      `Only the hottest ${format.count(links.length)} of ${format.count(map.links.of)} directions of links are on this page.`));
  const finders = { between: linksByBoxes(map, links), faultsBetween: linksByBoxes(map, faultyLinks) };
  measures.forEach((measure, index) => showMeasure(figures[index], map, links, finders, measure));
}
