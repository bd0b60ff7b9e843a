// node exploring.cjs FILE: works in the HTML export of `tests/waiting`'s server, and fails where it does not help.
const assert = require("assert");

require("./browser.cjs")(process.argv[2], async page => {
  const press = async (...keys) => { for (const key of keys) await page.keyboard.press(key); };
  const text = selector => page.locator(selector).first().innerText();
  const view = name => page.getByRole("button", { name, exact: true }).click();
  const focused = () => page.evaluate(() => document.activeElement.id);
  const isInView = selector => page.locator(selector).first().evaluate(own => {
    const { left, top, width, height } = own.getBoundingClientRect();
    return own.contains(document.elementFromPoint(left + Math.min(width / 2, 20), top + height / 2));
  });
  const shown = () => page.evaluate(() => [...["#flame", "#detail"].map(pane => document.querySelector(pane).innerText), ...["search", "measure", "thread"].map(id => document.getElementById(id).value)]);

  // Keys work on a row, and those that mean nothing to it are left to the browser.
  await page.locator("#functions tbody tr").first().focus();
  await press("ArrowDown", "Enter");
  assert.equal(await page.locator("#functions tbody tr").nth(1).getAttribute("id"), await focused());
  await page.evaluate(() => { window.cancelled = []; addEventListener("keydown", event => event.defaultPrevented && cancelled.push(event.key)); });
  await press("PageDown", "Control+c", "Tab");
  assert.deepEqual([await page.evaluate(() => cancelled), await focused()], [[], "focus"]);

  // Closing the detail gives the keyboard back to the row that had it.
  await press("Tab", "Enter");
  assert.equal(await page.locator("#functions tbody tr").nth(1).getAttribute("id"), await focused());

  // The first row has its hot line, which a click shows in the source.
  assert.match(await text("#functions tbody tr .spot"), /^\d+% .*line \d+/);
  await page.locator("#functions tbody tr").first().click();
  assert(await isInView("#source .hot"));

  // In focus, a function is the whole.
  await page.locator("#focus").click();
  const name = await text("#detail h2");
  await view("Top down");
  assert.deepEqual([await text("#tree .own"), await text("#tree .bar")], [name, "100%"]);
  await page.locator("#unfocus").click();
  await view("Functions");

  // Blank rows come last either way, under headings that stay.
  for (let clicks = 0; clicks < 2; clicks++) {
    await page.locator('[id="sort wait"]').click();
    const column = await page.$$eval("#functions th", cells => cells.findIndex(cell => cell.ariaSort));
    const waits = await page.locator(`#functions td:nth-child(${column + 1})`).allInnerTexts();
    assert(waits[0] !== "" && waits.at(-1) === "", waits.join());
  }

  // A function has its source, with the cost on the right line.
  await page.getByLabel("Measure").selectOption("wait");
  await press("/");
  await page.keyboard.type("read_set");
  assert.equal(await page.getByRole("searchbox").inputValue(), "read_set");
  await page.locator("#functions tbody tr").first().click();
  assert.match(await text("#source"), /ms\t\d+\t +std::thread::sleep/);
  assert.match(await text("#callers"), /answer/);

  // A search keeps the paths through its matches, in view and with their share.
  await view("Flame graph");
  assert(await isInView("#flame .match"));
  assert.match(await text("#status"), /\d% of the whole/);
  await page.locator("#flame .match").click();

  // Reloading and Back give the same view, and controls that agree with it.
  const zoomed = await shown();
  await page.reload();
  assert.deepEqual(await shown(), zoomed);
  await view("Threads");
  await page.goBack();
  assert.deepEqual(await shown(), zoomed);

  // A box that is zoomed into is the first row, and the root is in view after zooming out.
  assert.deepEqual(await page.locator("#flame div").first().evaluate(box => [box.textContent, box.style.top, box.style.width]), ["read_settings", "0px", "100%"]);
  assert.match(decodeURIComponent(page.url()), /chosen=server::read_settings.*zoom=[^&]*server::read_settings/s);
  await page.getByRole("searchbox").fill("");
  assert.equal(await text("#flame div"), "read_settings");
  await view("Zoom out");
  assert(await isInView('[id="box 0"]'));
  await page.locator('[id="box 0"]').focus();
  await press("ArrowDown", "Enter");
  assert.match(page.url(), /zoom=/);
  await press("Escape");
  assert.equal(await focused(), "box 0");

  await page.getByRole("searchbox").fill("no such thing");
  assert.match(await text("#view"), /Nothing here matches/);
  await page.getByRole("searchbox").fill("");

  await view("Bottom up");
  const rows = () => page.locator("#tree tbody tr").count(), before = await rows();
  await page.locator("#tree tbody tr").first().focus();
  await press("ArrowLeft");
  assert(await rows() < before);
  await press("ArrowRight");
  assert.equal(await rows(), before);
  await view("Top down");
  assert.match(await text("#tree"), /ask[^]*socket/);
  await view("Slowest calls");
  assert.match(await text("#slowest"), /suspended: .* in server::query_store/);
  await view("Report");
  assert(await isInView("#heap"));
  await view("Threads");
  await page.locator("#threads tbody tr", { hasText: "tokio" }).first().click();
  assert.doesNotMatch(await text("#functions"), /server::ask/);
  assert.equal(await page.locator('[id="sort p99"]').count(), 0);
  assert.match(await text("#headline"), /^Only on thread \d+ `tokio/);
  assert.match(page.url(), /thread=tokio/);

  // On a narrow screen, a row's callers are in view at once, and its name beside its figures.
  await page.getByLabel("Thread").selectOption("");
  for (const width of [400, 960]) {
    await page.setViewportSize({ width, height: 800 });
    await page.locator("#functions tbody tr", { hasText: "read_settings" }).click();
    assert(await isInView("#callers tbody tr") && await isInView("#functions tr.chosen td"), `at ${width} px`);
    assert.equal(await page.locator("#functions th:visible").count(), await page.locator("#functions th").count());
    await page.locator("#view").evaluate(own => own.scrollLeft = own.scrollWidth);
    assert(await isInView("#functions th:last-child"), `at ${width} px`);
  }
  return true;
});
