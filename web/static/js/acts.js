// Menus, dialogs, the forms that steer, and copying. Dialogs lie outside the
// live content, so an update never touches what is typed into one.

import { html } from "./dom.js";
import { explain, request, send, toast } from "./request.js";

// aims holds what each dialog last acted on.
const aims = new WeakMap();

// A button's data-action says where its dialog's form goes, and its data-fill gives fields their values, as JSON.
// The nearest data-subject names what it acts on. What was typed for anything else is forgotten.
function open(button) {
  const { open: id, action, fill = "{}" } = button.dataset;
  const dialog = document.getElementById(id);
  const form = dialog.querySelector("form");
  if (aims.get(form) !== `${action} ${fill}`) form.reset();
  aims.set(form, `${action} ${fill}`);
  if (action) form.setAttribute("action", action);
  for (const [name, value] of Object.entries(JSON.parse(fill))) form.elements[name].value = value;
  const subject = form.querySelector(".subject-of");
  subject.textContent = button.closest("[data-subject]")?.dataset.subject ?? "";
  subject.hidden = !subject.textContent;
  form.querySelector("[role=alert]").hidden = true;
  // Closing a dialog returns the focus, which the item of a closed menu cannot take.
  button.closest(".menu")?.querySelector("summary").focus();
  dialog.showModal();
}

async function act(form, button) {
  const alert = form.querySelector("[role=alert]");
  // A button that is disabled outright loses the focus.
  if (button.ariaDisabled) return;
  button.ariaDisabled = true;
  try {
    await send(form);
    form.reset();
    form.closest("dialog")?.close();
    if (form.dataset.done) toast(form.dataset.done);
    if (form.dataset.next) location.assign(form.dataset.next);
  } catch (error) {
    if (!alert) return toast(explain(error));
    alert.textContent = explain(error);
    alert.hidden = false;
  } finally {
    button.ariaDisabled = null;
  }
}

// Browsers offer the clipboard only on HTTPS and on localhost. Elsewhere the text is shown, selected.
async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
    toast("Copied");
  } catch {
    const area = html("textarea", { class: "mono", rows: 12, readonly: true, "aria-label": "The text to copy" }, text);
    const form = html("form", { method: "dialog" }, html("h2", {}, "Copy this"), area, html("footer", {}, html("button", { class: "button" }, "Close")));
    const dialog = html("dialog", { close: () => dialog.remove() }, form);
    document.body.append(dialog);
    dialog.showModal();
    area.select();
  }
}

async function copyFrom(address) {
  try {
    await copy(await (await request(address)).text());
  } catch (error) {
    toast(explain(error));
  }
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (button?.dataset.open) open(button);
  if (button?.dataset.copy) copy(button.dataset.copy);
  if (button?.dataset.copyFrom) copyFrom(button.dataset.copyFrom);
  if (button?.hasAttribute("data-close")) button.closest("dialog").close();
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(target) && !button?.dataset.open;
});

document.addEventListener("keydown", (event) => {
  const menu = document.querySelector(".menu[open]");
  if (event.key === "Escape" && menu) {
    menu.open = false;
    menu.querySelector("summary").focus();
  }
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.target.form?.querySelector(".primary")?.click();
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.hasAttribute("data-act")) return;
  event.preventDefault();
  act(form, form.querySelector("button:not([type=button])"));
});
