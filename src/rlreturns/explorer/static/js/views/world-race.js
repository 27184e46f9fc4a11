// The race: three critters, each acting as well as it can for its own gamma.

import { channel } from "../core/api.js";
import { button, card, h, note, put } from "../core/dom.js";
import { WORLD } from "../core/worlds.js";
import { numberField } from "../parts/controls.js";
import { CRITTERS, runRace } from "../parts/trails.js";

export function racePanel(store, map) {
  const results = CRITTERS.map(() => h("output", { class: "note" }));
  let stop;
  let wanted = null;
  let round = 0;

  const draw = ({ runners }, settings) => {
    if (settings !== wanted) return;
    const paths = runners.map(({ path }) => path);
    stop = runRace(map, paths, () => runners.forEach(({ text }, index) => put(results[index], text)));
    map.scrollIntoView({ block: "nearest" });
    store.save(Object.fromEntries(CRITTERS.map((name) => [name, settings[name]])));
  };
  const ask = channel("race", store.signal, draw);
  const clear = () => {
    stop?.();
    wanted = null;
    results.forEach((result) => put(result));
  };
  const start = () => {
    clear();
    ask((wanted = { ...store.state, seed: `${round++}` }));
  };
  store.watch([...WORLD, ...CRITTERS, "gamma"], clear);
  store.watch(CRITTERS, (state) => store.save(state));
  store.signal.addEventListener("abort", clear);

  const lane = (name, index) =>
    h(
      "div",
      { class: "lane" },
      h("img", { src: `icons/${name}.svg`, alt: "" }),
      numberField(store, name, `γ of the ${name}`),
      results[index],
    );
  return card(
    null,
    h("header", {}, h("h2", {}, "A race"), button("Start the race", start, { class: "primary" })),
    note("Each critter does what is best for its own γ."),
    CRITTERS.map(lane),
  );
}
