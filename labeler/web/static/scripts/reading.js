// A text that is too long for its frame opens at what matters: its own part, or the last exchange.

const CONTEXT_PX = 40;
const opened = new WeakSet();

function openAll() {
  for (const frame of document.querySelectorAll(".words, .shown-item")) {
    const start = frame.querySelector("[data-start]");
    if (!start || opened.has(frame)) continue;
    opened.add(frame);
    const { top, height } = frame.getBoundingClientRect();
    const below = start.getBoundingClientRect().top - top;
    if (below > height / 2) frame.scrollTop += below - CONTEXT_PX;
  }
}

openAll();
new MutationObserver(openAll).observe(document.body, { childList: true, subtree: true });
