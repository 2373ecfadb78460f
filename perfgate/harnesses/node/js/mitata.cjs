// Offers mitata's benchmarks to perfgate, at the moment when the script runs them.
const { AsyncLocalStorage } = require("node:async_hooks");
const { serve } = require("./serve.cjs");
const { since, nanoseconds } = require("./timer.cjs");

const BRIEF = { min_samples: 1, min_cpu_time: 0, warmup_samples: 0, gc: false };
const isGenerator = (call) => /GeneratorFunction/.test(call[Symbol.toStringTag]);

// Every choice of one value for each of the names.
function combinations(values) {
  return Object.entries(values).reduce(
    (found, [key, each]) => each.flatMap((value) => found.map((chosen) => ({ ...chosen, [key]: value }))),
    [{}],
  );
}

function nameWith(name, args) {
  const unnamed = Object.keys(args).filter((key) => !name.includes(`$${key}`));
  const filled = Object.entries(args).reduce((text, [key, value]) => text.replaceAll(`$${key}`, value), name);
  const plain = unnamed.filter((key) => Object(args[key]) !== args[key]).map((key) => `${key}=${String(args[key])}`);
  return plain.length ? `${filled} (${plain.join(", ")})` : filled;
}

// For `for (const _ of state)`, which is timed from its first turn to its last.
function ownLoop(call, args) {
  return function* (number) {
    let start, seconds;
    const turn = { done: false };
    let left = number;
    function next() {
      start ??= nanoseconds();
      if (left-- > 0) return turn;
      seconds = since(start);
      return { done: true };
    }
    const iterator = () => ({ next });
    yield call({ next, get: (key) => args[key], [Symbol.iterator]: iterator, [Symbol.asyncIterator]: iterator });
    if (seconds === undefined) throw new TypeError("The benchmark did not loop over its state to the end.");
    return seconds;
  };
}

function* target(call, args, collectsGarbage) {
  if (!isGenerator(call) && call.length) return { loop: ownLoop(call, args) };
  const steps = isGenerator(call) ? call({ get: (key) => args[key] }) : null;
  const given = steps ? (yield steps.next()).value : call;
  const timed = typeof given === "function" ? given : (given?.bench ?? given?.manual);
  if (typeof timed !== "function") throw new TypeError("The benchmark did not yield a function.");
  const concurrency = given.manual ? 1 : (given.concurrency ?? args.concurrency ?? 1);
  const times = Array.from({ length: concurrency });
  function* computed() {
    const values = [];
    for (let index = 0; index < timed.length; index++) values.push(yield given[index]());
    return values;
  }
  function* before() {
    const all = [];
    for (const _ of times) all.push(yield* computed());
    if (collectsGarbage) globalThis.gc?.();
    return concurrency > 1 ? all : all[0];
  }
  return {
    call: concurrency > 1 ? (...all) => Promise.all(times.map((_, at) => timed(...(all[at] ?? [])))) : timed,
    before: timed.length || collectsGarbage ? before : undefined,
    ownSeconds: given.manual ? (result) => result / 1e9 : undefined,
    *stop() {
      yield steps?.next();
    },
  };
}

function adapt(library) {
  const groups = new AsyncLocalStorage();
  let registered = [];
  const noting = (real) =>
    function (name, call) {
      const builder = real(name, call);
      if (typeof name === "function") [name, call] = [name.name || "anonymous", name];
      registered.push({ name, call, builder, groups: groups.getStore() ?? [] });
      return builder;
    };

  function group(name, define) {
    const title = typeof name === "function" ? "" : (name?.name ?? name);
    const path = [...(groups.getStore() ?? []), ...(typeof title === "string" && title ? [title] : [])];
    return groups.run(path, () => (define ? library.group(name, define) : library.group(name)));
  }

  async function run({ filter = /./ } = {}) {
    groups.disable(); // It would slow every promise.
    const named = registered.map((each) => ({ ...each, name: each.builder?._name ?? each.name }));
    const chosen = named.filter(({ name }) => name.search(filter) >= 0);
    registered = [];
    const variants = ({ builder }) => combinations(builder?._args ?? {});
    await serve(
      chosen.flatMap((each) =>
        variants(each).map((args) => ({
          name: [...each.groups, nameWith(each.name, args)].join(" > "),
          start: () => target(each.call, args, each.builder?._gc === "inner"),
        })),
      ),
    );
    // The script goes on, and may print results. mitata's own run takes seconds even with no benchmark.
    const benchmarks = [];
    for (const each of chosen) {
      const runs = [];
      for (const args of variants(each)) {
        const result = await library.measure?.(each.call, { ...BRIEF, args }).then(
          (stats) => ({ stats }),
          (error) => ({ error }),
        );
        runs.push({ name: nameWith(each.name, args), args, ...result });
      }
      benchmarks.push({ alias: each.name, name: each.name, runs });
    }
    return { benchmarks, context: { cpu: {}, noop: {} }, layout: [] };
  }

  return { run, group, bench: noting(library.bench), baseline: library.baseline && noting(library.baseline) };
}

module.exports = { adapt, replaces: ["run", "group", "bench", "baseline"] };
