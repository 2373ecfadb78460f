// Runs inside the process that has loaded the benchmarks, and does with them what perfgate asks.
//
// It is written as generators that yield what may be a promise, so that one text serves harnesses that
// await their benchmarks and harnesses that cannot.
const fs = require("node:fs");
const { setFlagsFromString } = require("node:v8");
const { threadId } = require("node:worker_threads");
const { Timer } = require("./timer.cjs");

const { PERFGATE_CHANNEL: channel, PERFGATE_NODE: isTraced } = process.env;
const SAMPLING_MICROSECONDS = 250;
const COMPILERS = parseInt(process.versions.node) >= 22 ? ["turbofan", "maglev"] : ["turbofan"];
let requests, replies, inspector;

function send(message) {
  replies ??= fs.openSync(`${channel}/replies`, "w");
  fs.writeFileSync(replies, `${JSON.stringify(message)}\n`);
}

// This blocks the event loop, so nothing of a waiting side runs while the other is timed.
function receive() {
  requests ??= fs.openSync(`${channel}/requests`, "r");
  const buffer = Buffer.alloc(4096);
  const size = fs.readSync(requests, buffer);
  if (!size) process.kill(0, "SIGKILL"); // perfgate is gone.
  return JSON.parse(buffer.toString("utf8", 0, size));
}

function inspect(method, parameters) {
  let answer;
  inspector.post(method, parameters, (error, result) => (answer = error ?? result));
  if (answer instanceof Error) throw answer;
  return answer;
}

// To be called before any of the project's code is loaded.
function prepare() {
  if (!isTraced || inspector) return;
  // Optimised code does not count its calls, and V8 then leaves a function without branches out of its report.
  for (const name of COMPILERS) setFlagsFromString(`--no-${name}`);
  inspector = new (require("node:inspector").Session)();
  inspector.connect();
  inspect("Profiler.enable");
  inspect("Profiler.startPreciseCoverage", { callCount: true, detailed: true });
}

// What ran since it was last asked.
function coverage() {
  const { result } = inspect("Profiler.takePreciseCoverage");
  return { result: result.filter(({ url }) => /^(file:|\/)/.test(url)) };
}

function* sample(timer, seconds) {
  inspect("Profiler.stopPreciseCoverage");
  for (const name of COMPILERS) setFlagsFromString(`--${name}`);
  // Only code that is compiled while a profile is taken tells which functions were inlined into it.
  inspect("Profiler.setSamplingInterval", { interval: SAMPLING_MICROSECONDS });
  inspect("Profiler.start");
  yield* timer.callFor(seconds);
  inspect("Profiler.stop");
  inspect("Profiler.start");
  const pace = yield* timer.callFor(seconds);
  return { seconds: pace, samples: inspect("Profiler.stop").profile };
}

// Each benchmark has a `name`, and either a reason to `skip` it or what a Timer needs.
function* serve(benchmarks) {
  send({ offers: benchmarks.map(({ name, skip }) => ({ name, skip })), thread: `${process.pid}-${threadId}` });
  let timer;
  for (;;) {
    const request = receive();
    if (request.do === "continue") return;
    try {
      if ("index" in request) timer = new Timer(benchmarks[request.index]);
      if (request.do === "coverage") send(coverage());
      else if (request.do === "sample") send(yield* sample(timer, request.seconds));
      else send((yield* timer[request.do](request)) ?? {});
    } catch (error) {
      send({ error: String(error?.stack ?? error) });
    }
  }
}

async function awaiting(steps) {
  let step = steps.next();
  while (!step.done) {
    step = await Promise.resolve(step.value).then(
      (value) => steps.next(value),
      (error) => steps.throw(error),
    );
  }
}

function blocking(steps) {
  let step = steps.next();
  while (!step.done) {
    const isPromise = typeof step.value?.then === "function";
    step = isPromise ? steps.throw(new Error("runSync() was given asynchronous code")) : steps.next(step.value);
  }
}

module.exports = {
  prepare,
  send,
  serve: (benchmarks) => awaiting(serve(benchmarks)),
  serveSync: (benchmarks) => blocking(serve(benchmarks)),
};
