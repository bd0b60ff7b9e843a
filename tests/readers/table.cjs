// node table.cjs FILE STATE: the text of each row in the HTML export's table, at that address.
require("./browser.cjs")(process.argv[2], async page => {
  await page.goto(`${page.url()}#${process.argv[3]}`);
  return page.locator("#functions tbody tr").allInnerTexts();
});
