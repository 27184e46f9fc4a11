// How each kind of question is answered. Each takes the question, its scene, `submit(text)` and any earlier answer.

import { button, h, note, put, rove, row } from "../core/dom.js";
import { count } from "../core/format.js";
import { textInput } from "../parts/controls.js";
import { MOVES } from "../parts/map-canvas.js";
import { showWalk } from "../parts/trails.js";

const words = (text) => text?.split(" ").filter(Boolean) ?? [];

function form(read, submit, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit(read());
  };
  return h("form", { class: "stack", onsubmit }, children, row(h("button", { class: "primary" }, "Check")));
}

function blank({ before }, stage, submit, given) {
  const input = textInput({ class: "blank", "aria-label": "Your answer", value: given });
  return form(() => input.value, submit, h("label", { class: "sentence" }, before, " ", input));
}

function gamma(question, stage, submit, given) {
  if (given) stage.store.set({ gamma: given });
  return form(
    () => stage.store.state.gamma,
    submit,
    note("Move the slider until the two returns agree. Shift with an arrow key takes finer steps."),
  );
}

function pick({ options }, stage, submit, given) {
  const choose = (chosen) => {
    buttons.forEach((one, index) => (one.ariaPressed = index === chosen));
    submit(`${chosen}`);
  };
  const buttons = options.map((text, index) =>
    button(text, () => choose(index), { "aria-pressed": `${given === `${index}`}` }),
  );
  return h("div", { class: "options" }, buttons);
}

function match({ terms, meanings }, stage, submit, given) {
  const selects = meanings.map((meaning, index) => {
    const select = h(
      "select",
      { "aria-label": meaning },
      h("option", { value: "-" }, "Choose…"),
      terms.map((term, i) => h("option", { value: i }, term)),
    );
    select.value = words(given)[index] ?? "-";
    return select;
  });
  const lines = meanings.map((meaning, index) =>
    h("label", { class: "match" }, selects[index], h("span", {}, meaning)),
  );
  return form(() => selects.map((select) => select.value).join(" "), submit, lines);
}

function bar(question, stage, submit) {
  stage.ready.then(({ figures: [figure] }) => {
    const bars = [...figure.weights.columns.children].slice(0, -1);
    bars.forEach((cell, step) => {
      Object.assign(cell, { role: "button", tabIndex: step ? -1 : 0, ariaLabel: `The bar at step ${step}` });
      const choose = () => {
        bars.forEach((other) => (other.ariaPressed = other === cell));
        submit(`${step}`);
      };
      cell.addEventListener("click", choose);
      cell.addEventListener("keydown", (event) => {
        const by = { ArrowLeft: -1, ArrowRight: 1, Enter: 0, " ": 0 }[event.key];
        if (by === undefined) return;
        event.preventDefault();
        if (by) rove(bars, bars[step + by]);
        else choose();
      });
    });
  });
  return note("Tap a bar, or reach it with the arrow keys and press Enter.");
}

function cells(question, stage, submit, given) {
  const chosen = new Set(words(given).map(Number));
  const status = note();
  const show = () => {
    stage.mark([...chosen]);
    put(status, `Tap cells on the second map, or press Space on them. ${count(chosen.size, "cell")} marked.`);
  };
  stage.onPick = (cell) => {
    if (!chosen.delete(cell)) chosen.add(cell);
    show();
  };
  show();
  return form(() => [...chosen].join(" "), submit, status);
}

function steer(question, stage, submit, given) {
  const pad = h("div", { class: "row" });
  stage.ready.then(({ world, maps: [map] }) => {
    let path = given ? words(given).map(Number) : [world.start];
    const arrived = () => world.kinds[path.at(-1)] === "prize";
    const show = () => showWalk(map, "tortoise", path, arrived());
    const neighbour = ([down, right]) => {
      const column = (path.at(-1) % world.columns) + right;
      return column >= 0 && column < world.columns ? path.at(-1) + down * world.columns + right : -1;
    };
    stage.onPick = (cell) => {
      const open = Object.values(MOVES).map(neighbour).includes(cell) && (world.kinds[cell] ?? "wall") !== "wall";
      if (path.includes(cell)) path = path.slice(0, path.indexOf(cell) + 1);
      else if (open && !arrived()) path = [...path, cell];
      else return;
      show();
      if (arrived()) submit(path.join(" "));
    };
    stage.onMove = (move) => stage.onPick(neighbour(MOVES[move]));
    const arrows = { left: "←", up: "↑", down: "↓", right: "→" };
    const keys = Object.entries(arrows).map(([move, sign]) =>
      button(sign, () => stage.onMove(move), { "aria-label": `Move ${move}` }),
    );
    put(
      pad,
      keys,
      button("Back to the start", () => stage.onPick(world.start), { class: "quiet" }),
    );
    show();
  });
  return h(
    "div",
    { class: "stack" },
    note("Tap the next cell, use these buttons, or focus the map and use the arrow keys. Step back to undo."),
    pad,
  );
}

export const ANSWERS = { blank, gamma, pick, match, bar, cells, steer };
