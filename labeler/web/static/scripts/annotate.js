// Sends the annotator page's forms without a page load. Three rules keep a key on the item seen.
//
// 1. An item leaves the screen only for the person's own action on it: a reply, an undo or a link.
//    No slow or failed request takes it away, whatever the server would show in its place.
// 2. A reply counts only if its item had been drawn when the key or button went down.
// 3. An item that comes late, or to someone who keeps pressing, takes no reply for a moment.
//
// One request is under way at a time. While a reply is being saved, the item held ready is shown,
// and one more action may wait.

import { listenForFinding, listMatches, stopFinding } from "./annotate-find.js";
import { listenForShortcuts } from "./annotate-keys.js";
import { fetchPage } from "./annotate-network.js";
import { forgetDraft, keepDraft, notedItem, putDraftAway, restoreDraft } from "./annotate-note.js";
import { known, queryOn, showReady, takeParts } from "./annotate-parts.js";
import { drawQuestions, listenForQuestions, restartQuestions } from "./annotate-questions.js";
import { drawTags, forgetTags, keepTags, listenForTags, putTagsAway, restoreTags } from "./annotate-tags.js";

// The next item comes no sooner than this, so that a bouncing key or a double click answers once.
const LEAST_GAP_MS = { key: 120, pointer: 250 };
// An item that comes later than this after the press that asked for it takes the person by surprise.
const PROMPT_MS = 500;
// How long such an item is on the screen before it takes a reply.
const LOOK_MS = 400;
// For a button that assistive software presses, with no key or pointer.
const UNPRESSED = { at: Infinity, by: "key" };
const UNASKED = -Infinity;
const POLL_MS = 3000;
const SETTLED_POLL_MS = 15000;
const PICTURES = "#stage img.picture";

const byId = (id) => document.getElementById(id);
const desk = byId("desk");
const shownQuery = () => queryOn(document);
const shownItem = () => byId("item-id")?.textContent;
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// An action is `{address, body, isReply, item, draft, pressedAt, gap}`. The `body` is a function, since
// an undo that waits learns what to undo from the reply before it.
let underWay = null;
let waiting = null;
// The action that the person took on what the screen shows. Only its outcome may replace the item.
let leftBy = null;
// From when a press counts. An item whose picture does not load can be skipped, and not answered.
let opensAt = { skip: Infinity, answer: Infinity };
let isOpen = false;
let keepsPressing = false;
let pressed = UNPRESSED;
// The press that last moved on to another question.
let stepped = null;
let requests = 0;
let renewedAt = performance.now();
let pollTimer;

function say(text, tone = "") {
  const line = byId("said");
  if (line.textContent === text && ["warn", "error"].includes(tone)) return;
  line.className = `said ${tone}`;
  line.replaceChildren(Object.assign(document.createElement("span"), { textContent: text }));
}

const markBusy = () => (desk.ariaBusy = String(Boolean(underWay) || !isOpen));

/** Change the page, and keep the focus and the item in view. */
function redraw(change) {
  const [focused, before] = [document.activeElement, shownQuery()];
  change();
  drawTags();
  drawQuestions();
  listMatches();
  if (shownQuery() !== before && byId("stage").getBoundingClientRect().top < 0) byId("stage").scrollIntoView();
  if (!focused.isConnected) (byId(focused.id) ?? byId("words") ?? byId("viewer"))?.focus({ preventScroll: true });
}

/** Let the screen take replies, from the frame that draws it. `askedAt` is the press that it answers. */
function openScreen(askedAt) {
  const times = { skip: Infinity, answer: Infinity };
  [leftBy, opensAt, isOpen] = [null, times, false];
  markBusy();
  document.querySelector(".sending")?.classList.remove("sending");
  restoreDraft();
  restoreTags();
  restartQuestions();
  listMatches();
  const open = (reply) => requestAnimationFrame(async () => {
    if (times !== opensAt) return;
    const wait = keepsPressing || performance.now() - askedAt > PROMPT_MS ? LOOK_MS : 0;
    times[reply] = performance.now() + wait;
    if (reply === "skip") return;
    keepsPressing = false;
    if (wait) await pause(wait + 1);
    isOpen ||= times === opensAt;
    markBusy();
  });
  open("skip");
  whenPicturesLoad(() => open("answer"));
}

