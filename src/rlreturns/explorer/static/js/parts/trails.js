// Paths over a map, and the critters that walk them.

import { prefersStillness, put, svg } from "../core/dom.js";

export const CRITTERS = ["mouse", "fox", "tortoise"];
const STEP = 320; // Milliseconds for one move, unless the race would then last too long.
const LONGEST = 6000;

/** A line through `cells`, shifted by `offset` cells so that several can share a corridor. */
function trail(map, cells, kind, offset = 0) {
  const points = cells.map((cell) => map.centre(cell).map((place) => place + offset));
  return svg("polyline", { class: `trail ${kind}`, points: points.join(" ") });
}

function critter(map, name, cell, offset = 0) {
  const image = svg("image", {
    class: "critter",
    href: `icons/${name}.svg`,
    x: -0.27,
    y: -0.27,
    width: 0.54,
    height: 0.54,
  });
  image.moveTo = (to) => {
    const [x, y] = map.centre(to);
    image.style.transform = `translate(${x + offset}px, ${y + offset}px)`;
  };
  image.moveTo(cell);
  return image;
}

/** Show one critter at the end of its path. A broad, pale trail leaves the cells readable, and a prize in sight. */
export function showWalk(map, name, path, arrived = true) {
  put(map.overlay, trail(map, path, "walked"), critter(map, name, path.at(-1), arrived ? -0.24 : 0));
}

/** Walk each critter along its path of cells, one move at a time. Returns a function that stops the race. */
export function runRace(map, paths, onFinish) {
  const offset = (index) => (index - 1) * 0.24;
  const runners = paths.map((path, index) => critter(map, CRITTERS[index], path[0], offset(index)));
  const trails = svg("g");
  const moves = Math.max(...paths.map((path) => path.length - 1));
  const pause = Math.min(STEP, LONGEST / moves);
  let timer;

  function show(step) {
    put(
      trails,
      paths.map((path, index) => trail(map, path.slice(0, step + 1), CRITTERS[index], offset(index))),
    );
    paths.forEach((path, index) => runners[index].moveTo(path[Math.min(step, path.length - 1)]));
    if (step < moves) timer = setTimeout(show, pause, step + 1);
    else onFinish();
  }

  map.overlay.style.setProperty("--pause", `${pause}ms`);
  map.classList.add("racing");
  put(map.overlay, trails, runners);
  show(prefersStillness() ? moves : 0);
  return () => {
    clearTimeout(timer);
    map.classList.remove("racing");
    put(map.overlay);
  };
}
