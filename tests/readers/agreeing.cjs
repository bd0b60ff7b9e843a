// Holds the figures that the page shows against those of `report`, `callers` and `diff` with `--json`.
const assert = require("assert");
const { address, json, makePage, oldProfile, profile } = require("./tool.cjs");

const UNITS = { "": 1, "%": 1, ns: 1, "µs": 1e3, ms: 1e6, s: 1e9, B: 1, kB: 1e3, MB: 1e6, GB: 1e9 };
const KEYS = { CPU: "cpu_ns", elapsed: "elapsed_ns", bytes: "bytes", allocs: "allocations", peak: "peak_bytes", live: "live_bytes" };
const sum = numbers => numbers.reduce((all, own) => all + own, 0);
const groupBy = (items, key) => items.reduce((groups, own) => groups.set(key(own), [...groups.get(key(own)) ?? [], own]), new Map());
let checked = 0;

// The least and the most that a figure stands for. The last zeroes of an estimate are not significant.
function range(text) {
  if (["", "?", "uncounted"].includes(text)) return [0, 0];
  const [, mark, whole, decimals = "", unit] = text.replaceAll(",", "").match(/^[*≥]?([~<≤]?)(\d+)(?:\.(\d+))? ?(.*)$/);
  const isRough = (mark !== "" || unit === "%") && !decimals, value = Number(`${whole}.${decimals}`) * UNITS[unit];
  const half = 10 ** (isRough ? whole.match(/0*$/)[0].length : -decimals.length) * UNITS[unit] / 2 * 1.0001;
  return mark === "<" ? [0, value] : [Math.max(0, value - half), value + half];
}

function same(text, value, what) {
  const [least, most] = range(text);
  assert(least <= (value ?? 0) && (value ?? 0) <= most, `${what}: the page has "${text}", and the terminal ${value}`);
  checked++;
}

// The lines of each table, with their cells by heading.
const readTables = (page, selector) => page.$$eval(selector, tables => tables.map(table => {
  const headings = [...table.tHead.rows[0].cells].map(cell => cell.textContent);
  const lines = [...table.tBodies[0].rows].map(({ cells: [first, ...cells] }) => ({
    ...Object.fromEntries(headings.slice(1).map((heading, at) => [heading, cells[at].textContent])),
    label: first.title, name: (first.querySelector(".own") ?? first.firstChild)?.textContent, first: first.textContent,
    spots: [...first.querySelectorAll(".spot")].map(spot => spot.textContent), cells: cells.map(cell => cell.textContent),
  }));
  return { headings, lines };
}));

const labelOf = own => `${own.name} (${own.file}:${own.line})`;

function checkFunctions(lines, measure, report) {
  const byLabel = new Map(lines.map(line => [line.label, line]));
  for (const own of report.functions) {
    const line = byLabel.get(labelOf(own)) ?? {}, what = `${measure} of ${own.name}`, shown = column => line[column] ?? "";
    const { self, total } = measure === "wait" ? { self: own.blocked_ns } : own[KEYS[measure]] ?? {};
    byLabel.delete(labelOf(own));
    same(shown("self"), self, `self ${what}`);
    if (measure !== "wait") same(shown("total"), total, `total ${what}`);
    same(shown("calls"), own.calls, `calls, beside ${what}`);
    same(shown("p99"), own.p99_ns, `p99, beside ${what}`);
    if (measure !== "wait") same(shown("wait"), own.blocked_ns, `wait, beside ${what}`);
    if (shown("per call") || measure !== "CPU" && self && own.calls) {
      const average = self / (measure === "elapsed" && own.timed_calls || own.calls);
      same(shown("per call"), measure === "elapsed" && average >= 10 ? Math.floor(average) : average, `per call ${what}`);
    }
    if (measure !== "CPU" || !self) continue;
    same(line["self%"], 100 * self / report.sampled_ns, `share ${what}`);
    const [hot] = own.lines, isMissed = own.missed_ns > 0;
    if (self >= report.sampled_ns / 20 && !isMissed && hot?.line > 0 && hot.cpu_ns >= self / 4) {
      const number = Number(line.spots[0]?.match(/line (\d+)/)[1]);
      assert.equal(own.lines.find(cost => cost.line === number)?.cpu_ns, hot.cpu_ns, `hot line ${what}: ${line.spots}`);
    }
  }
  assert.deepEqual([...byLabel.keys()].filter(Boolean), [], "only the page has these");
}

