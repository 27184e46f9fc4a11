// The return of one or two streams at every gamma, with their crossovers.

import { h, put } from "../core/dom.js";
import { number } from "../core/format.js";
import { chart, dot, extent, legend, line, upright } from "./chart.js";

const KINDS = ["first", "second"];

/** An element with `.draw(answer, names)`, for an answer of the Return view. */
export function returnCurves(height) {
  const plot = chart("The return at every gamma", height);
  const key = h("div");
  const element = h("div", {}, key, plot);

  element.draw = ({ gamma, gammas, streams, crossovers }, names) => {
    // An endless stream soars near gamma 1, and would flatten everything else.
    const inSight = ({ curve, ending }) => curve.filter((_, i) => ending !== "repeats" || gammas[i] <= 0.9);
    put(key, legend(...streams.map((_, i) => [KINDS[i], names[i]])));
    plot.draw({
      x: { domain: [0, 1], label: "gamma" },
      y: { domain: extent([0, ...streams.flatMap((stream) => [stream.total, ...inSight(stream)])]), label: "return" },
      marks: [
        ...crossovers.map((mark, i) => upright(mark.gamma, "exact", `tie at ${number(mark.gamma)}`, i % 4)),
        upright(gamma, "cursor"),
        ...streams.flatMap((stream, i) => [line(gammas, stream.curve, KINDS[i]), dot(gamma, stream.total, KINDS[i])]),
      ],
    });
  };
  return element;
}
