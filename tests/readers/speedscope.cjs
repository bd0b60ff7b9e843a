// node speedscope.cjs FILE: the rows of speedscope's sandwich view, each as total, self and name.
const viewer = require.resolve("speedscope/dist/release/index.html");

require("./browser.cjs")(viewer, async page => {
  await page.setInputFiles("input[type=file]", process.argv[2]);
  await page.getByText("Sandwich").first().click();
  await page.getByText("Symbol Name").waitFor();
  await page.locator("tr:visible td").first().waitFor();
  const rows = await page.$$eval("tr:visible", rows => rows.map(row => [...row.querySelectorAll("td")].map(cell => cell.textContent)));
  return rows.filter(row => row.length === 3);
});
