// Vitest's own runner of benchmarks, in Vitest's own worker. Only the running of a collected file differs.
import { createRequire } from "node:module";
import { NodeBenchmarkRunner } from "vitest/runners";
import { getBenchFn, getBenchOptions } from "vitest/suite";

const require = createRequire(import.meta.url);
const { prepare, serve } = require("./serve.cjs");
const { asBenchmark } = require("./tinybench.cjs");

const runs = (task) => ["run", "queued"].includes(task.mode);

function* benchmarksIn(suite, path, tinybench, isSkipped) {
  for (const task of suite.tasks) {
    const names = [...path, task.name];
    const name = names.join(" > ");
    if (task.type === "suite") {
      yield* benchmarksIn(task, names, tinybench, isSkipped || !runs(task));
    } else if (task.meta?.benchmark && (isSkipped || !runs(task))) {
      yield { name, skip: "it is marked as skipped or to do, or `only` or the name pattern leaves it out" };
    } else if (task.meta?.benchmark) {
      const bench = new tinybench.Bench(getBenchOptions(task));
      // A Task of version 3 or later calls its function as it is made.
      yield asBenchmark(name, bench, new tinybench.Task(bench, task.name, () => {}), getBenchFn(task));
    }
  }
}

export default class extends NodeBenchmarkRunner {
  constructor(config) {
    super(config);
    prepare();
  }

  async runSuite(file) {
    if (file.result?.state === "fail") return;
    await serve([...benchmarksIn(file, [], await this.importTinybench(), false)]);
  }
}
