// The Course view: one step at a time. Each asks first, and tells once it is answered.

import { channel, post } from "../core/api.js";
import { button, h, put, row } from "../core/dom.js";
import { keep, recall } from "../core/memory.js";
import { address } from "../core/store.js";
import { ANSWERS } from "../course/answers.js";
import { scene } from "../course/scenes.js";

/** The right answers given so far, by step. */
function progress() {
  const kept = recall("course");
  return kept?.constructor === Object ? kept : {};
}

const unbroken = (text) => text.replaceAll("γ = ", "γ\u00a0=\u00a0");

function stepPage(step, number, store, { onSolved, next }) {
  const leaving = new AbortController();
  store.signal.addEventListener("abort", () => leaving.abort());
  const feedback = h("div", { class: "feedback", role: "status" });
  const stage = scene(step, leaving.signal);
  let solved = false;

  const judge = ({ right, reason, lesson }, { answer }) => {
    const fresh = !solved;
    feedback.className = `feedback ${right ? "right" : "wrong"}`;
    const link = step.scene && h("a", { href: address(step.scene.view, step.scene.state) }, "Play with this one");
    const onward = button("Next →", next, { class: "primary" });
    put(
      feedback,
      h("p", {}, h("b", {}, right ? "✓ Right. " : "✗ Not yet. "), reason),
      right && [h("p", {}, unbroken(lesson)), row(onward, link)],
    );
    if (right) {
      solved = true;
      stage.reveal();
      onSolved(step.id, answer);
    }
    if (fresh && right) onward.focus({ preventScroll: true });
    if (fresh) feedback.scrollIntoView({ block: "nearest" });
  };
  const refused = (text) => {
    feedback.className = "feedback wrong";
    put(feedback, h("p", {}, text));
  };
  const check = channel("check", leaving.signal, judge, { refused });
  const submit = (answer) => check({ step: step.id, answer });
  const given = progress()[step.id];
  const form = ANSWERS[step.question.kind](step.question, stage, submit, typeof given === "string" ? given : null);
  if (typeof given === "string") {
    solved = true;
    submit(given);
  }

  const element = h(
    "article",
    { class: "lesson", "data-step": step.id },
    h(
      "div",
      { class: "telling" },
      h("p", { class: "chapter" }, `${number} · ${step.chapter}`),
      h("h1", { tabindex: -1 }, step.title),
      h("p", {}, unbroken(step.story)),
      h("h2", {}, unbroken(step.ask)),
    ),
    stage,
    h("div", { class: "answering" }, form, feedback),
  );
  return Object.assign(element, { leave: () => leaving.abort() });
}

function lastPage(steps, go, restart) {
  const open = steps.filter(({ id }) => !(id in progress()));
  const link = (href, text) => h("a", { href }, text);
  const onward = [
    "Now ",
    link("#/world", "paint a world"),
    " of your own, or see what γ does to ",
    link("#/data", "your logs"),
    ". To write the code yourself, run ",
    h("code", {}, "rlreturns practice"),
    " in a terminal.",
  ];
  return h(
    "article",
    { class: "card ending", "data-step": "end" },
    h("h1", { tabindex: -1 }, open.length ? "Still open" : "You have finished the course"),
    h("p", {}, `${steps.length - open.length} of ${steps.length} questions answered.`),
    h(
      "div",
      { class: "presets" },
      open.map(({ id, title }) => button(title, () => go(id), { class: "chip" })),
    ),
    h("p", {}, onward),
    row(button("Start again", restart)),
  );
}

function build(store, { steps }) {
  const ids = [...steps.map(({ id }) => id), "end"];
  const place = () => Math.max(0, ids.indexOf(store.state.step));
  const go = (step) => step && store.set({ step });
  const move = (by) => go(ids[place() + by]);
  const dots = steps.map(({ id }, index) => button(`${index + 1}`, () => go(id), { class: "stop" }));
  const [back, forward] = [
    button("←", () => move(-1), { "aria-label": "Previous step" }),
    button("→", () => move(1), { "aria-label": "Next step" }),
  ];
  const holder = h("div");
  let page;

  function showProgress() {
    const done = progress();
    steps.forEach(({ id, title }, index) => {
      dots[index].classList.toggle("done", id in done);
      dots[index].ariaLabel = dots[index].title = `Step ${index + 1}: ${title}${id in done ? " (answered)" : ""}`;
      dots[index].ariaCurrent = index === place() ? "step" : null;
    });
    back.ariaDisabled = place() === 0;
    forward.ariaDisabled = place() === steps.length;
  }

  function open(next) {
    const follow = page && holder.contains(document.activeElement);
    page?.leave?.();
    put(holder, (page = next));
    if (follow) page.querySelector("h1").focus({ preventScroll: true });
    scrollTo(0, 0);
    store.save({ step: ids[place()] });
  }

  const onSolved = (id, answer) => {
    keep("course", { ...progress(), [id]: answer });
    showProgress();
  };
  const restart = () => {
    keep("course", {});
    go(ids[0]);
  };
  const draw = (step) =>
    step.id === ids[place()] &&
    open(stepPage(step, `${place() + 1} of ${steps.length}`, store, { onSolved, next: () => move(1) }));
  const ask = channel("step", store.signal, draw, { busy: holder });

  if (!store.state.step) go(ids.find((id) => !(id in progress())));
  store.watch(["step"], () => {
    showProgress();
    if (ids[place()] === "end") open(lastPage(steps, go, restart));
    else ask({ step: ids[place()] });
  });
  const onKey = (event) => {
    const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    // Sliders, maps and half-typed answers keep their own arrow keys.
    const taken =
      event.defaultPrevented ||
      event.target.matches("select, input:not([type=text])") ||
      (event.target.matches("input") && event.target.value);
    if (by && !taken && !event.altKey && !event.metaKey && !event.ctrlKey) move(by);
  };
  addEventListener("keydown", onKey, { signal: store.signal });

  return [
    h("nav", { class: "path", "aria-label": "Steps" }, back, h("div", {}, dots), forward),
    holder,
    h("p", { class: "note centred" }, "The ← and → keys move between steps. Your progress stays in this browser."),
  ];
}

export default { title: "Course", load: () => post("course"), defaults: () => ({ step: "" }), build };
