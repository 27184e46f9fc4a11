// The files of Your data: adding them, choosing among them, and the audit of each.

import { post } from "../core/api.js";
import { button, card, h, note, put, row } from "../core/dom.js";
import { showMessage } from "../core/messages.js";
import { checkField, numberField } from "../parts/controls.js";

/** `reload()` is called whenever the server's set of files has changed. */
export function dropZone(store, { limits, options }, reload) {
  const status = note();

  async function add(files) {
    const refusals = [];
    for (const file of files) {
      put(status, `Reading ${file.name}…`);
      try {
        // The server refuses it too, but only this way is the message certain to arrive, and at once.
        if (file.size > limits.bytes) throw new Error(`${file.name}: ${limits.too_large}`);
        await file
          .slice(0, 1)
          .arrayBuffer()
          .catch(() =>
            Promise.reject(new Error(`${file.name} is a folder, or cannot be read. Name it after rlreturns explore.`)),
          );
        await post(`upload?${new URLSearchParams({ name: file.name })}`, file);
      } catch (error) {
        refusals.push(error.message);
      }
    }
    put(status);
    showMessage("upload", refusals.join("\n") || null);
    reload();
  }

  const picker = h("input", { type: "file", multiple: true, hidden: true, "aria-label": "Log files" });
  picker.addEventListener("change", () => add([...picker.files]).then(() => (picker.value = "")));
  addEventListener("filesdropped", (event) => add(event.detail), { signal: store.signal });
  const example = () =>
    post("example").then(
      ({ name, text }) => add([new File([text], name)]),
      (error) => showMessage("upload", error.message),
    );
  const field = ({ name, flag, help, kind }) =>
    h("div", { title: help }, kind === "flag" ? checkField(store, name, flag) : numberField(store, name, flag));
  return [
    h(
      "section",
      { class: "card drop" },
      h("h2", {}, "Drop logs anywhere on this page"),
      row(
        button("Choose files", () => picker.click(), { class: "primary" }),
        button("Try an example", example),
        picker,
      ),
      note(limits.text),
      status,
    ),
    h(
      "details",
      { open: options.some(({ name }) => store.state[name]) },
      h("summary", {}, "Name the columns, or group the episodes another way"),
      h("div", { class: "row fields" }, options.toSorted((a, b) => b.kind.localeCompare(a.kind)).map(field)),
    ),
  ];
}

export function auditCard(store, reload) {
  const list = h("ul", { class: "files" });
  const element = card("The audit", list);
  const skipped = () => store.state.skip.split(" ").filter(Boolean);

  function entry(file) {
    const choose = ({ target }) => {
      const others = skipped().filter((id) => id !== file.id);
      store.set({ skip: (target.checked ? others : [...others, file.id]).join(" ") });
    };
    const remove = () => post("remove", { id: file.id }).then(reload, (error) => showMessage("upload", error.message));
    const box = h("input", {
      type: "checkbox",
      checked: !skipped().includes(file.id),
      "data-id": file.id,
      onchange: choose,
    });
    const finding = (sign) => (text) => h("li", {}, h("b", {}, sign), text);
    const clean =
      !file.problem &&
      !file.findings.length &&
      h("li", { class: "clean" }, h("b", {}, "✓ "), "No findings: the episode boundaries hold together.");
    return h(
      "li",
      { class: "stack tight" },
      row(
        h("h3", {}, h("label", { class: "check" }, box, file.name)),
        file.dropped && button("Remove", remove, { class: "quiet", "aria-label": `Remove ${file.name}` }),
      ),
      file.notes.map((text) => note(text)),
      h(
        "ul",
        { class: "findings" },
        file.problem && finding("✗ Left out. ")(file.problem),
        file.findings.map(finding("⚠ ")),
        clean,
      ),
    );
  }

  element.hidden = true;
  element.draw = (files) => {
    const focused = list.contains(document.activeElement) && document.activeElement.dataset.id;
    element.hidden = !files.length;
    put(list, files.map(entry));
    if (focused) list.querySelector(`[data-id="${focused}"]`)?.focus();
  };
  return element;
}
