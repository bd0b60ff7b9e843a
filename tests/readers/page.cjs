// node page.cjs FILE: what the HTML export shows as it is sorted, searched, chosen from and zoomed.
require("./browser.cjs")(process.argv[2], async (page, requests) => {
  const cells = table => page.$$eval(`${table} tr:has(td)`, rows => rows.map(row => [...row.cells].map(cell => cell.firstChild?.textContent ?? "")));
  const boxes = () => page.$$eval("#flame div", boxes => boxes.map(box => [box.title, parseFloat(box.style.width)]));
  const seen = { table: await cells("#functions"), boxes: await boxes() };
  await page.getByRole("button", { name: "calls" }).click();
  seen.byCalls = await cells("#functions");
  await page.getByRole("searchbox").fill("::ODD");
  seen.found = await cells("#functions");
  await page.locator("#functions tbody tr").first().click();
  Object.assign(seen, { callers: await cells("#callers"), callees: await cells("#callees") });
  await page.locator('#flame div[title^="awkward::even "]').first().click();
  Object.assign(seen, { zoomed: await boxes(), chosen: await page.locator("#detail h2").textContent() });
  await page.getByRole("button", { name: "Zoom out" }).click();
  return { ...seen, unzoomed: await boxes(), images: await page.locator("img").count(), requests: requests.length };
});
