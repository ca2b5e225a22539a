// The manager's pages: uploads with a progress bar, jobs that are under way, selections and goals.

import { get, poll, swap } from "./live.js";

function upload(event) {
  if (event.defaultPrevented) return;
  event.preventDefault();
  const form = event.currentTarget;
  const [bar, alert] = ["progress", "[role=alert]"].map((part) => form.querySelector(part));
  const busy = (now) => {
    bar.hidden = !now;
    event.submitter.disabled = now;
  };
  // fetch cannot report how much of a request has been sent.
  const request = new XMLHttpRequest();
  request.upload.onprogress = ({ loaded, total }) => (bar.value = loaded / total);
  request.upload.onload = () => bar.removeAttribute("value");
  request.onloadend = () => {
    const next = request.response?.next;
    if (next) return location.assign(next);
    busy(false);
    const cause = request.status === 413 ? "The files are too large for this server." : "The upload was cut off. Try again.";
    alert.textContent = request.response?.error?.message ?? cause;
    alert.hidden = false;
  };
  addEventListener("pageshow", () => busy(false), { once: true });
  request.open("POST", form.action);
  request.setRequestHeader("Accept", "application/json");
  request.responseType = "json";
  request.send(new FormData(form));
  alert.hidden = true;
  busy(true);
}
for (const form of document.querySelectorAll("[data-upload]")) form.addEventListener("submit", upload);

for (const zone of document.querySelectorAll(".drop")) {
  const input = zone.querySelector("input");
  for (const type of ["dragover", "dragleave", "drop"]) {
    zone.addEventListener(type, (event) => {
      event.preventDefault();
      zone.classList.toggle("over", type === "dragover");
      if (type !== "drop" || !event.dataTransfer.files.length) return;
      const first = new DataTransfer();
      first.items.add(event.dataTransfer.files[0]);
      input.files = first.files;
      input.dispatchEvent(new Event("change", { bubbles: true }));
    });
  }
}

const pending = [...document.querySelectorAll("[data-pending]")];
if (pending.length) {
  const fetchPage = async () => (await get(location.href, "text/html")).text();
  poll(700, fetchPage, (html) => {
    const page = new DOMParser().parseFromString(html, "text/html");
    const fresh = pending.map((job) => page.getElementById(job.id));
    pending.forEach((job, at) => swap(job, fresh[at]?.innerHTML ?? "Ended."));
    // Loading the page again would drop a file that has been chosen meanwhile.
    const choosing = [...document.querySelectorAll("[type=file]")].some((input) => input.value);
    if (fresh.every(Boolean) || choosing) return true;
    location.reload();
    return false;
  });
}

const selectAll = document.getElementById("select-all");
if (selectAll) {
  const boxes = [...document.querySelectorAll("[type=checkbox][name=row]")];
  selectAll.hidden = false;
  selectAll.form.addEventListener("change", ({ target }) => {
    if (target === selectAll) for (const box of boxes) box.checked = selectAll.checked;
    const count = boxes.filter((box) => box.checked).length;
    selectAll.checked = count === boxes.length;
    selectAll.indeterminate = count > 0 && !selectAll.checked;
    document.getElementById("selected").textContent = `${count} selected`;
  });
}

const forGoals = document.querySelectorAll("[data-goals]");
function followGoal() {
  for (const fields of forGoals) {
    fields.hidden = fields.disabled = !fields.dataset.goals.split(" ").includes(fields.form.elements.goal.value);
  }
}
document.getElementById("goal")?.addEventListener("change", ({ target }) => {
  followGoal();
  for (const folded of document.querySelectorAll(`[data-open-for="${target.value}"]`)) folded.open = true;
});
// Going back in the browser restores the choice, but fires no change.
addEventListener("pageshow", followGoal);

// The settings share their page with other forms, each of which would drop what is typed here.
const settings = document.getElementById("settings");
const warn = (event) => event.preventDefault();
settings?.addEventListener("input", () => addEventListener("beforeunload", warn));
settings?.addEventListener("submit", () => removeEventListener("beforeunload", warn));

// To correct an inferred item's tags is to confirm them.
document.querySelector(".checking")?.addEventListener("change", ({ target }) => {
  if (target.closest(".of-tags")) target.closest("article").querySelector(".choices input").checked = true;
});
