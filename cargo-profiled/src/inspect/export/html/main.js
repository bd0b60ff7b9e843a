// The controls, and drawing the page from the state.

import { data } from "./data.js";
import { detailView } from "./detail.js";
import { byId, element, fitTables, moveTabStop, onKeys } from "./dom.js";
import { flameView } from "./flame.js";
import { functionsView } from "./functions.js";
import { withoutModules } from "./format.js";
import { headline, warnings } from "./headline.js";
import { locksView } from "./locks.js";
import { reportView } from "./report.js";
import { isSearching } from "./search.js";
import { slowestView } from "./slowest.js";
import { chosenRow, currentMeasure, currentThread, focusedRow, follow, go, state } from "./state.js";
import { threadsView } from "./threads.js";
import { bottomUpView, topDownView } from "./trees.js";

const VIEWS = [
  { id: "functions", title: "Functions", draw: functionsView },
  { id: "flame", title: "Flame graph", draw: flameView },
  { id: "top", title: "Top down", draw: topDownView },
  { id: "bottom", title: "Bottom up", draw: bottomUpView },
  ...data.threads.length > 0 ? [{ id: "threads", title: "Threads", draw: threadsView }] : [],
  ...data.slowest.length > 0 ? [{ id: "slowest", title: "Slowest calls", draw: slowestView }] : [],
  ...data.waits.some(wait => wait.lock) ? [{ id: "locks", title: "Locks", draw: locksView }] : [],
  { id: "report", title: "Report", draw: reportView },
];

const searchBox = /** @type {HTMLInputElement} */ (byId("search"));
const [measureMenu, threadMenu] = /** @type {HTMLSelectElement[]} */ (["measure", "thread"].map(byId));
const tabs = VIEWS.map(({ id, title }) => element("button", { id: `tab ${id}`, onclick: () => go({ view: id, toggled: "", item: "" }) }, title));
/** What each pane last showed. While that stays the same, so does its scrolling. */
const lastShown = { view: "", detail: "" };
/** The id of what last had the keyboard in the view, to which it returns. */
let placeInView = "";

/**
 * @param {"view" | "detail"} id
 * @param {string[]} subject
 * @param {HTMLElement[]} content
 */
function fillPane(id, subject, content) {
  const pane = byId(id), isNew = lastShown[id] !== subject.join("\n");
  const boxes = [pane, ...pane.querySelectorAll(".scrolls")].map(box => ({ id: box.id, top: isNew ? 0 : box.scrollTop }));
  lastShown[id] = subject.join("\n");
  pane.replaceChildren(...content);
  pane.hidden = content.length === 0;
  fitTables(pane);
  boxes.forEach(box => document.getElementById(box.id)?.scrollTo(0, box.top));
  return isNew;
}

/** The line in the view that stands for the chosen function. */
const chosenLine = () => byId("view").querySelector(".chosen") ?? byId("view").querySelector(`[data-row="${chosenRow()}"]`)?.parentElement;

function drawPage() {
  const view = VIEWS.find(own => own.id === state.view) ?? VIEWS[0], focused = document.activeElement;
  const pane = focused?.closest("#view, #detail"), selection = [state.measure, state.thread, state.focus];
  tabs.forEach((tab, index) => tab.ariaCurrent = VIEWS[index] === view ? "page" : null);
  tabs[VIEWS.indexOf(view)].scrollIntoView({ block: "nearest", inline: "nearest" });
  [measureMenu.value, threadMenu.selectedIndex] = [currentMeasure().id, currentThread() + 1];
  if (searchBox.value !== state.search) searchBox.value = state.search;
  Object.assign(byId("unfocus"), { hidden: focusedRow() < 0, textContent: `Only under ${withoutModules(data.rows[focusedRow()]?.name ?? "")} ✕` });
  byId("headline").textContent = headline();
  byId("warnings").textContent = warnings(view.id);

  const isNewRow = fillPane("detail", [state.chosen, ...selection], chosenRow() < 0 ? [] : detailView(chosenRow()));
  const isNewView = fillPane("view", [view.id, state.search, state.sort, state.order, state.zoom, ...selection], view.draw());
  if (isNewRow) showHotLine();
  const place = document.getElementById(placeInView), line = chosenLine(), stop = '[tabindex="0"]';
  if (place) moveTabStop(place);
  if (isNewView && isSearching()) byId("view").querySelector(".match")?.scrollIntoView({ block: "center" });
  if (isNewRow) line?.scrollIntoView({ block: "nearest" });
  if (!pane || !focused) return;
  // After Back, the row that had the keyboard may be far from the one that is chosen.
  const twin = document.getElementById(focused.id), hasMoved = isNewRow && pane.id === "view" && !twin?.querySelector(`[data-row="${chosenRow()}"]`);
  const next = (hasMoved && line?.matches("tr") ? line : twin) ?? pane.querySelector(stop) ?? place ?? byId("view").querySelector(stop);
  if (next instanceof HTMLElement) next.focus({ preventScroll: true });
}

function showHotLine() {
  const hot = byId("detail").querySelector(".hot"), listing = byId("listing");
  if (hot instanceof HTMLElement) listing.scrollTop = hot.offsetTop + (hot.offsetHeight - listing.clientHeight - (hot.closest("table")?.tHead?.offsetHeight ?? 0)) / 2;
}

document.title = byId("title").textContent = data.title;
byId("views").append(...tabs);
measureMenu.append(...data.measures.map(({ id, title }) => element("option", { value: id }, title)));
threadMenu.append(element("option", { value: "" }, "All threads"), ...data.threads.map(({ name }) => element("option", { value: name }, name)));
threadMenu.hidden = data.threads.length < 2;
measureMenu.onchange = () => go({ measure: measureMenu.value });
threadMenu.onchange = () => go({ thread: threadMenu.value });
searchBox.oninput = () => go({ search: searchBox.value, toggled: "" }, state.search === "" || searchBox.value === "");
byId("unfocus").onclick = () => go({ focus: "", zoom: "", toggled: "" });
document.addEventListener("focusin", ({ target }) => {
  if (!(target instanceof HTMLElement)) return;
  if (byId("view").contains(target)) placeInView = target.id;
  moveTabStop(target);
  // Under the mouse, what has the focus is in sight, and must not move away before the click ends.
  if (!target.matches(":active, pre")) target.scrollIntoView({ block: "nearest", inline: "nearest" });
});
addEventListener("resize", () => ["view", "detail"].forEach(id => fitTables(byId(id))));
document.onkeydown = event => onKeys(event, event.target === searchBox ? {} : {
  "/": () => searchBox.focus(),
  ...chosenRow() < 0 ? {} : { Escape: () => go({ chosen: "", item: "" }) },
});
follow(drawPage);
