// Shows the size of the range and the likely cost while the form for a new bisection is filled in.

import { html, refill } from "./dom.js";
import { explain, send } from "./request.js";

const preview = document.getElementById("preview");
let asking, typing;

async function refresh(form) {
  if (!form.elements.good.value.trim() || form.elements.kind.value !== "bisection") return;
  asking?.abort();
  const { signal } = (asking = new AbortController());
  preview.ariaBusy = true;
  try {
    preview.innerHTML = await (await send(form, "/new/preview", { signal })).text();
  } catch (error) {
    if (signal.aborted) return;
    refill(preview, html("p", { class: "callout warning" }, explain(error)));
  }
  preview.ariaBusy = false;
}

if (preview) {
  const form = preview.closest("form");
  const requireB = () => (form.elements.bad.required = form.elements.kind.value === "comparison");
  requireB();
  form.addEventListener("change", requireB);
  // Half of a repository's address is not worth fetching, so that field counts once it is left.
  form.addEventListener("input", ({ target }) => {
    clearTimeout(typing);
    if (target.name !== "repo") typing = setTimeout(() => refresh(form), 400);
  });
  form.elements.repo?.addEventListener("change", () => refresh(form));
  // A link may fill in the form, but only a person has bisectd fetch a repository that no job names.
  if (form.elements.job.value) refresh(form);
}
