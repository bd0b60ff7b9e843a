// Which rows a search finds.

import { data } from "./data.js";
import { state } from "./state.js";

/** @type {string[][] | undefined} */
let searchedTexts;
let lastSearch = { text: "", found: data.rows.map(() => true) };

export const isSearching = () => state.search.trim() !== "";

/** @param {string} search */
function finder(search) {
  const words = search.toLowerCase().split(/[\s*…()]+/);
  return (/** @type {string} */ text) => words.every(word => text.includes(word));
}

/** @param {string} text */
export const isFound = text => finder(state.search)(text.toLowerCase());

/** For each row, its own names; and those of the calls and locks that reports name beside it. */
function textsOfRows() {
  const locks = data.rows.map(() => new Set());
  data.waits.filter(wait => wait.lock).forEach(({ row, holder, lock }) => [row, holder].forEach(own => locks[own].add(lock)));
  const byTrait = (/** @type {string} */ name) => name.replace(/<.* as (.*)>::/, "$1::");
  return data.rows.map(({ name, spellings, location, callees }, row) =>
    [[name, ...spellings, ...[name, ...spellings].map(byTrait), location], [...callees.map(own => own[1]), ...locks[row]]].map(texts => texts.join("\n").toLowerCase()));
}

/** For each row, whether it has every word. If no function has, a call or a lock will do, and then any line. */
export function foundRows() {
  if (lastSearch.text !== state.search) {
    const texts = searchedTexts ??= textsOfRows();
    let found = texts.map(() => false);
    for (const [search, which] of /** @type {const} */ ([[state.search, 0], [state.search, 1], [state.search.replace(/(?<=\.rs):\d+/, ""), 0]])) {
      const has = finder(search);
      if (!found.some((own, row) => own && data.rows[row].isFunction)) found = found.map((own, row) => own || has(texts[row][which]));
    }
    lastSearch = { text: state.search, found };
  }
  return lastSearch.found;
}

export const nothingFound = () =>
  `Nothing here matches “${state.search.trim()}”. Try a part of a name or of a file's path, or another measure or thread.`;
