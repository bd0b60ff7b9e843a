// node comparing.cjs FILE [counted]: checks the page of `diff --html`, of the server without its stalls and with them.
const assert = require("assert");

require("./browser.cjs")(process.argv[2], async page => {
  assert.match(await page.locator("#headline").innerText(), /: CPU time (\+|\d+x)/);
  await page.getByLabel("Measure").selectOption("calls");
  const rows = await page.locator("#functions tbody tr").allInnerTexts();
  if (process.argv[3] === "counted") {
    assert.match(rows[0], /render::\{closure\}.*\+200,000,000/);
  } else {
    assert.match(rows[0], /server::render .*\+1\t/);
    assert.match(rows.find(row => row.includes("render::{closure}")), /\tuncounted\tuncounted/);
  }
  await page.getByLabel("Measure").selectOption("wait");
  await page.getByRole("button", { name: "Flame graph" }).click();
  assert.match(await page.locator('#flame [title^="server::read_settings"]').getAttribute("title"), /\+\d+ ms/);
  return true;
});
