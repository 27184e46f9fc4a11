// Inputs that show and set one piece of a store's state.

import { button, h, put } from "../core/dom.js";

const labelled = (label, input, kind = "") => h("label", { class: `field ${kind}` }, h("span", {}, label), input);

export function bind(store, name, input) {
  input.addEventListener("input", () => store.set({ [name]: input.value }));
  store.watch([name], (state) => {
    if (input.value !== state[name]) input.value = state[name];
  });
  return input;
}

// The server reads typed numbers, so these are text inputs: a number input would drop "0,5" or "4/3" in silence.
export const textInput = (attributes) =>
  h("input", { type: "text", autocomplete: "off", spellcheck: "false", ...attributes });

export const textField = (store, name, label, kind) => labelled(label, bind(store, name, textInput({ name })), kind);

export const numberField = (store, name, label) => textField(store, name, label, "narrow");

export function rangeField(store, name, label) {
  const shown = h("b", { "aria-hidden": "true" });
  store.watch([name], (state) => put(shown, state[name]));
  const input = h("input", { type: "range", name, min: 0, max: 1, step: 0.05, "aria-label": label });
  return labelled([label, " ", shown], bind(store, name, input));
}

/** A drop-down. `options` is a list of [value, label]. */
export function selectField(store, name, label, options) {
  const offered = options.map(([value, text]) => h("option", { value }, text));
  return labelled(label, bind(store, name, h("select", { name, "aria-label": label }, offered)));
}

/** Radio buttons, drawn as one switch. */
export function switchField(store, name, label, options, kind = "segments") {
  const radios = options.map(([value]) =>
    h("input", { type: "radio", name, value, onchange: () => store.set({ [name]: value }) }),
  );
  store.watch([name], (state) => radios.forEach((radio) => (radio.checked = radio.value === state[name])));
  const labels = options.map(([, text], index) => h("label", {}, radios[index], text));
  return h("div", { class: kind, role: "radiogroup", "aria-label": label }, labels);
}

export function checkField(store, name, label) {
  const box = h("input", { type: "checkbox", name, onchange: () => store.set({ [name]: box.checked ? "1" : "" }) });
  store.watch([name], (state) => (box.checked = Boolean(state[name])));
  return h("label", { class: "check" }, box, label);
}

/** Buttons that each set several pieces of state. One stays pressed while the pieces in `identity` are its own. */
export function presetButtons(store, presets, identity) {
  const choose = (state) => {
    history.pushState(null, "", location.hash); // So that the browser's Back restores what the preset replaces.
    store.set(state);
  };
  const buttons = presets.map(({ title, state }) => button(title, () => choose(state), { class: "chip" }));
  store.watch(identity, (now) =>
    presets.forEach(({ state }, index) => {
      buttons[index].ariaPressed = identity.every((name) => state[name] === now[name]);
    }),
  );
  return h("div", { class: "presets", role: "group", "aria-label": "Presets" }, buttons);
}
