// Messages about bad input. Each stays until its source has a good answer, or it is dismissed.

import { button, h, put } from "./dom.js";

const PAUSE = 300; // Milliseconds before a message shows, so that a half-typed number does not flash one.
const messages = new Map();
const pending = new Map();

function draw() {
  const one = (text) => {
    const dismiss = () => {
      for (const [source, said] of messages) if (said === text) messages.delete(source);
      draw();
    };
    return h("div", { class: "message" }, h("p", {}, text), button("Dismiss", dismiss, { class: "quiet" }));
  };
  put(document.querySelector(".messages"), [...new Set(messages.values())].map(one));
}

/** Show `text` for this source, or with null take its message away. */
export function showMessage(source, text) {
  const show = () => {
    messages.set(source, text);
    draw();
  };
  clearTimeout(pending.get(source));
  if (text !== null) pending.set(source, setTimeout(show, PAUSE));
  else if (messages.delete(source)) draw();
}

export function clearMessages() {
  pending.forEach((timer) => clearTimeout(timer));
  messages.clear();
  draw();
}
