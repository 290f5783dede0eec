// Draws one picture of a bisection: its commits along an axis with their runs and
// fitted levels, and under them each commit's probability of being the culprit.

import { clamp, gridLines, labelRow, levelLabels, levelTicks, linear, marginFor, padded, pennant, textWidth, ticks, written } from "./axes.js";
import { count, svg } from "./dom.js";
import { mark, runMarks } from "./marks.js";

// The rows, from the top: flags, runs, probabilities, labels.
const TOP = 48, BOTTOM = 262, CHANCE = 320, AXIS = 368, HEIGHT = 398;
const EDGE = 22;
// Two levels that are drawn less than this far apart count as one.
const AGREE = 16;
// A close-up appears once the suspects are at most this many, and too near each other to see.
const CLOSE = 12;

export const size = ({ first, last }) => last - first + 1;

export const percent = (p) => (p >= 0.999 ? "over 99.9%" : p >= 0.99 ? `${Math.floor(p * 1000) / 10}%` : p >= 0.01 ? `${Math.floor(p * 100)}%` : "under 1%");

// levelRange holds every level, and every run that is not far beyond them.
function levelRange(scale, points) {
  if (scale.rate) return [-0.04, 1.04];
  const levels = points.flatMap((point) => point.level ?? []);
  if (levels.length === 0) return [0, 1];
  const [low, high] = [Math.min(...levels), Math.max(...levels)];
  const reach = 3 * Math.max(high - low, Math.abs(high) / 4);
  const near = points.flatMap((point) => point.runs ?? []).flatMap(({ value }) => (value >= low - reach && value <= high + reach ? value : []));
  return padded(near.reduce((a, b) => Math.min(a, b), low), near.reduce((a, b) => Math.max(a, b), high));
}

const named = (picture) => picture.flags?.find(({ kind, elsewhere }) => kind === "culprit" && !elsewhere);

// focusOf is the stretch that matters most: the culprit, or else the suspects.
export const focusOf = (picture) => named(picture) ?? picture.range;

// panel maps a stretch of commits to a part of the width.
function panel({ first, last }, left, right) {
  const room = (right - left - 12) / (last - first + 1);
  const x = (at) => left + 6 + (at - first + 0.5) * room;
  return {
    first, last, left, right, room, x,
    at: (position) => clamp(Math.round((position - left - 6) / room - 0.5) + first, first, last),
    holds: (at) => at >= first && at <= last,
    touches: (span) => span.last >= first && span.first <= last,
    // extent is where a stretch is drawn, never too thin to see.
    extent(span, least = 3) {
      const [from, to] = [x(Math.max(span.first, first) - 0.5), x(Math.min(span.last, last) + 0.5)];
      const width = Math.max(to - from, least);
      return { x: (from + to - width) / 2, width };
    },
  };
}

function panelsOf(picture, view, left, right) {
  const focus = focusOf(picture);
  const whole = panel(view, left, right);
  if (!focus || size(focus) > CLOSE || whole.room > 24 || right - left < 640 || !whole.touches(focus)) return [whole];
  const near = { first: Math.max(focus.first - 2, picture.span.first), last: Math.min(focus.last + 2, picture.span.last) };
  const split = right - Math.max(280, (right - left) * 0.27);
  return [panel(view, left, split - 22), { ...panel(near, split, right), close: true }];
}

function stretches(picture, p) {
  const row = labelRow(p.left, p.right);
  const band = (span, attributes, name) => {
    const extent = p.extent(span);
    const centre = name && extent.width > textWidth(name) + 4 ? row(extent.x + extent.width / 2, textWidth(name)) : undefined;
    return [
      svg("rect", { ...extent, ...attributes, y: TOP - 10, height: AXIS - TOP + 10 }),
      centre && svg("text", { class: "haloed", x: centre, y: BOTTOM + 14, "text-anchor": "middle" }, name),
    ];
  };
  return [
    picture.untestable?.filter(p.touches).map((span) => band(span, { class: "untestable", fill: "url(#hatching)" }, "untestable")),
    picture.reverted?.filter(p.touches).map((span) => band(span, { class: "window" }, "reverted")),
    picture.range && !named(picture) && p.touches(picture.range) && band(picture.range, { class: "suspects" }),
  ];
}

