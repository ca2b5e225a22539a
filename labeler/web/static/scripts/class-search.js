// Which classes some typed text means, best first.

/** `Card_arrival`, `cardArrival` and `card arrivál` are all "card arrival". */
function inWords(text) {
  const plain = text.normalize("NFKD").replace(/\p{M}/gu, "").replace(/(?<=\p{Ll})(?=\p{Lu})/gu, " ");
  return plain.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, " ").trim();
}

export function searchable(name, meaning) {
  return { exact: name.toLowerCase(), name: ` ${inWords(name)}`, meaning: ` ${inWords(meaning)}` };
}

// From the closest kind of match to the loosest. Each term has a space before it.
const KINDS = [
  ({ exact }, terms, typed) => exact === typed,
  ({ exact }, terms, typed) => exact.startsWith(typed),
  ({ name }, terms) => terms.length && name.startsWith(terms.join("")),
  ({ name }, terms) => terms.length && terms.every((term) => name.includes(term)),
  ({ name }, terms) => terms.length && terms.every((term) => name.replaceAll(" ", "").includes(term.trim())),
  ({ name, meaning }, terms) => terms.length && terms.every((term) => (name + meaning).includes(term)),
];

/** Classes that match equally well keep their order. */
export function ranked(classes, text, byNameOnly = false) {
  const typed = text.toLowerCase();
  const terms = inWords(typed).split(" ").filter(Boolean).map((term) => ` ${term}`);
  const kinds = byNameOnly ? KINDS.slice(0, -1) : KINDS;
  return classes
    .map((entry) => ({ entry, kind: kinds.findIndex((fits) => fits(entry, terms, typed)) }))
    .filter(({ kind }) => kind >= 0)
    .sort((one, other) => one.kind - other.kind)
    .map(({ entry }) => entry);
}
