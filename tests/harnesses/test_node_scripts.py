"""Scripts that use the real tinybench and mitata."""

import subprocess

import pytest
from support.toolchains import Profiled, linking, needs_node_packages

pytestmark = needs_node_packages

LIBRARY = {
    ".gitignore": "node_modules\n",
    "lib.cjs": """
        exports.mix = function (value) {
          for (let i = 0; i < 2000; i++) value = (value * 31 + i) | 0;
          return value;
        };
        exports.other = (value) => value + 1;
        exports.prepare = () => 1;
    """,
}


def config(harness, installed, path, more="", **others):
    build = linking("scripts", **{harness: installed}, **others)
    return {
        "perfgate.toml": f'build = "{build}"\n[benchmarks.s]\nharness = "{harness}"\npath = "{path}"\n{more}'
    }


TWO_BENCHES = """
    import { appendFileSync } from "node:fs";
    import { Bench } from "tinybench";
    import lib from "./lib.cjs";
    const seen = [];
    const note = (what) => () => {
      if (!seen.includes(what)) seen.push(what), appendFileSync(process.env.LOG ?? "/dev/null", `${what}\\n`);
    };
    const brief = { time: 1, iterations: 2, warmupTime: 1 };
    const first = new Bench(brief).add("other", async () => lib.other(1));
    await first.run();
    console.log(first.tasks[0].result.period.toFixed(2));

    const names = ["beforeAll", "beforeEach", "afterEach", "afterAll"];
    const hooks = Object.fromEntries(names.map((name) => [name, note(name)]));
    let state = 1;
    const second = new Bench({ ...brief, setup: note("setup"), teardown: note("teardown") });
    await second.add("mix", () => void (state = lib.mix(state)), hooks).run();
"""


@pytest.mark.parametrize("version", [2, 4, 6])
def test_tinybench_tasks_are_told_apart_and_keep_their_hooks(project, version, tmp_path):
    files = LIBRARY | {"run.mjs": TWO_BENCHES} | config("tinybench", f"tinybench{version}", "run.mjs")
    package = Profiled(project, files, env={"LOG": str(tmp_path / "ours")})
    assert package.profiles.keys() == {"s/run.mjs > other", "s/run.mjs > mix"}
    assert package.paths_after("lib.cjs", "* 31", "* 33")["mix"] == "measure"
    assert package.paths_after("lib.cjs", "() => 1", "() => 2") == {}

    real = f"{linking('scripts', tinybench=f'tinybench{version}')} && LOG={tmp_path}/real node run.mjs"
    subprocess.run(real, shell=True, cwd=project.root, check=True, capture_output=True)
    assert (tmp_path / "ours").read_text().split()[-6:] == (tmp_path / "real").read_text().split()


def test_a_script_of_fixed_length_does_not_hide_a_slowdown(project):
    script = """
        const { Bench } = require("tinybench");
        const lib = require("./lib.cjs");
        let state = 1;
        const bench = new Bench({ name: "core" });
        bench.add("mix", () => void (state = lib.mix(state)));
        bench.add("reported", () => ({ overriddenDuration: lib.prepare() }));
        bench.runSync();
    """
    project.commit(LIBRARY | {"run.cjs": script} | config("tinybench", "tinybench4", "run.cjs"))
    project.commit({"lib.cjs": LIBRARY["lib.cjs"].replace("2000", "40000").replace("() => 1", "() => 50")})
    answer = project.check()
    assert answer.outcomes == {
        "s/run.cjs > core > mix": "regressed",
        "s/run.cjs > core > reported": "regressed",
    }
    assert answer.rows["s/run.cjs > core > reported"]["metrics"]["time"]["base"] == pytest.approx(
        1e-3, rel=0.5
    )


def test_mitata_in_typescript_with_every_kind_of_benchmark(project):
    script = """
        import { bench, do_not_optimize, group, run, summary } from "mitata";
        import { mix, other, prepare } from "./lib.ts";
        group("core", () => summary(() => {
          bench("plain", () => do_not_optimize(mix(1)));
          bench("sized $n", function* (state: any) {
            const n: number = state.get("n");
            yield () => (n > 1 ? mix(n) : other(n));
          }).args("n", [1, 2]);
        }));
        bench("computed", function* () { yield { [0]: prepare, bench: (value: number) => other(value) }; });
        bench("looping", (state: any) => { for (const _ of state) other(1); });
        const { benchmarks } = await run();
        console.log(benchmarks[0].runs[0].stats.avg.toFixed());
    """
    library = LIBRARY["lib.cjs"].replace("exports.", "export const ").replace("(value)", "(value: number)")
    files = {"bench.mts": script, "lib.ts": library, "package.json": '{"type": "module"}'}
    package = Profiled(
        project, files | config("mitata", "mitata", "bench.mts", 'args = ["--import", "tsx"]', tsx="tsx")
    )
    assert "s/bench.mts > core > sized 2" in package.profiles
    assert package.paths_after("lib.ts", "* 31", "* 33").keys() == {"plain", "sized 2"}
    assert package.paths_after("lib.ts", "+ 1", "+ 2").keys() == {"sized 1", "computed", "looping"}
    assert package.paths_after("lib.ts", "() => 1", "() => 2").keys() == {"computed"}


