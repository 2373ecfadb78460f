// Times one benchmark in batches. Only the loop is perfgate's: the hooks run as under the benchmark's harness.
const fs = require("node:fs");

// Taken now, as a benchmark may install fake timers.
const nanoseconds = process.hrtime.bigint;
const cpuUsage = process.cpuUsage.bind(process);
const SLICE_SECONDS = 0.01;
const WARM_UP = { least: 0.06, most: 1, steadySlices: 4, gain: 0.97 };

const since = (start) => Number(nanoseconds() - start) / 1e9;
const isPromise = (value) => typeof value?.then === "function";
const kept = { result: null };

function repeat(call, self, number) {
  for (let left = number; left > 0; left--) kept.result = call.call(self);
}

async function repeatAwaiting(call, self, number) {
  for (let left = number; left > 0; left--) kept.result = await call.call(self);
}

// V8 inlines no call that has had several targets. So it cannot hoist a benchmark's work out of these loops.
for (const other of [() => 1, () => 2, () => 3, () => 4, () => 5]) {
  repeat(other, null, 200);
  repeatAwaiting(other, null, 20);
}

function secondsQueued() {
  try {
    return fs.readFileSync("/proc/thread-self/schedstat", "latin1").split(" ")[1] / 1e9;
  } catch {
    return 0;
  }
}

class Timer {
  // `benchmark.start(phase)` yields its set-up and returns:
  //   call, self     the function, and its `this`
  //   isAsync        whether to await it. If undefined, the first call shows it
  //   before, after  generators that run around each call, untimed. `before` returns the call's arguments
  //   ownSeconds     takes a call's result, and gives the time that the call reported for itself, if any
  //   loop           in place of all these, a generator that makes n calls and returns their seconds
  //   stop           a generator that yields its teardown
  constructor(benchmark) {
    this.benchmark = benchmark;
    this.number = 1;
  }

  *open() {
    this.target = yield* this.benchmark.start("warmup");
  }

  *prepare() {
    yield* this.open();
    return { ...(yield* this.firstCall()), ...(yield* this.warmUp()) };
  }

  *firstCall() {
    yield* this.target.loop?.(1) ?? this.oneCall();
    return { isTimedWhole: this.isTimedWhole };
  }

  // Until it has stopped getting quicker, which is when V8 has compiled it.
  *warmUp() {
    const start = nanoseconds();
    let best = Infinity;
    for (let steady = 0; since(start) < WARM_UP.most; steady++) {
      if (steady >= WARM_UP.steadySlices && since(start) >= WARM_UP.least) break;
      const pace = yield* this.callFor(SLICE_SECONDS);
      if (pace < best * WARM_UP.gain) steady = 0;
      best = Math.min(best, pace);
    }
    if (this.benchmark.hasPhases) {
      yield* this.target.stop();
      this.target = yield* this.benchmark.start("run");
    }
    return { seconds: best };
  }

  *keepCalling({ seconds }) {
    yield* this.callFor(seconds);
  }

  // Returns the seconds that a call takes, with all that runs around it.
  *callFor(seconds) {
    const start = nanoseconds();
    let calls = 0;
    do {
      const began = nanoseconds();
      yield* this.calls(this.number);
      calls += this.number;
      if (since(began) < SLICE_SECONDS / 8) this.number *= 2;
    } while (since(start) < seconds);
    return since(start) / calls;
  }

  *batch({ number }) {
    const queued = secondsQueued();
    const usage = cpuUsage();
    const start = nanoseconds();
    const timed = yield* this.calls(number);
    const elapsed = since(start);
    const { user, system } = cpuUsage(usage);
    return { timed, elapsed, cpu: (user + system) / 1e6, queued: secondsQueued() - queued };
  }

  *close() {
    yield* this.target.stop?.() ?? [];
  }

  get isTimedWhole() {
    return !(this.target.loop || this.target.before || this.target.after || this.timesItself);
  }

  *calls(number) {
    const { call, self, loop } = this.target;
    if (loop) return yield* loop(number);
    if (!this.isTimedWhole) {
      let seconds = 0;
      for (let left = number; left > 0; left--) seconds += yield* this.oneCall();
      return seconds;
    }
    const start = nanoseconds();
    if (this.isAsync) yield repeatAwaiting(call, self, number);
    else repeat(call, self, number);
    return since(start);
  }

  *oneCall() {
    const { call, self, before, after, ownSeconds, isAsync } = this.target;
    const parameters = before ? yield* before() : undefined;
    const start = nanoseconds();
    let result = call.apply(self, parameters);
    this.isAsync ??= isAsync ?? isPromise(result);
    if (this.isAsync) result = yield result;
    const seconds = since(start);
    const own = ownSeconds?.(result);
    this.timesItself ||= own !== undefined;
    kept.result = result;
    if (after) yield* after();
    return own ?? seconds;
  }
}

module.exports = { Timer, since, nanoseconds };
