// Prints how the page's script, which is the argument, writes each time of up to 200 µs.
const source = require("fs").readFileSync(process.argv[2]).toString("base64");
import(`data:text/javascript;base64,${source}`).then(({ duration }) =>
  console.log(JSON.stringify(Array.from({ length: 200_000 }, (_, ns) => duration(ns)))));
