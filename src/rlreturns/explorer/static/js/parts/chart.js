// A small chart that redraws fast enough to follow a slider. Marks are functions of the two scales.

import { h, put, svg } from "../core/dom.js";
import { clamp, number, roundStep, tidy } from "../core/format.js";

const MARGIN = { left: 50, right: 14, top: 22, bottom: 38 };

/** The range of some numbers, with a little room at both ends. */
export function extent(values, room = 0.06) {
  const finite = values.filter(Number.isFinite);
  const low = finite.reduce((a, b) => Math.min(a, b), finite[0] ?? 0);
  const high = finite.reduce((a, b) => Math.max(a, b), low);
  const pad = high - low > Math.abs(high) * 1e-9 ? (high - low) * room : Math.abs(high) * 0.1 || 1;
  return [low - pad, high + pad];
}

function scale({ domain: [low, high], log, whole }, from, to, parts) {
  const bend = log ? Math.log10 : (value) => value;
  const place = (value) =>
    clamp(from + ((bend(value) - bend(low)) / (bend(high) - bend(low))) * (to - from), -1e5, 1e5);
  const step = log ? 1 : Math.max(whole ? 1 : 0, roundStep(high - low, parts));
  const first = Math.ceil(bend(low) / step - 1e-9);
  const ticks = Array.from({ length: Math.floor(bend(high) / step + 1e-9) - first + 1 }, (_, i) => (first + i) * step);
  return Object.assign(place, { from, to, ticks: ticks.map((tick) => tidy(log ? 10 ** tick : tick)) });
}

function axes(x, y, spec) {
  const text = (left, top, anchor, words, kind = "tick") =>
    svg("text", { x: left, y: top, "text-anchor": anchor, class: kind }, words);
  return [
    y.ticks.map((tick) => [
      svg("line", { x1: x.from, x2: x.to, y1: y(tick), y2: y(tick), class: tick === 0 ? "zero" : "grid" }),
      text(x.from - 7, y(tick) + 4, "end", number(tick, 6)),
    ]),
    x.ticks.map((tick) => text(x(tick), y.from + 16, "middle", number(tick, 6))),
    text(x.to, y.from + 33, "end", spec.x.label, "axis"),
    text(0, 11, "start", spec.y.label, "axis"),
  ];
}

/** An element with `.draw({x, y, marks})`. An axis is `{domain, label, log, whole}`. */
export function chart(description, height = 240) {
  const element = h("div", { class: "chart", role: "img", "aria-label": description, style: `height:${height}px` });
  let spec;
  let width = 0;

  function redraw() {
    if (!spec || !width) return;
    const x = scale(spec.x, MARGIN.left, width - MARGIN.right, width / 95);
    const y = scale(spec.y, height - MARGIN.bottom, MARGIN.top, height / 60);
    // An inner svg clips the marks to the plotting area.
    const box = { x: x.from - 6, y: y.to - 5, width: x.to - x.from + 20, height: y.from - y.to + 6 };
    const marks = spec.marks.filter(Boolean).map((mark) => mark(x, y));
    const area = svg("svg", { ...box, viewBox: Object.values(box).join(" ") }, marks);
    put(element, svg("svg", { width, height }, axes(x, y, spec), area));
  }

  new ResizeObserver(([entry]) => {
    width = entry.contentRect.width;
    redraw();
  }).observe(element);
  element.draw = (next) => {
    spec = next;
    redraw();
  };
  return element;
}

const points = (xs, ys, x, y) =>
  xs.flatMap((value, i) => (ys[i] == null ? [] : `${x(value).toFixed(1)},${y(ys[i]).toFixed(1)}`));

export const line = (xs, ys, kind) => (x, y) =>
  svg("polyline", { points: points(xs, ys, x, y).join(" "), class: `line ${kind}` });

export const band = (xs, lows, highs, kind) => (x, y) =>
  svg("polygon", {
    points: [...points(xs, lows, x, y), ...points(xs, highs, x, y).reverse()].join(" "),
    class: `band ${kind}`,
  });

/** A bar from zero for each value. */
export const stems = (xs, ys) => (x, y) => {
  const width = clamp(((x.to - x.from) / xs.length) * 0.6, 1, 14);
  const path = (sign) => xs.map((at, i) => (Math.sign(ys[i]) === sign ? `M${x(at)} ${y(0)}V${y(ys[i])}` : "")).join("");
  return [1, -1].map((sign) =>
    svg("path", { d: path(sign), "stroke-width": width, class: sign > 0 ? "gain" : "loss" }),
  );
};

export const dot = (at, value, kind) => (x, y) =>
  svg("circle", { cx: x(at), cy: y(value), r: 4.5, class: `dot ${kind}` });

/** A vertical line. Its words go on the side with more room, `line` lines from the top. */
export const upright =
  (at, kind, words, line = 0) =>
  (x, y) => {
    const side = x(at) > (x.from + x.to) / 2 ? -1 : 1;
    const where = { x: x(at) + 6 * side, y: y.to + 10 + 15 * line, "text-anchor": side < 0 ? "end" : "start" };
    return [
      svg("line", { x1: x(at), x2: x(at), y1: y.from, y2: y.to, class: `rule ${kind}` }),
      words && svg("text", { ...where, class: `said ${kind}` }, words),
    ];
  };

export const level = (value, kind, words) => (x, y) => [
  svg("line", { x1: x.from, x2: x.to, y1: y(value), y2: y(value), class: `rule ${kind}` }),
  svg("text", { x: x.to, y: y(value) - 16, "text-anchor": "end", class: `said ${kind}` }, words),
];

/** A key to a chart's lines, which differ in dashes as well as colour. Each entry is [kind, words]. */
export function legend(...entries) {
  const sample = (kind) =>
    svg("svg", { width: 26, height: 8 }, svg("line", { x1: 1, x2: 25, y1: 4, y2: 4, class: `line ${kind}` }));
  return h(
    "div",
    { class: "legend" },
    entries.map(([kind, words]) => h("span", {}, sample(kind), words)),
  );
}
