// Shows the view that the address names.

import { readAddress, Store } from "./core/store.js";
import { h } from "./core/dom.js";
import { clearMessages, showMessage } from "./core/messages.js";
import { themeSwitch } from "./core/theme.js";
import course from "./views/course.js";
import data from "./views/data.js";
import observed from "./views/observed.js";
import returnView from "./views/return.js";
import world from "./views/world.js";

const VIEWS = new Map(Object.entries({ return: returnView, world, observed, data, course }));
const links = new Map([...VIEWS].map(([name, view]) => [name, h("a", { href: `#/${name}` }, view.title)]));
let store;
let visits = 0;

async function show() {
  const address = readAddress();
  const name = VIEWS.has(address.view) ? address.view : "return";
  const view = VIEWS.get(name);
  const visit = ++visits;
  const main = document.querySelector("main");
  store?.close();
  clearMessages();
  main.replaceChildren();
  for (const [other, link] of links) link.ariaCurrent = other === name ? "page" : null;
  document.title = `${view.title} · rlreturns`;
  try {
    const content = await view.load?.();
    if (visit !== visits) return;
    // A view's link follows its state, so that a look at another view loses nothing.
    const onSave = (hash) => links.get(name).setAttribute("href", hash);
    store = new Store(name, view.defaults(content), address.state, onSave);
    main.dataset.view = name;
    main.replaceChildren(...view.build(store, content));
  } catch (error) {
    main.replaceChildren(h("p", {}, "This view could not be opened."));
    showMessage("page", error.message);
  }
}

document.querySelector("nav").append(...links.values());
themeSwitch(document.querySelector(".theme"));
addEventListener("hashchange", () => {
  show();
  scrollTo(0, 0);
});
// A file dropped anywhere goes to Your data. Left alone, the browser would leave the page to show it.
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", async (event) => {
  const files = [...event.dataTransfer.files];
  if (!files.length) return;
  event.preventDefault();
  if (readAddress().view !== "data") {
    history.pushState(null, "", links.get("data").hash);
    await show();
  }
  dispatchEvent(new CustomEvent("filesdropped", { detail: files }));
});
show();
