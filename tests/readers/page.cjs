// node page.cjs FILE: the figures that the HTML export shows of `awkward`.
require("./browser.cjs")(process.argv[2], async (page, requests) => {
  const cells = table => page.$$eval(`${table} tbody tr`, rows => rows.map(row => [...row.cells].map(cell => (cell.querySelector(".own") ?? cell).textContent)));
  const seen = { table: await cells("#functions") };
  await page.getByRole("searchbox").fill("::ODD");
  await page.locator("#functions tbody tr").click();
  Object.assign(seen, { callers: await cells("#callers"), callees: await cells("#callees") });
  await page.getByRole("searchbox").fill("");
  for (const view of await page.locator("nav button").all()) await view.click();
  await page.getByRole("button", { name: "Flame graph" }).click();
  seen.whole = (await page.locator('[id="box 0"]').getAttribute("title")).match(/\((.*?),/)[1];
  return { ...seen, images: await page.locator("img").count(), requests: requests.length };
});
