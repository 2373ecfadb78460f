// Both sides of a pair get the same numbers from Math.random(), and so the same inputs.
require("node:v8").setFlagsFromString(`--random-seed=${process.env.PERFGATE_SEED}`);
