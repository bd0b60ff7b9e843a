// The report as the terminal has it, and the heap over time.

import { data } from "./data.js";
import { element, remark } from "./dom.js";
import { duration, size } from "./format.js";
import { isNarrowed } from "./state.js";

function heapChart() {
  const levels = data.heapLevels, end = Math.max(1, data.wallNs, levels[levels.length - 1][0]), peak = Math.max(1, ...levels.map(level => level[1]));
  const corner = (/** @type {number} */ ns, /** @type {number} */ bytes) => `${100 * ns / end}% ${100 - 100 * bytes / peak}%`;
  // A level holds until the next.
  const steps = levels.flatMap(([ns, bytes], index) => [corner(ns, bytes), corner(levels[index + 1]?.[0] ?? end, bytes)]);
  const caption = `The live heap of the ${data.isComparison ? "new" : "whole"} run, up to ${size(peak)}, over ${duration(end)}.`;
  const area = element("div", {});
  area.style.clipPath = `polygon(${corner(levels[0][0], 0)}, ${steps.join(", ")}, 100% 100%)`;
  return [remark(caption), element("div", { id: "heap", role: "img", ariaLabel: caption }, area)];
}

export function reportView() {
  const scope = isNarrowed() ? [remark("The thread and the focus that are chosen on this page do not narrow this report.")] : [];
  return [...data.heapLevels.length > 1 ? heapChart() : [], ...scope, element("pre", { id: "text", tabIndex: 0 }, ...data.report.map(text => element("span", {}, text)))];
}
