// The new project's preview follows each correction without a page load.

const form = document.getElementById("draft");
const understood = document.getElementById("understood");
let inFlight;

// To find a class takes most of the pool, so a budget that nobody has typed grows to cover it.
let isBudgetTyped = false;
form.addEventListener("change", ({ target }) => {
  isBudgetTyped ||= target.name === "budget";
  const items = document.getElementById("find-costs")?.dataset.items;
  if (target.name === "goal" && !isBudgetTyped) {
    const { budget } = form.elements;
    budget.value = (target.value === "find" && items) || budget.defaultValue;
  }
  if (understood.contains(target) || ["show_ids", "classes", "multilabel"].includes(target.name)) update();
  // The server keeps whatever it was last sent, so that a reload loses nothing.
  else fetch(form.action, { method: "POST", body: new URLSearchParams(new FormData(form)) }).catch(() => {});
});
if (document.getElementById("reading")) update();

async function update() {
  inFlight?.abort();
  const { signal } = (inFlight = new AbortController());
  const body = new URLSearchParams(new FormData(form));
  const classesSent = form.elements.classes?.value; // A copy has its source's classes.
  understood.ariaBusy = "true";
  try {
    const reply = await fetch(form.action, { method: "POST", body, signal, redirect: "error" });
    if (!reply.ok) throw new Error(reply.statusText);
    show(new DOMParser().parseFromString(await reply.text(), "text/html"), classesSent);
    if (document.getElementById("reading")) update(); // the server waits a while before it answers
  } catch {
    if (!signal.aborted) form.submit(); // a page load shows what went wrong
  }
}

// A second click would be refused, for a name that the first one has just taken.
form.addEventListener("submit", () => {
  inFlight?.abort();
  setTimeout(() => (form.elements.create.disabled = true));
});
addEventListener("pageshow", () => (form.elements.create.disabled = false));

function show(page, classesSent) {
  const focused = document.activeElement.id;
  for (const id of ["understood", "sample", "refusal", "costs"]) {
    const [old, fresh] = [document.getElementById(id), page.getElementById(id)];
    if (!old) continue;
    old.innerHTML = fresh.innerHTML;
    old.hidden = fresh.hidden;
  }
  if (form.elements.classes && form.elements.classes.value === classesSent) {
    for (const name of ["classes", "suggested"]) form.elements[name].value = page.forms.draft.elements[name].value;
  }
  for (const select of form.querySelectorAll("[data-classes]")) {
    const chosen = select.value;
    select.replaceChildren(...page.getElementById(select.id).options);
    select.selectedIndex = Math.max(0, [...select.options].findIndex(({ value }) => value === chosen));
  }
  // Tags have another measure. The field itself stays, with whatever was typed in it.
  for (const part of ["#target label", "#target .hint"]) form.querySelector(part)?.replaceWith(page.querySelector(part));
  understood.ariaBusy = null;
  document.getElementById(focused)?.focus({ preventScroll: true });
}
