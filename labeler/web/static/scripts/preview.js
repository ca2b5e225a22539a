// The new project's preview follows each correction without a page load.

const form = document.getElementById("draft");
const understood = document.getElementById("understood");
let inFlight;

form.addEventListener("change", async ({ target }) => {
  if (!understood.contains(target) && target.name !== "show_ids") return;
  inFlight?.abort();
  const { signal } = (inFlight = new AbortController());
  const body = new URLSearchParams(new FormData(form));
  const classesSent = form.elements.classes.value;
  understood.ariaBusy = "true";
  try {
    const reply = await fetch(form.action, { method: "POST", body, signal, redirect: "error" });
    if (!reply.ok) throw new Error(reply.statusText);
    show(new DOMParser().parseFromString(await reply.text(), "text/html"), classesSent);
  } catch {
    if (!signal.aborted) form.submit(); // a page load shows what went wrong
  }
});

// A second click would be refused, for a name that the first one has just taken.
form.addEventListener("submit", () => {
  inFlight?.abort();
  setTimeout(() => (form.elements.create.disabled = true));
});
addEventListener("pageshow", () => (form.elements.create.disabled = false));

function show(page, classesSent) {
  const focused = document.activeElement.id;
  for (const id of ["understood", "sample", "refusal"]) {
    const [old, fresh] = [document.getElementById(id), page.getElementById(id)];
    old.innerHTML = fresh.innerHTML;
    old.hidden = fresh.hidden;
  }
  if (form.elements.classes.value === classesSent) {
    for (const name of ["classes", "suggested"]) form.elements[name].value = page.forms.draft.elements[name].value;
  }
  understood.ariaBusy = null;
  document.getElementById(focused)?.focus({ preventScroll: true });
}
