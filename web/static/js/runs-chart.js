// <runs-chart data-picture="JSON"> shows a bisection or a comparison. It holds what the
// reader has done to it (the zoom, the chosen commit, the replay), which no update changes.

import { clamp, onDrag, placeTip, pointerX } from "./axes.js";
import { html, icon, refill, set, svg } from "./dom.js";
import { draw, focusOf, size } from "./runs-drawing.js";
import { tipOf } from "./runs-tip.js";
import { legend, runPage } from "./marks.js";
import { Replay } from "./replay.js";
import { requestJSON } from "./request.js";

const FEWEST_COMMITS = 4;
// The server names this many commits in one answer.
const NAMES_AT_ONCE = 100;
// A pointer this near to a tested commit means that one.
const SNAP = 9;
const HELP = "Arrow keys go through the tested commits, and Enter opens a run. Plus and minus zoom, Shift with an arrow pans, and 0 shows all.";

class RunsChart extends HTMLElement {
  static observedAttributes = ["data-picture", "data-steps", "data-reason", "data-ended"];

  #present;
  // #past is the picture of a replayed step.
  #past;
  // #zooms holds the stretch that is shown of each line, and #names its commits.
  #zooms = new Map();
  #names = new Map();
  #asked = new Set();
  #drawing;
  // #pointed is the commit that the tip tells of, and the index of its panel.
  #pointed;
  #due = false;

