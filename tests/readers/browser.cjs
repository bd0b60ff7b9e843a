// Opens a local file in Chromium, and prints as JSON what `use` returns. It fails on any error, alert or request.
const { execSync } = require("child_process");
const { pathToFileURL } = require("url");
const { chromium } = require("playwright-core");

module.exports = async (file, use) => {
  const browser = await chromium.launch({
    executablePath: execSync("command -v chromium").toString().trim(),
    args: ["--disable-background-networking", "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND"],
  });
  try {
    const page = await browser.newPage({ viewport: { width: 1400, height: 1000 } });
    const faults = [], requests = [];
    page.on("pageerror", error => faults.push(error.message));
    page.on("dialog", dialog => { faults.push(dialog.message()); dialog.dismiss(); });
    page.on("request", request => requests.push(request.url()));
    await page.goto(pathToFileURL(file).href);
    const result = await use(page, requests);
    if (faults.length > 0) throw new Error(faults.join("\n"));
    console.log(JSON.stringify(result));
  } finally {
    await browser.close();
  }
};
