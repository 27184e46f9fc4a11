// The figure beside a question: a piece of one of the views, which keeps the answer back until `.reveal()`.

import { channel } from "../core/api.js";
import { h, note, put } from "../core/dom.js";
import { number } from "../core/format.js";
import { Store } from "../core/store.js";
import { backwardPass } from "../parts/backward.js";
import { returnCurves } from "../parts/curves.js";
import { gammaSlider } from "../parts/gamma.js";
import { samplingFigures } from "../parts/histogram.js";
import { strongest, worldMap } from "../parts/map.js";
import { player } from "../parts/player.js";
import { sharedRanges, streamFigure } from "../parts/stream.js";
import { CRITTERS, runRace } from "../parts/trails.js";

const captioned = (title, remark, ...children) =>
  h("figure", {}, h("figcaption", {}, h("b", {}, title), remark), children);

// Each of these fills the stage, and returns the path to ask and `draw(answer, revealed)`.

function streams(stage, { names, known }, question) {
  const sliding = question.kind === "gamma";
  const slider = gammaSlider(stage.store);
  const figures = names.map(() => streamFigure());
  const totals = names.map(() => h("output", { class: "big" }));
  const curves = returnCurves(170);
  const pair = h(
    "div",
    { class: "pair" },
    names.map((name, i) => captioned(name, h("span", {}, "return ", totals[i]), figures[i])),
  );
  stage.classList.add(`asks-${question.kind}`);
  const score = h("p", { class: "verdict" });
  put(stage, sliding && h("div", { class: "dock" }, slider, score), pair, sliding && curves);
  let tied = !sliding;
  const draw = (answer, revealed) => {
    if (revealed && !tied) {
      tied = true; // An answer to two decimals is right, and the figure then goes to the exact tie.
      stage.store.set({ gamma: number(answer.crossovers[0].gamma, 6) });
    }
    const ranges = sharedRanges(answer.streams);
    answer.streams.forEach((stream, i) => {
      // Until then, even the size of what follows an endless stream would give the answer away.
      const hidden = !revealed && stream.ending === "repeats";
      const shown = hidden ? { ...stream, tail: null } : stream;
      figures[i].draw(shown, revealed && question.kind === "bar" ? answer.half_life : null, hidden ? sharedRanges([shown]) : ranges);
      put(totals[i], revealed || sliding || known ? number(stream.total) : "?");
    });
    put(score, answer.streams.map(({ total }, i) => `${names[i]}: ${number(total)}`).join("  ·  "));
    curves.hidden = !revealed;
    slider.mark(revealed ? answer.crossovers : []);
    curves.draw(answer, names);
    return { figures };
  };
  return ["return", draw];
}

function pass(stage, { names, known }) {
  const [figure, backward] = [streamFigure(), backwardPass()];
  put(stage, captioned(names[0], null, figure), h("h3", {}, "The backward pass"), backward);
  const draw = ({ streams: [stream], gamma }, revealed) => {
    figure.draw(stream, null);
    backward.draw(stream, gamma, revealed ? stream.rewards.length : known);
  };
  return ["return", draw];
}

function world(stage, { names }, question) {
  const handlers = {
    onPick: (cell) => stage.onPick?.(cell),
    onMove: question.kind === "steer" && ((move) => stage.onMove(move)),
  };
  const answered = (index) => ["cells", "steer"].includes(question.kind) && index === names.length - 1;
  const maps = names.map((name, index) =>
    worldMap(name, { ...(answered(index) && handlers), rulers: question.kind === "cells" }),
  );
  let marked = [];
  let redraw;
  stage.mark = (cells) => {
    marked = cells;
    redraw?.();
  };
  put(
    stage,
    names.map((name, index) => captioned(name, null, maps[index])),
  );
  const draw = (answer, revealed) => {
    const scale = strongest(...answer.policies.map(({ values }) => values));
    redraw = () =>
      maps.forEach((map, index) => {
        const given = question.kind === "cells" && !answered(index);
        map.draw(answer.world, {
          ...((revealed || given) && answer.policies[index]),
          scale,
          marked: answered(index) ? marked : [],
        });
      });
    redraw();
    return { world: answer.world, maps };
  };
  return ["world", draw];
}

function race(stage, { names }) {
  const map = worldMap(names[0]);
  const results = CRITTERS.map(() => note());
  const lane = (name, index) =>
    h(
      "div",
      { class: "lane" },
      h("img", { src: `icons/${name}.svg`, alt: name }),
      h("b", {}, `γ = ${stage.store.state[name]}`),
      results[index],
    );
  let stop;
  put(stage, captioned(names[0], null, map), CRITTERS.map(lane));
  const draw = ({ world, runners }, revealed) => {
    const onFinish = () => revealed && runners.forEach(({ text }, index) => put(results[index], text));
    map.draw(world);
    stop?.();
    const paths = runners.map(({ path }) => (revealed ? path : path.slice(0, 1)));
    stop = runRace(map, paths, onFinish);
  };
  return ["race", draw];
}

function episodes(stage, { names, known }) {
  const figures = samplingFigures(250);
  let answer;
  const controls = player(stage.store, "frame", "Episodes", (index, moved) => figures.draw(answer, index, moved));
  put(
    stage,
    figures.tiles,
    h(
      "div",
      { class: "pair" },
      captioned(names[0], null, figures.histogram),
      captioned(names[1], null, figures.running),
    ),
    controls,
  );
  const draw = (next, revealed) => {
    answer = next;
    controls.hidden = !revealed;
    const asked = answer.frames.findIndex((frame) => frame.episodes >= known);
    stage.store.set({ frame: revealed ? "" : asked });
    controls.load(answer.frames.length);
    if (revealed) controls.play(asked);
  };
  return ["episodes", draw];
}

const FIGURES = { streams, pass, world, race, episodes };

/** The stage of a step. `.ready` resolves with the parts that its question is answered on. */
export function scene({ scene: spec, question }, signal) {
  const stage = h("div", { class: "card stage veiled", hidden: !spec });
  if (!spec) return Object.assign(stage, { reveal() {} });

  // The scene's own state stays out of the address, which names the step.
  stage.store = Object.assign(new Store(spec.view, { ...spec.state, frame: "" }, {}), { save() {} });
  signal.addEventListener("abort", () => stage.store.close());
  const [path, draw] = FIGURES[spec.figure](stage, spec, question);
  let latest;
  let revealed = false;
  stage.ready = new Promise((resolve) => {
    stage.store.watch(
      Object.keys(spec.state),
      channel(path, signal, (answer) => resolve(draw((latest = answer), revealed)), { busy: stage }),
    );
  });
  stage.reveal = () => {
    if (revealed) return;
    revealed = true;
    stage.classList.remove("veiled");
    if (latest) draw(latest, true);
  };
  return stage;
}
