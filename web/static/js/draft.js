// Keeps what is typed into a form[data-draft] until the server has taken it, so that
// neither Back nor an ended session loses it. It lasts as long as the tab, or until a sign-out.

const form = document.querySelector("form[data-draft]");
const key = `draft ${location.pathname}`;

// The server says in a cookie that it has taken the form that this tab last sent.
const sent = sessionStorage.getItem("sent");
sessionStorage.removeItem("sent");
if (sent && document.cookie.split("; ").includes("bisectd_taken=yes")) sessionStorage.removeItem(sent);
document.querySelector(".account form")?.addEventListener("submit", () => sessionStorage.clear());

// "once" belongs to the page, and not to what was typed.
const fields = () => [...new FormData(form)].filter(([name]) => name !== "once");
const keep = () => sessionStorage.setItem(key, JSON.stringify({ query: location.search, fields: fields() }));
const forget = () => sessionStorage.removeItem(key);

function restore() {
  const draft = JSON.parse(sessionStorage.getItem(key));
  if (draft?.query !== location.search || JSON.stringify(draft.fields) === JSON.stringify(fields())) return;
  for (const [name, value] of draft.fields) {
    const field = form.elements[name];
    if (!field || field.value === value) continue;
    field.value = value;
    field.closest?.("details")?.setAttribute("open", "");
  }
  const notice = document.getElementById("draft");
  notice.hidden = false;
  notice.querySelector("button").addEventListener("click", () => {
    forget();
    location.replace(location.pathname + location.search);
  });
}

if (form) {
  if (form.querySelector("[role=alert]")) {
    // This page answers a form. Coming back to it must not send that again, over what was typed since.
    history.replaceState(null, "", location.href);
    keep();
  } else {
    restore();
  }
  form.addEventListener("input", keep);
  form.addEventListener("submit", () => {
    keep();
    sessionStorage.setItem("sent", key);
    document.cookie = "bisectd_taken=; Path=/; Max-Age=0";
  });
  form.querySelector("[data-discard]")?.addEventListener("click", forget);
}
