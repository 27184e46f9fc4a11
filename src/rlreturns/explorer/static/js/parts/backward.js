// The backward pass: each step's return is its reward plus gamma times the next step's return.

import { h, put, resize } from "../core/dom.js";
import { number } from "../core/format.js";

const symbol = (letter, step) => [h("i", {}, letter), h("sub", {}, `${step}`)];
const operand = (value) => (value < 0 ? `(${number(value)})` : number(value));

/** An element with `.draw(stream, gamma, done)`, where `done` counts the steps worked out so far, from the end. */
export function backwardPass() {
  const cells = h("ol", { class: "pass" });
  const working = h("p", { class: "working", "aria-live": "polite" });
  const element = h("div", {}, cells, working);

  element.draw = ({ rewards, returns, tail }, gamma, done) => {
    const length = rewards.length;
    const now = Math.max(0, length - done);
    const known = [...returns, tail?.value ?? 0];
    resize(cells, length + 1, () => h("li")).forEach((cell, step) => {
      const after = step === length;
      cell.className = [after && "after", step < now && "unknown", step === now && "now"].filter(Boolean).join(" ");
      put(
        cell,
        h("small", {}, after ? (tail ? "after" : "end") : symbol("G", step)),
        h("b", {}, step < now ? "?" : number(known[step], 3)),
        h("small", {}, after ? "\u00a0" : `r ${number(rewards[step], 3)}`),
      );
    });
    if (now === length) {
      const start = tail
        ? `what follows the last step is worth ${number(tail.value)}`
        : "nothing follows the last step";
      put(working, `Start at the end: ${start}.`);
    } else {
      const rule = [symbol("G", now), " = ", symbol("r", now), " + γ × ", symbol("G", now + 1)];
      const sum = ` = ${number(rewards[now])} + ${number(gamma, 6)} × ${operand(known[now + 1])} = `;
      put(working, rule, sum, h("b", {}, number(returns[now])));
    }
  };
  return element;
}
