// Lets the bars of a row of rewards be dragged, or moved with the arrow keys.

import { rove } from "../core/dom.js";
import { number, roundStep, tidy } from "../core/format.js";

/** Returns `{show(rewards, range), heldRange}`. While a bar is held, the scale must not move under the pointer. */
export function dragRewards(row, onChange) {
  const { columns } = row;
  let rewards = [];
  let range;
  let held = null;
  const handles = () => [...columns.children].slice(0, rewards.length);
  const step = () => roundStep(range[1] - range[0], 16);

  function change(index, value) {
    rewards = rewards.with(index, tidy(value));
    onChange(rewards);
  }

  function drag(event) {
    if (held === null) return;
    const box = columns.getBoundingClientRect();
    const value = range[0] + ((box.bottom - event.clientY) / box.height) * (range[1] - range[0]);
    change(held, Math.round(value / step()) * step());
  }

  const control = {
    heldRange: null,
    show(next, nextRange) {
      [rewards, range] = [next, nextRange];
      const stop = Math.max(
        0,
        handles().findIndex((cell) => cell.tabIndex === 0),
      );
      [...columns.children].forEach((cell, index) => {
        const live = index < rewards.length;
        cell.role = live ? "slider" : null;
        cell.ariaLabel = live ? `Reward at step ${index}` : null;
        cell.ariaOrientation = live ? "vertical" : null;
        [cell.ariaValueMin, cell.ariaValueMax] = live ? range : [null, null];
        cell.ariaValueNow = rewards[index] ?? null;
        cell.ariaValueText = live ? number(rewards[index]) : null;
        if (live) cell.tabIndex = index === stop ? 0 : -1;
        else cell.removeAttribute("tabindex");
      });
    },
  };

  columns.addEventListener("pointerdown", (event) => {
    const index = handles().indexOf(event.target.closest(".column"));
    if (index < 0 || event.button) return;
    [held, control.heldRange] = [index, range];
    columns.setPointerCapture(event.pointerId);
  });
  columns.addEventListener("pointermove", drag);
  columns.addEventListener("lostpointercapture", () => {
    held = control.heldRange = null;
    row.dispatchEvent(new Event("released"));
  });
  columns.addEventListener("keydown", (event) => {
    const index = handles().indexOf(event.target);
    const lift = { ArrowUp: 1, ArrowDown: -1 }[event.key];
    const move = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
    if (index < 0 || !(lift || move)) return;
    event.preventDefault();
    if (lift)
      change(index, Math.abs(rewards[index] + lift * step()) < step() / 1e6 ? 0 : rewards[index] + lift * step());
    else rove(handles(), handles()[index + move]);
  });
  return control;
}
