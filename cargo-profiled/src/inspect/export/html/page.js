"use strict";
// Names only ever reach the page as text nodes.

const ROWS_AT_ONCE = 200, ARCS_SHOWN = 200, BOX_HEIGHT = 21, DEEPEST = 200, NARROWEST = 0.0005;

const find = id => document.getElementById(id);
const data = JSON.parse(find("data").textContent);
const functions = data.functions;
functions.forEach((row, index) => Object.assign(row, { index, searched: `${row.name} ${row.location}`.toLowerCase() }));
const marked = (row, text) => row?.isEstimate ? `~${text}` : text;
const ran = functions.filter(row => row.calls > 0 || row.own !== null);
const wholeTime = data.whole;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}
const quiet = text => element("span", { className: "quiet" }, text);

function scaled(number, units) {
  let step = 0;
  for (; number >= 999.5 && step < units.length - 1; step++) number /= 1000;
  return `${number.toFixed(step === 0 ? 0 : (number < 99.95) + (number < 9.995))} ${units[step]}`;
}
const duration = ns => scaled(Math.floor(ns), ["ns", "µs", "ms", "s"]);
const average = (ns, row) => row.isEstimate && ns > 0 && ns < 9.95 ? `${ns.toFixed(1)} ns` : duration(ns);
const size = bytes => scaled(bytes, ["B", "kB", "MB", "GB", "TB"]);
const count = number => number.toLocaleString("en-US");
const calls = number => `${count(number)} ${number === 1 ? "call" : "calls"}`;
const percent = (part, whole) => `${(100 * part / Math.max(whole, 1)).toFixed(1)}%`;

const columns = [
  { title: "self%", value: row => row.own, show: ns => percent(ns, wholeTime), hasBar: true },
  { title: "self", value: row => row.own, show: duration },
  { title: "total", value: row => row.total, show: duration },
  { title: "calls", value: row => row.calls || (row.isEstimate ? null : 0), show: count, isExact: true },
  { title: "avg self", value: row => row.own !== null && row.calls ? row.own / (row.timedCalls || row.calls) : null, show: average },
  { title: "allocs", value: row => row.allocations, show: count },
  { title: "bytes", value: row => row.bytes, show: size },
  { title: "p99", value: row => row.p99, show: duration },
  { title: "suspended", value: row => row.suspended, show: duration },
].filter(column => ran.some(column.value));
const nameColumn = { title: "function", value: row => row.name };

const view = { sort: columns[0] ?? nameColumn, descending: true, rows: ROWS_AT_ONCE, chosen: null, root: null, zoom: null };
const searched = () => find("search").value.trim().toLowerCase();

function choose(row) {
  view.chosen = row;
  for (const line of find("functions").tBodies[0].rows) line.classList.toggle("chosen", line.row === row);
  drawFlame();
  drawDetail();
}

// A table row that chooses a function, by mouse or keyboard.
function choosing(row, cells, label = row.name) {
  const onclick = () => choose(row), onkeydown = event => event.key === "Enter" && choose(row);
  const name = element("td", { title: `${row.name} (${row.location})` }, label, " ", quiet(row.location.split(/[\\/]/).pop()));
  return element("tr", { row, tabIndex: 0, onclick, onkeydown }, name, ...cells);
}

function drawHeadings() {
  const headings = [nameColumn, ...columns].map(column => {
    const onclick = () => {
      view.descending = view.sort === column ? !view.descending : column !== nameColumn;
      view.sort = column;
      headings.forEach(other => other.ariaSort = null);
      heading.ariaSort = view.descending ? "descending" : "ascending";
      drawTable();
    };
    const heading = element("th", { ariaSort: view.sort === column ? "descending" : null }, element("button", { onclick }, column.title));
    return heading;
  });
  find("functions").tHead.append(element("tr", {}, ...headings));
}

