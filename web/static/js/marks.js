// Draws runs. Each verdict and outcome has a shape of its own, so that none rests on colour.

import { clamp } from "./axes.js";
import { svg } from "./dom.js";

const circle = (r) => `m${-r} 0a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;
const shapes = {
  good: circle(4.6),
  bad: "m0-6 6 6-6 6-6-6z",
  flaky: "m0-6 6 10.5h-12z",
  undecided: circle(3.7),
  skipped: circle(3.7),
  flying: circle(4),
  failure: "m-3.3-3.3 6.6 6.6m0-6.6-6.6 6.6",
  uncounted: `${circle(3.7)}m-1 4.7 9.4-9.4`,
  silent: "m-4 0h8",
  cut: "m-4 0h8m-4 0v-9m-3 3 3-3 3 3",
  above: "m-4 2 4-5 4 5",
  below: "m-4-2 4 5 4-5",
};

export function mark(kind, x, y, shape = kind) {
  return svg("path", { class: `mark ${kind}`, d: `M${x.toFixed(1)} ${y.toFixed(1)}${shapes[shape]}` });
}

export const runPage = (run) => `/runs/${run.id}${run.in ? `?in=${run.in}` : ""}`;

// A run's mark leads to its page. The table of runs does the same for the keyboard.
const linked = (run, shape) => svg("a", { href: runPage(run), tabindex: -1 }, shape);

export const failed = (run) => run.outcome === "failure" || run.outcome === "timeout";

// swarm returns where to put marks that would otherwise hide each other, within some room.
function swarm(room) {
  const placed = [];
  return (y) => {
    const near = placed.filter(([, other]) => Math.abs(other - y) < 8);
    let offset = 0;
    for (let i = 1; near.some(([x]) => Math.abs(x - offset) < 8); i++) {
      offset = Math.ceil(i / 2) * 8.5 * (i % 2 ? 1 : -1);
      if (Math.abs(offset) > room / 2 - 4) return 0;
    }
    placed.push([offset, y]);
    return offset;
  };
}

// values draws each of a point's runs at its value. One beyond the axis is an arrow at its edge.
function values(point, { x, y, room, top, bottom, worse }) {
  const offset = swarm(room);
  return point.runs.map((run) => {
    if (run.atLeast) {
      const limit = clamp(y(run.atLeast), top, bottom);
      return linked(run, mark(run.uncounted ? "uncounted" : "cut", x + offset(limit), limit));
    }
    const timedOut = run.value === undefined && run.outcome === "timeout";
    if (run.value === undefined && !timedOut) return linked(run, mark("silent", x + offset(bottom - 3), bottom - 3));
    const exact = timedOut ? (worse === "lower" ? Infinity : -Infinity) : y(run.value);
    const height = clamp(exact, top, bottom);
    const beyond = exact < top ? "above" : exact > bottom ? "below" : undefined;
    const kind = run.uncounted ? "uncounted" : beyond ? "failure" : point.verdict;
    return linked(run, mark(kind, x + offset(height), height, beyond));
  });
}

// outcomes stacks a point's failures down from the top, and its other runs up from the bottom.
function outcomes(point, { x, y, room }) {
  const across = clamp(Math.floor(Math.min(room / 12, Math.sqrt(point.runs.length / 1.5))), 1, 12);
  const rise = Math.min(11, (y(0) - y(1)) / (point.runs.length / across + 2));
  const stack = (runs, start, direction) =>
    runs.map((run, i) => {
      const kind = run.uncounted ? "uncounted" : failed(run) ? "failure" : run.outcome === "pass" ? "good" : "silent";
      return linked(run, mark(kind, x + ((i % across) - (across - 1) / 2) * 11, start + direction * Math.floor(i / across) * rise));
    });
  return [stack(point.runs.filter((run) => !failed(run)), y(0), -1), stack(point.runs.filter(failed), y(1), 1)];
}

export const runMarks = (point, scale, place) => (point.runs ? (scale.rate ? outcomes : values)(point, { ...place, worse: scale.worse }) : []);

// legend names the kinds of mark that a drawing holds.
export function legend(plot, scale) {
  const names = scale.rate
    ? { good: "passed", failure: "failed", silent: "says nothing" }
    : { good: "good", bad: "bad", flaky: "flaky", undecided: "undecided", failure: "off the scale", cut: "at least this long", silent: "no value" };
  const marks = Object.entries({ ...names, uncounted: "not counted", flying: "in flight" })
    .map(([kind, name]) => [`.mark.${kind}`, name, mark(kind, 8, 7, kind === "failure" && !scale.rate ? "above" : kind)]);
  const swatch = (attributes) => svg("rect", { x: 2, y: 1, width: 12, height: 12, rx: 3, ...attributes });
  return [
    ...marks,
    [".level", "fitted level", svg("path", { class: "level", d: "M1 7h13" })],
    [".spread", "standard deviation", swatch({ class: "spread" })],
    [".suspects", "suspects", swatch({ class: "suspects" })],
    [".window", "later reverted", swatch({ class: "window" })],
    [".untestable", "untestable", swatch({ fill: "url(#hatching)" })],
  ].filter(([selector]) => plot.querySelector(selector)).map(([, name, shape]) => [svg("svg", { "aria-hidden": true }, shape), name]);
}
