// The call tree, from the top and from the bottom.

import { data } from "./data.js";
import { activeLine, barCell, byId, cell, element, remark, table } from "./dom.js";
import { callsText, marked, shareOf } from "./figures.js";
import { change, count, hashOf } from "./format.js";
import { CALLS, knowsCalls, sums } from "./model.js";
import { nameCell } from "./names.js";
import { foundRows, isSearching, nothingFound } from "./search.js";
import { currentMeasure, go, state } from "./state.js";
import { currentTree } from "./tree.js";

const MOST_SIBLINGS = 200, MOST_OPENED = 100, DEEPEST_INDENT = 30;

/**
 * @typedef {object} Branch
 * @property {string} key
 * @property {number} row
 * @property {number} total
 * @property {number} old
 * @property {number} own
 * @property {number} calls
 * @property {() => Branch[]} branches
 */

const bothSides = () => [false, true].map(isOld => sums(currentMeasure(), { isOld, onlyFound: true }));

/**
 * A digest of the names on a path, which is short enough for the address to hold many.
 * @param {string} above
 * @param {number} row
 */
const branchKey = (above, row) => hashOf(`${above}\n${data.rows[row].key}`).toString(36);

/** @returns {Branch[]} */
function fromTheTop(parent = 0, key = "") {
  const [now, old] = bothSides(), calls = sums(CALLS).own, { children, nodeRows } = currentTree();
  return children[parent].filter(node => now.total[node] + old.total[node] > 0).map(node => ({
    key: branchKey(key, nodeRows[node]),
    row: nodeRows[node],
    total: now.total[node],
    old: old.total[node],
    own: now.self[node],
    calls: data.rows[nodeRows[node]].isPlaced && knowsCalls(nodeRows[node]) ? calls[node] : 0,
    branches: () => fromTheTop(node, branchKey(key, nodeRows[node])),
  }));
}

/**
 * @param {[number, number][]} paths Each is a node with an amount of its own, and the caller that has been reached.
 * @returns {Branch[]}
 */
function fromTheBottom(paths, key = "") {
  const [now, old] = bothSides(), { parents, nodeRows } = currentTree();
  return [...Map.groupBy(paths.filter(path => path[1] > 0), path => nodeRows[path[1]])].map(([row, own]) => ({
    key: branchKey(key, row),
    row,
    total: own.reduce((sum, [start]) => sum + now.own[start], 0),
    old: own.reduce((sum, [start]) => sum + old.own[start], 0),
    own: 0,
    calls: 0,
    branches: () => fromTheBottom(own.map(([start, node]) => [start, parents[node]]), branchKey(key, row)),
  }));
}

/**
 * @param {Branch[]} roots
 * @param {boolean} isTopDown
 */
function treeView(roots, isTopDown) {
  if (roots.length === 0) return [remark(isSearching() ? nothingFound() : "There is none of this measure here.")];
  const measure = currentMeasure(), whole = sums(measure).total[0], found = foundRows();
  const toggled = new Set(state.toggled.split("_").filter(Boolean)), least = bothSides()[0].total[0] / 10;
  /** @type {HTMLElement[]} */
  const lines = [];
  let openedUnasked = 0;
  /** @type {(branches: Branch[], depth: number, parent: string, isUnderMatch: boolean) => void} */
  const add = (branches, depth, parent, isUnderMatch) => {
    for (const branch of branches.sort((a, b) => Math.max(b.total, b.old) - Math.max(a.total, a.old)).slice(0, MOST_SIBLINGS)) {
      const isMatch = isSearching() && found[branch.row], leadsToMatch = isSearching() && !isMatch && !isUnderMatch && isTopDown;
      const opensUnasked = (leadsToMatch || branch.total >= least && (isTopDown || depth === 0)) && openedUnasked++ < MOST_OPENED;
      const below = branch.branches(), isOpen = below.length > 0 && opensUnasked !== toggled.has(branch.key);
      const place = { item: branch.key, chosen: data.rows[branch.row].key };
      const toggle = () => go({ toggled: [...toggled.has(branch.key) ? [...toggled].filter(key => key !== branch.key) : [...toggled, branch.key]].join("_") }, false);
      const handle = element("span", { className: "handle" }, below.length === 0 ? "" : isOpen ? "▾" : "▸");
      handle.onclick = event => { event.stopPropagation(); toggle(); };
      const name = nameCell(branch.row, handle);
      name.style.setProperty("--depth", String(Math.min(depth, DEEPEST_INDENT)));
      const figure = (/** @type {number} */ value, isTotal = false) => value ? marked(measure, branch.row, value, isTotal) : "";
      const more = [...data.isComparison ? [change(measure, branch.total - branch.old)] : [], ...isTopDown ? [figure(branch.own), branch.calls ? callsText(branch.row, branch.calls) : ""] : []];
      const cells = [barCell(shareOf(measure, branch.total), branch.total / whole), cell(figure(branch.total, isTopDown))];
      const line = activeLine(`item ${branch.key}`, [name, ...cells, ...more.map(cell)], () => go(place), {
        ArrowRight: () => below.length > 0 && !isOpen && toggle(),
        ArrowLeft: () => isOpen ? toggle() : document.getElementById(`item ${parent}`)?.focus(),
      });
      Object.assign(line, { ariaLevel: String(depth + 1), ariaExpanded: below.length > 0 ? String(isOpen) : null });
      line.classList.toggle("chosen", branch.key === state.item);
      line.classList.toggle("match", isMatch);
      lines.push(line);
      if (isOpen) add(below, depth + 1, branch.key, isUnderMatch || isMatch);
    }
    if (branches.length > MOST_SIBLINGS) {
      const words = `and ${count(branches.length - MOST_SIBLINGS)} smaller ones, which a search finds`;
      lines.push(activeLine(`rest ${parent}`, [cell(words)], () => byId("search").focus()));
    }
  };
  add(roots, 0, "", false);
  const others = [...data.isComparison ? ["change"] : [], ...isTopDown ? ["self", "calls"] : []];
  const headings = [isTopDown ? "callers, then their callees" : "where it was spent, then the callers", "share", isTopDown ? "total" : "self"];
  return [Object.assign(table("tree", [...headings, ...others], lines), { role: "treegrid" })];
}

export const topDownView = () => treeView(fromTheTop(), true);

export function bottomUpView() {
  const [now, old] = bothSides(), { owners } = currentTree();
  const starts = [...now.own.keys()].filter(node => now.own[node] + old.own[node] > 0);
  return treeView(fromTheBottom(starts.map(node => [node, owners[node] || node])), false);
}
