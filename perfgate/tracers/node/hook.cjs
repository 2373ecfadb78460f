// Loaded into every Node process and thread of a traced benchmark, which leaves its reports in one folder.
const fs = require("node:fs");
const inspector = require("node:inspector");
const { isMainThread, threadId } = require("node:worker_threads");

const { PERFGATE_NODE: folder, PERFGATE_NODE_SAMPLES: takesSamples, NODE_V8_COVERAGE: counts } = process.env;
const thread = `${process.pid}-${threadId}`;
const session = new inspector.Session();

// What V8 runs is often not what is on disk, and only the debugger is told the text.
function recordScripts() {
  const log = fs.openSync(`${folder}/scripts-${thread}.jsonl`, "a");
  session.on("Debugger.scriptParsed", ({ params: { scriptId, url, startColumn, sourceMapURL } }) => {
    if (!/^(file:|\/)/.test(url) || url === __filename) return;
    const write = (text) => fs.writeSync(log, `${JSON.stringify({ scriptId, url, startColumn, text })}\n`);
    if (url.includes("/node_modules/") && !sourceMapURL?.startsWith("data:")) write(null);
    else session.post("Debugger.getScriptSource", { scriptId }, (_, found) => write(found?.scriptSource));
  });
  session.post("Debugger.enable");
  session.post("Debugger.setSkipAllPauses", { skip: true });
}

// Pools of workers, such as Vitest's, end them with this signal, and then Node writes no report.
function reportOnTermination(report) {
  process.on("SIGTERM", function terminate() {
    if (process.listenerCount("SIGTERM") > 1) return;
    report();
    process.off("SIGTERM", terminate).kill(process.pid, "SIGTERM");
  });
}

function writeSamples() {
  session.post("Profiler.stop", (error, taken) => {
    if (!error) fs.writeFileSync(`${folder}/cpu-${thread}.json`, JSON.stringify(taken.profile));
  });
}

if (process.env.PERFGATE_NODE_WITHOUT_INLINING) {
  const compilers = parseInt(process.versions.node) >= 22 ? ["turbo", "maglev"] : ["turbo"];
  for (const name of compilers) require("node:v8").setFlagsFromString(`--no-${name}-inlining`);
}

if (folder) {
  session.connect();
  recordScripts();
  if (takesSamples) {
    session.post("Profiler.enable");
    session.post("Profiler.start");
    process.on("exit", writeSamples);
    if (isMainThread) reportOnTermination(writeSamples);
  } else if (counts && isMainThread) {
    fs.writeFileSync(`${folder}/started-${process.pid}`, "");
    reportOnTermination(require("node:v8").takeCoverage);
  }
}
