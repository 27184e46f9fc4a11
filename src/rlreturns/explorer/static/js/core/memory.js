// What the browser keeps between visits. Where storage is turned off, the page works and simply forgets.

export function recall(name) {
  try {
    return JSON.parse(localStorage.getItem(`rlreturns.${name}`));
  } catch {
    return null;
  }
}

export function keep(name, value) {
  try {
    localStorage.setItem(`rlreturns.${name}`, JSON.stringify(value));
  } catch {
    // Nothing depends on it.
  }
}