function drawTable() {
  const text = searched(), rows = ran.filter(row => row.searched.includes(text));
  const key = row => view.sort.value(row) ?? -1, direction = view.descending ? -1 : 1;
  rows.sort((left, right) => direction * ((key(left) > key(right)) - (key(left) < key(right))) || right.calls - left.calls);
  const cell = (row, column) => {
    const value = column.value(row), made = element("td", {}, value === null ? "" : marked(column.isExact ? null : row, column.show(value, row)));
    if (column.hasBar && value) made.style.background = `linear-gradient(to right, var(--heat) ${percent(value, wholeTime)}, transparent 0)`;
    return made;
  };
  find("functions").tBodies[0].replaceChildren(...rows.slice(0, view.rows).map(row => {
    const line = choosing(row, columns.map(column => cell(row, column)));
    if (row.timedCalls < row.calls) line.firstChild.append(quiet(row.timedCalls ? " · partly timed" : " · only counted"));
    line.classList.toggle("chosen", row === view.chosen);
    return line;
  }));
  find("shown").textContent = `${count(Math.min(rows.length, view.rows))} of ${count(ran.length)}`;
  find("more").hidden = rows.length <= view.rows;
}

function drawDetail() {
  const row = view.chosen;
  if (!row) return find("detail").replaceChildren(quiet("Nothing ran."));
  const figures = (number, time) => [element("td", {}, number ? count(number) : "?"), element("td", {}, time)];
  const plain = (cells, text) => element("tr", {}, element("td", {}, quiet(text)), ...cells);
  const lines = (arcs, end) => {
    const shown = arcs.sort((left, right) => right[3] - left[3]).slice(0, ARCS_SHOWN).map(arc => {
      if (arc[0] === arc[1]) return plain(figures(arc[2], ""), "itself");
      const cells = figures(arc[2], marked(functions[arc[1]], duration(arc[3])));
      return arc[end] === null ? plain(cells, "outside timed code") : choosing(functions[arc[end]], cells, withoutModules(functions[arc[end]].name));
    });
    return arcs.length > ARCS_SHOWN ? [...shown, plain(figures(arcs.length - ARCS_SHOWN, ""), "more functions")] : shown;
  };
  const callers = lines(data.arcs.filter(arc => arc[1] === row.index), 0);
  const callees = lines(data.arcs.filter(arc => arc[0] === row.index && arc[1] !== row.index), 1);
  if (row.placedCalls < row.calls) callers.push(plain(figures(row.calls - row.placedCalls, ""), "unknown: only counted"));
  const times = row.own === null ? "only counted: its time is in its callers'" : `${marked(row, duration(row.total))} total, ${marked(row, duration(row.own))} self`;
  const list = (id, rows) => rows.length ? element("table", { id }, ...rows) : quiet("No timed function.");
  find("detail").replaceChildren(
    element("h2", {}, row.name), element("p", {}, quiet(row.location)), element("p", {}, `${row.isEstimate && !row.calls ? "No probes" : calls(row.calls)}, ${times}`),
    element("p", {}, row.p50 === null ? "" : `Single calls: p50 ${duration(row.p50)}, p99 ${duration(row.p99)}`),
    element("h3", {}, "Called by"), list("callers", callers), element("h3", {}, "Calls"), list("callees", callees));
  if (ran.some(other => other.placedCalls < other.calls)) {
    find("detail").append(element("p", {}, quiet("Calls that were only counted have no known caller. A run with --paths shows every arc.")));
  }
}

function plantTree() {
  const root = { row: null, parent: null, children: [], time: 0, bytes: 0 }, nodes = [];
  for (const [parent, index, calls, time, bytes] of data.trees[find("thread").selectedIndex].nodes) {
    const node = { row: functions[index], parent: nodes[parent] ?? root, children: [], calls, time, bytes };
    if (node.parent === root) Object.assign(root, { time: root.time + time, bytes: root.bytes + bytes });
    node.parent.children.push(node);
    nodes.push(node);
  }
  view.root = view.zoom = root;
}

