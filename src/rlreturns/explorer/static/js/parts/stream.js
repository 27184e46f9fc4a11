// A stream of rewards as three rows of bars: rewards, times weights, equals contributions, which add up to the return.

import { h, put, resize } from "../core/dom.js";
import { number } from "../core/format.js";
import { barRow } from "./bars.js";
import { dragRewards } from "./drag-rewards.js";

/** Scales that hold all of these streams, so that bars side by side can be compared. */
export function sharedRanges(streams) {
  const range = (values) => {
    const [low, high] = [Math.min(0, ...values), Math.max(0, ...values)];
    return low === high ? [-1, 1] : [low, high];
  };
  const rewards = streams.flatMap((stream) => [...stream.rewards, stream.tail?.value ?? 0]);
  return { rewards: range(rewards), contributions: range([...rewards, ...streams.map((stream) => stream.total)]) };
}

/** An element with `.draw(stream, halfLife, ranges)`. With `onEdit`, its rewards can be dragged. */
export function streamFigure(onEdit) {
  const rows = { rewards: barRow("rewards"), weights: barRow("weights"), contributions: barRow("contributions") };
  const steps = h("div", { class: "steps", "aria-hidden": "true" });
  const halfLife = h("div", { class: "half-life" }, h("span"));
  rows.weights.columns.after(h("div", { class: "half" }, h("span", {}, "½")), halfLife);
  const part = (name, sign, title, hint) =>
    h(
      "div",
      { class: `part ${name}-part` },
      h("h3", {}, sign && h("b", {}, sign), title, h("small", {}, hint)),
      rows[name],
    );
  const element = h(
    "div",
    { class: "stream" },
    part("rewards", null, "Rewards", onEdit && "drag them"),
    part("weights", "×", "Weights", ["γ", h("sup", {}, "step")]),
    part("contributions", "=", "Contributions", "pale: before discounting"),
    steps,
  );
  const dragging = onEdit && dragRewards(rows.rewards, onEdit);
  let last;

  element.weights = rows.weights;
  element.draw = (stream, life, ranges = sharedRanges([stream])) => {
    last = [stream, life, ranges];
    const { rewards, tail } = stream;
    const bars = (values, noun, after) => [
      ...values.map((value, step) => ({ value, name: `${noun} at step ${step}` })),
      ...(tail ? [{ value: tail[after], name: `${noun} of all that follows`, kind: "tail" }] : []),
    ];
    const rewardRange = dragging?.heldRange ?? ranges.rewards;
    const paid = bars(rewards, "Reward", "value");
    const counted = bars(stream.contributions, "Contribution", "contribution");
    const total = { value: stream.total, name: "Return", kind: "total" };
    rows.rewards.draw([...paid, null], rewardRange);
    rows.weights.draw([...bars(stream.weights, "Weight", "weight"), null], [0, 1]);
    rows.contributions.draw(
      [...counted.map((bar, i) => ({ ...bar, ghost: paid[i].value })), total],
      ranges.contributions,
    );
    dragging?.show(rewards, rewardRange);

    const names = [...rewards.keys(), ...(tail ? ["after"] : []), "return"];
    resize(steps, names.length, () => h("div", {}, h("span"))).forEach((cell, i) =>
      put(cell.firstChild, `${names[i]}`),
    );
    element.style.setProperty("--count", paid.length);
    const at = (life + 0.5) / paid.length;
    halfLife.hidden = life == null;
    halfLife.classList.toggle("beyond", at > 1);
    halfLife.style.setProperty("--at", Math.min(1, at));
    halfLife.firstChild.textContent = `half-life ${number(life, 3)}${at > 1 ? " →" : ""}`;
  };
  rows.rewards.addEventListener("released", () => element.draw(...last));
  return element;
}
