// A view's state: named pieces of text, mirrored in the address as #/view?name=text.

export function readAddress() {
  const [, view, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/s);
  return { view, state: Object.fromEntries(new URLSearchParams(query)) };
}

export function address(view, state) {
  const query = String(new URLSearchParams(state)).replaceAll("%2C", ",");
  return `#/${view}${query && "?"}${query}`;
}

// Browsers ignore or refuse a page that rewrites its address too often, as a long drag would.
const BURST = 25;
const PERIOD = 10_000;
const SLOW = 500;
let writes = [];

export class Store {
  #defaults;
  #onSave;
  #watchers = [];
  #saved;
  #closing = new AbortController();
  #timer;

  constructor(view, defaults, state, onSave) {
    this.view = view;
    this.state = Object.fromEntries(Object.entries(defaults).map(([name, text]) => [name, state[name] ?? text]));
    this.#saved = { ...this.state };
    this.#defaults = defaults;
    this.#onSave = onSave;
  }

  /** Aborted when the view is left. */
  get signal() {
    return this.#closing.signal;
  }

  set(changes) {
    const texts = Object.entries(changes).map(([name, value]) => [name, String(value)]);
    if (texts.every(([name, text]) => this.state[name] === text)) return;
    this.state = { ...this.state, ...Object.fromEntries(texts) };
    for (const watcher of this.#watchers) watcher();
  }

  /** Call `react` with the named part of the state: now, and whenever that part changes. */
  watch(names, react) {
    let seen;
    const watcher = () => {
      const part = Object.fromEntries(names.map((name) => [name, this.state[name]]));
      const key = JSON.stringify(part);
      if (key === seen) return;
      seen = key;
      react(part);
    };
    this.#watchers.push(watcher);
    watcher();
  }

  /** Put state that has proved good into the address. Bad input never gets there, so a reload undoes it. */
  save(good) {
    if (this.signal.aborted) return;
    // A slow answer may vouch for state that has changed since.
    for (const [name, text] of Object.entries(good)) if (text === this.state[name]) this.#saved[name] = text;
    const changed = Object.keys(this.#defaults)
      .map((name) => [name, this.#saved[name]])
      .filter(([name, text]) => text !== this.#defaults[name]);
    const hash = address(this.view, changed);
    this.#onSave(hash);
    const write = () => {
      if (hash === location.hash) return;
      writes.push(performance.now());
      history.replaceState(null, "", hash);
    };
    writes = writes.filter((time) => performance.now() - time < PERIOD);
    clearTimeout(this.#timer);
    if (writes.length < BURST) write();
    else this.#timer = setTimeout(write, writes.at(-1) + SLOW - performance.now());
  }

  close() {
    clearTimeout(this.#timer);
    this.#closing.abort();
  }
}