def test_the_first_mitata(project):
    script = """
        import { baseline, bench, group, run } from "mitata";
        import lib from "./lib.cjs";
        group({ name: "core" }, () => {
          baseline("mix", () => lib.mix(1));
          bench("other", () => lib.other(1));
        });
        await run();
    """
    package = Profiled(
        project,
        LIBRARY | {"bench/run.mjs": script.replace("./lib", "../lib")} | config("mitata", "mitata0", "bench"),
    )
    assert package.selected_by("lib.cjs", "* 31", "* 33") == {"s/bench/run.mjs > core > mix"}


def test_a_script_that_runs_no_benchmark_is_an_error(project):
    project.commit({"run.mjs": 'import "tinybench";\n'} | config("tinybench", "tinybench6", "run.mjs"))
    assert "ended without running a benchmark" in project.json("profile").rows["s/run.mjs"]["error"]


BUNDLED = {
    ".gitignore": "node_modules\ndist\n",
    "src/index.ts": """
        import { ROUNDS } from "./sizes";
        const step = (value: number, by: number) => (value * 31 + by) | 0;
        export function mix(value: number) {
          for (let i = 0; i < ROUNDS; i++) value = step(value, i);
          return value;
        }
        export function idle() {
          return 1;
        }
    """,
    "src/sizes.ts": "export const enum Size { Small = 2000 }\nexport const ROUNDS = Size.Small;\n",
    "src/apart.ts": "export const apart = () => 1;\n",
    "run.mjs": """
        import { Bench } from "tinybench";
        import { mix } from "./dist/index.mjs";
        let state = 1;
        await new Bench().add("mix", () => void (state = mix(state))).run();
    """,
}


def bundling(options):
    [(name, text)] = config("tinybench", "tinybench6", "run.mjs", esbuild="esbuild").items()
    bundle = "node_modules/esbuild/bin/esbuild src/index.ts --bundle --minify --format=esm"
    bundle += f" --outfile=dist/index.mjs {options}"
    return BUNDLED | {name: text.replace('"\n', f' && {bundle}"\n', 1)}


def test_a_bundle_is_judged_by_function_through_its_source_map(project):
    package = Profiled(project, bundling("--sourcemap"))
    cases = {
        ("src/index.ts", "* 31", "* 33"): {"mix": "measure"},
        ("src/sizes.ts", "2000", "3000"): {"mix": "screen"},
        ("src/index.ts", "return 1", "return 2"): {},
        ("src/apart.ts", "1", "2"): {},
    }
    assert {change: package.paths_after(*change) for change in cases} == cases


def test_a_bundle_without_a_map_is_skipped_only_if_it_comes_out_the_same(project):
    package = Profiled(project, bundling(""))
    package.edit("src/apart.ts", "1", "2")
    [row] = project.check().rows.values()
    assert (row["outcome"], row["reasons"][-1]) == ("skipped", "the build makes the same dist/index.mjs")
    project.commit({"src/sizes.ts": "export const ROUNDS = 60000;\n"})
    assert list(project.check().outcomes.values()) == ["regressed"]


def test_a_copy_in_node_modules_is_the_repositorys_code(project):
    files = {
        ".gitignore": "node_modules\n",
        ".npmrc": "install-links=true\n",
        "package.json": '{"dependencies": {"alias": "file:packages/lib"}}',
        "packages/lib/package.json": '{"name": "mixer", "version": "1.0.0", "main": "lib.cjs"}',
        "packages/lib/lib.cjs": LIBRARY["lib.cjs"],
        "run.cjs": 'require("alias").mix(1);\n',
        "perfgate.toml": 'build = "npm install --offline"\n[benchmarks.mix]\ncommand = "node run.cjs"\n',
    }
    package = Profiled(project, files)
    assert package.paths_after("packages/lib/lib.cjs", "* 31", "* 33") == {"mix": "measure"}
    assert package.paths_after("packages/lib/lib.cjs", "+ 1", "+ 2") == {}


def test_vitest_as_a_command_is_traced_through_its_workers(project):
    files = {
        "lib.ts": "export const mix = (n: number) => n + 1;\nexport const idle = (n: number) => n + 2;\n",
        "a.bench.ts": """
            import { bench } from "vitest";
            import { mix } from "./lib";
            bench("mix", () => void mix(1), { time: 1, warmupTime: 0 });
        """,
        "perfgate.toml": f"""
            build = "{linking("vitest3", vitest="vitest")}"
            [benchmarks.r]
            harness = "results"
            command = "node node_modules/vitest/vitest.mjs bench --run --outputJson out.json"
            results = "out.json"
        """,
    }
    package = Profiled(project, files)
    assert package.paths_after("lib.ts", "+ 1", "+ 3") == {"mix": "measure"}
    assert package.paths_after("lib.ts", "+ 2", "+ 3") == {}
