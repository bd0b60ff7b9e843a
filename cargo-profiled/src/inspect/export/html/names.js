// A function's name, wherever it can be chosen.

import { data } from "./data.js";
import { element, quiet } from "./dom.js";
import { withoutModules } from "./format.js";
import { go } from "./state.js";

/** @param {number} row */
export const choose = row => go({ chosen: row > 0 ? data.rows[row].key : "" });

/**
 * @param {number} row
 * @param {...(Node | string)} before
 */
export function nameCell(row, ...before) {
  if (row === 0) return element("td", { className: "name" }, quiet("no function with probes"));
  const { name, location } = data.rows[row], own = withoutModules(name);
  const path = element("span", { className: "quiet path" }, name.slice(0, name.length - own.length));
  const file = quiet(` ${location.split(/[\\/]/).pop()}`);
  const made = element("td", { className: "name", title: `${name} (${location})` }, ...before, element("span", { className: "own" }, path, own), file);
  made.dataset.row = String(row);
  return made;
}
