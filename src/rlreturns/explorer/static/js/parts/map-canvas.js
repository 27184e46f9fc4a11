// The part of a map that follows the slider: colours, arrows, values and frames.
// It is a canvas, because laying out hundreds of elements anew takes longer than a slider can wait.

import { h } from "../core/dom.js";
import { brief, clamp } from "../core/format.js";

export const MOVES = { up: [-1, 0], down: [1, 0], left: [0, -1], right: [0, 1] };
const DEEPEST = 0.55; // The opacity of the largest value's colour. Any more, and its number gets hard to read.

let palette;
addEventListener("themechange", () => {
  palette = null;
  for (const canvas of document.querySelectorAll(".board canvas")) canvas.repaint();
});

function readPalette() {
  const probe = document.body.appendChild(h("i", { hidden: true }));
  const colour = (name) => {
    probe.style.color = `var(--${name})`;
    return [name, getComputedStyle(probe).color];
  };
  const read = {
    ...Object.fromEntries(["ink", "blue", "orange", "purple"].map(colour)),
    font: getComputedStyle(probe).fontFamily,
  };
  probe.remove();
  return read;
}

/** One arrow through (x, y), or for tied moves one from there each. `unit` is a fiftieth of a cell. */
function arrows(pen, moves, x, y, unit) {
  const [tail, tip, wing] = (moves.length > 1 ? [0, 10, 3.2] : [-7.5, 7.5, 4.8]).map((length) => length * unit);
  pen.beginPath();
  for (const [down, right] of moves.map((move) => MOVES[move])) {
    const point = (along, across) => [x + right * along - down * across, y + down * along + right * across];
    pen.moveTo(...point(tail, 0));
    pen.lineTo(...point(tip, 0));
    pen.moveTo(...point(tip - wing, wing));
    pen.lineTo(...point(tip, 0));
    pen.lineTo(...point(tip - wing, -wing));
  }
  pen.stroke();
}

/** A frame with a filled corner, so that the mark does not rest on colour. */
function frame(pen, x, y, size) {
  const width = Math.max(2, size * 0.05);
  Object.assign(pen, { strokeStyle: palette.purple, fillStyle: palette.purple, lineWidth: width, lineJoin: "miter" });
  pen.strokeRect(x + width / 2, y + width / 2, size - width, size - width);
  pen.fill(new Path2D(`M${x + size} ${y}v${size * 0.3}l${size * -0.3} ${size * -0.3}z`));
}

function paint(pen, size, { world, values, moves, marked, scale }) {
  const corner = (cell) => [(cell % world.columns) * size, Math.floor(cell / world.columns) * size];
  const open = [...world.kinds.keys()].filter((cell) => !["wall", "prize"].includes(world.kinds[cell]));
  for (const cell of values ? open : []) {
    pen.globalAlpha = Math.min(1, Math.abs(values[cell]) / scale) * DEEPEST;
    pen.fillStyle = values[cell] < 0 ? palette.orange : palette.blue;
    pen.fillRect(...corner(cell), size, size);
  }
  const font = `${clamp(size * 0.21, Math.min(10, size * 0.37), 16)}px ${palette.font}`;
  Object.assign(pen, { globalAlpha: 1, fillStyle: palette.ink, font, textAlign: "center", textBaseline: "middle" });
  Object.assign(pen, {
    strokeStyle: palette.ink,
    lineWidth: Math.max(1.1, size * 0.04),
    lineCap: "round",
    lineJoin: "round",
  });
  for (const cell of open) {
    const [x, y] = corner(cell);
    if (moves) arrows(pen, moves[cell], x + size / 2, y + size * (values ? 0.33 : 0.5), size / 50);
    if (values)
      pen.fillText(brief(values[cell], size < 40 ? 2 : 3), x + size / 2, y + size * (moves ? 0.76 : 0.52), size - 3);
  }
  for (const cell of marked) frame(pen, ...corner(cell), size);
}

/** A canvas with `.draw({world, values, moves, marked, scale})`, which keeps up with its size and the theme. */
export function mapCanvas() {
  const canvas = h("canvas", { "aria-hidden": "true" });
  let shown;
  let box;

  canvas.repaint = () => {
    if (!shown || !box?.width) return;
    palette ??= readPalette();
    const [width, height] = [box.width, box.height].map((length) => Math.round(length * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    const pen = canvas.getContext("2d");
    pen.setTransform(width / box.width, 0, 0, height / box.height, 0, 0);
    pen.clearRect(0, 0, box.width, box.height);
    paint(pen, box.width / shown.world.columns, shown);
  };
  canvas.draw = (next) => {
    shown = next;
    canvas.repaint();
  };
  new ResizeObserver(([entry]) => {
    box = entry.contentRect;
    canvas.repaint();
  }).observe(canvas);
  return canvas;
}
