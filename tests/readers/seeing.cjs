// Checks that no figure of the page is cut off, and that what a user has chosen or has the keyboard on is in sight.
const assert = require("assert");
const { address, makePage, oldProfile, profile } = require("./tool.cjs");

const file = makePage("export", profile, "-f", "html", "-o"), both = makePage("diff", oldProfile, profile, "--html");

// The texts with a digit that reach past the side of the window, or of any box that they are in.
function clippedTexts() {
  const clipped = [], walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), range = document.createRange();
  while (walker.nextNode()) {
    const { textContent, parentElement } = walker.currentNode;
    if (!/\d/.test(textContent) || parentElement.closest("script, select, #flame")) continue;
    range.selectNode(walker.currentNode);
    const { left, right, width } = range.getBoundingClientRect(), limits = [[0, innerWidth]];
    for (let box = parentElement; box; box = box.parentElement) {
      const edge = box.getBoundingClientRect().left + box.clientLeft;
      if (box.matches("td, th") || getComputedStyle(box).overflowX !== "visible") limits.push([edge, edge + box.clientWidth]);
    }
    if (width > 0 && limits.some(([from, to]) => left < from - 1 || right > to + 1)) clipped.push(textContent.slice(0, 60));
  }
  return clipped;
}

function isInSight(own) {
  const { left, top, width, height } = own.getBoundingClientRect();
  return own.contains(document.elementFromPoint(left + Math.min(width / 2, 30), top + Math.min(height / 2, 10)));
}

require("./browser.cjs")(file, async page => {
  const open = async (own, state) => {
    await page.goto("about:blank");
    await page.goto(address(own, state));
  };
  const see = async (selector, when) => assert(await page.locator(selector).first().evaluate(isInSight), `${selector} is out of sight ${when}`);
  const press = async (...keys) => {
    for (const key of keys) {
      await page.keyboard.press(key);
      await see(":focus", `after ${key} of ${keys} at ${page.viewportSize().width} px, in ${page.url()}`);
    }
  };

  for (const [width, height] of [[400, 740], [960, 700], [1200, 800]]) {
    await page.setViewportSize({ width, height });
    const at = `at ${width} px`;
    for (const own of [file, both]) {
      await open(own, { chosen: "depot::label" });
      for (const tab of await page.locator("nav button").all()) {
        await tab.click();
        assert.deepEqual(await page.evaluate(clippedTexts), [], `${await tab.textContent()} ${at}`);
      }
    }

    await open(file, { chosen: "depot::survey" });
    for (const part of ["#detail h2", "#callers tbody tr", "#callees tbody tr", "#source .hot", "#view .chosen"]) await see(part, at);
    const hot = await page.locator("#source .hot td").allTextContents();
    assert(hot[0] !== "" && /state|round/.test(hot.at(-1)), `the hot line is ${hot}`);
    assert(await page.locator("#source .hot .code").evaluate(own => own.clientWidth) > 180, `source lines are too narrow ${at}`);

    // A link to a function that is past the first rows.
    await open(file, { chosen: "depot::count_aisle_99", sort: "function" });
    await see("#view .chosen", `after a link ${at}`);
    await page.locator("#view .chosen").focus();
    await press("Home", "Enter", "End", "Enter", "ArrowUp", "Escape", "Enter");
    for (let steps = 0; steps < 4; steps++) {
      await page.goBack();
      for (const part of [":focus", ...page.url().includes("chosen=") ? ["#view .chosen"] : []]) await see(part, `after going back ${at}`);
    }
    await open(file, { chosen: "depot::survey" });
    await page.locator("#callees tbody tr").first().focus();
    await press("End", "Enter");
    await see("#view .chosen", `after a callee was chosen ${at}`);
    await press("Enter", "Tab", "Shift+Tab", "Escape", "ArrowDown");
    for (const view of ["top", "bottom", "flame", "threads", "slowest", "locks"]) {
      await open(file, { view, measure: view === "flame" ? "CPU" : "calls" });
      await page.locator('#view [tabindex="0"]').first().focus();
      await press("End", "ArrowDown", "ArrowDown", "Enter", "ArrowUp", "ArrowRight", "Escape", "ArrowLeft", "Home", "Enter");
    }
  }

  // The heap holds each level until the next.
  await open(file, { view: "report" });
  const corners = (await page.locator("#heap div").evaluate(own => own.style.clipPath)).match(/[-\d.e]+(%|px) [-\d.e]+/g).map(own => own.split(" "));
  assert(corners.length > 4 && corners.slice(1).every(([x, y], before) => x === corners[before][0] || y === corners[before][1]), corners.join(" "));
  return true;
});
