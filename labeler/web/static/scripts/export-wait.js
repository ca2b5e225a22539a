// Starts a download once it is up to date, and meanwhile says what it waits for.

import { get, poll } from "./live.js";

const PAUSE_MS = 500;
const byId = (id) => document.getElementById(id);

function show({ ready, step, failed }) {
  byId("step").textContent = ready ? "Your download has started." : step;
  byId("export-progress").hidden = ready || failed;
  if (!ready) return true;
  document.querySelector("#waiting h2").textContent = "The export is ready";
  location.assign(byId("waiting").dataset.download);
  return false;
}

poll(PAUSE_MS, async () => (await get(byId("waiting").dataset.progress)).json(), show);
