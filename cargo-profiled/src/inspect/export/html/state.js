// What is being looked at. All of it is in the address, so that reloading, Back and a copied link show the same.
// It holds names and no indices, so that a link still leads to its place after a new export.

import { data } from "./data.js";

const DEFAULTS = {
  view: "functions",
  measure: data.measures[0].id,
  thread: "",
  search: "",
  chosen: "",
  focus: "",
  sort: data.isComparison ? "change" : "self",
  order: "",
  rows: "",
  zoom: "",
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

const ROWS_BY_KEY = new Map(data.rows.map((row, index) => [row.key, index]));

export const currentMeasure = () => data.measures.find(measure => measure.id === state.measure) ?? data.measures[0];
export const chosenRow = () => ROWS_BY_KEY.get(state.chosen) ?? -1;
export const focusedRow = () => ROWS_BY_KEY.get(state.focus) ?? -1;
export const currentThread = () => data.threads.findIndex(thread => thread.name === state.thread);

/** Whether only a part of what was exported is shown. */
export const isNarrowed = () => currentThread() >= 0 || focusedRow() >= 0;
