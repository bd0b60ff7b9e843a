// node table.cjs FILE STATE: the text of each row in the HTML export's table at that address, and then its warnings.
require("./browser.cjs")(process.argv[2], async page => {
  const address = `${page.url()}#${process.argv[3]}`;
  await page.goto("about:blank");
  await page.goto(address);
  return page.locator("#functions tbody tr, #warnings").allInnerTexts();
});
