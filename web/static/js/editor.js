// Numbers the lines of the YAML editor, and leads to the one that an error names.

import { html, refill } from "./dom.js";

const area = document.querySelector(".editor textarea");

if (area) {
  const numbers = document.querySelector(".line-numbers");
  const fewestRows = area.rows;
  const lines = () => area.value.split("\n");
  // The field grows with its text, so the numbers never scroll apart from it.
  const number = (wrong) => {
    refill(numbers, lines().map((_, i) => html("span", { class: i + 1 === wrong && "wrong" }, `${i + 1}`)));
    area.rows = Math.max(fewestRows, numbers.childElementCount + 1);
  };
  const wrong = Number(area.form.querySelector("[role=alert]")?.textContent.match(/\bline (\d+):/)?.[1]);
  number(wrong);
  if (wrong) {
    const start = lines().slice(0, wrong - 1).reduce((length, line) => length + line.length + 1, 0);
    area.setSelectionRange(start, start);
    area.focus({ preventScroll: true });
  }
  area.addEventListener("input", () => lines().length !== numbers.childElementCount && number());
}
