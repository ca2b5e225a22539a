// Sends the annotator page's forms without a page load. One request is under way at a time, and
// a reply counts only if its item was on the screen when the key or button was pressed.

import { listenForShortcuts } from "./annotate-keys.js";
import { fetchPage } from "./annotate-network.js";
import { listenForZoom } from "./annotate-zoom.js";

// The next item comes no sooner than this, so that a bouncing key or a double click answers once.
const LEAST_TURN_MS = { key: 120, pointer: 250 };
// Someone who pressed while the last item was being saved is not looking yet.
const AFTER_RUNNING_AHEAD_MS = 350;
// For a button that assistive software presses, with no key or pointer.
const UNPRESSED = { at: Infinity, by: "key" };
const POLL_MS = 3000;
const SETTLED_POLL_MS = 15000;

const byId = (id) => document.getElementById(id);
const desk = byId("desk");
const shownQuery = () => document.querySelector("[data-query]")?.dataset.query;
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const parts = [...document.querySelectorAll("[data-part]")];
const rendered = new Map(parts.map((part) => [part.id, part.outerHTML]));

let busy = false;
let unsaved = false;
let undoNext = false;
let ranAhead = false;
let requests = 0;
let seenFrom = Infinity;
let pressed = UNPRESSED;
let askedAt = performance.now();
let pollTimer;

function say(text, tone = "") {
  const line = byId("said");
  if (line.textContent === text && ["warn", "error"].includes(tone)) return;
  line.className = `said ${tone}`;
  line.replaceChildren(Object.assign(document.createElement("span"), { textContent: text }));
}

function show(page) {
  const [focused, before] = [document.activeElement, shownQuery()];
  for (const id of rendered.keys()) {
    const part = page.getElementById(id);
    if (part.outerHTML === rendered.get(id)) continue;
    rendered.set(id, part.outerHTML);
    for (const { name, value } of part.attributes) byId(id).setAttribute(name, value);
    byId(id).replaceChildren(...part.childNodes);
  }
  byId("guidelines").hidden = page.getElementById("guidelines").hidden;
  for (const token of document.querySelectorAll("[name=csrf_token]")) {
    token.value = page.querySelector("[name=csrf_token]").value;
  }
  if (shownQuery() !== before) {
    byId("skip").reset();
    if (focused.id === "note") return byId("note")?.blur();
  }
  if (!focused.isConnected) (byId(focused.id) ?? byId("words") ?? byId("viewer"))?.focus();
}

// Replies open in the frame that paints the item, which for a picture is once it has loaded.
function openReplies() {
  const [picture, query] = [byId("viewer")?.firstElementChild, shownQuery()];
  seenFrom = Infinity;
  desk.ariaBusy = "true";
  const open = () => requestAnimationFrame(() => {
    if (query !== shownQuery() || busy) return;
    seenFrom = performance.now() + (ranAhead ? AFTER_RUNNING_AHEAD_MS : 0);
    ranAhead = false;
    desk.ariaBusy = "false";
  });
  if (!picture || picture.naturalWidth) return open();
  let failed = false;
  picture.onload = () => {
    if (failed) say("");
    open();
  };
  picture.onerror = () => {
    failed = true;
    say("The picture did not load. Trying again…", "warn");
    setTimeout(() => picture.isConnected && picture.setAttribute("src", picture.src), 1000);
  };
  if (picture.complete) picture.onerror();
}

// Fetching the picture first lets the old item stay until the new one can be drawn whole.
function preloadPicture(page) {
  const source = page.querySelector("#viewer img")?.getAttribute("src");
  if (!source) return null;
  const picture = Object.assign(new Image(), { src: source });
  return Promise.race([picture.decode().catch(() => {}), pause(2000)]);
}

async function go(address, body) {
  [busy, unsaved, desk.ariaBusy] = [true, Boolean(body), "true"];
  requests += 1;
  const soonest = pause(body ? LEAST_TURN_MS[pressed.by] : 0);
  const slow = setTimeout(say, 400, body ? "Saving…" : "Loading…");
  const { page, refusal } = await fetchPage(address, body, (cause) => {
    clearTimeout(slow);
    say(`${body ? "Not saved yet. " : ""}${cause} Trying again…`, "warn");
  });
  clearTimeout(slow);
  unsaved = false;
  const said = page?.getElementById("said");
  if (page) {
    await Promise.all([soonest, preloadPicture(page)]);
    show(page);
    say(said.textContent, said.classList[1]);
  } else {
    say(`${body ? "Not saved. " : ""}${refusal.message}`, "error");
    if (refusal.status === 401) offerSignIn();
  }
  document.querySelector(".sending")?.classList.remove("sending");
  [busy, askedAt] = [false, performance.now()];
  const undo = undoNext && said?.classList.contains("good") && !byId("undo-button").disabled;
  undoNext = false;
  if (undo) return go(address, new URLSearchParams(new FormData(byId("undo"))));
  openReplies();
  pollWhileIdle();
}

function offerSignIn() {
  const link = Object.assign(document.createElement("a"), { href: desk.dataset.address });
  link.textContent = "Sign in";
  byId("said").firstChild.append(" ", link);
}

function pollWhileIdle() {
  clearTimeout(pollTimer);
  const why = document.querySelector("[data-idle]")?.dataset.idle;
  if (!why) return;
  const soon = ["waiting", "paused", "preparing"].includes(why);
  pollTimer = setTimeout(async () => {
    // A tab that nobody is looking at must not take an item.
    if (!document.hidden && !busy) {
      const sent = requests;
      const { page, refusal } = await fetchPage(desk.dataset.address);
      if (sent !== requests) return;
      if (refusal) say(refusal.message, "error");
      if (page) {
        show(page);
        askedAt = performance.now();
        openReplies();
      }
    }
    pollWhileIdle();
  }, soon ? POLL_MS : SETTLED_POLL_MS);
}

// Someone who is still at work on an item keeps it. Someone who walks away does not.
function renewLease() {
  const share = (performance.now() - askedAt) / 1000 / desk.dataset.lease;
  if (busy || !shownQuery() || share < 0.3 || share > 0.95) return;
  askedAt = performance.now();
  fetchPage(desk.dataset.address);
}

desk.addEventListener("submit", (event) => {
  event.preventDefault();
  const { target: form, submitter } = event;
  if (busy && form.id === "undo") {
    undoNext = true;
  } else if (busy) {
    ranAhead = true;
  } else if (["answer", "skip"].includes(form.id) && pressed.at < seenFrom && seenFrom < Infinity) {
    say("Too quick, so not counted. Look at this item first.");
  } else if (form.id !== "answer" || seenFrom < Infinity) {
    // An item whose picture does not load can be skipped, and not answered.
    submitter?.classList.add("sending");
    go(desk.dataset.address, new URLSearchParams(new FormData(form, submitter)));
  }
  pressed = UNPRESSED;
});

desk.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-in-place]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if (!busy) go(link.href).then(() => scrollTo(0, 0));
});

// A key's own time counts, not the time when a busy page came to handle it.
addEventListener("keydown", ({ timeStamp }) => (pressed = { at: timeStamp, by: "key" }), true);
addEventListener("click", ({ timeStamp, isTrusted, detail }) => {
  if (isTrusted) pressed = { at: timeStamp, by: detail ? "pointer" : "key" };
}, true);
for (const sign of ["pointermove", "scroll", "input"]) addEventListener(sign, renewLease, true);
addEventListener("beforeunload", (event) => unsaved && event.preventDefault());

listenForShortcuts(desk, () => {
  if (busy) undoNext = true;
});
listenForZoom(desk);
openReplies();
pollWhileIdle();
