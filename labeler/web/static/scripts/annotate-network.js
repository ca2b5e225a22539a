// Every request of the annotator page is safe to repeat, so one that fails is sent again.

const TIMEOUT_MS = 20000;
const WAITS_MS = [500, 1000, 2000, 4000];

/** Resolves to `{page}` or `{refusal}`, once the server has given either. */
export async function fetchPage(address, body, onTrouble = () => {}) {
  for (let attempt = 0; ; attempt += 1) {
    try {
      const response = await fetch(address, {
        method: body ? "POST" : "GET",
        body,
        headers: { Accept: "application/json" },
        signal: AbortSignal.timeout(TIMEOUT_MS),
      });
      const { page, error } = await response.json();
      if (page) return { page: new DOMParser().parseFromString(page, "text/html") };
      if (error.status < 500) return { refusal: error };
      onTrouble(error.message.replace(" Try again in a moment.", ""));
    } catch {
      onTrouble("The server cannot be reached.");
    }
    await waitOrReconnect(WAITS_MS[attempt] ?? WAITS_MS.at(-1));
  }
}

function waitOrReconnect(ms) {
  const waited = AbortSignal.timeout(ms);
  return new Promise((resolve) => {
    waited.onabort = resolve;
    addEventListener("online", resolve, { signal: waited });
  });
}
