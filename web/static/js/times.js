// Shows times as people read them, in the reader's time zone.

const relative = new Intl.RelativeTimeFormat("en");
const day = new Intl.DateTimeFormat("en", { dateStyle: "medium" });
const minute = new Intl.DateTimeFormat("en", { weekday: "short", month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
const exact = new Intl.DateTimeFormat("en", { dateStyle: "medium", timeStyle: "long", hourCycle: "h23" });

const utcDay = new Intl.DateTimeFormat("en", { dateStyle: "medium", timeZone: "UTC" });

// A date without a time is read as midnight in UTC, and is the same day for every reader.
const isDate = (text) => !text.includes("T");

export const dayOf = (text) => (isDate(text) ? utcDay : day).format(new Date(text));

function ago(time) {
  const seconds = (time - Date.now()) / 1000;
  for (const [unit, size, most] of [["minute", 60, 90], ["hour", 3600, 36], ["day", 86400, 14]]) {
    const amount = Math.round(seconds / size);
    if (Math.abs(seconds) < 50) return seconds > 5 ? "in under a minute" : "just now";
    if (Math.abs(amount) <= most) return relative.format(amount, unit);
  }
  return day.format(time);
}

export function localise(root) {
  for (const element of root.querySelectorAll("time")) {
    const time = new Date(element.dateTime);
    const dated = isDate(element.dateTime);
    const text = dated ? dayOf(element.dateTime) : element.hasAttribute("data-exact") ? minute.format(time) : ago(time);
    if (element.textContent !== text) element.textContent = text;
    if (!dated) element.title ||= exact.format(time);
  }
}

localise(document);
setInterval(() => localise(document), 20_000);
