// How the time of each thread divides, and what it waited for.

import { data } from "./data.js";
import { activeLine, barCell, cell, element, quiet, remark, table } from "./dom.js";
import { amount, duration } from "./format.js";
import { selectedWaits, sums } from "./model.js";
import { isFound, isSearching } from "./search.js";
import { currentMeasure, currentThread, focusedRow, go } from "./state.js";
import { causesOf } from "./waits.js";

const STATES = ["running", "blocked", "idle", "ready"];

export function threadsView() {
  const measure = currentMeasure(), amounts = sums(measure).threads, waits = Map.groupBy(selectedWaits(-1), wait => wait.thread);
  // Only a whole life can be divided.
  const isWhole = focusedRow() < 0 && data.selection === "", states = isWhole && data.unwatched === null ? STATES : [];
  const threads = [...data.threads.keys()].filter(index => isWhole && data.threads[index].life.some(Boolean) || amounts[index] > 0 || waits.has(index));
  const lines = threads.sort((a, b) => amounts[b] - amounts[a]).map(index => {
    const { name, life } = data.threads[index], lifeNs = life.reduce((sum, part) => sum + part), causes = causesOf(index, waits.get(index) ?? []);
    const shares = states.map((_, part) => barCell(life[part] ? duration(life[part]) : "", life[part] / lifeNs));
    const title = element("td", { className: "name" }, name, ...causes.map(words => element("div", { className: "spot" }, quiet(words))));
    const line = activeLine(`thread ${index}`, [title, cell(amounts[index] ? amount(measure, amounts[index]) : ""), ...shares], () => go({ thread: name, view: "functions" }));
    line.classList.toggle("chosen", index === currentThread());
    line.classList.toggle("match", isSearching() && isFound([name, ...causes].join("\n")));
    return line;
  });
  return [table("threads", ["thread", measure.id, ...states], lines), remark("Choose a thread to see only its functions.")];
}
