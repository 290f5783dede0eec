// The controls that replay a bisection's decisions, one after another.

import { count, html, icon, refill, sleep } from "./dom.js";
import { explain, requestJSON, toast } from "./request.js";

const PLAY = "M5 3.2v9.6L12.6 8Z", PAUSE = "M5.5 3.5v9M10.5 3.5v9";
// A replay takes about this long in all, and no step more than a moment.
const LENGTH = 20_000, LONGEST_STEP = 900, SHORTEST_STEP = 120;

export class Replay {
  #show;
  #source = { steps: [] };
  // The step that is shown, counted from 0, or undefined for the present.
  #index;
  #playing;
  #button = html("button", { class: "button small", click: () => this.#toggle() });
  #slider = html("input", { type: "range", min: 0, "aria-label": "Step of the search", input: () => this.seek(this.#slider.valueAsNumber) });
  #caption = html("p", { "aria-live": "polite" });
  element = html("div", { class: "chart-foot" }, this.#button, this.#slider, this.#caption);

  // show is given a step's picture, or nothing for the present.
  constructor(show) {
    this.#show = show;
    this.#setPlaying(undefined);
  }

  // update takes the bisection's address, its decisions, its latest reason and whether it has ended.
  update(source) {
    this.#source = source;
    this.element.hidden = source.steps.length === 0;
    this.#slider.max = this.#present;
    if (this.#index === undefined) this.#go(this.#present);
  }

  // A bisection that has ended stands at its last decision; another has gone on since.
  get #present() {
    return this.#source.steps.length - (this.#source.ended ? 1 : 0);
  }

  seek(index) {
    this.#setPlaying(undefined);
    return this.#go(index);
  }

  async #go(index) {
    const { address, steps, reason, ended } = this.#source;
    this.#slider.value = Math.min(index, this.#present);
    if (index >= this.#present) {
      this.#index = undefined;
      refill(this.#caption, html("b", {}, ended ? "In the end" : "Now"), reason);
      return this.#show();
    }
    this.#index = index;
    try {
      const step = await requestJSON(`${address}/decisions/${steps[index]}`);
      if (this.#index !== index) return;
      refill(this.#caption, html("b", {}, `Step ${index + 1} of ${steps.length}, after ${count(step.runs, "run")}`), step.reason);
      this.#show(step.picture);
    } catch (error) {
      this.#setPlaying(undefined);
      toast(explain(error));
    }
  }

  async #toggle() {
    if (this.#playing) return this.#setPlaying(undefined);
    const playing = Symbol();
    const stride = Math.ceil((this.#present * SHORTEST_STEP) / LENGTH) || 1;
    const interval = Math.min(LONGEST_STEP, (LENGTH * stride) / this.#present);
    this.#setPlaying(playing);
    for (let index = (this.#index ?? -1) + 1; this.#playing === playing; index += stride) {
      if (index >= this.#present) return this.seek(this.#present);
      await Promise.all([this.#go(index), sleep(interval)]);
    }
  }

  #setPlaying(playing) {
    this.#playing = playing;
    refill(this.#button, icon(playing ? PAUSE : PLAY), playing ? "Pause" : "Replay");
  }
}
