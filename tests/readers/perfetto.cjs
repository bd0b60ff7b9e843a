// node perfetto.cjs ENGINE_DIRECTORY TRACE QUERY...: for each query, the texts in its one column.
// It runs Perfetto's trace processor, which is built for a web worker, and speaks its protocol buffers.
const fs = require("fs"), path = require("path"), vm = require("vm");
const [directory, trace, ...queries] = process.argv.slice(2);

function varint(number) {
  return number < 128 ? [number] : [number % 128 + 128, ...varint(Math.floor(number / 128))];
}
const nested = (field, bytes) => Buffer.concat([Buffer.from([...varint(field * 8 + 2), ...varint(bytes.length)]), bytes]);

// The nested messages at the end of a path of field numbers.
function select(message, field, ...rest) {
  let at = 0;
  const number = () => message[at] < 128 ? message[at++] : message[at++] - 128 + 128 * number();
  const found = [];
  while (at < message.length) {
    const key = number(), value = number();
    if (key % 8 !== 2) continue;
    if (Math.floor(key / 8) === field) found.push(message.subarray(at, at + value));
    at += value;
  }
  return rest.length ? found.flatMap(inner => select(inner, ...rest)) : found;
}

const worker = vm.createContext({
  console, crypto, performance, setTimeout, TextDecoder, TextEncoder, URL,
  location: { href: "file:///" },
  WorkerGlobalScope: class {},
  XMLHttpRequest: class {
    open(_, url) { this.response = fs.readFileSync(path.join(directory, path.basename(url))); }
    send() {}
  },
});
vm.runInContext("self = globalThis;" + fs.readFileSync(path.join(directory, "engine_bundle.js")), worker);
const replies = [], port = { postMessage: bytes => replies.push(Buffer.from(bytes)) };
worker.onmessage({ data: port });

const APPEND = 1, FINISH = 2, QUERY = 3;
function request(method, argument, resultField) {
  const stream = nested(1, Buffer.concat([Buffer.from([2 * 8, method]), argument]));
  port.onmessage({ data: vm.runInContext("Uint8Array", worker).from(stream) });
  const results = select(Buffer.concat(replies.splice(0)), 1, resultField);
  const error = results.flatMap(result => select(result, 2)).join("");
  if (error) throw new Error(error);
  return results;
}

setTimeout(() => {
  request(APPEND, nested(101, fs.readFileSync(trace)), 201);
  request(FINISH, Buffer.alloc(0), 0);
  const texts = query => request(QUERY, nested(103, nested(1, Buffer.from(query))), 203)
    .flatMap(result => select(result, 3, 5)).flatMap(cells => cells.toString().split("\0").slice(0, -1));
  console.log(JSON.stringify(queries.map(texts)));
});
