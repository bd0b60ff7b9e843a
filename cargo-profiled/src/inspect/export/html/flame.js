// The flame graph, with callers above their callees.

import { data } from "./data.js";
import { byId, element, onKeys, quiet, remark } from "./dom.js";
import { marked } from "./figures.js";
import { amount, change, hashOf, percent, withoutModules } from "./format.js";
import { sums } from "./model.js";
import { foundRows, isSearching, nothingFound } from "./search.js";
import { chosenRow, currentMeasure, go, state } from "./state.js";
import { currentTree, nodeAt, pathTo } from "./tree.js";

const BOX_HEIGHT = 22, NARROWEST = 0.001, MOST_BOXES = 4000, MOST_CRUMBS = 4;

/** @param {number} node */
const rowAt = node => data.rows[currentTree().nodeRows[node]];

/** @param {number} node */
const shortName = node => rowAt(node).spellings.at(-1) ?? withoutModules(rowAt(node).name);

/**
 * The callers of a box are a line of links and no rows, which leaves the room to its callees.
 * @param {number} zoom
 */
function crumbs(zoom) {
  const { parents } = currentTree(), path = [];
  for (let node = zoom; node > 0; node = parents[node]) path.push(parents[node]);
  const nearest = path.slice(0, MOST_CRUMBS).filter(node => node > 0).reverse();
  /** @type {(node: number, text: string) => HTMLElement} */
  const link = (node, text) => element("button", { id: `crumb ${node}`, onclick: () => go({ zoom: pathTo(node) }) }, text);
  const links = nearest.map(node => link(node, shortName(node)));
  return zoom === 0 ? [] : [link(0, "Zoom out"), ...path.length > MOST_CRUMBS + 1 ? [quiet("…")] : [], ...links];
}

/**
 * @param {number} node
 * @param {number} growth Its change as a share of its width, if two profiles are compared.
 */
function colour(node, growth) {
  const { name, isFunction } = rowAt(node), hash = hashOf(name);
  if (isSearching()) return node > 0 && foundRows()[currentTree().nodeRows[node]] ? "hsl(48 100% 62%)" : "hsl(220 8% 84%)";
  if (data.isComparison) return `hsl(${growth > 0 ? 4 : 212} ${Math.min(90, 180 * Math.abs(growth))}% ${86 - Math.min(14, 28 * Math.abs(growth))}%)`;
  return isFunction ? `hsl(${14 + hash % 30} 90% ${70 + (hash >>> 8) % 9}%)` : `hsl(200 26% ${76 + hash % 8}%)`;
}

export function flameView() {
  const measure = currentMeasure(), all = sums(measure).total, found = sums(measure, { onlyFound: true }).total, whole = all[0];
  if (found[0] === 0) return [remark(isSearching() ? nothingFound() : "There is none of this measure here.")];
  const { parents, nodeRows, children } = currentTree(), wanted = nodeAt(state.zoom), zoom = all[wanted] > 0 ? wanted : 0;
  const [{ total }, old] = [false, true].map(isOld => sums(measure, { isOld, onlyFound: found[zoom] > 0 }));
  const graph = element("div", { id: "flame" }), hint = Object.assign(quiet("Click a box to zoom in, or use the arrow keys and Enter."), { id: "hint" });
  const share = `Matches: ${amount(measure, found[0])}, ${percent(measure, found[0], whole)} of the whole${found[zoom] > 0 ? "" : ", none of it here"}.`;

  // Level by level, so that the limit cuts off the deepest.
  const boxes = [{ node: zoom, level: 0, left: 0 }];
  for (let index = 0; index < boxes.length && index < MOST_BOXES; index++) {
    const { node, level, left } = boxes[index], row = nodeRows[node], { name, key, location } = rowAt(node);
    const below = children[node].filter(child => total[child] >= NARROWEST * total[zoom]).sort((a, b) => total[b] - total[a]);
    below.reduce((start, child) => (boxes.push({ node: child, level: level + 1, left: start }), start + total[child] / total[zoom]), left);

    const width = total[node] / total[zoom], growth = total[node] - old.total[node];
    const figures = [marked(measure, row, total[node], true), percent(measure, total[node], whole), data.isComparison ? change(measure, growth) : "", location];
    const title = `${name} (${figures.filter(Boolean).join(", ")})`;
    const enter = () => go({ zoom: pathTo(node), chosen: node > 0 ? key : "" });
    const box = element("div", { id: `box ${node}`, role: "button", title, ariaLabel: title, tabIndex: node === zoom ? 0 : -1, onclick: enter }, element("bdi", {}, width > 0.012 ? shortName(node) : ""));
    Object.assign(box.style, { top: `${level * BOX_HEIGHT}px`, left: `${100 * left}%`, width: `${100 * width}%`, background: colour(node, growth / total[node]) });
    box.classList.toggle("chosen", row === chosenRow());
    box.classList.toggle("match", isSearching() && node > 0 && foundRows()[row]);
    const focus = (/** @type {number | undefined} */ other) => document.getElementById(`box ${other}`)?.focus();
    const beside = (/** @type {number} */ step) => boxes[index + step]?.level === level && focus(boxes[index + step].node);
    box.onkeydown = event => onKeys(event, {
      Enter: enter,
      ArrowDown: () => focus(below[0]),
      Home: () => focus(zoom),
      End: () => focus(boxes[Math.min(boxes.length, MOST_BOXES) - 1].node),
      ArrowLeft: () => beside(-1),
      ArrowRight: () => beside(1),
      ArrowUp: () => {
        if (node === zoom) go({ zoom: pathTo(parents[node]) });
        focus(parents[node]);
      },
      Escape: () => {
        go({ zoom: "" });
        byId("box 0").focus();
      },
    });
    box.onfocus = box.onmouseenter = () => hint.textContent = title;
    graph.append(box);
    graph.style.height = `${(level + 1) * BOX_HEIGHT}px`;
  }
  return [element("div", { className: "crumbs" }, ...crumbs(zoom), ...isSearching() ? [element("b", { id: "status" }, share)] : []), graph, hint];
}