// levels joins the fitted levels: firmly where two neighbours agree, by a step at a
// known change, by a slope along a creep, and by dots where the level changes somewhere.
// Once a culprit is named, what lies on the bad side of the good level is shaded.
function levels(picture, p, y) {
  const fitted = picture.points?.filter(({ level }) => level !== undefined) ?? [];
  const [base, good] = [fitted[0], fitted.find(({ verdict }) => verdict === "good")].map((point) => point && y(point.level));
  const side = (point) => (point.verdict === "flaky" ? (Math.abs(y(point.level) - (good ?? base)) < AGREE ? "good" : "bad") : point.verdict);
  const path = (kind, d) => svg("path", { class: `level ${kind}`, d });
  return fitted.slice(1).map((to, i) => {
    const from = fitted[i];
    if (!p.touches({ first: from.at, last: to.at })) return undefined;
    const [x1, y1, x2, y2] = [p.x(from.at), y(from.level), p.x(to.at), y(to.level)];
    const stepped = picture.flags?.some(({ kind, first, last }) => kind !== "creep" && first > from.at && last <= to.at);
    if (picture.creep && to.at >= picture.creep.first && from.at < picture.creep.last) {
      const line = stepped ? `M${x1} ${y1}H${x2}V${y2}` : `M${x1} ${y1}L${x2} ${y2}`;
      return [svg("path", { class: "excess", d: `${line}V${base}H${x1}z` }), path("slope", line)];
    }
    if (Math.abs(y1 - y2) >= AGREE || (side(from) === "good" && side(to) === "bad")) {
      return to.at - from.at > 1 ? path("unsure", `M${x1} ${y1}L${x2} ${y2}`) : [path(side(from), `M${x1} ${y1}H${x2}`), path("bad", `M${x2} ${y1}V${y2}`)];
    }
    const kind = side(from) === side(to) ? side(to) : "";
    const shade = kind === "bad" && good && named(picture) && svg("path", { class: "excess", d: `M${x1} ${y1}L${x2} ${y2}V${good}H${x1}z` });
    return [shade, path(kind, `M${x1} ${y1}L${x2} ${y2}`)];
  });
}

// spreads draws a band of one fitted standard deviation to either side of the level.
function spreads(picture, p, y) {
  const fitted = picture.points?.filter(({ spread }) => spread) ?? [];
  if (fitted.length < 2) return [];
  const edge = (sign) => fitted.map(({ at, level, spread }) => `${p.x(at)} ${y(level + sign * spread)}`);
  return svg("path", { class: "spread", d: `M${[...edge(1), ...edge(-1).reverse()].join("L")}z` });
}

// chances draws a bar over each stretch, as high as the root of each of its commits' probability.
function chances(picture, p, row) {
  const gaps = picture.gaps?.filter((gap) => gap.probability > 0.0005 && p.touches(gap)) ?? [];
  const highest = Math.max(...(picture.gaps ?? []).map((gap) => gap.probability / size(gap)));
  const bars = gaps.map((gap) => {
    const extent = p.extent(gap, 4);
    const inset = extent.width > 12 ? Math.min(p.room * 0.16, 10) + 0.5 : 0;
    const height = Math.max(1.5, (AXIS - CHANCE) * Math.sqrt(gap.probability / size(gap) / highest));
    return { gap, x: extent.x + inset, width: extent.width - 2 * inset, height };
  });
  const labels = bars.filter(({ gap }) => gap.probability >= 0.04).sort((a, b) => b.gap.probability - a.gap.probability).map((bar) => {
    const brief = percent(bar.gap.probability);
    const full = `${brief} across ${count(size(bar.gap), picture.noun)}`;
    const text = size(bar.gap) > 1 && bar.width > textWidth(full) ? full : brief;
    const x = row(bar.x + bar.width / 2, textWidth(text));
    return x && svg("text", { class: "likely", x, y: AXIS - bar.height - 6, "text-anchor": "middle" }, text);
  });
  return [bars.map(({ x, width, height }) => svg("rect", { class: height > 3 ? "chance" : "chance faint", x, width, y: AXIS - height, height, rx: 1.5 })), labels];
}

// commitLabels names the ends and, where there is room, each commit; elsewhere it counts commits.
function commitLabels(picture, p, names) {
  const row = labelRow(p.left - 10, p.right + 4);
  const label = (at, text, kind) => {
    const x = text && p.holds(at) && row(p.x(at), textWidth(text));
    return x && [svg("line", { class: "axis", x1: p.x(at), x2: p.x(at), y1: AXIS, y2: AXIS + 4 }), svg("text", { class: kind, x, y: AXIS + 18, "text-anchor": "middle" }, text)];
  };
  const hash = (at, kind = "") => label(at, names(at)?.commit, `hash ${kind}`);
  if (p.room > 24) {
    const blamed = picture.flags?.filter((flag) => size(flag) === 1 && p.touches(flag)).map(({ first }) => hash(first, "strong"));
    return [blamed, Array.from({ length: size(p) }, (_, i) => hash(p.first + i))];
  }
  const ends = [picture.span.first, picture.span.last].map((at) => hash(at));
  const counts = ticks(p.first, p.last, (p.right - p.left) / 110).filter(Number.isInteger);
  return [ends, counts.map((at) => label(at, at.toLocaleString("en", { signDisplay: "exceptZero" }).replace("-", "−")))];
}

