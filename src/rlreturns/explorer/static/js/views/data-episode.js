// One episode of the logs at a time: its rewards, and the return from each step.

import { button, card, h, note, put, row } from "../core/dom.js";
import { clamp } from "../core/format.js";
import { table } from "../parts/blocks.js";
import { chart, dot, extent, line, stems } from "../parts/chart.js";
import { numberField } from "../parts/controls.js";

export function episodeCard(store) {
  const [rewards, returns] = [chart("The reward at each step", 150), chart("The return from each step", 190)];
  const [listing, caption, total] = [h("div"), note(), h("span")];
  let shown;
  const go = (by) => () => store.set({ shown: clamp(shown.number + by, 1, shown.count) });
  const chooser = row(
    button("←", go(-1), { "aria-label": "Previous episode" }),
    button("→", go(1), { "aria-label": "Next episode" }),
    numberField(store, "shown", "Episode"),
    total,
  );
  chooser.classList.add("fields");
  const element = card(
    null,
    h("header", {}, h("h2", {}, "Each episode"), chooser),
    h("div", { class: "pair" }, listing, h("div", {}, caption, rewards, returns)),
  );

  element.hidden = true;
  element.draw = (answer) => {
    element.hidden = !answer.count;
    if (!answer.count) return;
    shown = answer;
    const inList = listing.contains(document.activeElement);
    const open = (number) =>
      button(number, () => store.set({ shown: number }), {
        class: "chip",
        "aria-pressed": `${number === `${answer.number}`}`,
      });
    put(
      listing,
      table({ ...answer.table, rows: answer.table.rows.map(([number, ...cells]) => [open(number), ...cells]) }),
    );
    if (inList) listing.querySelector('[aria-pressed="true"]').focus();
    put(total, `of ${answer.count.toLocaleString("en")}`);
    put(caption, answer.caption);
    rewards.hidden = returns.hidden = !answer.steps.length;
    if (rewards.hidden) return;
    const x = { domain: extent([0, answer.steps.at(-1)], 0.02), label: "step", whole: true };
    const dots = answer.steps.length <= 40 ? answer.steps.map((step, i) => dot(step, answer.returns[i], "first")) : [];
    rewards.draw({
      x,
      y: { domain: extent([0, ...answer.rewards]), label: "reward" },
      marks: [stems(answer.steps, answer.rewards)],
    });
    returns.draw({
      x,
      y: { domain: extent([0, ...answer.returns]), label: "return from this step" },
      marks: [line(answer.steps, answer.returns, "first"), ...dots],
    });
  };
  return element;
}
