"""The real Vitest, in versions 3 and 4, on TypeScript."""

import json
import subprocess

import pytest
from support.toolchains import NODE_PACKAGES, Profiled, linking, needs_node_packages

pytestmark = needs_node_packages
versions = pytest.mark.parametrize("version", [3, 4])

PACKAGE = {
    ".gitignore": "node_modules\n",
    "package.json": '{"name": "demo", "version": "1.0.0", "type": "module", "scripts": {"lint": "a"}}\n',
    "vitest.config.ts": """
        const alias = { "@": import.meta.dirname + "/src" };
        export default { resolve: { alias }, test: { setupFiles: ["./setup.ts"] } };
    """,
    "setup.ts": "(globalThis as any).rounds = 2000;\n",
    "src/types.ts": "export interface Seed { value: number }\n",
    "src/words.json": '["a", "b"]\n',
    "src/mix/index.ts": """
        import type { Seed } from "../types";
        import words from "../words.json";

        // 😀 Offsets count UTF-16 units.
        export class Mixer<T extends Seed> {
          constructor(private readonly seed: T) {}

          mix(rounds: number): number {
            let value = this.seed.value;
            for (let i = 0; i < rounds; i++) value = (value * 31 + i) | 0;
            return value;
          }

          private idle(): number {
            return 1;
          }
        }

        let table: string[] | undefined;
        function buildTable(): string[] {
          return words.map((word) => word + "!");
        }
        export const lookUp = (at: number): string => (table ??= buildTable())[at];

        export function atLoad(): number {
          return 7;
        }
    """,
    "src/greet.ts": "export const greet = (name: string) => `hello ${name}`;\n",
    "test/a.bench.ts": """
        import { bench, describe } from "vitest";
        import { Mixer, atLoad, lookUp } from "@/mix";

        const mixer = new Mixer({ value: atLoad() });
        describe("core", () => {
          bench("mix", () => void mixer.mix((globalThis as any).rounds));
          bench("first", async () => void lookUp(0));
          bench("second", () => void lookUp(1));
        });
    """,
}


def config(version, more=""):
    build = linking(f"vitest{version}", vitest="vitest")
    return {"perfgate.toml": f'build = "{build}"\n[benchmarks.v]\nharness = "vitest"\npath = "."\n{more}'}


def test_each_change_takes_the_path_that_it_needs(project):
    package, source = Profiled(project, PACKAGE | config(4)), "src/mix/index.ts"
    screened, measured = (dict.fromkeys(["mix", "first", "second"], path) for path in ("screen", "measure"))
    cases = {
        (source, "* 31", "* 33"): {"mix": "measure"},
        # Each is traced in a worker of its own, so the first does not hide this from the second.
        (source, '"!"', '"?"'): {"first": "measure", "second": "measure"},
        (source, "return 7", "return 8"): screened,
        (source, "return 1", "return 2"): {},
        (source, "Offsets count", "V8 counts"): {},
        ("src/types.ts", "value: number", "value: number; more?: 1"): {},
        ("src/greet.ts", "hello", "hi"): {},
        ("src/words.json", '"b"', '"c"'): screened,
        ("src/mix.ts", "", "export {};\n"): screened,
        ("setup.ts", "2000", "3000"): screened,
        ("vitest.config.ts", "test: {", "test: { globals: true,"): measured,
        ("package.json", "1.0.0", "1.1.0"): {},
        ("package.json", '"lint": "a"', '"lint": "b"'): screened,
        ("package.json", '"lint"', '"postinstall"'): measured,
        ("README.md", "", "Words.\n"): {},
    }
    cases |= {
        (name, "", "a\n"): measured for name in ("pnpm-lock.yaml", "yarn.lock", "bun.lock", "patches/a.patch")
    }
    assert {change: package.paths_after(*change) for change in cases} == cases

    package.edit(source, "i < rounds", "i < rounds * 20")
    answer, name = project.check(), "v/test/a.bench.ts > core > mix"
    assert (answer.code, sorted(answer.outcomes.values())) == (1, ["regressed", "skipped", "skipped"])
    assert answer.rows[name]["suspects"][0]["place"] == {"path": source, "line": 10, "function": "Mixer.mix"}
    assert answer.rows[name]["suspects"][0]["kind"] == "slower per call"