function whenPicturesLoad(then) {
  const picture = [...document.querySelectorAll(PICTURES)].find(({ naturalWidth }) => !naturalWidth);
  if (!picture) return then();
  let failed = false;
  picture.onload = () => {
    if (failed) say("");
    if (picture.isConnected) whenPicturesLoad(then);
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

/** The person acts on what the screen shows. */
function act({ address = desk.dataset.address, body = () => null, isReply = false }) {
  const pressedAt = underWay ? UNASKED : Math.min(pressed.at, performance.now());
  const gap = LEAST_GAP_MS[pressed.by];
  if (!leftBy) {
    putDraftAway();
    putTagsAway();
  }
  leftBy = { address, body, isReply, item: shownItem(), draft: notedItem(), pressedAt, gap };
  if (underWay) waiting = leftBy;
  else carryOut(leftBy);
}

/** `earlier` is what went wrong with the action before, which this one's outcome must not hide. */
async function carryOut(action, earlier = "") {
  underWay = action;
  requests += 1;
  markBusy();
  const { page, refusal } = await send(action);
  const said = page?.getElementById("said");
  const isDone = Boolean(said?.classList.contains("good"));
  if (isDone && action.isReply) {
    forgetDraft(action.draft);
    forgetTags(action.draft);
  }
  if (page) await preloadPictures(page);
  // An undo that waits is dropped if there is nothing to undo. This outcome is shown in its place.
  const canUndo = isDone && !page.getElementById("undo-button")?.disabled;
  if (waiting && !waiting.isReply && !canUndo) [waiting, leftBy] = [null, action];
  if (page) {
    keepDraft(page);
    keepTags(page);
    redraw(() => takeParts(page, leftBy !== action));
  }

  const isElsewhere = !isDone && action.isReply && action.item && action.item !== shownItem();
  const outcome = said?.textContent ?? `${action.body() ? "Not saved. " : ""}${refusal.message}`;
  const text = `${earlier} ${isElsewhere ? `Item ${action.item}: ` : ""}${outcome}`.trim();
  say(text, earlier || refusal ? "error" : said.classList[1]);
  if (refusal?.status === 401) offerSignIn();

  const next = waiting;
  [underWay, waiting, renewedAt] = [null, null, performance.now()];
  if (next) return carryOut(next, isDone ? "" : text);
  if (leftBy) openScreen(isDone ? action.pressedAt : UNASKED);
  markBusy();
  pollWhileIdle();
}

/** It shows the item held ready, if a reply is neither saved nor in trouble by the least gap. */
async function send(action) {
  const body = action.body();
  body?.set("known", known());
  let mayMoveOn = action.isReply && known();
  const leastGap = pause(body ? action.gap : 0).then(() => {
    if (!mayMoveOn || leftBy !== action) return;
    redraw(showReady);
    openScreen(action.pressedAt);
  });
  const slow = setTimeout(say, 400, body ? "Saving…" : "Loading…");
  const outcome = await fetchPage(action.address, body, (cause) => {
    clearTimeout(slow);
    mayMoveOn = false;
    say(`${body ? "Not saved yet. " : ""}${cause} Trying again…`, "warn");
  });
  clearTimeout(slow);
  mayMoveOn = false;
  await leastGap;
  return outcome;
}

const fieldsOf = (form, submitter) => new URLSearchParams(new FormData(form, submitter));

/** Whether the latest press counts for the item shown, as a "skip" or toward an "answer". */
function isInTime(kind) {
  if (leftBy || opensAt[kind] === Infinity) keepsPressing = true;
  else if (pressed.at < opensAt[kind]) say("Too quick, so not counted. Look at this item first.");
  else return true;
  return false;
}

/** A bouncing key or a double click answers one question, and not the next too. */
function mayAnswerQuestion() {
  if (!isInTime("answer")) return false;
  const { at, by, key } = pressed;
  if (stepped?.by === by && stepped.key === key && at > stepped.at && at - stepped.at < LEAST_GAP_MS[by]) {
    say("Too quick, so not counted. Look at this question first.");
    return false;
  }
  stepped = pressed;
  return true;
}

function reply(form, submitter) {
  if (isInTime(submitter?.id === "skip-button" ? "skip" : "answer")) {
    submitter?.classList.add("sending");
    const fields = fieldsOf(form, submitter);
    act({ body: () => fields, isReply: true });
  }
  stopFinding();
}

/** It takes back one key: an answer to an earlier question, or else the last reply. */
function undo() {
  if (!leftBy && stepBack()) return;
  if (waiting?.isReply) {
    waiting = null; // It has not been sent, so there is nothing to take back.
    openScreen(UNASKED);
  } else if (!waiting) {
    act({ body: () => fieldsOf(byId("undo")) });
  }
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
    if (!document.hidden && !underWay) {
      const sent = requests;
      const { page, refusal } = await fetchPage(desk.dataset.address);
      if (sent !== requests) return;
      if (refusal) say(refusal.message, "error");
      if (page) redraw(() => takeParts(page, false));
      if (shownQuery()) openScreen(UNASKED);
      renewedAt = performance.now();
    }
    pollWhileIdle();
  }, soon ? POLL_MS : SETTLED_POLL_MS);
}

// Someone who is still at work on an item keeps it. Someone who walks away does not.
function renewLease() {
  const share = (performance.now() - renewedAt) / 1000 / desk.dataset.lease;
  if (underWay || !shownQuery() || share < 0.3 || share > 0.95) return;
  renewedAt = performance.now();
  fetchPage(desk.dataset.address);
}

desk.addEventListener("submit", (event) => {
  event.preventDefault();
  const { target: form, submitter } = event;
  if (form.id === "answer") reply(form, submitter);
  else if (form.id === "undo") undo();
  else if (!underWay) act({ body: () => fieldsOf(form) });
  pressed = UNPRESSED;
});

desk.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-in-place]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if (underWay) keepsPressing = true;
  else act({ address: link.href });
  pressed = UNPRESSED;
});

// A press counts from when it went down, not from when it ended or a busy page came to handle it.
addEventListener("keydown", ({ timeStamp, key }) => (pressed = { at: timeStamp, by: "key", key }), true);
addEventListener("pointerdown", ({ timeStamp }) => (pressed = { at: timeStamp, by: "pointer" }), true);
for (const sign of ["pointermove", "scroll", "input"]) addEventListener(sign, renewLease, true);
addEventListener("beforeunload", (event) => underWay?.body() && event.preventDefault());

listenForShortcuts(desk, () => (underWay ? undo() : stepBack()));
listenForTags(desk, () => isInTime("answer"));
const stepBack = listenForQuestions(desk, { mayAnswer: mayAnswerQuestion, moved: stopFinding });
listenForFinding();
openScreen(performance.now());
pollWhileIdle();
