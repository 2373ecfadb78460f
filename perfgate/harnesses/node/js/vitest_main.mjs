// Starts the project's own Vitest with its own config, and gives a fresh worker to each file that perfgate names.
import { createRequire } from "node:module";
import { relative } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath, pathToFileURL } from "node:url";

const { send } = createRequire(import.meta.url)("./serve.cjs");
const [checkout, ...args] = process.argv.slice(2);
const fromProject = createRequire(`${process.cwd()}/`);

function refuse(why) {
  console.error(why);
  process.exit(1);
}

let entry;
try {
  entry = fromProject.resolve("vitest/node");
} catch {
  refuse("Vitest is not installed in this checkout. Set 'build' to the command that installs it, such as `npm ci`.");
}
const { version } = fromProject("vitest/package.json");
if (!/^[34]\./.test(version)) {
  refuse(`The vitest harness runs Vitest 3 and 4, and this is ${version}. Use harness = "results" for it.`);
}

// As Vitest's command line does before it loads a config.
Object.assign(process.env, { TEST: "true", VITEST: "true", NODE_ENV: process.env.NODE_ENV ?? "test" });
const { createVitest, parseCLI } = await import(pathToFileURL(entry));
const { filter, options } = parseCLI(["vitest", "bench", ...args]);
const vitest = await createVitest("benchmark", { ...options, watch: false, run: true, coverage: { enabled: false } });
for (const { config } of vitest.projects) {
  if (config.browser?.enabled) continue;
  if (config.runner) refuse('Its config has a runner of its own, which perfgate cannot replace. Use harness = "results".');
  config.runner = fileURLToPath(new URL("vitest_runner.mjs", import.meta.url));
}
// Without isolation, a worker would serve one run after another.
for (const { config } of [vitest, ...vitest.projects]) {
  for (const each of [config, config.poolOptions?.forks, config.poolOptions?.threads]) {
    if (each) each.isolate = true;
  }
}
// Node's cache of compiled modules halves the start of a worker. V8 does not count blocks in cached code.
if (!process.env.PERFGATE_NODE) process.env.NODE_COMPILE_CACHE ??= `${process.env.PERFGATE_CHANNEL}/compiled`;
// No reporter may write its results over the project's own.
vitest.reporters.length = 0;
await (vitest.standalone ?? vitest.init).call(vitest);

const specifications = await vitest.globTestSpecifications(filter);
if (specifications.some(({ project }) => project.config.browser?.enabled)) {
  refuse("Some of its benchmarks run in a browser, which perfgate cannot trace. Leave them out with --project in 'args'.");
}
send({ files: specifications.map(({ moduleId, project }) => ({ path: relative(checkout, moduleId), project: project.name })) });

const errorsIn = (task) => [...(task.result?.errors ?? []), ...(task.tasks ?? []).flatMap(errorsIn)];
for await (const index of createInterface({ input: process.stdin })) {
  const { moduleId, project } = specifications[index];
  const { unhandledErrors } = await vitest.runTestSpecifications([specifications[index]]);
  const files = vitest.state.getFiles([moduleId]).filter((file) => (file.projectName ?? "") === project.name);
  const errors = [...files.flatMap(errorsIn), ...unhandledErrors];
  send({ ended: errors.map((error) => `${error.stack ?? error.message ?? error}`).join("\n") });
}
process.kill(0, "SIGKILL"); // perfgate is gone.
