// Usage: node run_wasm.mjs MICROPYTHON.wasm LIBRARY_FOLDER SCRIPT...
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";

// This build looks up its one function table, which never changes, at every call. Node does that slowly.
const lookUp = WebAssembly.Table.prototype.get;
const functions = [];
WebAssembly.Table.prototype.get = function (index) {
  return (functions[index] ??= lookUp.call(this, index));
};

const [binary, library, ...scripts] = process.argv.slice(2);
const { loadMicroPython } = await import(pathToFileURL(join(dirname(binary), "micropython.mjs")));
const python = await loadMicroPython({ url: binary, stdout: (line) => console.log("%s", line) });

function copy(from, to) {
  python.FS.mkdirTree(to);
  for (const entry of readdirSync(from, { withFileTypes: true })) {
    const [source, target] = [join(from, entry.name), `${to}/${entry.name}`];
    if (entry.isDirectory()) copy(source, target);
    else python.FS.writeFile(target, readFileSync(source));
  }
}

copy(library, "/lib");
try {
  for (const script of scripts) {
    python.runPython(readFileSync(script, "utf8"));
    // This port only notes the request, and collects when control is back in JavaScript.
    python.runPython("import gc; gc.collect()");
  }
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
