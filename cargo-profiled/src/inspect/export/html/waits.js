// What a thread waited for, in words.

/** @import { Wait } from "./data.js" */
import { data } from "./data.js";
import { duration, withoutModules } from "./format.js";
import { waitsBy } from "./model.js";

const MOST_CAUSES = 3, LEAST_SHARE_OF_LIFE = 0.05;

/**
 * The longest of the `waits` of `thread`.
 * @param {number} thread
 * @param {Wait[]} waits
 */
export function causesOf(thread, waits) {
  const least = LEAST_SHARE_OF_LIFE * data.threads[thread].life.reduce((sum, part) => sum + part);
  const causes = waitsBy(waits, own => [own.row, own.cause, own.isIdle, own.lock].join()).filter(own => own.ns >= least).slice(0, MOST_CAUSES);
  return causes.map(({ ns, isIdle, cause, lock, row }) =>
    `${duration(ns)} ${isIdle ? "idle" : "blocked"}: ${lock ?? cause}, in ${row > 0 ? withoutModules(data.rows[row].name) : "code without probes"}`);
}
