// Which rows a search finds.

import { data } from "./data.js";
import { state } from "./state.js";

/**
 * The ways that people type a name: as it is, without generic arguments, and by its type or its trait alone.
 * @param {string} name
 */
function spellings(name) {
  let plain = name;
  for (let before = ""; before !== plain;) [before, plain] = [plain, plain.replace(/(\w)<[^<>]*>/g, "$1")];
  return [name, plain, ...["$1", "$2"].map(part => plain.replace(/<(.*) as (.*)>/, part))];
}

/** @type {string[] | undefined} */
let searchedTexts;
let lastSearch = { text: "", found: data.rows.map(() => true) };

export const isSearching = () => state.search.trim() !== "";

/** For each row, whether it has every word. */
export function foundRows() {
  if (lastSearch.text !== state.search) {
    searchedTexts ??= data.rows.map(row => [...spellings(row.name), row.location].join("\n").toLowerCase());
    const words = state.search.toLowerCase().split(/[\s*…]+/);
    lastSearch = { text: state.search, found: searchedTexts.map(text => words.every(word => text.includes(word))) };
  }
  return lastSearch.found;
}

export const nothingFound = () =>
  `Nothing here matches “${state.search.trim()}”. Try a part of a name or of a file's path, or another measure or thread.`;
