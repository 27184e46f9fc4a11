// The lessons' worlds, which the library defines.

import { post } from "./api.js";

/** The pieces of state that describe a world. */
export const WORLD = ["map", "slip", "step_cost", "bramble_cost", "pay"];

let loaded;

/** `{presets, limits}`, fetched once. */
export async function loadWorlds() {
  loaded ??= await post("worlds");
  return loaded;
}

export const worldOf = (state) => Object.fromEntries(WORLD.map((name) => [name, state[name]]));
