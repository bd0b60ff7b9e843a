// What `html.rs` puts in the page.

/**
 * A function, or a leaf under one: a symbol without probes, a type, or the cause of a wait.
 * @typedef {object} Row
 * @property {string} name
 * @property {string} key What names it in the address.
 * @property {string} location
 * @property {[string, number] | null} hotSpot Where most of its CPU time is, in words, and that line.
 * @property {boolean} hasChanged Whether its source is no longer that of the run.
 * @property {boolean} isFunction
 * @property {boolean} isMeasured Whether probes gave it its elapsed time.
 * @property {boolean} isPlaced Whether the paths of all its calls are known.
 * @property {[boolean, boolean]} isUncounted Whether it has no count: in this profile, and in any older one.
 * @property {string} note
 * @property {number | null} p99
 * @property {number | null} listing An index into the listings.
 *
 * @typedef {object} Measure
 * @property {string} id
 * @property {string} title
 * @property {"nanoseconds" | "bytes" | "count"} unit
 * @property {boolean} isEstimate
 * @property {number} sampleNs What one sample stands for, if the amounts are from samples; else 0.
 * @property {number[][]} sides Of this profile, then of any older one: a node, a thread and an amount, again and again.
 * @property {number[]} factors What makes each side's amounts those of one unit of work.
 * @property {[number, number, [string, string]][]} arcs A caller, a callee, and their calls and amount, the greatest first.
 *
 * @typedef {object} Listing
 * @property {[number, string][]} lines
 * @property {Record<string, Record<number, [number, number, number]>>} costs Self, total and the kernel's part of self, by measure and line.
 *
 * @typedef {object} Thread
 * @property {string} name
 * @property {number[]} life Running, blocked, idle, ready, and all.
 *
 * @typedef {object} Call
 * @property {number} row
 * @property {number} thread
 * @property {boolean} isPoll
 * @property {number} ns
 * @property {string} when
 * @property {[number, string][]} shares
 *
 * @typedef {object} Lock
 * @property {string} name
 * @property {number} ns
 * @property {number} count
 * @property {[number, number][]} waiters A row and its time.
 * @property {[number, number][]} holders
 *
 * @typedef {object} Data
 * @property {string} title
 * @property {string} headline
 * @property {string} report
 * @property {boolean} isComparison
 * @property {Row[]} rows
 * @property {number[]} parents Of each node, which comes after its parent. The root is node 0.
 * @property {number[]} nodeRows
 * @property {Measure[]} measures The default comes first.
 * @property {Listing[]} listings
 * @property {Thread[]} threads
 * @property {Call[]} slowest
 * @property {Lock[]} locks
 * @property {[number, number][]} heapLevels
 */

/** @type {Data} */
export const data = JSON.parse(document.getElementById("data")?.textContent ?? "");
