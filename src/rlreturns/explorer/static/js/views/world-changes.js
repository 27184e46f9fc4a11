// The breakpoints: marks on the slider, the nearest on each side of gamma, and the list of them all.

import { follow } from "../core/api.js";
import { button, card, h, note, put, rove } from "../core/dom.js";
import { number } from "../core/format.js";
import { WORLD } from "../core/worlds.js";
import { checkField } from "../parts/controls.js";

export function changesPanel(store, slider, map) {
  const summary = note();
  const list = h("div", { class: "changes", role: "group", "aria-label": "Breakpoints" });
  const [below, above] = [h("span"), h("span")];
  let points = [];
  let gamma = 0;

  function entry(point, index) {
    const lit = (cells) => () => map.spotlight(cells);
    const [on, off] = [lit(point.cells), lit([])];
    const attributes = {
      tabindex: index ? -1 : 0,
      title: point.text,
      onpointerenter: on,
      onfocus: on,
      onpointerleave: off,
      onblur: off,
    };
    return button(
      [h("b", {}, number(point.gamma, 6)), h("span", {}, point.change)],
      () => store.set({ gamma: point.gamma }),
      attributes,
    );
  }

  function showNeighbours() {
    const say = (place, point, words) =>
      put(place, point && [words, h("b", {}, number(point.gamma, 6)), `: ${point.change}`]);
    say(
      below,
      points.findLast((point) => point.gamma <= gamma),
      "Last change, at ",
    );
    say(
      above,
      points.find((point) => point.gamma > gamma),
      "Next, at ",
    );
  }

  function show(next, words) {
    points = next;
    slider.mark(points);
    map.spotlight([]);
    put(list, points.map(entry));
    put(summary, words);
    showNeighbours();
  }

  list.addEventListener("keydown", (event) => {
    const next = { ArrowDown: event.target.nextElementSibling, ArrowUp: event.target.previousElementSibling }[
      event.key
    ];
    if (!next) return;
    event.preventDefault();
    rove([...list.children], next);
  });

  // Marks that belong to another world are worse than none, so they go at once, and only a current answer is shown.
  const names = [...WORLD, "felt"];
  const current = (settings) => names.every((name) => settings[name] === store.state[name]);
  store.watch(names, () => show([], "Finding them…"));
  const draw = (answer, settings) => current(settings) && show(answer.breakpoints, answer.summary);
  follow(store, names, "breakpoints", draw, { patience: Infinity, refused: (text) => show([], text) });

  return {
    neighbours: h("p", { class: "verdict neighbours" }, below, above),
    card: card(
      "Where the best policy changes",
      summary,
      checkField(store, "felt", "Only those that matter from the start"),
      list,
    ),
    at(next) {
      gamma = next;
      showNeighbours();
    },
  };
}
