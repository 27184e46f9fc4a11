// The gamma slider, with marks at the gammas where something changes.

import { h, put } from "../core/dom.js";
import { clamp, number, percent, tidy } from "../core/format.js";
import { bind, textInput } from "./controls.js";

const KEYS = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1 };
const LABEL_WIDTH = 52; // Pixels that a mark's number needs to itself.

export function gammaSlider(store, name = "gamma", label = "Gamma") {
  const range = h("input", { type: "range", name, min: 0, max: 1, step: 0.001, "aria-label": label });
  const typed = textInput({ class: "gamma-typed", inputmode: "decimal", "aria-label": `${label}, typed` });
  const marks = h("div", { class: "marks" });
  const facts = h("dl", { class: "facts" });
  let shown = [];

  range.addEventListener("keydown", (event) => {
    if (!KEYS[event.key] || event.altKey || event.metaKey) return;
    event.preventDefault();
    const step = KEYS[event.key] * (event.shiftKey ? 0.001 : 0.01);
    store.set({ [name]: tidy(clamp(range.valueAsNumber + step, 0, 1)) });
  });
  range.addEventListener("input", () => store.set({ [name]: range.value }));
  store.watch([name], (state) => {
    if (state[name].trim() && Number.isFinite(Number(state[name]))) range.value = Number(state[name]);
  });

  function drawMarks() {
    const width = marks.clientWidth;
    let taken = -Infinity;
    const one = (mark, index) => {
      const roomy = (mark.gamma - taken) * width >= LABEL_WIDTH;
      if (roomy) taken = mark.gamma;
      const attributes = {
        type: "button",
        class: roomy ? "mark numbered" : "mark",
        // The keyboard reaches the others through the list of changes. Hundreds of tab stops would be a trap.
        tabindex: shown.length <= 8 || index === 0 ? 0 : -1,
        title: mark.text,
        "aria-label": mark.text,
        style: `left:${percent(mark.gamma)}`,
        onclick: () => store.set({ [name]: mark.gamma }),
      };
      return h("button", attributes, roomy && h("span", {}, number(mark.gamma, mark.gamma > 0.999 ? 6 : 3)));
    };
    put(marks, shown.map(one));
  }
  new ResizeObserver(drawMarks).observe(marks);

  const element = h(
    "div",
    { class: "gamma" },
    h("div", { class: "gamma-value" }, h("i", { "aria-hidden": "true" }, "γ ="), bind(store, name, typed)),
    h("div", { class: "track" }, range, marks),
    facts,
  );

  /** Show marks, each `{gamma, text}`. */
  element.mark = (next) => {
    if (next === shown || JSON.stringify(next) === JSON.stringify(shown)) return;
    shown = next;
    drawMarks();
  };

  /** Show gamma in its other guises, as the server gave them. */
  element.describe = ({ gamma, horizon, half_life, percent: rate }) => {
    if (Number.isNaN(Number(store.state[name]))) range.value = gamma; // It was typed as 0,9 or 9/10.
    const fact = (term, value, unit, title) =>
      h(
        "div",
        { title },
        h("dt", {}, term),
        h("dd", {}, number(value, 3), h("small", {}, value === 1 ? unit.replace("steps", "step") : unit)),
      );
    put(
      facts,
      fact("Horizon", horizon, " steps", "1 / (1 − γ): what all the weights add up to"),
      fact("Half-life", half_life, " steps", "The delay that halves a reward"),
      fact("Interest rate", rate, "%", "The rate i for which γ = 1 / (1 + i)"),
    );
  };
  return element;
}
