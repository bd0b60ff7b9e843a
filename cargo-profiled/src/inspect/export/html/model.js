// Every sum that the page makes. Each is of the chosen thread and focus, and of one unit of work.

/** @import { Measure } from "./data.js" */
import { data } from "./data.js";
import { foundRows, isSearching } from "./search.js";
import { currentThread, focusedRow, isNarrowed, state } from "./state.js";
import { currentTree } from "./tree.js";

/**
 * @typedef {object} Sums
 * @property {Float64Array} own By node, without its leaves.
 * @property {Float64Array} self The same with them, which then have none.
 * @property {Float64Array} total
 * @property {Float64Array} rowOwn Row 0 has what is outside all functions.
 * @property {Float64Array} rowTotal
 * @property {Float64Array} rowPlaced The part of a row's own amount that has a known caller.
 * @property {Float64Array} threads The amount of each, whichever is chosen.
 */

/** @type {Map<string, Sums>} */
const remembered = new Map();

/**
 * @param {Measure} measure
 * @param {{ isOld?: boolean, onlyFound?: boolean, thread?: number }} [which] `onlyFound` keeps the paths through what the search finds.
 * @returns {Sums}
 */
export function sums(measure, { isOld = false, onlyFound = false, thread = currentThread() } = {}) {
  const key = JSON.stringify([measure.id, thread, focusedRow(), isOld, onlyFound ? state.search : ""]), known = remembered.get(key);
  if (known) return known;

  const { parents, nodeRows, places, owners, isOutermost } = currentTree(), side = Number(isOld), entries = measure.sides[side] ?? [];
  const [own, self] = [0, 1].map(() => new Float64Array(parents.length)), threads = new Float64Array(data.threads.length);
  const [rowOwn, rowTotal, rowPlaced] = [0, 1, 2].map(() => new Float64Array(data.rows.length));
  for (let at = 0; at < entries.length; at += 3) {
    const node = places[entries[at]], caller = data.nodeRows[data.parents[entries[at]]], amount = entries[at + 2] * measure.factors[side];
    if (node >= 0) threads[entries[at + 1]] += amount;
    if (node < 0 || thread >= 0 && entries[at + 1] !== thread) continue;
    own[node] += amount;
    if (caller === 0 || data.rows[caller].isFunction) rowPlaced[nodeRows[node]] += amount;
  }
  if (onlyFound && isSearching()) {
    const found = foundRows(), isKept = new Uint8Array(parents.length);
    for (let node = 1; node < parents.length; node++) isKept[node] = isKept[parents[node]] | Number(found[nodeRows[node]]);
    isKept.forEach((kept, node) => own[node] *= kept);
  }
  const total = own.slice();
  for (let node = parents.length - 1; node > 0; node--) {
    total[parents[node]] += total[node];
    self[owners[node] || node] += own[node];
    rowOwn[nodeRows[owners[node]]] += own[node];
    if (owners[node] !== node) rowOwn[nodeRows[node]] += own[node];
    if (isOutermost[node]) rowTotal[nodeRows[node]] += total[node];
  }
  rowTotal[0] = rowOwn[0];
  if (remembered.size > 32) remembered.clear();
  const made = { own, self, total, rowOwn, rowTotal, rowPlaced, threads };
  remembered.set(key, made);
  return made;
}

export const CALLS = /** @type {Measure} */ (data.measures.find(measure => measure.id === "calls"));

/**
 * Under a focus, calls are known only where the paths of all of them are, and of all those of the focus.
 * @param {number} row
 */
export function knowsCalls(row) {
  const focus = focusedRow();
  return focus < 0 || row === focus || data.rows[row].isPlaced && data.rows[focus].isPlaced && !data.rows[focus].isUncounted[0];
}

export const rowCalls = (isOld = false) => sums(CALLS, { isOld }).rowOwn.map((calls, row) => knowsCalls(row) ? calls : 0);

/**
 * Single calls and futures have no paths, so they are known to be under the focus only if all are.
 * @param {number} row
 */
export function isInsideFocus(row) {
  const calls = Math.round(sums(CALLS, { thread: -1 }).rowOwn[row] / CALLS.factors[0]);
  return [-1, row].includes(focusedRow()) || knowsCalls(row) && calls > 0 && calls === data.rows[row].calls;
}

