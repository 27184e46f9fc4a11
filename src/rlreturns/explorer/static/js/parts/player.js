// Play, pause, step and scrub through numbered frames.

import { button, h, prefersStillness, put } from "../core/dom.js";
import { clamp } from "../core/format.js";

/**
 * Calls `show(frame, playing)` for the frame in the store's piece `name`, where "" stands for the last one.
 * The element has `.load(count)`, for when there are new frames, and `.play(from)`.
 */
export function player(store, name, label, show, pause = () => 90) {
  let last = -1;
  let timer = null;
  const frame = () => (/^\d+$/.test(store.state[name]) ? clamp(Number(store.state[name]), 0, last) : last);
  const go = (to) => store.set({ [name]: to >= last ? "" : to });
  const scrub = h("input", { type: "range", min: 0, "aria-label": label, oninput: () => stop(scrub.valueAsNumber) });
  const toggle = button("", () => (timer ? stop() : play()), { class: "primary" });

  function redraw(moved = false) {
    put(toggle, timer ? "Pause" : frame() === last ? "Replay" : "Play");
    if (last < 0) return;
    [scrub.max, scrub.value] = [last, frame()];
    show(frame(), moved);
  }

  function stop(at = frame()) {
    clearTimeout(timer);
    timer = null;
    go(at);
    store.save({ [name]: store.state[name] });
    redraw();
  }

  function play(from = frame() === last ? 0 : frame() + 1) {
    if (from >= last) return stop(last);
    timer = setTimeout(() => play(from + 1), pause(from));
    go(from);
  }

  store.watch([name], () => redraw(true));
  store.signal.addEventListener("abort", () => clearTimeout(timer));
  const step = button("Step", () => stop(frame() === last ? 0 : frame() + 1));
  const element = h("div", { class: "player", role: "group", "aria-label": label }, toggle, step, scrub);
  element.load = (count) => {
    last = count - 1;
    redraw();
  };
  element.play = (from = 0) => {
    clearTimeout(timer);
    if (!prefersStillness()) play(from);
  };
  return element;
}
