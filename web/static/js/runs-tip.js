// Says what is known of the commit under the pointer.

import { written } from "./axes.js";
import { count, html } from "./dom.js";
import { percent, size } from "./runs-drawing.js";
import { failed } from "./marks.js";

const MOST_VALUES = 6;

function runsOf(point, scale) {
  const runs = point.runs?.filter(({ uncounted }) => !uncounted) ?? [];
  if (runs.length === 0) return undefined;
  if (scale.rate) return `${runs.filter(failed).length} of ${count(runs.length, "run")} failed`;
  const valueless = (run) => (run.atLeast ? `at least ${written(scale, run.atLeast)}` : run.outcome);
  const values = runs.slice(0, MOST_VALUES).map((run) => (run.value === undefined ? valueless(run) : written(scale, run.value)));
  return `${count(runs.length, "run")}: ${values.join(", ")}${runs.length > MOST_VALUES ? ", …" : ""}`;
}

function chanceOf(picture, at) {
  const gap = picture.gaps?.find(({ first, last }) => at >= first && at <= last);
  if (!gap) return undefined;
  const text = `Probability ${percent(gap.probability / size(gap))}`;
  return size(gap) > 1 && gap.probability >= 0.01 ? `${text}; ${percent(gap.probability)} across these ${count(size(gap), picture.noun)}` : text;
}

export function tipOf(picture, at, name) {
  const point = picture.points?.find((other) => other.at === at);
  const within = (spans) => spans?.some(({ first, last }) => at >= first && at <= last);
  const verdict = point?.runs && !picture.columns && html("span", { class: `verdict ${point.verdict}` }, point.verdict);
  const notes = [
    point?.changes,
    (point && runsOf(point, picture.scale)) ?? (within(picture.untestable) ? "Cannot be tested" : "Not tested"),
    picture.inFlight?.includes(at) && "A run is in flight",
    within(picture.reverted) && "Holds a commit that was later reverted",
    chanceOf(picture, at),
  ];
  return [
    html("p", {}, html("b", { class: "hash" }, name?.commit ?? "…"), verdict),
    html("p", { class: "clip" }, name?.subject),
    notes.map((note) => note && html("p", { class: "quiet" }, note)),
  ];
}
