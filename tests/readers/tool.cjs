// For the scripts that are run as `node SCRIPT TOOL PROJECT SCRATCH OLD NEW`, on profiles of `tests/answers/depot.rs`.
const { execFileSync } = require("child_process");
const path = require("path");
const { pathToFileURL } = require("url");

const [tool, project, scratch, oldProfile, profile] = process.argv.slice(2);
const run = (...words) => execFileSync(tool, words, { cwd: project, encoding: "utf8", maxBuffer: 1e9, stdio: "pipe" });
let pages = 0;

module.exports = {
  oldProfile,
  profile,
  json: (...words) => JSON.parse(run(...words, "--json")),
  // The file of a new page. The last word is the option that names it.
  makePage(...words) {
    const file = path.join(scratch, `${pages++}.html`);
    run(...words, file);
    return file;
  },
  address: (file, state) => `${pathToFileURL(file).href}#${new URLSearchParams(state)}`,
};
