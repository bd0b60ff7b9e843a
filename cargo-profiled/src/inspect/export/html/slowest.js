// The slowest single calls.

import { data } from "./data.js";
import { activeLine, cell, element, quiet, remark, table } from "./dom.js";
import { duration } from "./format.js";
import { isInsideFocus, sums } from "./model.js";
import { choose, nameCell } from "./names.js";
import { foundRows, isSearching, nothingFound } from "./search.js";
import { currentThread } from "./state.js";

const MOST_CALLS = 200;

export function slowestView() {
  const found = data.slowest.filter(call => foundRows()[call.row] && [-1, call.thread].includes(currentThread()));
  const calls = found.filter(call => isInsideFocus(call.row)).slice(0, MOST_CALLS);
  const isShared = (/** @type {number} */ row) => !isInsideFocus(row) && data.measures.some(measure => sums(measure).rowTotal[row] > 0);
  const shared = [...new Set(found.map(call => call.row))].filter(isShared).map(row => data.rows[row].name);
  const remarks = [
    ...data.isComparison ? ["These are single calls of the new run."] : [],
    ...shared.length > 0 ? [`The calls of these are left out, as they may have been made outside the focus: ${shared.join(", ")}`] : [],
  ];
  const lines = calls.map(({ row, isPoll, ns, when, shares }, index) => {
    const name = nameCell(row);
    name.append(element("div", {}, quiet(`${isPoll ? "One poll, " : ""}${when}`)), ...shares.map(([part, text]) => {
      const share = element("div", { className: "bar share" }, element("b", {}, duration(part)), ` ${text}`);
      share.style.setProperty("--share", `${100 * part / ns}%`);
      return share;
    }));
    return activeLine(`call ${index}`, [name, cell(duration(ns))], () => choose(row));
  });
  return [...remarks.map(remark), lines.length > 0 ? table("slowest", ["call", "elapsed"], lines) : remark(isSearching() ? nothingFound() : "None of the slowest calls is here.")];
}
