// Both sides of a pair get the same numbers from Math.random(), and so the same inputs.
const seed = require("node:fs").readFileSync(`${process.env.PERFGATE_CHANNEL}/seed`, "latin1");
require("node:v8").setFlagsFromString(`--random-seed=${seed}`);
