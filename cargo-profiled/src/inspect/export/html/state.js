// What is being looked at. All of it is in the address, so that reloading, Back and a copied link show the same.

import { data } from "./data.js";

const DEFAULTS = {
  view: "functions",
  measure: data.measures[0].id,
  thread: "",
  search: "",
  chosen: "",
  sort: data.isComparison ? "change" : "self",
  order: "",
  rows: "",
  zoom: "0",
  toggled: "",
  item: "",
};

/** @typedef {typeof DEFAULTS} State */

export const state = { ...DEFAULTS };
const STATE_KEYS = /** @type {(keyof State)[]} */ (Object.keys(DEFAULTS));
/** @type {() => void} */
let redraw = () => {};

function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  STATE_KEYS.forEach(key => state[key] = given.get(key) ?? DEFAULTS[key]);
  redraw();
}

/**
 * @param {Partial<State>} changes
 * @param {boolean} isStep Whether Back is to undo it by itself.
 */
export function go(changes, isStep = true) {
  const next = { ...state, ...changes };
  const address = `#${new URLSearchParams(STATE_KEYS.filter(key => next[key] !== DEFAULTS[key]).map(key => [key, next[key]]))}`;
  history[isStep && address !== (location.hash || "#") ? "pushState" : "replaceState"](null, "", address);
  readAddress();
}

/** @param {() => void} draw */
export function follow(draw) {
  redraw = draw;
  addEventListener("popstate", readAddress);
  readAddress();
}

/**
 * An index from the address, or -1 if it is none below `length`.
 * @param {string} text
 * @param {number} length
 */
export const indexBelow = (text, length) => /^\d+$/.test(text) && Number(text) < length ? Number(text) : -1;

export const currentMeasure = () => data.measures.find(measure => measure.id === state.measure) ?? data.measures[0];
export const chosenRow = () => indexBelow(state.chosen, data.rows.length);
export const currentThread = () => indexBelow(state.thread, data.threads.length);
