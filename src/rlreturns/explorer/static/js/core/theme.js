// Light and dark: the system's choice, until the reader makes their own.

import { keep, recall } from "./memory.js";

export function themeSwitch(button) {
  const system = matchMedia("(prefers-color-scheme: dark)");
  let chosen = recall("theme");
  const dark = () => (chosen ? chosen === "dark" : system.matches);

  function apply() {
    document.documentElement.style.colorScheme = dark() ? "dark" : "light";
    button.textContent = dark() ? "Light" : "Dark";
    button.ariaLabel = `Switch to the ${button.textContent.toLowerCase()} theme`;
    dispatchEvent(new Event("themechange"));
  }

  button.addEventListener("click", () => {
    chosen = dark() ? "light" : "dark";
    keep("theme", chosen);
    apply();
  });
  system.addEventListener("change", apply);
  apply();
}
