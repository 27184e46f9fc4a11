// The World view: paint a gridworld, and see its best policy change with gamma.

import { channel, follow } from "../core/api.js";
import { card, h, intro, put, row } from "../core/dom.js";
import { address } from "../core/store.js";
import { loadWorlds, WORLD, worldOf } from "../core/worlds.js";
import { presetButtons, switchField } from "../parts/controls.js";
import { gammaSlider } from "../parts/gamma.js";
import { strongest, worldMap } from "../parts/map.js";
import { changesPanel } from "./world-changes.js";
import { paintTools } from "./world-paint.js";
import { racePanel } from "./world-race.js";

const BESIDE = [
  ["", "One map"],
  ["gamma", "Two gammas"],
  ["fixed", "Fixed policies"],
];

function defaults({ presets }) {
  const critters = { mouse: "0.3", fox: "0.7", tortoise: "0.95" };
  return { ...presets[0].state, beside: "", other: "0.95", felt: "", ...critters, brush: "wall", prize: "5" };
}

/** A line that says what each move is worth in the cell that was last pointed at. `.show()` renews it. */
function moveReadout(store) {
  const hint = "Point at a cell to see what each move from it is worth.";
  const element = h("p", { class: "verdict readout" }, hint);
  const ask = channel("cell", store.signal, ({ text }) => put(element, text), { refused: () => put(element, hint) });
  let pointed;
  element.show = (next = pointed) => {
    pointed = next;
    if (pointed) ask({ ...store.state, cell: `${pointed.cell}`, gamma: store.state[pointed.slider] });
  };
  return element;
}

function mapPanel(label, onPick, onPoint) {
  const map = worldMap(label, { onPick, onPoint, drag: true, rulers: true });
  const [title, remark] = [h("b"), h("span")];
  const element = h("figure", { hidden: true }, h("figcaption", {}, title, remark), map);
  element.map = map;
  element.draw = (world, policy, scale) => {
    element.hidden = !policy;
    if (!policy) return;
    put(title, policy.title);
    put(remark, policy.remark);
    map.draw(world, { ...policy, scale });
  };
  return element;
}

function build(store, { presets, limits }) {
  const tools = paintTools(store, limits);
  const slider = gammaSlider(store);
  const other = gammaSlider(store, "other", "Second gamma");
  const readout = moveReadout(store);
  const point = (index) => (cell) => {
    if (!index) readout.show({ cell, slider: "gamma" });
    else if (store.state.beside === "gamma") readout.show({ cell, slider: "other" });
  };
  const panels = ["The world", "The second map", "The third map"].map((label, index) =>
    mapPanel(label, tools.paint, point(index)),
  );
  const changes = changesPanel(
    store,
    { mark: (points) => [slider, other].forEach((one) => one.mark(points)) },
    panels[0].map,
  );
  const maps = h("div", { class: "maps" }, panels);
  const difference = h("p", { class: "verdict" });
  const sample = h("a", {}, "Watch episodes in this world");
  const layout = h(
    "div",
    { class: "aside" },
    card(null, tools.palette, maps, difference, readout, tools.rules, sample),
    h("div", { class: "stack" }, racePanel(store, panels[0].map), changes.card),
  );

  const draw = (answer, settings) => {
    const { world, policies } = answer;
    const scale = strongest(...policies.map((policy) => policy.values ?? []));
    tools.accept(world, settings);
    panels.forEach((panel, index) => panel.draw(world, policies[index], scale));
    const stacked = world.columns >= 3 * world.rows;
    maps.classList.toggle("stacked", stacked);
    layout.classList.toggle("wide", policies.length > 1 && !stacked);
    slider.describe(answer);
    if (answer.other) other.describe(answer.other);
    changes.at(answer.gamma);
    put(difference, answer.difference);
    readout.show();
    sample.href = address("observed", { ...worldOf(settings), gamma: settings.gamma });
  };
  store.watch(["beside"], ({ beside }) => (other.hidden = beside !== "gamma"));
  store.watch(["brush", "prize"], (state) => store.save(state));
  follow(store, [...WORLD, "gamma", "beside", "other"], "world", draw, { busy: maps });

  return [
    intro(
      "Near, or far?",
      "Paint a world. Each cell shows what it is worth and the best way to go. Marks under the slider are the exact gammas at which an arrow turns.",
    ),
    row(presetButtons(store, presets, WORLD), switchField(store, "beside", "Maps", BESIDE)),
    h("div", { class: "dock" }, slider, other, changes.neighbours),
    layout,
  ];
}

export default { title: "World", load: loadWorlds, defaults, build };
