// Episodes falling into a histogram, and their mean closing on the exact value.

import { h, prefersStillness, put, svg } from "../core/dom.js";
import { number } from "../core/format.js";
import { band, chart, dot, extent, level, line, upright } from "./chart.js";

const FALL = 420; // Milliseconds.

const bins = (edges, counts) => (x, y) =>
  counts.map((count, i) => {
    const box = {
      x: x(edges[i]),
      width: Math.max(1, x(edges[i + 1]) - x(edges[i]) - 1),
      y: y(count),
      height: y(0) - y(count),
    };
    return count > 0 && svg("rect", { ...box, class: "bin first" });
  });

const interval =
  ({ mean, low, high }) =>
  (x, y) => {
    const top = y.to + 26;
    const side = x(mean) > (x.from + x.to) / 2 ? -1 : 1;
    const words = { x: x(mean) + 9 * side, y: top + 17, "text-anchor": side < 0 ? "end" : "start" };
    const whiskers = low != null && `M${x(low)} ${top - 5}v10m0 -5H${x(high)}m0 -5v10`;
    return [
      whiskers && svg("path", { d: whiskers, class: "line first" }),
      svg("circle", { cx: x(mean), cy: top, r: 5, class: "dot first" }),
      svg("text", { ...words, class: "said first" }, `mean ${number(mean)}`),
    ];
  };

/** Elements `.histogram`, `.running` and `.tiles`, which `.draw(answer, index, falling)` shows at one frame. */
export function samplingFigures(height = 280) {
  const plot = chart("A histogram of the observed returns", height);
  const running = chart("The mean and its interval, as episodes add up", height);
  const tiles = h("dl", { class: "tiles" });
  const histogram = h("div", { class: "falling" }, plot);

  const drop = (frame) => (x, y) => {
    for (const bin of frame.fresh) {
      const ball = h("i", { class: "ball", style: `left:${(x(frame.edges[bin]) + x(frame.edges[bin + 1])) / 2}px` });
      histogram.append(ball);
      const path = [y.to, y(frame.counts[bin])].map((top) => ({ translate: `0 ${top}px` }));
      ball.animate(path, { duration: FALL, easing: "ease-in" }).onfinish = () => ball.remove();
    }
    frame.fresh = [];
  };

  function draw({ frames, edges, exact }, index, falling = false) {
    const frame = frames[index];
    const seen = frames.slice(0, index + 1);
    const column = (name, from = seen) => from.map((one) => one[name]);
    const settled = frames.filter(({ episodes }) => episodes >= 10);
    const bounded = seen.filter(({ low }) => low != null);
    const tallest = Math.max(5, ...frame.counts);
    plot.draw({
      x: { domain: extent([edges[0], edges.at(-1), exact], 0.03), label: "observed return" },
      y: { domain: [0, tallest * 1.4], label: "episodes", whole: true },
      marks: [
        bins(edges, frame.counts),
        upright(exact, "exact", `exact ${number(exact)}`),
        interval(frame),
        falling && !prefersStillness() && drop({ ...frame, edges }),
      ],
    });
    running.draw({
      x: { domain: [1, frames.at(-1).episodes], label: "episodes", log: true },
      y: {
        domain: extent([exact, ...column("mean", frames), ...column("low", settled), ...column("high", settled)], 0.1),
        label: "mean return",
      },
      marks: [
        band(column("episodes", bounded), column("low", bounded), column("high", bounded), "first"),
        line(column("episodes"), column("mean"), "first"),
        dot(frame.episodes, frame.mean, "first"),
        level(exact, "exact", `exact ${number(exact)}`),
      ],
    });
    const facts = {
      Episodes: frame.episodes.toLocaleString("en"),
      "Latest return": number(frame.latest),
      Mean: number(frame.mean),
      "95% interval": frame.low == null ? "none yet" : `${number(frame.low, 3)} to ${number(frame.high, 3)}`,
      "Exact value": number(exact),
    };
    put(
      tiles,
      Object.entries(facts).map(([term, text]) => h("div", {}, h("dt", {}, term), h("dd", {}, text))),
    );
  }
  return { histogram, running, tiles, draw };
}
