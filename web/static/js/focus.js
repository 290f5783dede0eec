// Keeps the keyboard's place when an update takes away the element that has the focus.

const region = document.getElementById("live");
const GROUP = ".actions, .acts, .pager";
const controls = (group) => [...group.querySelectorAll("button, a[href], summary")].filter((control) => control.checkVisibility());

// trail holds the element that last had the focus and its ancestors, and place its index in its group of controls.
let trail = [];
let place = 0;

function restore() {
  // A dialog that has just closed still has the focus if its opener is gone.
  const held = document.activeElement !== document.body && document.activeElement?.checkVisibility();
  if (trail.length === 0 || held) return;
  const nearest = trail.find((element) => element.isConnected && element.checkVisibility());
  const group = nearest.matches(GROUP) ? controls(nearest) : [];
  // Never a control of another row, which a second Enter would press.
  const next = group[Math.min(place, group.length - 1)] ?? nearest;
  if (next.tabIndex < 0) next.tabIndex = -1;
  next.focus({ preventScroll: true });
}

region.addEventListener("focusin", ({ target }) => {
  trail = [];
  for (let element = target; region.contains(element); element = element.parentElement) trail.push(element);
  const group = target.closest(GROUP);
  place = group ? Math.max(0, controls(group).indexOf(target)) : 0;
});
// A reader who moves on is not pulled back.
const leave = () => document.querySelector("dialog[open]") || (trail = []);
document.addEventListener("pointerdown", leave);
document.addEventListener("keydown", ({ key }) => key === "Tab" && leave());
document.addEventListener("close", restore, true);
// An element that is hidden or made unfit gives up the focus only at the next frame.
region.addEventListener("focusout", () => setTimeout(restore));
new MutationObserver(restore).observe(region, { childList: true, subtree: true });
