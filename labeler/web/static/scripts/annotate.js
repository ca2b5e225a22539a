// Sends the annotator page's forms without a page load. One request is under way at a time, and
// a reply counts only if its item was on the screen when the key or button was pressed.
// While a reply is slow to be saved, the next item is shown, and one reply to it may wait its turn.

import { listenForFinding, listMatches, stopFinding } from "./annotate-find.js";
import { listenForShortcuts } from "./annotate-keys.js";
import { fetchPage } from "./annotate-network.js";
import { isAhead, known, swapReady, takeParts } from "./annotate-parts.js";
import { listenForZoom } from "./annotate-zoom.js";

// The next item comes no sooner than this, so that a bouncing key or a double click answers once.
const LEAST_TURN_MS = { key: 120, pointer: 250 };
// Someone who pressed while the last item was being saved is not looking yet.
const AFTER_RUNNING_AHEAD_MS = 350;
// For a button that assistive software presses, with no key or pointer.
const UNPRESSED = { at: Infinity, by: "key" };
const POLL_MS = 3000;
const SETTLED_POLL_MS = 15000;
const PICTURES = "#stage img.picture";

const byId = (id) => document.getElementById(id);
const desk = byId("desk");
const shownQuery = () => document.querySelector("[data-query]")?.dataset.query;
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

let busy = false;
let unsaved = false;
let undoNext = false;
let queued = null;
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

function show(change) {
  const [focused, before] = [document.activeElement, shownQuery()];
  change();
  listMatches();
  if (shownQuery() !== before) {
    byId("answer").reset();
    if (focused.id === "note") return byId("note")?.blur();
  }
  if (!focused.isConnected) (byId(focused.id) ?? byId("words") ?? byId("viewer"))?.focus();
}

// Replies open in the frame that paints the item, which for pictures is once all have loaded.
function openReplies() {
  const picture = [...document.querySelectorAll(PICTURES)].find(({ naturalWidth }) => !naturalWidth);
  const query = shownQuery();
  seenFrom = Infinity;
  desk.ariaBusy = "true";
  const open = () => requestAnimationFrame(() => {
    if (query !== shownQuery() || (busy && !isAhead())) return;
    seenFrom = performance.now() + (ranAhead ? AFTER_RUNNING_AHEAD_MS : 0);
    ranAhead = false;
    desk.ariaBusy = String(busy);
  });
  if (!picture) return open();
  let failed = false;
  picture.onload = () => {
    if (failed) say("");
    if (picture.isConnected) openReplies();
  };
  picture.onerror = () => {
    failed = true;
    say("The picture did not load. Trying again…", "warn");
    setTimeout(() => picture.isConnected && picture.setAttribute("src", picture.src), 1000);
  };
  if (picture.complete) picture.onerror();
}

// Fetching the picture first lets the old item stay until the new one can be drawn whole.
function preloadPictures(page) {
  const load = (picture) => Object.assign(new Image(), { src: picture.getAttribute("src") }).decode();
  return Promise.race([Promise.allSettled([...page.querySelectorAll(PICTURES)].map(load)), pause(2000)]);
}

/** With `movesOn`, the body replies to the item shown, and the one held ready is likely next. */
async function go(address, body, movesOn = false) {
  [busy, unsaved, desk.ariaBusy] = [true, Boolean(body), "true"];
  requests += 1;
  body?.set("known", known());
  let mayShowNext = movesOn && known();
  const soonest = pause(body ? LEAST_TURN_MS[pressed.by] : 0).then(() => {
    if (!mayShowNext) return;
    document.querySelector(".sending")?.classList.remove("sending");
    show(swapReady);
    openReplies();
  });
  const slow = setTimeout(say, 400, body ? "Saving…" : "Loading…");
  const { page, refusal } = await fetchPage(address, body, (cause) => {
    clearTimeout(slow);
    mayShowNext = false;
    if (isAhead() && !queued) show(swapReady);
    say(`${body ? "Not saved yet. " : ""}${cause} Trying again…`, "warn");
  });
  clearTimeout(slow);
  mayShowNext = unsaved = false;
  const said = page?.getElementById("said");
  const seen = isAhead() && shownQuery();
  if (page) {
    await Promise.all([soonest, preloadPictures(page)]);
    show(() => takeParts(page));
    say(said.textContent, said.classList[1]);
  } else {
    if (isAhead()) show(swapReady);
    say(`${body ? "Not saved. " : ""}${refusal.message}`, "error");
    if (refusal.status === 401) offerSignIn();
  }
  document.querySelector(".sending")?.classList.remove("sending");
  [busy, askedAt] = [false, performance.now()];
  const [isSaved, undo, next] = [said?.classList.contains("good"), undoNext, queued];
  [undoNext, queued] = [false, null];
  if (next && isSaved) return go(address, next, next.get("query") === shownQuery());
  if (undo && isSaved && !byId("undo-button").disabled) {
    return go(address, new URLSearchParams(new FormData(byId("undo"))));
  }
  if (seen === shownQuery() && seenFrom < Infinity) desk.ariaBusy = "false";
  else openReplies();
  pollWhileIdle();
}

// A reply that has not been sent is simply dropped.
function undoWhileBusy() {
  if (queued) document.querySelector(".sending")?.classList.remove("sending");
  else undoNext = true;
  queued = null;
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
  const soon = ["waiting", "blocked", "paused", "preparing"].includes(why);
  pollTimer = setTimeout(async () => {
    // A tab that nobody is looking at must not take an item.
    if (!document.hidden && !busy) {
      const sent = requests;
      const { page, refusal } = await fetchPage(desk.dataset.address);
      if (sent !== requests) return;
      if (refusal) say(refusal.message, "error");
      if (page) {
        show(() => takeParts(page));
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
  const isReply = form.id === "answer";
  if (busy && form.id === "undo") {
    undoWhileBusy();
  } else if (busy && (!isReply || !isAhead() || queued || undoNext || seenFrom === Infinity)) {
    ranAhead = true;
  } else if (isReply && pressed.at < seenFrom && seenFrom < Infinity) {
    say("Too quick, so not counted. Look at this item first.");
  } else if (!isReply || submitter?.id === "skip-button" || seenFrom < Infinity) {
    // An item whose picture does not load can be skipped, and not answered.
    submitter?.classList.add("sending");
    const body = new URLSearchParams(new FormData(form, submitter));
    if (busy) queued = body;
    else go(desk.dataset.address, body, isReply);
  }
  if (isReply) stopFinding();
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
  if (busy) undoWhileBusy();
});
listenForFinding();
listenForZoom(desk);
openReplies();
pollWhileIdle();
