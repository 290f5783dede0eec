// Keeps a page's content current. It asks for the page's own address, the server
// answers once the content has changed, and only the differences are applied.

import { Idiomorph } from "../vendor/idiomorph-0.8.0.js";
import { explain, request } from "./request.js";
import { localise } from "./times.js";

// A browser opens six connections to a server. At most this many pages wait on
// one; further pages ask every second, and hidden ones not at all.
const SEATS = 3;
// The server holds a request for 25 seconds.
const PATIENCE = 40_000;

const region = document.getElementById("live");
const offline = document.getElementById("offline");
let version = region.dataset.version;
// interruption ends the present request or pause, so that the next begins at once.
let interruption = new AbortController();

// What the reader has done to an element is not the server's to change. One that
// is marked data-own draws itself, and takes only its attributes.
const callbacks = {
  beforeAttributeUpdated: (name, element) => name !== "open" && !(name === "value" && element.type === "search"),
  beforeNodeMorphed(shown, fresh) {
    if (!shown.hasAttribute?.("data-own")) return true;
    for (const { name, value } of fresh.attributes) if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
    return false;
  },
};

function apply(text) {
  const fresh = document.createElement("template");
  fresh.innerHTML = text;
  localise(fresh.content);
  Idiomorph.morph(region.firstElementChild, fresh.content.firstElementChild, { callbacks });
  document.title = region.firstElementChild.dataset.title;
}

async function ask(signal, wait) {
  const response = await request(location.pathname + location.search, {
    headers: { "If-None-Match": version, ...(wait && { Prefer: "wait" }) },
    signal: AbortSignal.any([signal, AbortSignal.timeout(PATIENCE)]),
  });
  if (response.status !== 200) return;
  const text = await response.text();
  const upgraded = response.headers.get("X-Assets") !== document.documentElement.dataset.assets;
  if (upgraded && !document.querySelector("dialog[open]")) return location.reload();
  version = response.headers.get("ETag");
  apply(text);
}

// seated runs work if one of the seats is free, and says whether it did.
async function seated(work) {
  // Browsers offer locks only on HTTPS and on localhost; elsewhere the page in front waits.
  if (!navigator.locks) return document.hasFocus() && work().then(() => true);
  for (let seat = 0; seat < SEATS; seat++) {
    if (await navigator.locks.request(`live ${seat}`, { ifAvailable: true }, (lock) => lock && work().then(() => true))) return true;
  }
  return false;
}

function pause(signal, milliseconds) {
  const over = milliseconds ? AbortSignal.any([signal, AbortSignal.timeout(milliseconds)]) : signal;
  return new Promise((resolve) => (over.aborted ? resolve() : over.addEventListener("abort", resolve)));
}

async function follow() {
  for (let failures = 0; ; ) {
    const { signal } = (interruption = new AbortController());
    try {
      if (document.hidden) {
        await pause(signal);
      } else if (failures > 0 || !(await seated(() => ask(signal, true)))) {
        await ask(signal, false);
        offline.hidden = true;
        failures = 0;
        await pause(signal, 700);
      }
    } catch (error) {
      if (signal.aborted) continue;
      offline.textContent = `Not up to date: ${explain(error)}. Trying again…`;
      offline.hidden = false;
      await pause(signal, Math.min(1000 * ++failures, 4000));
    }
  }
}

// swap shows the same page with another query, and keeps the reader's place.
// Each choice is a step in the browser's history, and all that is typed into one search is one.
function swap(address, searching = false) {
  const same = new URL(address, location).href === location.href;
  if (same || (searching && history.state?.searching)) history.replaceState(history.state, "", address);
  else history.pushState({ searching }, "", address);
  interruption.abort();
}

function returned() {
  const field = region.querySelector("form[data-swap] [name=q]");
  if (field) field.value = new URLSearchParams(location.search).get("q") ?? "";
  interruption.abort();
}

// search keeps the rest of the query, but starts again at the first row.
function search(form) {
  const query = new URLSearchParams(location.search);
  query.set("q", form.elements.q.value);
  for (const key of ["from", "cursor"]) query.delete(key);
  swap(`${location.pathname}?${query}`, true);
}

if (version) {
  follow();
  document.addEventListener("visibilitychange", () => interruption.abort());
  addEventListener("popstate", returned);
  addEventListener("online", () => interruption.abort());

  region.addEventListener("click", (event) => {
    const link = event.target.closest("a[data-swap]");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    swap(link.href);
    const revealed = document.getElementById(link.dataset.reveal) ?? link.closest(".pager")?.closest(".card");
    const top = revealed?.getBoundingClientRect().top;
    if (top < 0 || top > innerHeight * 0.75) revealed.scrollIntoView();
  });

  let typing;
  region.addEventListener("input", ({ target }) => {
    clearTimeout(typing);
    if (target.form?.hasAttribute("data-swap")) typing = setTimeout(() => search(target.form), 200);
  });
  region.addEventListener("submit", (event) => {
    if (!event.target.hasAttribute("data-swap")) return;
    event.preventDefault();
    search(event.target);
  });
}
