// The locks that were waited for: who held them, and who waited on which thread.

import { data } from "./data.js";
import { activeLine, barCell, cell, element, remark, table } from "./dom.js";
import { count, duration } from "./format.js";
import { selectedWaits, waitsBy } from "./model.js";
import { choose, nameCell } from "./names.js";
import { foundRows, isFound, isSearching, nothingFound } from "./search.js";
import { go } from "./state.js";

const MOST_LOCKS = 200;

export function locksView() {
  const all = waitsBy(selectedWaits().filter(wait => wait.lock), wait => wait.lock), named = all.filter(own => isFound(own.lock ?? ""));
  const locks = named.length > 0 ? named : all.filter(own => own.all.some(({ row, holder }) => foundRows()[row] || foundRows()[holder]));
  const tables = locks.slice(0, MOST_LOCKS).map((lock, index) => {
    /** @type {(id: number, name: HTMLElement, role: string, ns: number, act: () => void) => HTMLElement} */
    const line = (id, name, role, ns, act) => activeLine(`lock ${index} ${role} ${id}`, [name, cell(role), barCell(duration(ns), ns / lock.ns)], act);
    const threads = waitsBy(lock.all.filter(wait => data.threads[wait.thread ?? -1]), wait => wait.thread).map(({ thread, ns }) => {
      const { name } = data.threads[thread ?? -1];
      return line(thread ?? -1, element("td", { className: "name" }, name), "on thread", ns, () => go({ thread: name }));
    });
    const lines = [
      ...waitsBy(lock.all, wait => wait.holder).map(({ holder, ns }) => line(holder, holder ? nameCell(holder) : cell("unknown code"), "held it", ns, () => choose(holder))),
      ...waitsBy(lock.all, wait => wait.row).map(({ row, ns }) => line(row, nameCell(row), "waited", ns, () => choose(row))),
      ...threads,
    ];
    return table(`lock ${index}`, [lock.lock ?? "", `${count(lock.count)} ${lock.count === 1 ? "wait" : "waits"}`, duration(lock.ns)], lines);
  });
  const side = data.isComparison ? [remark(`These are of the new run${data.per ? `, per call of ${data.per}` : ""}.`)] : [];
  return tables.length > 0 ? [...side, element("div", { id: "locks" }, ...tables)] : [remark(isSearching() ? nothingFound() : "No lock is known to have been waited for here.")];
}
