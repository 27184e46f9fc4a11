// The Observed and expected view: single episodes scatter, and their mean settles on the value.

import { follow } from "../core/api.js";
import { button, card, h, intro, note, put, row } from "../core/dom.js";
import { count, number } from "../core/format.js";
import { loadWorlds, WORLD } from "../core/worlds.js";
import { chart, dot, extent, legend, line } from "../parts/chart.js";
import { numberField, presetButtons, rangeField, selectField } from "../parts/controls.js";
import { gammaSlider } from "../parts/gamma.js";
import { samplingFigures } from "../parts/histogram.js";
import { strongest, worldMap } from "../parts/map.js";
import { player } from "../parts/player.js";
import { showWalk } from "../parts/trails.js";

const POLICIES = [
  ["best", "The best"],
  ["uniform", "Random moves"],
  ["left", "Always left"],
  ["right", "Always right"],
];
const EXPERIMENT = [...WORLD, "gamma", "policy", "seed"];

function defaults({ slippery }) {
  return { ...slippery[0].state, policy: "best", seed: "1", lam: "0.5", frame: "", lesson: "" };
}

function samplingCard(store, slider) {
  const figures = samplingFigures();
  const map = worldMap("The latest episode");
  const remark = note();
  let answer;
  let wanted = !store.state.frame;

  const show = (index, moved) => {
    figures.draw(answer, index, moved);
    showWalk(map, "fox", answer.frames[index].path);
  };
  // The first few episodes come slowly enough to follow one by one.
  const controls = player(store, "frame", "Episodes", show, (index) => Math.max(70, 520 - 45 * index));
  const again = () => {
    wanted = true;
    store.set({ seed: (Number.parseInt(store.state.seed) || 0) + 1 });
  };
  const element = card(
    null,
    h("header", {}, h("h2", {}, "One episode after another"), row(controls, button("New episodes", again))),
    figures.tiles,
    h(
      "div",
      { class: "trio" },
      h("figure", {}, h("figcaption", {}, h("b", {}, "The latest episode")), map),
      h("figure", {}, h("figcaption", {}, h("b", {}, "Returns stay spread out")), figures.histogram),
      h("figure", {}, h("figcaption", {}, h("b", {}, "Their mean closes in")), figures.running),
    ),
    remark,
  );

  const draw = (next) => {
    answer = next;
    slider.describe(answer);
    map.draw(answer.world, { moves: answer.moves });
    put(remark, answer.remark);
    controls.load(answer.frames.length);
    if (wanted) controls.play();
    wanted = false;
  };
  follow(store, EXPERIMENT, "episodes", draw, { busy: element, patience: 1000 });
  return element;
}

function learningCard(store) {
  const titles = ["Monte Carlo", "TD(λ)", "Exact"];
  const kinds = ["first", "second"];
  const maps = titles.map((title) => worldMap(`${title} values`));
  const remarks = titles.map(() => h("span"));
  const errors = chart("Each learner's error, as episodes add up", 220);
  let answer;

  const show = (index) => {
    const { world, exact, episodes, learners } = answer;
    const scale = strongest(exact);
    learners.forEach(({ history, errors }, i) => {
      maps[i].draw(world, { values: history[index], scale });
      put(remarks[i], `error ${number(errors[index], 3)} after ${count(episodes[index], "episode")}`);
    });
    maps[2].draw(world, { values: exact, scale });
    put(remarks[2], "solved from the model");
    errors.draw({
      x: { domain: [1, episodes.at(-1)], label: "episodes", log: true },
      y: { domain: [0, extent(learners.flatMap((one) => one.errors))[1]], label: "error (root mean square)" },
      marks: learners.flatMap((one, i) => [
        line(episodes.slice(0, index + 1), one.errors, kinds[i]),
        dot(episodes[index], one.errors[index], kinds[i]),
      ]),
    });
  };
  const controls = player(store, "lesson", "Learning", show, (index) => Math.max(90, 400 - 30 * index));
  const element = card(
    null,
    h("header", {}, h("h2", {}, "Two ways to learn the same values"), row(rangeField(store, "lam", "λ"), controls)),
    note(
      "Both begin at 0 and see the same episodes, started from random cells. Monte Carlo waits for each whole return. TD(λ) leans on its own estimate of the next cell: fully at λ = 0, and not at all at λ = 1.",
    ),
    h(
      "div",
      { class: "trio even" },
      maps.map((map, i) => h("figure", {}, h("figcaption", {}, h("b", {}, titles[i]), remarks[i]), map)),
    ),
    legend(...kinds.map((kind, i) => [kind, titles[i]])),
    errors,
  );
  const draw = (next) => {
    answer = next;
    controls.load(answer.episodes.length);
  };
  follow(store, [...EXPERIMENT, "lam"], "learners", draw, { busy: element, patience: 1000 });
  return element;
}

function build(store, { slippery }) {
  const slider = gammaSlider(store);
  const settings = [
    selectField(store, "policy", "Policy", POLICIES),
    rangeField(store, "slip", "Slip"),
    numberField(store, "seed", "Seed"),
  ];
  return [
    intro(
      "One episode is not the value",
      "On slippery ground the same policy earns a different return each time. Its value is what those returns average to.",
    ),
    h("div", { class: "row fields" }, presetButtons(store, slippery, ["map"]), settings),
    h("div", { class: "dock" }, slider),
    samplingCard(store, slider),
    learningCard(store),
  ];
}

export default { title: "Observed and expected", load: loadWorlds, defaults, build };
