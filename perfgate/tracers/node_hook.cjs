// Loaded into every Node process of a profiled benchmark. It marks the start, or takes a CPU profile.
const fs = require("node:fs");
const folder = process.env.PERFGATE_NODE;

if (require("node:worker_threads").isMainThread) {
  if (process.env.NODE_V8_COVERAGE) {
    fs.writeFileSync(`${folder}/started-${process.pid}`, "");
  } else {
    const session = new (require("node:inspector").Session)();
    session.connect();
    session.post("Profiler.enable");
    session.post("Profiler.start");
    process.on("exit", () =>
      session.post("Profiler.stop", (error, taken) => {
        if (!error) fs.writeFileSync(`${folder}/cpu-${process.pid}.json`, JSON.stringify(taken.profile));
      }),
    );
  }
}
