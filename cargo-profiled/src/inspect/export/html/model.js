// The call tree, and its sums for one measure and thread.

/** @import { Measure } from "./data.js" */
import { data } from "./data.js";
import { foundRows, isSearching } from "./search.js";
import { currentThread, state } from "./state.js";

const { parents, nodeRows } = data;

/** @type {number[][]} */
export const children = parents.map(() => []);
parents.forEach((parent, node) => node > 0 && children[parent].push(node));

/**
 * Visits each node with 1 before its children, and with -1 after them. The tree may be too deep for recursion.
 * @param {(node: number, step: number) => void} visit
 */
function walk(visit) {
  for (const pending = [0]; pending.length > 0;) {
    const next = pending.pop() ?? 0;
    visit(next < 0 ? ~next : next, next < 0 ? -1 : 1);
    if (next >= 0) {
      pending.push(~next);
      for (const child of children[next]) pending.push(child);
    }
  }
}

/** Whether no caller of a node has the same row, so that recursion counts once. */
const isOutermost = new Uint8Array(parents.length);
/** The row that a node's own amount belongs to: for a leaf, the function above it. */
const owners = Int32Array.from(nodeRows);
const openRows = new Int32Array(data.rows.length);
walk((node, step) => {
  if (step > 0) isOutermost[node] = Number(openRows[nodeRows[node]] === 0);
  if (step > 0 && node > 0 && !data.rows[nodeRows[node]].hasProbe) owners[node] = owners[parents[node]];
  openRows[nodeRows[node]] += step;
});

/** @typedef {{ own: Float64Array, total: Float64Array, rowOwn: Float64Array, rowTotal: Float64Array }} Sums */

/** @type {Map<string, Sums>} */
const remembered = new Map();

/**
 * @param {Measure} measure
 * @param {{ isOld?: boolean, onlyFound?: boolean }} [which] `onlyFound` keeps the paths through what the search finds.
 * @returns {Sums}
 */
export function sums(measure, { isOld = false, onlyFound = false } = {}) {
  const thread = currentThread(), key = JSON.stringify([measure.id, thread, isOld, onlyFound ? state.search : ""]);
  const known = remembered.get(key);
  if (known) return known;

  const own = new Float64Array(parents.length), entries = measure.sides[Number(isOld)] ?? [];
  for (let at = 0; at < entries.length; at += 3) {
    if (thread < 0 || entries[at + 1] === thread) own[entries[at]] += entries[at + 2];
  }
  if (onlyFound && isSearching()) {
    const found = foundRows(), isKept = new Uint8Array(parents.length);
    for (let node = 1; node < parents.length; node++) isKept[node] = isKept[parents[node]] | Number(found[nodeRows[node]]);
    isKept.forEach((kept, node) => own[node] *= kept);
  }
  const total = own.slice(), rowOwn = new Float64Array(data.rows.length), rowTotal = rowOwn.slice();
  for (let node = parents.length - 1; node > 0; node--) {
    total[parents[node]] += total[node];
    rowOwn[owners[node]] += own[node];
    if (owners[node] !== nodeRows[node]) rowOwn[nodeRows[node]] += own[node];
    if (isOutermost[node]) rowTotal[nodeRows[node]] += total[node];
  }
  if (remembered.size > 32) remembered.clear();
  remembered.set(key, { own, total, rowOwn, rowTotal });
  return { own, total, rowOwn, rowTotal };
}

export const CALLS = /** @type {Measure} */ (data.measures.find(measure => measure.id === "calls"));

/**
 * Whether a row's amounts come from samples.
 * @param {Measure} measure
 * @param {number} row
 */
export const isEstimate = (measure, row) => measure.isEstimate || measure.id === "elapsed" && !data.rows[row].isMeasured;

/**
 * The callers or the callees of `row`, the greatest first.
 * @param {Measure} measure
 * @param {number} row
 * @param {boolean} areCallers
 */
export function neighbours(measure, row, areCallers) {
  /** @type {Map<number, { row: number, total: number, calls: number, open: number }>} */
  const arcs = new Map();
  const { total } = sums(measure), calls = sums(CALLS).own;
  walk((node, step) => {
    const [caller, callee] = [nodeRows[parents[node]], nodeRows[node]], other = areCallers ? caller : callee;
    if (node === 0 || (areCallers ? callee : caller) !== row || other === row && !areCallers) return;
    const arc = arcs.get(other) ?? { row: other, total: 0, calls: 0, open: 0 };
    if (step > 0) arc.calls += calls[node];
    if (step > 0 && arc.open === 0) arc.total += total[node];
    arc.open += step;
    arcs.set(other, arc);
  });
  return [...arcs.values()].filter(arc => arc.total + arc.calls > 0).sort((a, b) => b.total - a.total || b.calls - a.calls);
}
