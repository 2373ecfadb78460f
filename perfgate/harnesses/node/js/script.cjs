// Loaded before a benchmark script. However the script imports its harness, it gets the real one, adapted.
const Module = require("node:module");
const { pathToFileURL } = require("node:url");

const { PERFGATE_HARNESS: harness } = process.env;
// Processes and threads that the script starts are none of perfgate's business.
if (harness && require("node:worker_threads").isMainThread) {
  delete process.env.PERFGATE_HARNESS;
  const adapter = require(`./${harness}.cjs`);
  const adapted = new WeakMap();
  const replacements = (library) => adapted.get(library) ?? adapted.set(library, adapter.adapt(library)).get(library);
  globalThis[Symbol.for("perfgate.adapt")] = replacements;

  const load = Module._load;
  Module._load = function (request, ...rest) {
    const library = load.call(this, request, ...rest);
    return request === harness ? { ...library, ...replacements(library) } : library;
  };
  Module.register("./redirect.mjs", pathToFileURL(__filename), { data: { harness, names: adapter.replaces } });
  require("./serve.cjs").prepare();
}
