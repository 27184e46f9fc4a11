// A gridworld: each cell shows its value as a number and a colour, and its best moves as arrows.

import { h, put, rove, svg } from "../core/dom.js";
import { brief, number } from "../core/format.js";
import { mapCanvas, MOVES } from "./map-canvas.js";

const moveOfKey = (event) => Object.keys(MOVES).find((move) => event.key.toLowerCase() === `arrow${move}`);

const TREATS = { 2: "berry", 10: "cake", 20: "cake", 30: "feast" };
const prizeIcon = (amount) => TREATS[amount] ?? (amount > 0 ? "prize" : "pit");

/** The scale for colours: the largest size of any value. */
export const strongest = (...lists) => lists.flat().reduce((most, value) => Math.max(most, Math.abs(value)), 0) || 1;

/** A cell's element shows what the map itself has there, and says the rest in words. */
function describe(cell, name, kind, prize, value, moves, marked) {
  const look = `cell ${kind} ${kind === "prize" ? prizeIcon(prize) : ""}`;
  const text = kind === "prize" ? brief(prize) : "";
  const words = [
    kind === "prize" ? `${name} prize of ${number(prize, 6)}` : `${name} ${kind}`,
    kind !== "prize" && value != null && `value ${number(value, 6)}`,
    moves?.length && `go ${moves.join(" or ")}`,
  ];
  if (cell.className !== look) cell.className = look;
  if (cell.textContent !== text) cell.textContent = text;
  cell.ariaSelected = marked || null;
  cell.ariaLabel = words.filter(Boolean).join(", ");
}

/**
 * An element with `.draw(world, {values, moves, marked, scale})`. All are lists with one entry for each cell, in
 * reading order, but `marked`, which lists cell numbers. `onPick(cell)` is called for a click, Enter or Space, and
 * with `drag` for each cell that a held pointer enters. `onPoint(cell)` is called for the cell under the pointer or the
 * focus. `onMove(move)` takes over the arrow keys, and `rulers` numbers the rows and columns.
 */
export function worldMap(label, { onPick, onPoint, onMove, drag = false, rulers = false } = {}) {
  const grid = h("div", {
    class: `cells ${drag ? "paintable" : onPick ? "tappable" : ""}`,
    role: "grid",
    "aria-label": label,
  });
  const overlay = svg("svg", { class: "overlay", "aria-hidden": "true" });
  const canvas = mapCanvas();
  const [top, side] = ["top", "side"].map((edge) => h("div", { class: `ruler ${edge}`, "aria-hidden": "true" }));
  const element = h(
    "div",
    { class: rulers ? "map ruled" : "map" },
    h("div", { class: "board" }, canvas, grid, overlay, rulers && [top, side]),
  );
  let cells = [];
  let [rows, columns] = [0, 0];

  function layOut(world) {
    ({ rows, columns } = world);
    cells = Array.from({ length: rows * columns }, () => h("div", { role: "gridcell", tabindex: -1 }));
    cells[world.start ?? 0].tabIndex = 0;
    const line = (_, row) => h("div", { role: "row" }, cells.slice(row * columns, (row + 1) * columns));
    put(grid, Array.from({ length: rows }, line));
    const numbers = (length, first) =>
      Array.from({ length }, (_, i) => h("span", {}, (length <= 24 || i % 2 === 0) && `${first + i}`));
    put(top, numbers(columns, rows === 1 ? 1 : 0));
    put(side, rows > 1 && numbers(rows, 0));
    element.style.setProperty("--rows", rows);
    element.style.setProperty("--columns", columns);
    overlay.setAttribute("viewBox", `0 0 ${columns} ${rows}`);
  }

  element.overlay = overlay;
  element.centre = (cell) => [(cell % columns) + 0.5, Math.floor(cell / columns) + 0.5];
  element.spotlight = (lit) => cells.forEach((cell, index) => cell.toggleAttribute("data-lit", lit.includes(index)));
  element.draw = (world, { values, moves, marked = [], scale = strongest(values ?? []) } = {}) => {
    if (world.rows !== rows || world.columns !== columns) layOut(world);
    const marks = new Set(marked);
    cells.forEach((cell, i) =>
      describe(cell, world.names[i], world.kinds[i], world.prizes[i], values?.[i], moves?.[i], marks.has(i)),
    );
    canvas.draw({ world, values, moves, marked, scale });
  };

  const cellOf = (target) => cells.indexOf(target?.closest(".cell"));
  // Only the cell under the pointer gets a title: changing one restyles its element, which is slow for hundreds.
  const point = onPoint ?? ((cell) => (cells[cell].title = cells[cell].ariaLabel));
  for (const type of ["pointerover", "focusin"])
    grid.addEventListener(type, ({ target }) => cellOf(target) >= 0 && point(cellOf(target)));
  grid.addEventListener("keydown", (event) => {
    const [index, move] = [cellOf(event.target), moveOfKey(event)];
    if (!move && event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    if (!move) onPick?.(index);
    else if (onMove) onMove(move);
    else {
      const [down, right] = MOVES[move];
      const column = (index % columns) + right;
      if (column >= 0 && column < columns) rove(cells, cells[index + down * columns + right]);
    }
  });
  if (drag) paintByDragging(grid, (x, y) => cellOf(document.elementFromPoint(x, y)), onPick);
  grid.addEventListener("click", (event) => {
    if (cellOf(event.target) < 0) return;
    rove(cells, cells[cellOf(event.target)]);
    onPick?.(cellOf(event.target));
  });
  return element;
}

// A finger's drag scrolls the page, as it should. Fingers paint by tapping.
function paintByDragging(grid, cellAt, paint) {
  let last = null;
  const stroke = ({ clientX, clientY }) => {
    const [x, y] = last ?? [clientX, clientY];
    const parts = Math.ceil(Math.hypot(clientX - x, clientY - y) / 6) || 1;
    const along = (_, i) => cellAt(x + ((clientX - x) * (i + 1)) / parts, y + ((clientY - y) * (i + 1)) / parts);
    for (const cell of new Set(Array.from({ length: parts }, along))) if (cell >= 0) paint(cell);
    last = [clientX, clientY];
  };
  grid.addEventListener("pointerdown", (event) => event.pointerType !== "touch" && !event.button && stroke(event));
  grid.addEventListener("pointermove", (event) => (last && event.buttons & 1 ? stroke(event) : (last = null)));
  grid.addEventListener("pointerleave", () => (last = null));
}
