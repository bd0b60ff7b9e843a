// node table.cjs FILE: the text of each row in the HTML export's table.
require("./browser.cjs")(process.argv[2], page => page.locator("#functions tbody tr").allInnerTexts());
