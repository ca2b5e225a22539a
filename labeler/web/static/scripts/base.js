// What every page gets: local times, copy buttons, the tabs' menu, confirmations and a check on a file's size.

const localTime = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
for (const time of document.querySelectorAll("time[datetime]")) {
  time.textContent = localTime.format(new Date(time.dateTime));
}

for (const button of document.querySelectorAll("[data-copy]")) {
  button.hidden = !navigator.clipboard;
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(document.getElementById(button.dataset.copy).textContent);
    button.textContent = "Copied";
  });
}

function closeTabMenu({ type, key, target }) {
  const menu = document.querySelector(".more-tabs[open]");
  if (menu && (type === "click" ? !menu.contains(target) : key === "Escape")) menu.open = false;
}
for (const type of ["click", "keydown"]) document.addEventListener(type, closeTabMenu);

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm ?? event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

// A double click sends a form once.
const RESEND_MS = 2000;
const sentAt = new WeakMap();
addEventListener("submit", (event) => {
  const { target: form, timeStamp } = event;
  if (event.defaultPrevented || form.method !== "post") return;
  if (timeStamp - sentAt.get(form) < RESEND_MS) event.preventDefault();
  else sentAt.set(form, timeStamp);
});

document.addEventListener("change", ({ target }) => {
  const limit = Number(target.dataset.maxBytes);
  if (!limit) return;
  const size = [...target.files].reduce((sum, file) => sum + file.size, 0);
  const megabytes = Math.floor(limit / 2 ** 20).toLocaleString("en");
  target.setCustomValidity(size > limit ? `An upload may be at most ${megabytes} MB.` : "");
  target.reportValidity();
});

// Magnified pixel arrays stay crisp; photos stay smooth.
function markPixels(image) {
  if (!image.matches?.("img.picture") || !image.naturalWidth) return;
  image.classList.toggle("pixels", Math.max(image.naturalWidth, image.naturalHeight) <= 128);
}
document.addEventListener("load", ({ target }) => markPixels(target), true);
document.querySelectorAll("img.picture").forEach(markPixels);