const withoutModules = name => name.replace(/^([a-z_\d]+::(?!\{))+/, "");

function colour({ name, isEstimate }) {
  let hash = 0;
  for (const character of name) hash = (hash * 31 + character.codePointAt(0)) >>> 0;
  return `hsl(${14 + hash % 34} ${isEstimate ? 45 : 88}% ${68 + (hash >>> 8) % 10}%)`;
}

function drawFlame() {
  const measure = find("measure").value, text = searched(), boxes = document.createDocumentFragment();
  let levels = 0;
  const draw = (node, level, left, width, isAbove) => {
    const name = node.row?.name ?? "all", amount = (measure === "time" ? duration : size)(node[measure]);
    const details = [marked(node.row, amount), percent(node[measure], view.root[measure]), node.calls && calls(node.calls), node.row?.location];
    const box = element("div", { node, title: `${name} (${details.filter(Boolean).join(", ")})` }, width > 0.015 ? marked(node.row, withoutModules(name)) : "");
    Object.assign(box.style, { top: `${level * BOX_HEIGHT}px`, left: `${100 * left}%`, width: `${100 * width}%` });
    box.style.background = node.row ? colour(node.row) : "#d5d5d0";
    box.classList.toggle("above", isAbove);
    box.classList.toggle("faded", text !== "" && !node.row?.searched.includes(text));
    box.classList.toggle("chosen", node.row !== null && node.row === view.chosen);
    boxes.append(box);
    levels = Math.max(levels, level + 1);
  };
  const above = [];
  for (let node = view.zoom.parent; node && above.length < DEEPEST; node = node.parent) above.unshift(node);
  above.forEach((node, level) => draw(node, level, 0, 1, true));
  const descend = (node, depth, left) => {
    const width = node[measure] / view.zoom[measure];
    if (!(width >= NARROWEST) || depth > DEEPEST) return;
    draw(node, above.length + depth, left, width, false);
    for (const child of node.children.sort((first, second) => second[measure] - first[measure])) {
      descend(child, depth + 1, left);
      left += child[measure] / view.zoom[measure];
    }
  };
  descend(view.zoom, 0, 0);
  find("flame").replaceChildren(levels ? boxes : quiet("Nothing to draw."));
  find("flame").style.height = `${Math.max(levels, 1) * BOX_HEIGHT}px`;
  find("reset").disabled = view.zoom === view.root;
}

function zoom(node) {
  view.zoom = node;
  choose(node.row ?? view.chosen);
}

const HINT = "Callers are above their callees. Click a box to zoom in.";
find("flame").onclick = event => event.target.node && zoom(event.target.node);
find("flame").onmouseover = event => find("hover").textContent = event.target.title || HINT;
find("flame").onmouseleave = () => find("hover").textContent = HINT;
find("reset").onclick = find("measure").onchange = () => zoom(view.root);
find("thread").onchange = () => { plantTree(); drawFlame(); };
find("more").onclick = () => { view.rows *= 5; drawTable(); };
find("search").oninput = () => { drawTable(); drawFlame(); };
document.onkeydown = event => {
  if (event.target === find("search")) return;
  if (event.key === "Escape") zoom(view.root);
  if (event.key === "/") { event.preventDefault(); find("search").focus(); }
};

const busiest = key => ran.reduce((best, row) => best && best[key] >= row[key] ? best : row, null);
const [crate, ...path] = busiest("total")?.name.split("::") ?? [];
document.title = document.querySelector("h1").textContent = path.length ? `Profile of ${crate}` : "Profile";
find("summary").append(...data.summary.map(line => element("p", {}, line)));
if (ran.some(row => row.isEstimate)) {
  find("summary").append(element("p", {}, "~ marks an estimate of CPU time from samples. Beside measured times, it is part of its timed caller's."));
}
find("thread").append(...data.trees.map(tree => element("option", {}, tree.name)));
find("thread").hidden = data.trees.length === 1;
find("measure").hidden = !ran.some(row => row.bytes);
find("hover").textContent = HINT;
plantTree();
drawHeadings();
drawTable();
choose(busiest("own"));
