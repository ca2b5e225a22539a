// The annotator page's `data-part` elements, and those of the item that it holds ready.

const REPLIES_LISTED = 10;

const byId = (id) => document.getElementById(id);
const parts = [...document.querySelectorAll("[data-part]")];
const rendered = new Map(parts.map((part) => [part.id, part.outerHTML]));

// Its parts belong to this document, so its picture loads while they wait outside the page.
let ready = null;

/** What the server needs in order to send only what is new. Empty with no item ready. */
export const known = () => ready?.known ?? "";

export const isAhead = () => Boolean(ready?.isShown);

/** Show the item held ready; a second call brings back the one that it replaced. */
export function swapReady() {
  ready.isShown = !ready.isShown;
  for (const part of ready.parts) {
    const [nodes, html] = [[...byId(part.id).childNodes], rendered.get(part.id)];
    byId(part.id).replaceChildren(...part.nodes);
    rendered.set(part.id, part.html);
    Object.assign(part, { nodes, html });
  }
}

/** Take a whole page, or the parts that one round changes. */
export function takeParts(page) {
  const newest = page.querySelector("#newest li");
  if (newest) {
    if (!isAhead()) swapReady();
    listReply(newest);
  } else {
    byId("guidelines").hidden = page.getElementById("guidelines").hidden;
    for (const token of document.querySelectorAll("[name=csrf_token]")) {
      token.value = page.querySelector("[name=csrf_token]").value;
    }
  }
  for (const id of rendered.keys()) {
    const part = page.getElementById(id);
    if (!part || part.outerHTML === rendered.get(id)) continue;
    rendered.set(id, part.outerHTML);
    for (const { name, value } of part.attributes) byId(id).setAttribute(name, value);
    byId(id).replaceChildren(...part.childNodes);
  }
  holdReady(page.getElementById("ahead"));
}

function holdReady(template) {
  ready = template && {
    known: template.dataset.known,
    parts: [...document.importNode(template.content, true).children].map((part) => (
      { id: part.id, nodes: [...part.childNodes], html: part.outerHTML }
    )),
  };
}

function listReply(entry) {
  const list = byId("recent").querySelector("ol");
  list.prepend(entry);
  list.children[REPLIES_LISTED]?.remove();
  rendered.set("recent", null);
}
