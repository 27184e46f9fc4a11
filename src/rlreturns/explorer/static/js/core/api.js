// Asks the server, which asks the library.

import { showMessage } from "./messages.js";

const NOTICEABLE = 400; // Milliseconds of waiting, after which what is out of date fades.

/** Post `body` (settings, or a file) and return the answer. A refusal is thrown, with its message. */
export async function post(path, body = {}) {
  let response;
  try {
    response = await fetch(`api/${path}`, { method: "POST", body: body instanceof Blob ? body : JSON.stringify(body) });
  } catch {
    throw new Error("The explorer does not answer. Start it again with: rlreturns explore");
  }
  const answer = await response.json().catch(() => ({ error: "The explorer failed. Its terminal says why." }));
  if (answer.error) throw new Error(answer.error);
  return answer;
}

/**
 * Return a function that asks `path` and passes the answer to `draw`, unless a newer one has been drawn already.
 *
 * While a question is out, only the newest of those that follow is kept. It goes when the answer comes, or after
 * `patience` milliseconds if that is sooner. `busy` is an element whose figures fade while they are out of date:
 * during a long wait, and after a refusal.
 */
export function channel(path, signal, draw, { patience = 200, busy, refused } = {}) {
  let asked = 0;
  let drawn = 0;
  let waiting = null;
  let open = true;
  let fading;

  function markBusy(waits) {
    if (!busy) return;
    busy.ariaBusy = waits;
    clearTimeout(fading);
    if (waits) fading = setTimeout(() => busy.classList.add("stale"), NOTICEABLE);
    else busy.classList.remove("stale");
  }

  async function send() {
    if (!open || !waiting || signal.aborted) return;
    const { settings, ticket } = waiting;
    [waiting, open] = [null, false];
    let released = false;
    const release = () => {
      if (released) return;
      released = open = true;
      send();
    };
    if (Number.isFinite(patience)) setTimeout(release, patience);
    const outcome = await post(path, settings).catch((error) => error);
    release();
    if (ticket < drawn || signal.aborted) return;
    drawn = ticket;
    busy?.classList.toggle("refused", outcome instanceof Error);
    if (outcome instanceof Error) (refused ?? ((text) => showMessage(path, text)))(outcome.message);
    else {
      showMessage(path, null);
      draw(outcome, settings);
    }
    if (ticket === asked) markBusy(false);
  }

  return (settings) => {
    waiting = { settings, ticket: ++asked };
    markBusy(true);
    send();
  };
}

/** Ask `path` whenever the named state changes, draw the answer, and keep that state in the address. */
export function follow(store, names, path, draw, options) {
  const drawAndSave = (answer, settings) => {
    draw(answer, settings);
    store.save(settings);
  };
  store.watch(names, channel(path, store.signal, drawAndSave, options));
}
