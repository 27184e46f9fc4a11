// The Your data view: the audit of each log, its episodes, and its policies compared over gamma.

import { follow, post } from "../core/api.js";
import { card, h, intro, put } from "../core/dom.js";
import { sections } from "../parts/blocks.js";
import { gammaSlider } from "../parts/gamma.js";
import { plot } from "../parts/plot.js";
import { episodeCard } from "./data-episode.js";
import { auditCard, dropZone } from "./data-files.js";

const defaults = ({ options }) => ({
  gamma: "0.99",
  shown: "1",
  skip: "",
  ...Object.fromEntries(options.map(({ name }) => [name, ""])),
});

function policiesCard(store, slider) {
  const curves = plot("Each policy's value at every gamma", store.signal);
  const spread = plot("The spread of each policy's returns", store.signal);
  const blocks = h("div", { class: "blocks" });
  const element = card("Policies over gamma", h("div", { class: "pair" }, curves, spread), blocks);
  element.hidden = true;
  element.draw = (answer) => {
    element.hidden = !answer.blocks.length;
    slider.mark(answer.crossovers);
    curves.draw(answer.curves, answer.config);
    spread.draw(answer.spread, answer.config);
    put(blocks, sections(answer.blocks));
  };
  return element;
}

function build(store, content) {
  // Counting the changes to the server's files has everything asked again. With no default, it stays out of the address.
  const reload = () => store.set({ changes: Number(store.state.changes ?? 0) + 1 });
  const slider = gammaSlider(store);
  const dock = h("div", { class: "dock", hidden: true }, slider);
  const [audit, policies, episode] = [auditCard(store, reload), policiesCard(store, slider), episodeCard(store)];
  const names = ["gamma", "skip", "changes", ...content.options.map(({ name }) => name)];
  const [drop, options] = dropZone(store, content, reload);
  const slow = (busy) => ({ busy, patience: 3000 });

  const drawAudit = (answer) => {
    dock.hidden = !answer.files.length;
    drop.classList.toggle("filled", !dock.hidden);
    audit.draw(answer.files);
  };
  const drawEpisode = (answer) => {
    slider.describe(answer);
    episode.draw(answer);
  };
  follow(store, names, "audit", drawAudit, slow(audit));
  follow(store, names, "policies", policies.draw, slow(policies));
  follow(store, [...names, "shown"], "episode", drawEpisode, slow(episode));

  return [
    intro(
      "What does γ do to your logs?",
      "Check their episode boundaries, look at each episode, and see where one policy overtakes another. Nothing leaves this computer.",
    ),
    drop,
    options,
    dock,
    audit,
    policies,
    episode,
  ];
}

export default { title: "Your data", load: () => post("data"), defaults, build };
