// Offers the tasks of a tinybench Bench to perfgate, at the moment when the script runs them.
const { serve, serveSync } = require("./serve.cjs");

const added = new WeakMap();
const BRIEF = { time: 0, iterations: 1, warmupTime: 0, warmupIterations: 1 };

// Versions 3 to 5 keep the options in an object of their own.
const optionsOf = (bench) => bench.opts ?? bench;

function asBenchmark(name, bench, task, call, hooks = {}) {
  const { setup, teardown } = optionsOf(bench);
  function* start(phase) {
    const hook = (each) =>
      each &&
      function* () {
        const result = each.call(task, phase);
        if (result) yield result;
      };
    yield setup?.call(optionsOf(bench), task, phase);
    yield hooks.beforeAll?.call(task, phase);
    return {
      call,
      self: task,
      isAsync: hooks.async,
      before: hook(hooks.beforeEach),
      after: hook(hooks.afterEach),
      ownSeconds: (result) => (typeof result?.overriddenDuration === "number" ? result.overriddenDuration / 1e3 : undefined),
      *stop() {
        yield hooks.afterAll?.call(task, phase);
        yield teardown?.call(optionsOf(bench), task, phase);
      },
    };
  }
  const hasPhases = [setup, teardown, hooks.beforeAll, hooks.afterAll].some(Boolean);
  return { name, start, hasPhases };
}

function benchmarksOf(bench, tasks = bench.tasks) {
  return tasks.map((task) => {
    const name = bench.name ? `${bench.name} > ${task.name}` : task.name;
    return asBenchmark(name, bench, task, ...added.get(task).slice(1));
  });
}

// Where perfgate lets the script go on, the real run is cut to one call, so that it has results to print.
function adapt(library) {
  const { Bench, Task } = library;
  if (!Bench || added.has(Bench)) return {};
  added.set(Bench, []);
  const running = new WeakSet();
  const { add } = Bench.prototype;
  Bench.prototype.add = function (name, ...rest) {
    const result = add.call(this, name, ...rest);
    added.set(this.getTask(name), [this, ...rest]);
    return result;
  };
  function intercept(owner, method, find) {
    const real = owner.prototype[method];
    if (!real) return;
    const cutShort = (self, bench, parameters) => {
      Object.assign(optionsOf(bench), BRIEF);
      running.add(bench);
      return real.apply(self, parameters);
    };
    owner.prototype[method] = function (...parameters) {
      const [bench, tasks] = find(this);
      if (!bench || running.has(bench)) return real.apply(this, parameters);
      if (method !== "runSync") {
        const served = serve(benchmarksOf(bench, tasks));
        return served.then(() => cutShort(this, bench, parameters)).finally(() => running.delete(bench));
      }
      serveSync(benchmarksOf(bench, tasks));
      try {
        return cutShort(this, bench, parameters);
      } finally {
        running.delete(bench);
      }
    };
  }
  for (const method of ["run", "runSync", "runConcurrently"]) {
    intercept(Bench, method, (bench) => [bench]);
    intercept(Task, method, (task) => [added.get(task)?.[0], [task]]);
  }
  // In version 2, the script asks for the warm-up, and that would run every task.
  for (const method of ["warmup", "warmupConcurrently"]) {
    if (Bench.prototype[method]) Bench.prototype[method] = async () => {};
  }
  return {};
}

module.exports = { adapt, asBenchmark, replaces: [] };