function flags(picture, p) {
  const row = labelRow(p.left, p.right);
  return picture.flags?.filter(p.touches).map((flag) => {
    const { x, width } = p.extent(flag);
    const creeps = flag.kind === "creep";
    if (creeps && p.close) return undefined;
    const texts = [(creeps ? [flag.size, flag.label] : [flag.label, flag.size]).join(" ").trim(), flag.size ?? []].flat();
    const kind = flag.kind === "culprit" && picture.fix ? "fix" : creeps ? "reverted" : flag.kind;
    return pennant({ kind, texts, x: x + width / 2, bottom: CHANCE - 22, row });
  });
}

function inFlight(picture, p) {
  const stacked = new Map();
  return picture.inFlight?.filter(p.holds).map((at) => {
    const [x, before] = [p.x(at), stacked.get(at) ?? 0];
    stacked.set(at, before + 1);
    return [before === 0 && svg("line", { class: "flight-line", x1: x, x2: x, y1: 24, y2: BOTTOM }), mark("flying", x, 20 + 11 * Math.min(before, 2))];
  });
}

function drawPanel(picture, p, { y, grid, names }) {
  const clip = `panel-${p.close ? "close" : "whole"}`;
  const place = (point) => ({ x: p.x(point.at), y, room: p.room, top: TOP - 4, bottom: BOTTOM });
  return [
    svg("clipPath", { id: clip }, svg("rect", { x: p.left, width: p.right - p.left, y: TOP - 10, height: BOTTOM - TOP + 20 })),
    p.close && svg("rect", { class: "lens", x: p.left - 4, width: p.right - p.left + 8, y: 2, height: HEIGHT - 4, rx: 10 }),
    gridLines(grid, p.left, p.right, y),
    stretches(picture, p),
    svg("line", { class: "axis", x1: p.left, x2: p.right, y1: AXIS, y2: AXIS }),
    flags(picture, p),
    inFlight(picture, p),
    svg("g", { "clip-path": `url(#${clip})` }, [spreads(picture, p, y), levels(picture, p, y)]),
    picture.points?.filter(({ at }) => p.holds(at)).map((point) => runMarks(point, picture.scale, place(point))),
    chances(picture, p, labelRow(p.left, p.right)),
    commitLabels(picture, p, names),
    (picture.gaps || !picture.creep) && svg("text", { class: "haloed", x: p.left + (p.close ? 8 : 0), y: CHANCE - 20 }, p.close ? "Close-up" : `Probability of being the ${picture.fix ? "fix" : "culprit"}`),
  ];
}

// drawColumns sets two candidates side by side, each with its runs and its level.
function drawColumns(picture, p, { y, grid, names }) {
  const reach = Math.min(p.room * 0.3, 90);
  return [
    gridLines(grid, p.left, p.right, y),
    inFlight(picture, p),
    picture.points.map((point) => {
      const [x, level] = [p.x(point.at), point.level === undefined ? undefined : y(point.level)];
      return [
        level && svg("path", { class: `level ${point.verdict}`, d: `M${x - reach} ${level}h${2 * reach}` }),
        runMarks(point, picture.scale, { x, y, room: 2 * reach, top: TOP - 4, bottom: BOTTOM }),
        level && svg("text", { class: "strong haloed", x: x + reach, y: level - 7, "text-anchor": "middle" }, written(picture.scale, point.level)),
        svg("text", { class: "strong", x, y: BOTTOM + 28, "text-anchor": "middle" }, picture.columns[point.at]),
        svg("text", { x, y: BOTTOM + 44, "text-anchor": "middle" }, `${names(point.at)?.commit ?? ""} · ${count(point.runs?.length ?? 0, "run")}`),
      ];
    }),
  ];
}

// draw returns a picture's shapes, its height, and its panels for finding the commit
// under a pointer. The axis also holds the points in "steady", so that it stays put in a replay.
export function draw(picture, { width, view, names, steady = [] }) {
  const points = [...(picture.points ?? []), ...steady];
  const range = levelRange(picture.scale, points);
  const y = linear(...range, BOTTOM, TOP);
  const measured = picture.scale.rate || points.some(({ level }) => level !== undefined);
  const grid = levelTicks(picture.scale, range);
  const [left, right] = [marginFor(grid), width - (width < 600 ? 12 : EDGE)];
  const panels = picture.columns ? [panel(picture.span, left, right)] : panelsOf(picture, view, left, right);
  const hatching = svg("pattern", { id: "hatching", width: 6, height: 6, patternUnits: "userSpaceOnUse", patternTransform: "rotate(45)" }, svg("path", { class: "hatching", d: "M1 0v6" }));
  const shapes = [hatching, measured && levelLabels(grid, left - 8, y), panels.map((p) => (picture.columns ? drawColumns : drawPanel)(picture, p, { y, grid, names }))];
  return { shapes, panels, height: picture.columns ? BOTTOM + 62 : HEIGHT + 10, top: TOP - 10, bottom: picture.columns ? BOTTOM : AXIS };
}
