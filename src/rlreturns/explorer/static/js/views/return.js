// The Return view: one or two streams of rewards, and what gamma makes of them.

import { follow } from "../core/api.js";
import { button, card, h, intro, note, put, row } from "../core/dom.js";
import { number } from "../core/format.js";
import { backwardPass } from "../parts/backward.js";
import { checkField, numberField, presetButtons, switchField, textField } from "../parts/controls.js";
import { returnCurves } from "../parts/curves.js";
import { gammaSlider } from "../parts/gamma.js";
import { sharedRanges, streamFigure } from "../parts/stream.js";

const DEFAULTS = {
  gamma: "0.9",
  a: "4, 2, 1, 0, 0, 0, 0, 0",
  a_end: "ended",
  a_bootstrap: "10",
  a_pass: "",
  b: "-2, -1, 2, 4, 5, 5, 5, 5",
  b_end: "ended",
  b_bootstrap: "10",
  b_pass: "",
  second: "1",
};
const ENDINGS = [
  ["ended", "Really ended"],
  ["cut", "Cut by a time limit"],
  ["repeats", "Repeats for ever"],
];
const ONES = Array(10).fill(1).join(", ");
const PRESETS = Object.entries({
  "Now or later": {},
  Watering: { gamma: "0.5", a: "-1, 0, 4", b: "0, 0, 0" },
  Corridor: { a: "-0.1, -0.1, -0.1, 1", second: "" },
  "Berry or cake": { gamma: "0.7", a: "2", b: "0, 0, 0, 0, 0, 10" },
  "Time limit": { a: ONES, b: ONES, b_end: "cut" },
  Money: { gamma: "0.8", a: "100, 125", second: "" },
  "Two rates of return": { gamma: "0.87", a: "-100, 230, -132", b: "0, 0, 0" },
  "For ever": { gamma: "0.5", a: "1, 0", a_end: "repeats", b: "0, 2", b_end: "repeats" },
}).map(([title, state]) => ({ title, state: { ...DEFAULTS, ...state } }));

function passPanel(store, name) {
  const pass = backwardPass();
  let shown;
  // An empty setting means that the pass is complete, however long the stream becomes.
  const done = () => (/^\d+$/.test(store.state[name]) ? Math.min(Number(store.state[name]), length()) : length());
  const length = () => shown?.stream.rewards.length ?? 0;
  const step = button("", () => store.set({ [name]: done() === length() ? 0 : done() + 1 }));
  const finish = button("Show all", () => store.set({ [name]: "" }), { class: "quiet" });
  const redraw = () => {
    if (shown) pass.draw(shown.stream, shown.gamma, done());
    put(step, done() === length() ? "Step through it" : `← Work out step ${length() - done() - 1}`);
    finish.hidden = done() === length();
  };
  store.watch([name], (state) => {
    redraw();
    store.save(state);
  });
  const element = h("div", { class: "backward" }, row(h("h3", {}, "The backward pass"), finish, step), pass);
  element.draw = (stream, gamma) => {
    shown = { stream, gamma };
    redraw();
  };
  return element;
}

function streamPanel(store, name) {
  const letter = name.toUpperCase();
  const total = h("output", { class: "big", "aria-label": `Return of ${letter}` });
  const figure = streamFigure((rewards) => store.set({ [name]: rewards.join(", ") }));
  const pass = passPanel(store, `${name}_pass`);
  const bootstrap = numberField(store, `${name}_bootstrap`, `Bootstrap of ${letter}`);
  const cut = row(
    bootstrap,
    note("The task goes on after the cut. The bootstrap is what the rest is worth from there."),
  );
  store.watch([`${name}_end`], (state) => (cut.hidden = state[`${name}_end`] !== "cut"));
  const element = card(
    null,
    h("header", {}, h("h2", {}, `Sequence ${letter}`), h("span", {}, "return ", total)),
    textField(store, name, `Rewards of ${letter}`),
    switchField(store, `${name}_end`, `How ${letter} ends`, ENDINGS),
    figure,
    cut,
    pass,
  );
  element.dataset.stream = name;
  element.draw = (stream, answer, ranges) => {
    put(total, number(stream.total, 5));
    figure.draw(stream, answer.half_life, ranges);
    pass.draw(stream, answer.gamma);
  };
  return element;
}

function build(store) {
  const slider = gammaSlider(store);
  const panels = [streamPanel(store, "a"), streamPanel(store, "b")];
  const curves = returnCurves(250);
  const verdict = h("p", { class: "verdict" });
  const [ties, limits] = [note(), note()];
  const figures = h(
    "div",
    { class: "stack" },
    h("div", { class: "pair" }, panels),
    card("The return at every gamma", curves, ties),
  );

  const draw = (answer) => {
    const ranges = sharedRanges(answer.streams);
    answer.streams.forEach((stream, index) => panels[index].draw(stream, answer, ranges));
    slider.describe(answer);
    slider.mark(answer.crossovers);
    curves.draw(answer, ["A", "B"]);
    put(verdict, answer.verdict);
    put(ties, answer.crossovers.map((mark) => mark.text).join(" "));
    put(limits, answer.limits);
  };
  store.watch(["second"], ({ second }) => (panels[1].hidden = !second));
  const asked = Object.keys(DEFAULTS).filter((name) => !name.endsWith("_pass"));
  follow(store, asked, "return", draw, { busy: figures });

  return [
    intro(
      "What is the future worth?",
      "The return adds up rewards, and each step of delay multiplies a reward by γ. Slide it and watch. ",
      h("a", { href: "#/course" }, "New to this? Take the course."),
    ),
    row(
      presetButtons(store, PRESETS, ["a", "a_end", "b", "b_end", "second"]),
      checkField(store, "second", "Second sequence"),
    ),
    h("div", { class: "dock" }, slider, verdict),
    figures,
    limits,
  ];
}

export default { title: "Return", defaults: () => DEFAULTS, build };
