// Shows the library's own headings, paragraphs and tables, the same that its commands print.

import { h, note } from "../core/dom.js";

/** `words` says for each column whether it holds text, which is set to the left. */
export function table({ header, rows, words }) {
  const line = (tag, cells) =>
    h(
      "tr",
      {},
      cells.map((cell, i) => h(tag, { class: words[i] && "words" }, cell)),
    );
  const element = h(
    "table",
    {},
    h("thead", {}, line("th", header)),
    h(
      "tbody",
      {},
      rows.map((cells) => line("td", cells)),
    ),
  );
  return h("div", { class: "scroll", tabindex: 0 }, element);
}

/** One section for each heading, so that small tables can stand side by side. */
export function sections(blocks) {
  const made = [];
  for (const one of blocks) {
    if (one.heading || !made.length) made.push(h("section", { class: "stack tight" }));
    made.at(-1).append(one.heading ? h("h3", {}, one.heading) : one.header ? table(one) : note(one.text));
  }
  return made;
}
