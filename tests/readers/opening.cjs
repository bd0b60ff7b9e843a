// node opening.cjs FILE: the seconds from loading the HTML export to its first paint, in each of its main views.
require("./browser.cjs")(process.argv[2], async page => {
  const [address, seconds] = [page.url(), []];
  for (const view of ["functions", "flame", "top", "bottom"]) {
    await page.goto("about:blank");
    await page.goto(`${address}#view=${view}`);
    seconds.push(await page.evaluate(() => new Promise(done => requestAnimationFrame(() => setTimeout(() => done(performance.now() / 1000))))));
  }
  return seconds;
});
