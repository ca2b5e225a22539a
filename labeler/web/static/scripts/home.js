// The list of projects follows their progress.

import { get, poll, swap } from "./live.js";

const PAUSE_MS = 4000;

async function currentList() {
  const page = await (await get(location.href, "text/html")).text();
  return new DOMParser().parseFromString(page, "text/html").getElementById("projects");
}

const list = document.getElementById("projects");
setTimeout(poll, PAUSE_MS, PAUSE_MS, currentList, (fresh) => swap(list, fresh.innerHTML));