/**
 * Whether what is at a node of the data, on a thread, is in the selection.
 * @param {number} node
 * @param {number | null} thread
 */
export const isSelected = (node, thread, chosen = currentThread()) => currentTree().places[node] >= 0 && (chosen < 0 || thread === chosen);

/**
 * By line, self, total and the kernel's part of self.
 * @param {Measure} measure
 * @param {(row: number, listing: number) => boolean} isWanted
 */
export function lineCosts(measure, isWanted) {
  /** @type {Map<number, number[]>} */
  const lines = new Map(), chosen = currentThread();
  for (const [node, thread, , line, ...costs] of measure.lines.filter(own => isWanted(data.nodeRows[own[0]], own[2]))) {
    if (isSelected(node, thread, chosen)) lines.set(line, costs.map((cost, column) => cost * measure.factors[0] + (lines.get(line)?.[column] ?? 0)));
  }
  return lines;
}

/**
 * By the row at the other end, the amount on each arc into or out of `row`. Calls inside another on that arc count once.
 * @param {Measure} measure
 * @param {number} row
 * @param {boolean} areCallers
 */
function arcAmounts(measure, row, areCallers) {
  /** @type {Map<number, number>} */
  const amounts = new Map(), { parents, nodeRows, isOutermost } = currentTree(), { own, total } = sums(measure);
  for (let node = 1; node < parents.length; node++) {
    const caller = nodeRows[parents[node]], callee = nodeRows[node], other = areCallers ? caller : callee;
    if ((areCallers ? callee : caller) !== row) continue;
    let outer = isOutermost[node] || measure === CALLS ? 0 : parents[node];
    while (outer > 0 && !(nodeRows[outer] === callee && nodeRows[parents[outer]] === caller)) outer = parents[outer];
    if (outer === 0) amounts.set(other, (amounts.get(other) ?? 0) + (measure === CALLS ? own : total)[node]);
  }
  return amounts;
}

/**
 * The callers or the callees of `row`, the greatest first. Calls are 0 where they are unknown.
 * @param {Measure} measure
 * @param {number} row
 * @param {boolean} areCallers
 */
export function arcsOf(measure, row, areCallers) {
  const [amounts, placed] = [measure, CALLS].map(own => arcAmounts(own, row, areCallers)), end = Number(areCallers);
  const ofRun = new Map(data.arcs.filter(arc => arc[end] === row).map(arc => [arc[1 - end], arc]));
  const arcs = [...new Set([...amounts.keys(), ...ofRun.keys(), ...placed.keys()])].map(other => {
    const [, callee = areCallers ? row : other, exact = 0, estimated = 0] = ofRun.get(other) ?? [];
    // Samples have shared out only the calls of the whole run.
    const isKnown = estimated === 0 && exact > 0 && knowsCalls(callee) || other === 0 && callee === focusedRow() && data.rows[callee].isPlaced;
    const calls = isNarrowed() ? Number(isKnown) * (placed.get(other) ?? 0) : (exact + estimated) * CALLS.factors[0];
    return { other, calls, isEstimate: estimated > 0, amount: amounts.get(other) ?? 0 };
  });
  return arcs.filter(arc => arc.amount + arc.calls > 0 && (areCallers || arc.other !== row)).sort((a, b) => b.amount - a.amount || b.calls - a.calls);
}

/** The waits in the selection. Those of tasks are on no thread. */
export function selectedWaits(chosen = currentThread()) {
  return data.waits.filter(({ node, thread, row }) => node === null ? chosen < 0 && isInsideFocus(row) : isSelected(node, thread, chosen));
}

/**
 * The groups of `waits` that have the same key, each with its sums, the longest first.
 * @template {{ ns: number, count: number }} Item
 * @param {Item[]} waits
 * @param {(wait: Item) => unknown} key
 */
export function waitsBy(waits, key) {
  const sum = (/** @type {Item[]} */ all, /** @type {"ns" | "count"} */ figure) => all.reduce((most, own) => most + own[figure], 0);
  return [...Map.groupBy(waits, key).values()].map(all => ({ ...all[0], all, ns: sum(all, "ns"), count: sum(all, "count") })).sort((a, b) => b.ns - a.ns);
}
