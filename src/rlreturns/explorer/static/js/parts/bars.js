// One row of bars that rise and fall from a zero line.

import { h, resize } from "../core/dom.js";
import { brief, clamp, number, percent } from "../core/format.js";

const column = () =>
  h("div", { class: "column" }, h("i", { class: "ghost" }), h("i", { class: "bar" }), h("span", { class: "amount" }));

/**
 * An element with `.draw(bars, [low, high])`. A bar is `{value, name, kind, ghost}`, or null for an empty column.
 * `ghost` is a second value, drawn in outline behind it.
 */
export function barRow(kind) {
  const columns = h("div", { class: "columns" });
  const element = h("div", { class: `bars ${kind}` }, columns);

  element.columns = columns;
  element.draw = (bars, [low, high]) => {
    const place = (value) => (clamp(value, low, high) - low) / (high - low);
    const stretch = (shape, value) => {
      shape.style.bottom = percent(Math.min(place(value), place(0)));
      shape.style.height = percent(Math.abs(place(value) - place(0)));
    };
    columns.style.setProperty("--zero", percent(place(0)));
    resize(columns, bars.length, column).forEach((cell, index) => {
      const bar = bars[index];
      const [ghost, shape, amount] = cell.children;
      cell.className = bar ? `column ${bar.kind ?? ""} ${bar.value < 0 ? "negative" : ""}` : "column empty";
      cell.title = bar ? `${bar.name}: ${number(bar.value, 6)}` : "";
      amount.textContent = bar ? brief(bar.value, bar.kind === "total" ? 4 : 3) : "";
      if (!bar) return;
      stretch(shape, bar.value);
      stretch(ghost, bar.ghost ?? 0);
      ghost.hidden = !bar.ghost;
      amount.style.bottom = percent(place(bar.value));
    });
  };
  return element;
}
