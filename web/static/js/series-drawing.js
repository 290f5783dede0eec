// Draws a series: its results in the order of ancestry, their levels, and the changes between those.

import { clamp, gridLines, labelRow, levelLabels, levelTicks, linear, marginFor, padded, pennant, textWidth } from "./axes.js";
import { svg } from "./dom.js";
import { mark } from "./marks.js";
import { dayOf } from "./times.js";

export const TOP = 44, BOTTOM = 250, HEIGHT = 286;

// levelRange leaves out results so far from every level that they would flatten the rest.
function levelRange({ scale, points, levels }) {
  if (scale.rate) return [-0.08, 1.08];
  const [low, high] = [Math.min, Math.max].map((extreme) => extreme(...levels.flatMap(({ level, end }) => [level, end])));
  const reach = 3 * Math.max(high - low, Math.abs(high) / 4) || Infinity;
  const near = points.map(({ value }) => value).filter((value) => value >= low - reach && value <= high + reach);
  return padded(Math.min(low, ...near), Math.max(high, ...near));
}

function results({ scale, points }, x, y, room) {
  const height = (value) => clamp(y(value), TOP, BOTTOM).toFixed(1);
  const where = points.map(({ value }, i) => `${x(i).toFixed(1)} ${height(value)}`);
  const odd = ({ value }) => (scale.rate ? value > 0 : y(value) < TOP || y(value) > BOTTOM);
  const dots = points.map((point, i) => (odd(point) ? "" : `M${where[i]}h0`)).join("");
  return [
    !scale.rate && svg("path", { class: "trace", d: `M${where.join("L")}` }),
    svg("path", { class: "samples", d: dots, "stroke-width": clamp(room * 0.6, 2.5, 6) }),
    points.map((point, i) => odd(point) && mark("failure", x(i), Number(height(point.value)), scale.rate ? "failure" : y(point.value) < TOP ? "above" : "below")),
  ];
}

// Where flags compete for room, a change for the worse and then a newer one wins.
function flags({ changes }, x, row) {
  const rank = ({ kind }) => ["past", "improvement", "suspect", "confirmed"].indexOf(kind);
  return changes.toSorted((a, b) => rank(b) - rank(a) || b.index - a.index).map(({ index, kind, size, label, link }) => {
    const flag = pennant({ kind, texts: [`${size} ${label}`, size], x: x(index - 0.5), bottom: BOTTOM, row });
    return link ? svg("a", { href: link, "aria-label": `${size}, ${label}` }, flag) : flag;
  });
}

function days({ points }, x, row, wanted) {
  let previous;
  return Array.from({ length: wanted + 1 }, (_, step) => {
    const i = Math.round((step / wanted) * (points.length - 1));
    const day = dayOf(points[i].at);
    const text = day === previous ? points[i].commit.slice(0, 7) : day;
    const centre = row(x(i), textWidth(text));
    previous = day;
    return centre && svg("text", { x: centre, y: BOTTOM + 22, "text-anchor": "middle" }, text);
  });
}

// draw returns a series' shapes, with the functions that lead from a result to its place and back.
export function draw(plot, width) {
  const range = levelRange(plot);
  const grid = levelTicks(plot.scale, range);
  const [left, right] = [marginFor(grid), width - 22];
  const n = plot.points.length;
  const [x, y] = [linear(-0.5, n - 0.5, left, right), linear(...range, BOTTOM, TOP)];
  const shapes = [
    gridLines(grid, left, right, y),
    levelLabels(grid, left - 8, y),
    svg("line", { class: "axis", x1: left, x2: right, y1: BOTTOM + 4, y2: BOTTOM + 4 }),
    results(plot, x, y, (right - left) / n),
    plot.levels.map(({ first, last, level, end }) => svg("path", { class: "level series", d: `M${x(first - 0.5)} ${y(level)}L${x(last + 0.5)} ${y(end)}` })),
    flags(plot, x, labelRow(left, right)),
    days(plot, x, labelRow(left, right), Math.max(1, Math.floor((right - left) / 170))),
  ];
  return { shapes, x, y, index: (position) => clamp(Math.round(linear(left, right, -0.5, n - 0.5)(position)), 0, n - 1) };
}
