// Messages about bad input. Each stays until its source has a good answer, or it is dismissed.

import { button, h, put } from "./dom.js";

const messages = new Map();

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
  if ((messages.get(source) ?? null) === text) return;
  if (text === null) messages.delete(source);
  else messages.set(source, text);
  draw();
}

export function clearMessages() {
  messages.clear();
  draw();
}
