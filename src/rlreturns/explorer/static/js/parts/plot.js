// Shows one of the library's own Plotly figures, the same that its reports hold.

import { h } from "../core/dom.js";
import { showMessage } from "../core/messages.js";

let loading;

// Plotly is large, so only a view that needs it fetches it, from the installed Python package.
const plotly = () =>
  (loading ??= new Promise((resolve) => {
    const onerror = () => {
      loading = null;
      showMessage("plotly", "The charts could not be loaded. Is rlreturns explore still running?");
    };
    document.head.append(h("script", { src: "plotly.js", onload: () => resolve(window.Plotly), onerror }));
  }));

/** An element with `.draw(figure, config)`, which follows the theme until `signal` is aborted. */
export function plot(description, signal) {
  const element = h("div", { class: "plot", role: "figure", "aria-label": description });
  let shown;

  async function redraw() {
    if (!shown) return;
    const Plotly = await plotly();
    if (signal.aborted || !shown) return;
    const { data, layout } = shown.figure;
    const { color, fontFamily } = getComputedStyle(element);
    Plotly.react(element, data, { ...layout, font: { ...layout.font, color, family: fontFamily } }, shown.config);
  }

  addEventListener("themechange", redraw, { signal });
  signal.addEventListener("abort", () => window.Plotly?.purge(element));
  element.draw = (figure, config) => {
    element.hidden = !figure;
    shown = figure && { figure, config };
    redraw();
  };
  return element;
}