  #title = html("h2");
  #legend = html("ul", { class: "legend" });
  #shapes = svg("g");
  #cursor = svg("line", { class: "cursor" });
  #brush = svg("rect", { class: "brush" });
  #plot = svg("svg", { class: "plot", tabindex: 0, role: "application", "aria-roledescription": "chart" }, this.#shapes, this.#cursor, this.#brush);
  #tip = html("div", { class: "tip", "aria-live": "polite", hidden: true });
  #fit = html("button", { class: "button small", click: () => this.#toggleFit() });
  #tools = html("div", { class: "tools" },
    this.#fit,
    html("button", { class: "button small", "aria-label": "Zoom out", click: () => this.#zoomBy(2.5) }, icon("M3 8h10")),
    html("button", { class: "button small", "aria-label": "Zoom in", title: "Or drag across the chart", click: () => this.#zoomBy(0.4) }, icon("M8 3v10M3 8h10")));
  replay = new Replay((picture) => {
    this.#past = picture;
    this.#draw();
  });

  connectedCallback() {
    if (this.hasChildNodes()) return;
    this.append(html("div", { class: "chart-head" }, this.#title, this.#legend, this.#tools), this.#plot, this.#tip, this.replay.element);
    this.#listen();
    new ResizeObserver(() => requestAnimationFrame(() => this.#draw())).observe(this);
  }

  attributeChangedCallback() {
    if (this.#due) return;
    this.#due = true;
    queueMicrotask(() => {
      const { picture, at, steps = "[]", reason, ended } = this.dataset;
      this.#due = false;
      this.#present = JSON.parse(picture);
      this.replay.update({ address: at, steps: JSON.parse(steps), reason, ended: ended === "true" });
    });
  }

  get #picture() {
    return this.#past ?? this.#present;
  }

  get #line() {
    return this.#picture.line ?? "";
  }

  get #view() {
    const [{ span }, zoom] = [this.#picture, this.#zooms.get(this.#line)];
    return zoom && zoom.first >= span.first && zoom.last <= span.last ? zoom : span;
  }

  #draw() {
    const picture = this.#picture;
    if (!picture || !this.clientWidth) return;
    const steady = this.#past && this.#present.points;
    this.#drawing = draw(picture, { width: this.clientWidth, view: this.#view, names: (at) => this.#nameOf(at), steady });
    refill(this.#shapes, this.#drawing.shapes);
    this.#plot.setAttribute("height", this.#drawing.height);
    this.#plot.setAttribute("aria-label", `${picture.title}. ${HELP}`);
    this.#title.textContent = picture.title;
    refill(this.#legend, legend(this.#plot, picture.scale).map((entry) => html("li", {}, entry)));
    this.#tools.hidden = Boolean(picture.columns) || size(picture.span) <= FEWEST_COMMITS;
    refill(this.#fit, this.#zoomed ? "Show all" : html("span", {}, "Zoom", html("span", { class: "minor" }, focusOf(picture)?.kind ? " to the change" : " to the suspects")));
    this.#fit.hidden = !this.#zoomed && !focusOf(picture);
    this.#point(this.#pointed);
  }

  // #nameOf returns a commit's name if it is known, and otherwise asks for it and its neighbours.
  #nameOf(at) {
    const line = this.#line;
    const known = this.#picture.names?.[at] ?? this.#names.get(`${line} ${at}`);
    const first = Math.floor(at / NAMES_AT_ONCE) * NAMES_AT_ONCE;
    const address = `${this.dataset.at}/commits?line=${encodeURIComponent(line)}&first=${first}`;
    if (known || this.#picture.columns || this.#asked.has(address)) return known;
    this.#asked.add(address);
    requestJSON(address).then((names) => {
      for (const [position, name] of Object.entries(names)) this.#names.set(`${line} ${position}`, name);
      this.#draw();
    }, () => this.#asked.delete(address));
  }

  get #zoomed() {
    return size(this.#view) < size(this.#picture.span);
  }

  #zoomTo(centre, commits) {
    const { span } = this.#picture;
    const shown = Math.min(Math.max(Math.round(commits), FEWEST_COMMITS), size(span));
    const first = clamp(Math.round(centre - (shown - 1) / 2), span.first, span.last - shown + 1);
    if (shown === size(span)) this.#zooms.delete(this.#line);
    else this.#zooms.set(this.#line, { first, last: first + shown - 1 });
    this.#draw();
  }

  #zoomBy(factor) {
    const [view, focus] = [this.#view, focusOf(this.#picture)];
    const middle = ({ first, last }) => (first + last) / 2;
    const centre = this.#pointed?.at ?? middle(focus && focus.first >= view.first && focus.last <= view.last ? focus : view);
    this.#zoomTo(centre, size(view) * factor);
  }

  #pan(share) {
    const view = this.#view;
    this.#zoomTo((view.first + view.last) / 2 + Math.sign(share) * Math.ceil(Math.abs(share) * size(view)), size(view));
  }

  #toggleFit() {
    const focus = focusOf(this.#picture) ?? this.#picture.span;
    this.#zoomTo((focus.first + focus.last) / 2, this.#zoomed ? Infinity : size(focus) * 1.2 + 12);
  }

  #under(x) {
    const { panels } = this.#drawing;
    const index = Math.max(0, panels.findLastIndex(({ left }) => x >= left - 10));
    const panel = panels[index];
    const distance = (at) => Math.abs(panel.x(at) - x);
    const tested = this.#picture.points?.map(({ at }) => at).filter((at) => panel.holds(at) && distance(at) < SNAP) ?? [];
    return { index, at: tested.sort((a, b) => distance(a) - distance(b))[0] ?? panel.at(x) };
  }

  #point(pointed) {
    const panel = this.#drawing.panels[pointed?.index];
    this.#pointed = panel?.holds(pointed.at) ? pointed : undefined;
    this.#tip.hidden = !this.#pointed;
    this.#cursor.setAttribute("visibility", this.#pointed && !this.#picture.columns ? "visible" : "hidden");
    if (!this.#pointed) return;
    const x = panel.x(pointed.at);
    set(this.#cursor, { x1: x, x2: x, y1: this.#drawing.top, y2: this.#drawing.bottom });
    refill(this.#tip, tipOf(this.#picture, pointed.at, this.#nameOf(pointed.at)));
    placeTip(this.#tip, x, 84, this.clientWidth);
  }

  // #step goes to the next tested commit in a direction.
  #step(direction) {
    const tested = this.#picture.points?.map(({ at }) => at) ?? [];
    const from = this.#pointed?.at ?? -direction * Infinity;
    const at = direction > 0 ? tested.find((other) => other > from) : tested.findLast((other) => other < from);
    if (at === undefined) return;
    if (!this.#drawing.panels[0].holds(at)) this.#zoomTo(at, size(this.#view));
    this.#point({ index: 0, at });
  }

  #openRun() {
    const run = this.#picture.points?.find(({ at }) => at === this.#pointed?.at)?.runs?.at(-1);
    if (run) location.assign(runPage(run));
  }

  #key(event) {
    const sideways = (direction) => (event.shiftKey ? this.#pan(direction / 4) : this.#step(direction));
    const action = {
      ArrowLeft: () => sideways(-1), ArrowRight: () => sideways(1), Enter: () => this.#openRun(), Escape: () => this.#point(),
      "+": () => this.#zoomBy(0.4), "=": () => this.#zoomBy(0.4), "-": () => this.#zoomBy(2.5), 0: () => this.#zoomBy(Infinity),
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }

  #listen() {
    const plot = this.#plot;
    const cover = (x, width) => set(this.#brush, { x, width, y: this.#drawing.top, height: this.#drawing.bottom - this.#drawing.top });
    for (const type of ["pointermove", "pointerdown"]) plot.addEventListener(type, (event) => this.#point(this.#under(pointerX(plot, event))));
    plot.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && this.#point());
    plot.addEventListener("blur", () => this.#point());
    plot.addEventListener("keydown", (event) => this.#key(event));
    plot.addEventListener("dblclick", () => this.#zoomBy(Infinity));
    plot.addEventListener("wheel", (event) => {
      if (!this.#zoomed || Math.abs(event.deltaX) <= Math.abs(event.deltaY)) return;
      event.preventDefault();
      this.#pan(event.deltaX / this.clientWidth);
    });
    onDrag(plot, {
      move: (from, to) => this.#picture.columns || cover(from, to - from),
      end: (from, to) => {
        cover(0, 0);
        if (from === undefined || this.#picture.columns) return;
        const panel = this.#drawing.panels[this.#under(from).index];
        this.#zoomTo((panel.at(from) + panel.at(to)) / 2, panel.at(to) - panel.at(from) + 1);
      },
    });
  }
}

customElements.define("runs-chart", RunsChart);

// A run's "Replay" shows the step that chose it, and choosing a stage returns to the present.
document.addEventListener("click", ({ target }) => {
  const chart = document.querySelector("runs-chart");
  const step = target.closest("[data-replay]")?.dataset.replay;
  if (target.closest("[data-reveal=picture]")) chart?.replay.seek(Infinity);
  if (!step || !chart) return;
  chart.replay.seek(step - 1);
  chart.scrollIntoView({ block: "nearest" });
});
