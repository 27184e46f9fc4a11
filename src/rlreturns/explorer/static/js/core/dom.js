// Builds elements. Children that are strings become text nodes, so nobody's text is ever parsed as HTML.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return put(element, children);
}

/** Replace an element's children. Lists are flattened, and null and false are left out. */
export function put(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

export const h = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Give `parent` exactly `count` children. Those that it has are kept, with their focus. */
export function resize(parent, count, create) {
  while (parent.children.length > count) parent.lastChild.remove();
  while (parent.children.length < count) parent.append(create(parent.children.length));
  return [...parent.children];
}

/** Make one of `items` the group's only tab stop, and focus it. */
export function rove(items, item) {
  if (!item) return;
  for (const other of items) if (other.tabIndex === 0) other.tabIndex = -1;
  item.tabIndex = 0;
  item.focus();
}

export const button = (label, onclick, attributes) => h("button", { type: "button", onclick, ...attributes }, label);

export const card = (title, ...children) => h("section", { class: "card" }, title && h("h2", {}, title), children);

export const row = (...children) => h("div", { class: "row" }, children);

export const note = (...children) => h("p", { class: "note" }, children);

export const intro = (title, ...text) => h("div", { class: "intro" }, h("h1", {}, title), h("p", {}, text));

export const prefersStillness = () => matchMedia("(prefers-reduced-motion: reduce)").matches;
