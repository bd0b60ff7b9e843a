// What `html.rs` puts in the page.

/**
 * A function, or a leaf under one: a symbol without probes, a type, or the cause of a wait.
 * @typedef {object} Row
 * @property {string} name
 * @property {string} key What names it in the address.
 * @property {string} location
 * @property {string[]} spellings What reports shorten its name to, other than its ends. The shortest is last.
 * @property {[number, string, number][]} callees A line, its main call of code without probes, and the line's CPU time outside that.
 * @property {[string, number, number] | null} hotSpot Where most of its CPU time is: words, time, and all its self time.
 * @property {boolean} hasChanged Whether its source is no longer that of the run.
 * @property {boolean} isFunction
 * @property {number} calls All of them.
 * @property {boolean} isPlaced Whether the paths of all those are known.
 * @property {[boolean, boolean]} isUncounted Whether it has no count: in this profile, and in any older one.
 * @property {boolean} mayLackCalls
 * @property {boolean} isPartial Whether its elapsed time covers only some of its calls.
 * @property {boolean} isGrouped Whether its samples cannot be told from another's.
 * @property {boolean} isLeftOut Whether it is no part of the work that figures are divided by.
 * @property {Record<string, [string, string]>} marks What goes before its self and its total, by measure.
 * @property {string} note On its single calls.
 * @property {number | null} p99
 * @property {number} listing The row in whose source it is, or 0.
 *
 * @typedef {object} Measure
 * @property {string} id
 * @property {string} title
 * @property {"nanoseconds" | "bytes" | "count"} unit
 * @property {boolean} isEstimate
 * @property {number} sampleNs What one sample stands for, if the amounts are from samples; else 0.
 * @property {number[][]} sides Of this profile, then of any older one: a node, a thread and an amount, again and again.
 * @property {number[]} factors What makes each side's amounts those of one unit of work.
 * @property {number[][]} lines A node, a thread, a listing and a line; and self, total and the kernel's part of self.
 * @property {Record<number, (number | null)[]>} bounds By row, the most that self and total are, if counts have distorted them.
 * @property {number | null} doubtNs Where there are bounds, how much more time shares may be of.
 * @property {string[]} notes What is missing from these amounts, or in doubt.
 *
 * @typedef {object} Thread
 * @property {string} name
 * @property {string} words The selection of it, as a report has that.
 * @property {number[]} life Running, blocked, idle, ready, and unseen.
 *
 * @typedef {object} Call
 * @property {number} row
 * @property {number} thread
 * @property {boolean} isPoll
 * @property {number} ns
 * @property {string} when
 * @property {[number, string][]} shares
 *
 * @typedef {object} Wait
 * @property {number | null} node That of a task has none, and no thread.
 * @property {number | null} thread
 * @property {number} row
 * @property {string} cause
 * @property {boolean} isIdle
 * @property {string | null} lock
 * @property {number} holder A row.
 * @property {number} count
 * @property {number} ns
 *
 * @typedef {object} Data
 * @property {string} title
 * @property {string} headline
 * @property {string} selection Which part of the run was exported, unless all was.
 * @property {string} wholeRun
 * @property {string} margin
 * @property {string | null} unwatched
 * @property {[string, string]} report For a wide pane, and for a narrow one.
 * @property {boolean} isComparison
 * @property {string | null} per The function by whose calls a comparison is divided.
 * @property {Row[]} rows
 * @property {number[]} parents Of each node, which comes after its parent. The root is node 0.
 * @property {number[]} nodeRows
 * @property {Measure[]} measures The default comes first.
 * @property {number[][]} arcs A caller, a callee, their exact calls, and those that samples put on them.
 * @property {Record<number, [number, string][]>} listings By row.
 * @property {Thread[]} threads
 * @property {Call[]} slowest
 * @property {Wait[]} waits
 * @property {[number, number][]} heapLevels Times, each with the bytes that were live from then on.
 * @property {number} wallNs
 */

/** @type {Data} */
export const data = JSON.parse(document.getElementById("data")?.textContent ?? "");
