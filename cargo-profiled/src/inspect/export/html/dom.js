// Making elements. Names and source reach the page only as text nodes and properties.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {...(Node | string)} content
 */
export function element(tag, properties, ...content) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...content);
  return made;
}

/** @param {string} id */
export const byId = id => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} text */
export const quiet = text => element("span", { className: "quiet" }, text);

/** @param {string} text */
export const remark = text => element("p", { className: "quiet remark" }, text);

/** @param {string} text */
export const cell = text => element("td", {}, text);

/**
 * A cell with a bar behind its text.
 * @param {string} text
 * @param {number} share
 */
export function barCell(text, share) {
  const made = element("td", { className: "bar" }, text);
  made.style.setProperty("--share", `${100 * share}%`);
  return made;
}

/**
 * Its active lines are one stop for Tab, which is the chosen one if there is any.
 * @param {string} id
 * @param {(string | HTMLElement)[]} headings
 * @param {HTMLElement[]} lines
 */
export function table(id, headings, lines) {
  const cells = headings.map(heading => typeof heading === "string" ? element("th", {}, heading) : heading);
  const body = element("tbody", {}), stop = lines.find(line => line.classList.contains("chosen")) ?? lines[0];
  lines.filter(line => line.onclick).forEach(line => line.tabIndex = line === stop ? 0 : -1);
  lines.forEach(line => body.append(line));
  return element("table", { id }, element("thead", {}, element("tr", {}, ...cells)), body);
}

/**
 * Where a table is too wide for `pane`, its names go above their figures, so that none is cut off.
 * @param {HTMLElement} pane
 */
export function fitTables(pane) {
  const tables = [...pane.querySelectorAll("table")].filter(own => own.id !== "source");
  tables.forEach(own => own.classList.remove("stacked"));
  for (const own of tables.filter(({ offsetWidth, parentElement }) => offsetWidth > (parentElement?.clientWidth ?? 0))) {
    // Every row has the same widths, and so wraps at the same columns.
    const widths = [...own.rows[0].cells].map(heading => `${Math.ceil(heading.getBoundingClientRect().width)}px`);
    for (const line of own.rows) [...line.cells].forEach((figure, column) => figure.style.flexBasis = column > 0 ? widths[column] : "100%");
    own.classList.add("stacked");
  }
  // What is scrolled to must not end up under the headings.
  for (const box of [pane, ...pane.querySelectorAll(".scrolls")]) {
    const headings = box.querySelector(":scope > table > thead, :scope > div > table > thead, .crumbs"), isStuck = headings && getComputedStyle(headings).position === "sticky";
    if (box instanceof HTMLElement) box.style.scrollPaddingTop = `${isStuck ? headings.getBoundingClientRect().height : 0}px`;
  }
}

/**
 * Runs the action of a key, if it has one. Any other key is left to the browser.
 * @param {KeyboardEvent} event
 * @param {Record<string, () => unknown>} actions
 */
export function onKeys(event, actions) {
  if (Object.hasOwn(actions, event.key) && !(event.ctrlKey || event.metaKey || event.altKey)) {
    event.preventDefault();
    event.stopPropagation();
    actions[event.key]();
  }
}

/**
 * If `item` is one of several that are one stop for Tab, makes it that stop.
 * @param {HTMLElement} item
 */
export function moveTabStop(item) {
  if (item.getAttribute("tabindex") !== "-1") return;
  item.parentElement?.querySelector('[tabindex="0"]')?.setAttribute("tabindex", "-1");
  item.tabIndex = 0;
}

/**
 * A row that a click or Enter acts on. The arrow keys move along such rows.
 * @param {string} id It keeps the focus when the page is drawn again.
 * @param {HTMLElement[]} cells
 * @param {() => void} act
 * @param {Record<string, () => unknown>} [keys]
 */
export function activeLine(id, cells, act, keys = {}) {
  const line = element("tr", { id, onclick: act }, ...cells);
  /** @param {Element | null | undefined} other */
  const focus = other => other instanceof HTMLElement && other.focus();
  line.onkeydown = event => onKeys(event, {
    "Enter": act,
    " ": act,
    "ArrowUp": () => focus(line.previousElementSibling),
    "ArrowDown": () => focus(line.nextElementSibling),
    "Home": () => focus(line.parentElement?.firstElementChild),
    "End": () => focus(line.parentElement?.lastElementChild),
    ...keys,
  });
  return line;
}
