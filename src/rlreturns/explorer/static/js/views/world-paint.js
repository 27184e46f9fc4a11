// The tools that change a world: brushes, its size, its rules, and the map as text.

import { button, h, note, put, row } from "../core/dom.js";
import { showMessage } from "../core/messages.js";
import { worldOf } from "../core/worlds.js";
import { bind, numberField, rangeField, selectField, switchField } from "../parts/controls.js";

const BRUSHES = [
  ["wall", "Wall", "#"],
  ["bramble", "Bramble", "x"],
  ["berry", "Berry 2", "2"],
  ["cake", "Cake 10", "10"],
  ["feast", "Feast 30", "30"],
  ["prize", "Any prize"],
  ["start", "Start", "S"],
  ["floor", "Erase", "."],
];
const PAY = [
  ["arrival", "on arrival"],
  ["in_cell", "while in it"],
];

export function paintTools(store, { side }) {
  let tokens = []; // The map being painted. It may be a few strokes ahead of the one on show.
  const worlds = []; // Each world that has been on show, the present one last.
  const isPresent = (state) => JSON.stringify(worldOf(state)) === JSON.stringify(worlds.at(-1));
  const undo = button("Undo", () => {
    if (isPresent(store.state) && worlds.length > 1) worlds.pop();
    store.set(worlds.at(-1) ?? {});
  });
  const commit = (next) => {
    tokens = next;
    store.set({ map: tokens.map((line) => line.join(" ")).join("\n") });
  };

  function paint(cell) {
    const [, , fixed] = BRUSHES.find(([name]) => name === store.state.brush) ?? BRUSHES[0];
    const token = fixed ?? store.state.prize.trim().replace("−", "-");
    const good = fixed || /^[+-]?(\d+\.?\d*|\.\d+)$/.test(token);
    showMessage("brush", good ? null : "Prize: type a plain number, such as 5 or -2.5, before you paint with it.");
    const [row, column] = [Math.floor(cell / tokens[0].length), cell % tokens[0].length];
    if (!good || !tokens[row] || tokens[row][column] === token) return;
    const rest = token === "S" ? tokens.map((line) => line.map((old) => (old === "S" ? "." : old))) : tokens;
    commit(rest.with(row, rest[row].with(column, token)));
  }

  function stepper(noun, least, [down, right]) {
    const shown = h("b");
    const size = () => (down ? tokens.length : tokens[0].length);
    const change = (by) => () => {
      if (!tokens.length) return;
      const fits = size() + by >= least && size() + by <= side;
      showMessage("brush", fits ? null : `A map has from ${least} to ${side} ${noun}s.`);
      const line = (_, row) => Array.from({ length: tokens[0].length + by * right }, (_, i) => tokens[row]?.[i] ?? ".");
      if (fits) commit(Array.from({ length: tokens.length + by * down }, line));
    };
    const fewer = button("−", change(-1), { "aria-label": `Remove a ${noun}` });
    const more = button("+", change(1), { "aria-label": `Add a ${noun}` });
    const element = h(
      "div",
      { class: "field" },
      h("span", {}, down ? "Rows" : "Columns"),
      h("div", { class: "stepper" }, fewer, shown, more),
    );
    return Object.assign(element, { refresh: () => put(shown, `${size()}`) });
  }

  const brushes = BRUSHES.map(([name, label]) => [name, [h("i", { class: `swatch ${name}` }), label]]);
  const prize = numberField(store, "prize", "Prize");
  store.watch(["brush"], ({ brush }) => (prize.hidden = brush !== "prize"));
  const steppers = [stepper("row", 1, [1, 0]), stepper("column", 2, [0, 1])];
  const text = h("textarea", { name: "map", rows: 8, spellcheck: "false", "aria-label": "The map as text" });

  return {
    paint,
    /** Take over the map that the server has read, unless the painter has moved on since. */
    accept(world, settings) {
      if (settings.map !== store.state.map) return;
      tokens = world.tokens;
      if (!isPresent(settings)) worlds.push(worldOf(settings));
      undo.ariaDisabled = worlds.length < 2;
      steppers.forEach((one) => one.refresh());
    },
    palette: row(switchField(store, "brush", "Brush", brushes, "palette"), prize, undo),
    rules: [
      h(
        "div",
        { class: "row fields" },
        rangeField(store, "slip", "Slip"),
        numberField(store, "step_cost", "Cost of a move"),
        numberField(store, "bramble_cost", "Cost of a bramble"),
        selectField(store, "pay", "A cell pays", PAY),
        steppers,
      ),
      h(
        "details",
        {},
        h("summary", {}, "The map as text"),
        bind(store, "map", text),
        note(
          "One line a row: . floor, # wall, S start, x bramble, and a number for a prize. Saved in a file, it is a model for rlreturns solve.",
        ),
      ),
      note(
        `Blue is a gain and orange a loss. A prize ends the episode. Slip is the chance of veering sideways. Maps go up to ${side} × ${side} cells.`,
      ),
    ],
  };
}
