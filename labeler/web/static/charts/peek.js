// The item under the pointer of a map. Where no server can be asked, the map has plain labels.

const SETTLE_MS = 60;
const GAP = 14;

/** Returns what to call with a hovered point that has its row as `customdata`, or with nothing. */
export function peeker(plot) {
  const address = plot.closest("[data-peek]")?.dataset.peek;
  if (!address) return undefined;
  const card = Object.assign(document.createElement("div"), { className: "peek", hidden: true });
  plot.after(card);
  let timer, asking;

  async function show({ customdata: row, bbox }, signal) {
    const reply = await fetch(address + row, { signal, redirect: "manual" });
    if (!reply.ok) return;
    card.innerHTML = await reply.text();
    card.hidden = false;
    const left = Math.min(bbox.x0 - card.offsetWidth / 2, plot.clientWidth - card.offsetWidth);
    const above = bbox.y0 > plot.clientHeight / 2;
    card.style.left = `${plot.offsetLeft + Math.max(left, 0)}px`;
    card.style.top = `${plot.offsetTop + (above ? bbox.y0 - card.offsetHeight - GAP : bbox.y1 + GAP)}px`;
  }

  return (point) => {
    clearTimeout(timer);
    asking?.abort();
    card.hidden = true;
    if (point?.customdata === undefined) return;
    asking = new AbortController();
    // A glimpse that fails is not worth a message.
    timer = setTimeout(() => show(point, asking.signal).catch(() => {}), SETTLE_MS);
  };
}
