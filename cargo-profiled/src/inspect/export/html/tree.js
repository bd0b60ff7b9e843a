// The shape of the call tree, whole or under the function in focus.

import { data } from "./data.js";
import { focusedRow } from "./state.js";

/**
 * @typedef {object} Tree
 * @property {number[]} parents Of each node, which comes after its parent. The root is node 0.
 * @property {number[]} nodeRows
 * @property {number[][]} children
 * @property {number[]} places Where each node of the data is in this tree, or -1.
 * @property {Uint8Array} isOutermost Whether no caller of a node has the same row, so that recursion counts once.
 * @property {Int32Array} owners The node whose self amount has a node's own: for a leaf, that of the function above it.
 */

/**
 * The paths that start at `focus`, merged.
 * @param {number} focus
 */
function pathsUnder(focus) {
  const parents = [0], nodeRows = [0], places = [-1];
  /** @type {Map<number, number>} */
  const known = new Map();
  for (let node = 1; node < data.parents.length; node++) {
    const row = data.nodeRows[node], above = places[data.parents[node]];
    const parent = above < 0 && row === focus ? 0 : above, key = parent * data.rows.length + row;
    if (parent >= 0 && !known.has(key)) {
      known.set(key, parents.push(parent) - 1);
      nodeRows.push(row);
    }
    places.push(known.get(key) ?? -1);
  }
  return { parents, nodeRows, places };
}

/**
 * @param {number} focus
 * @returns {Tree}
 */
function buildTree(focus) {
  const { parents, nodeRows, places } = focus < 0 ? { ...data, places: [...data.parents.keys()] } : pathsUnder(focus);
  /** @type {number[][]} */
  const children = parents.map(() => []);
  parents.forEach((parent, node) => node > 0 && children[parent].push(node));
  const isOutermost = new Uint8Array(parents.length), owners = Int32Array.from(parents.keys()), openRows = new Int32Array(data.rows.length);
  // The tree may be too deep for recursion. A complement stands for leaving a node.
  for (const pending = [0]; pending.length > 0;) {
    const node = pending.pop() ?? 0;
    if (node < 0) {
      openRows[nodeRows[~node]]--;
      continue;
    }
    isOutermost[node] = Number(openRows[nodeRows[node]]++ === 0);
    if (node > 0 && !data.rows[nodeRows[node]].isFunction) owners[node] = owners[parents[node]];
    pending.push(~node);
    for (const child of children[node]) pending.push(child);
  }
  return { parents, nodeRows, children, places, isOutermost, owners };
}

/** @type {{ focus: number, tree: Tree } | undefined} */
let lastTree;

export function currentTree() {
  const focus = focusedRow();
  if (lastTree?.focus !== focus) lastTree = { focus, tree: buildTree(focus) };
  return lastTree.tree;
}

/**
 * The names from the root to `node`, as the address has them.
 * @param {number} node
 */
export function pathTo(node) {
  const { parents, nodeRows } = currentTree(), keys = [];
  for (let at = node; at > 0; at = parents[at]) keys.push(data.rows[nodeRows[at]].key);
  return keys.reverse().join("\n");
}

/**
 * The node at the end of `path`, or at as much of it as this tree has.
 * @param {string} path
 */
export function nodeAt(path) {
  const { children, nodeRows } = currentTree();
  let node = 0;
  for (const key of path.split("\n")) {
    const child = children[node].find(own => data.rows[nodeRows[own]].key === key);
    if (child === undefined) break;
    node = child;
  }
  return node;
}
