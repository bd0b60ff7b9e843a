// What the page says of all that it shows.

import { data } from "./data.js";
import { amount, count } from "./format.js";
import { CALLS, rowCalls, selectedWaits, sums } from "./model.js";
import { currentMeasure, currentThread, focusedRow, isNarrowed } from "./state.js";
import { causesOf } from "./waits.js";

export function headline() {
  const [focus, thread] = [focusedRow(), currentThread()];
  const cuts = [data.selection, focus < 0 ? "" : `under ${data.rows[focus].name}`, data.threads[thread]?.words].filter(Boolean).join(", ");
  if (data.isComparison) {
    const only = cuts && ` Only what ran ${cuts} is shown below.`;
    return `${data.headline}${data.per ? ` Figures are per call of ${data.per}.` : ""}${only}`;
  }
  if (cuts === "") return data.headline;
  const clock = data.measures.find(own => ["CPU", "elapsed"].includes(own.id)), calls = rowCalls().reduce((sum, own) => sum + own);
  const ns = clock ? sums(clock).total[0] : 0;
  const time = clock && ns > 0 ? `${amount(clock, ns)} ${clock.id === "CPU" ? "of CPU time" : "in instrumented code"}` : clock?.id === "CPU" ? "no samples" : "";
  const figures = [time, calls > 0 ? `${count(calls)} ${calls === 1 ? "call" : "calls"} counted` : "", ...thread < 0 ? [] : causesOf(thread, selectedWaits())];
  return `Only ${cuts}: ${figures.filter(Boolean).join("; ") || "nothing"}. ${data.wholeRun}`;
}

/**
 * What is missing from the figures of a view, or in doubt.
 * @param {string} view
 */
export function warnings(view) {
  const elapsed = data.measures.find(own => own.id === "elapsed"), measure = currentMeasure();
  const margin = measure.id === "CPU" && !isNarrowed() && !data.isComparison ? [data.margin] : [];
  /** @type {Record<string, (string | null)[]>} */
  const ofViews = {
    functions: [...measure.notes, ...CALLS.notes, ...margin],
    threads: [...measure.notes, data.unwatched],
    slowest: [...elapsed?.notes ?? [], data.unwatched],
    locks: data.measures.find(own => own.id === "wait")?.notes ?? [],
    report: [],
  };
  return [...new Set(ofViews[view] ?? [...measure.notes, ...margin])].filter(Boolean).join(" ");
}