function checkLocks(tables, report) {
  const locks = groupBy(report.waits.filter(wait => wait.lock), wait => wait.lock);
  assert.deepEqual(tables.map(table => table.headings[0]).sort(), [...locks.keys()].sort());
  for (const { headings: [name, count, time], lines } of tables) {
    const waits = locks.get(name);
    same(count.split(" ")[0], sum(waits.map(wait => wait.count)), name);
    same(time, sum(waits.map(wait => wait.ns)), name);
    for (const { label, cells: [role, shown] } of lines.filter(line => line.label)) {
      const isIts = place => place && labelOf(place) === label;
      same(shown, sum(waits.filter(wait => isIts(role === "waited" ? wait.function : wait.holder)).map(wait => wait.ns)), `${label} ${role} ${name}`);
    }
  }
}

const whole = makePage("export", profile, "-f", "html", "-o");

require("./browser.cjs")(whole, async page => {
  const show = async (file, state) => {
    const [base, hash] = address(file, { rows: 1000, ...state }).split("#");
    if (page.url().split("#")[0] !== base) await page.goto(base);
    await page.evaluate(own => void (location.hash = own), hash);
    await page.evaluate(() => dispatchEvent(new Event("popstate")));
  };
  const linesOf = async selector => (await readTables(page, selector))[0]?.lines ?? [];
  const text = selector => page.locator(selector).textContent();
  const options = id => page.$$eval(`#${id} option`, all => all.map(own => own.value));
  const hasView = async id => await page.locator(`[id="tab ${id}"]`).count() > 0;

  async function checkDetail(file, state, report, arcs) {
    for (const own of report.functions.filter(own => own.cpu_ns?.total > report.sampled_ns / 10 && !own.name.includes("{"))) {
      await show(file, { ...state, measure: "CPU", chosen: own.name });
      const hasClosure = report.functions.some(other => other.name.startsWith(`${own.name}::{`)), source = await linesOf("#source");
      for (const { line, cpu_ns } of hasClosure ? [] : own.lines.filter(cost => cost.line > 0)) {
        same(source.find(shown => shown.line === String(line)).first, cpu_ns, `line ${line}`);
      }
      for (const [id, near, far] of arcs ? [["callers", "callee", "caller"], ["callees", "caller", "callee"]] : []) {
        const lines = (await linesOf(`#${id}`)).filter(line => line.label.includes(".rs:"));
        const expected = arcs.filter(arc => arc[near]?.name === own.name && arc[far]?.line > 0 && arc[far].name !== own.name);
        assert(expected.every(arc => arc.ns === 0 || lines.some(line => line.label === labelOf(arc[far]))), `${id} of ${own.name}`);
        for (const { label, cells: [calls, time] } of lines) {
          const arc = expected.find(arc => labelOf(arc[far]) === label);
          same(time, arc.ns, `${label} among the ${id} of ${own.name}`);
          if (calls !== "?" || arc.exact) same(calls, arc.calls, `calls of ${label} among the ${id} of ${own.name}`);
        }
      }
    }
  }

  // `report` is of the same selection as the page in `file` is with that `state`.
  async function check(file, state, report, arcs) {
    await show(file, state);
    const headline = await text("#headline"), counts = report.functions.map(own => own.calls ?? 0);
    assert(headline.startsWith(`Only ${report.selection}: `) === (report.selection !== null), headline);
    same(headline.match(/([\d,]+) calls?/)?.[1] ?? "", sum(counts), headline);
    assert.doesNotMatch(headline, /\b0 calls/);
    if (report.selection) same(headline.match(/([~<][\d.]+ \S+) of CPU time/)?.[1] ?? "", report.sampled_ns, headline);
    for (const measure of (await options("measure")).filter(own => own !== "calls")) {
      await show(file, { ...state, measure });
      checkFunctions(await linesOf("#functions"), measure, report);
    }
    for (const view of ["top", "bottom"]) {
      await show(file, { ...state, measure: "CPU", view });
      const roots = await page.$$eval('#tree tr[aria-level="1"]', all => all.map(own => [own.cells[0].title, own.cells[2].textContent]));
      // A long list of roots is cut, and says so. What it leaves out must be no greater than its last.
      const isCut = await page.evaluate(() => document.getElementById("rest ") !== null);
      for (const own of view === "bottom" ? report.functions : report.functions.filter(own => report.selection === `under ${own.name}`)) {
        const root = roots.find(root => root[0] === labelOf(own)), ns = own.cpu_ns?.[view === "top" ? "total" : "self"];
        const what = `${own.name} in the tree from the ${view}`;
        if (!root && isCut) assert((ns ?? 0) <= range(roots.at(-1)[1])[1], `${what} is left out, with ${ns}`);
        else same(root?.[1] ?? "", ns, what);
      }
    }
    await show(file, { ...state, view: "locks" });
    checkLocks(await hasView("locks") ? await readTables(page, "#locks table") : [], report);
    await show(file, { ...state, view: "slowest" });
    const calls = await linesOf("#slowest"), names = [...new Set(calls.map(call => call.label))];
    assert.equal(calls.length, report.slowest.length, `the slowest calls of ${names}`);
    for (const [label, own] of groupBy(report.slowest, call => labelOf(call.function))) {
      calls.filter(call => call.label === label).forEach((call, at) => same(call.elapsed, own[at].ns, `a call of ${label}`));
    }
    await checkDetail(file, state, report, arcs);
  }

  async function checkThreads(file, state, parts) {
    await show(file, { ...state, view: "threads", measure: "CPU" });
    const lines = await linesOf("#threads");
    for (const thread of (await options("thread")).filter(Boolean)) {
      const [, name, id] = thread.match(/^(.*) \(thread (\d+)/), part = parts.find(own => own.selection.endsWith(`on thread ${id} \`${name}\``));
      if (!part) continue;
      const line = lines.find(own => own.name === thread) ?? {}, waited = idle => sum(part.waits.filter(wait => wait.idle === idle).map(wait => wait.ns));
      same(line.CPU ?? "", part.sampled_ns, thread);
      const life = part.life_ns && { running: part.life_ns.running, blocked: waited(false), idle: waited(true), ready: part.life_ns.ready };
      Object.entries(life ?? {}).forEach(([column, ns]) => same(line[column], ns, `${thread}, ${column}`));
      await check(file, { ...state, thread }, part);
    }
  }

  // `stir` and `pack` have two callers each, and `label` is only counted.
  const selections = [[], ...["restock", "pack", "label", "main"].map(name => ["--focus", `depot::${name}`]), ["--from", "320ms", "--to", "900ms"]];
  for (const words of selections) {
    const [report, parts] = [[], ["--by", "thread"]].map(more => json("report", profile, ...words, ...more)), { arcs } = json("callers", profile, ...words);
    const ways = [[makePage("export", profile, ...words, "-f", "html", "-o"), {}], ...words[0] === "--focus" ? [[whole, { focus: words[1] }]] : []];
    for (const [file, state] of ways) {
      await check(file, state, report, arcs).catch(error => { throw new Error(`${words} ${JSON.stringify(state)}`, { cause: error }); });
      if (file === whole || words[0] !== "--focus") await checkThreads(file, state, parts);
    }
    if (words[1] === "depot::pack") assert(report.slowest.some(call => call.function.name === "depot::seal"));
  }

  // A lock is found by its name and has its thread, and an idle thread has its cause.
  await show(whole, { view: "locks", search: "LEDGER" });
  assert.match(await text("#locks"), /^depot::LEDGER.*depot::hold.*held it.*depot::audit.*waited.*auditor \(thread \d+\)on thread[^:]*$/);
  await show(whole, { search: "LEDGER" });
  assert.deepEqual((await linesOf("#functions")).map(line => line.name).sort(), ["depot::audit", "depot::hold"]);
  await show(whole, { view: "threads" });
  assert.match((await linesOf("#threads")).find(line => line.name.startsWith("clerk")).spots[0], /idle: channel or condition, in await_orders/);

  // Every figure of a comparison is for one call of `pack`.
  const per = ["diff", oldProfile, profile, "--per", "depot::pack"], [diff, both] = [json(...per), makePage(...per, "--html")];
  const rows = diff.functions.filter(own => own.function.includes(".rs:"));
  for (const [measure, key] of [["elapsed", "time"], ["allocs", "allocs"], ["wait", "wait"], ["peak", "peak"], ["live", "live"]]) {
    await show(both, { measure });
    const lines = await linesOf("#functions");
    assert(lines.every(line => !line.label || rows.some(own => own.function === line.label)));
    for (const own of rows) {
      const line = lines.find(shown => shown.label === own.function) ?? {};
      ["old self", "self"].forEach((column, side) => same(line[column] ?? "", own[key][side], `${column} ${measure} of ${own.function}`));
      own.calls?.forEach((calls, side) => same(line[["old calls", "calls"][side]] ?? "", calls, `calls of ${own.function}`));
    }
  }
  await show(both, { measure: "CPU", chosen: "depot::stir" });
  assert.match(await text("#headline"), /per call of depot::pack/);
  const cpu = await linesOf("#functions");
  diff.explanation.forEach(own => same(cpu.find(line => line.label === own.function)?.self ?? "", own.cpu_ns[1], own.function));
  const [least, most] = range(cpu.find(line => line.name === "depot::stir").self);
  for (const parts of [(await linesOf("#callers")).map(line => line.cells[1]), (await linesOf("#source")).map(line => line.total)]) {
    assert(sum(parts.map(part => range(part)[0])) <= most && sum(parts.map(part => range(part)[1])) >= least, parts.join());
  }
  for (const view of ["locks", "slowest", "report"]) {
    await show(both, { view });
    assert.match(await page.locator("#view .remark").first().textContent(), /of the new run/);
  }
  assert(checked > 10_000, `only ${checked} figures were seen`);
  return true;
});