ODD = """
    import { appendFileSync } from "node:fs";
    import { bench, describe } from "vitest";
    const brief = { time: 1, iterations: 1, warmupTime: 0, warmupIterations: 0 };
    const note = (what: string) => (_: unknown, phase: string) =>
      appendFileSync(process.env.LOG!, `${what} ${phase}\\n`);
    bench("top", () => {}, { ...brief, setup: note("setup"), teardown: note("teardown") });
    describe("outer", async () => {
      await Promise.resolve();
      describe.each([1, 2])("size %i", () => bench(function named() {}, () => {}, brief));
      bench.skip("skipped", () => {});
      bench.todo("later");
    });
"""


@versions
def test_names_skips_and_hooks_are_as_under_vitest_itself(project, version, tmp_path):
    project.commit(
        {"a.bench.ts": ODD, ".gitignore": "node_modules\n"} | config(version, 'benchmark_budget = "0.1s"')
    )
    subprocess.run(linking(f"vitest{version}", vitest="vitest"), shell=True, cwd=project.root, check=True)
    program = NODE_PACKAGES / f"vitest{version}/node_modules/vitest/vitest.mjs"
    real = f"LOG={tmp_path}/real node {program} bench --run --outputJson {tmp_path}/out.json"
    subprocess.run(real, shell=True, cwd=project.root, check=True, capture_output=True)
    [file] = json.loads((tmp_path / "out.json").read_text())["files"]
    ran = {
        f"v/{group['fullName']} > {each['name']}" for group in file["groups"] for each in group["benchmarks"]
    }

    rows = project.json("profile", env={"LOG": str(tmp_path / "traced")}).rows
    assert {name for name, row in rows.items() if not row.get("skip")} == ran
    assert len(rows) == len(ran) + 2 == 5

    project.commit({})
    project.check("--all", "-k", "top", env={"LOG": str(tmp_path / "timed")})
    hooks = (tmp_path / "real").read_text().splitlines()
    assert (tmp_path / "timed").read_text().splitlines()[:4] == hooks


def test_what_fails_is_an_error_and_spares_the_rest(project):
    files = {
        "broken.bench.ts": 'import "./missing";\n',
        "a.bench.ts": """
            import { bench } from "vitest";
            bench("throws", () => { throw new Error("Out of range"); });
            bench("dies", () => { process.kill(process.pid, "SIGKILL"); });
            bench("hangs", () => { for (;;); });
            bench("works", () => {});
        """,
    }
    project.commit(files | config(4, 'timeout = "0.4s"\n'))
    errors = {name.split(" > ")[-1]: row.get("error") for name, row in project.json("profile").rows.items()}
    assert errors.pop("works") is None
    assert "Out of range" in errors.pop("throws")
    assert "timed out" in errors.pop("hangs")
    assert "./missing" in errors.pop("v/broken.bench.ts")
    assert "worker" in errors.pop("dies")
    assert errors == {}


@versions
def test_projects_threads_and_child_processes(project, version):
    files = {
        "vitest.config.js": """
            const project = (name, pool) => ({ test: { name, pool, isolate: false } });
            export default { test: { projects: [project("one", "threads"), project("two", "vmForks")] } };
        """,
        "lib.cjs": "exports.here = () => 1;\nexports.there = () => 2;\n",
        "a.bench.js": """
            import { execFileSync } from "node:child_process";
            import { bench } from "vitest";
            import lib from "./lib.cjs";
            const child = ["-e", "require('./lib.cjs').there()"];
            bench("child", () => { lib.here(); execFileSync(process.execPath, child); });
        """,
    }
    package = Profiled(project, files | config(version))
    names = {"v/a.bench.js [one] > child", "v/a.bench.js [two] > child"}
    assert package.selected_by("lib.cjs", "=> 2", "=> 3") == names


def test_a_suite_that_is_not_installed_says_how_to_install_it(project):
    project.commit({"a.bench.ts": "", "perfgate.toml": '[benchmarks.v]\nharness = "vitest"\npath = "."\n'})
    assert "Set 'build' to the command that installs it" in project.json("profile").rows["v"]["error"]
