"""What `init` writes for Node, Go, Rust and C++, and `doctor --prove` in each language."""

import json
import subprocess
import tomllib

import pytest
import yaml
from support.toolchains import GO_BUILD_CACHE, linking, needs, needs_node_packages

from perfgate.onboarding import delays

VITEST = {
    "a.bench.ts": 'import { bench } from "vitest";\nimport { a } from "./src/a.js";\nbench("a", a);\n',
    "src/a.ts": "",
}
TINYBENCH = 'import { Bench } from "tinybench";\nawait new Bench().run();\n'


def manifest(**fields):
    return json.dumps({"name": "demo", "devDependencies": {"vitest": "4", "tsx": "4"}} | fields)


PROJECTS = {
    "npm": (
        VITEST | {"package.json": manifest(), "package-lock.json": "{}"},
        "npm ci",
        {"harness": "vitest", "path": "."},
        "~/.npm",
    ),
    "pnpm, with a build": (
        {"a.bench.ts": 'import { a } from "demo";\nbench("a", a);\n', "pnpm-lock.yaml": ""}
        | {
            "package.json": manifest(
                packageManager="pnpm@10.0.0",
                exports="./dist/a.js",
                scripts={"build": "x", "b": "vitest bench -c b.ts --ui"},
            )
        },
        "pnpm install --frozen-lockfile && pnpm run build",
        {"harness": "vitest", "path": ".", "args": ["-c", "b.ts"]},
        "corepack enable",
    ),
    "a workspace of Yarn": (
        {f"lib/{name}": text for name, text in VITEST.items()}
        | {
            "package.json": '{"workspaces": ["lib"]}',
            "lib/package.json": manifest(),
            "yarn.lock": "",
            ".nvmrc": "22",
        },
        "yarn install --frozen-lockfile",
        {"harness": "vitest", "path": "lib"},
        ".nvmrc",
    ),
    "tinybench in TypeScript": (
        {"bench/run.ts": TINYBENCH, "package.json": manifest(), "bun.lock": ""},
        "bun install --frozen-lockfile",
        {"harness": "tinybench", "path": "bench/run.ts", "args": ["--import", "tsx"]},
        "npm install --global bun",
    ),
    "mitata behind a helper": (
        {
            "bench/a.mjs": 'import { go } from "./helper.mjs";\nconsole.log(await go());\n',
            "bench/helper.mjs": 'import { run } from "mitata";\nexport const go = () => run();\n',
        }
        | {"package.json": manifest(scripts={"bench": "node --expose-gc ./bench/a.mjs"})},
        "npm install",
        {"harness": "mitata", "path": "bench/a.mjs", "args": ["--expose-gc"]},
        "actions/setup-node@",
    ),
    "Go": (
        {"m/go.mod": "module m\n", "m/a_test.go": "func BenchmarkA(b *testing.B) {}\n"},
        None,
        {"harness": "go", "path": "m"},
        "m/go.mod",
    ),
    "Rust": (
        {"Cargo.toml": "", "benches/a.rs": "criterion_main!(a);\n"},
        None,
        {"harness": "criterion", "path": "."},
        "perfgate/builds",
    ),
    "C++": (
        {
            "CMakeLists.txt": 'option(A_BENCHMARKS "" OFF)\n',
            "a.cc": "#include <benchmark/benchmark.h>\nBENCHMARK(A);\n",
        },
        "cmake -S . -B build -DCMAKE_BUILD_TYPE=RelWithDebInfo -DA_BENCHMARKS=ON",
        {"harness": "google-benchmark", "path": "build"},
        "perf_event_paranoid",
    ),
}


@needs("actionlint")
@pytest.mark.parametrize(("files", "build", "suite", "step"), PROJECTS.values(), ids=PROJECTS)
def test_init_writes_the_build_and_sets_up_the_toolchain(project, files, build, suite, step):
    project.commit(files)
    assert project.run("init", "--action", "a/perfgate@v1").returncode == 0
    config = tomllib.loads((project.root / "perfgate.toml").read_text())
    assert (config.get("build"), list(config["benchmarks"].values())) == (build, [suite])
    workflow = yaml.safe_load((project.root / ".github/workflows/perfgate.yml").read_text())
    assert step in json.dumps(workflow["jobs"])
    linted = subprocess.run(["actionlint"], cwd=project.root, capture_output=True, text=True)
    assert linted.returncode == 0, linted.stdout


def test_a_script_that_runs_for_a_fixed_time_is_not_taken_for_a_command(project):
    project.commit(
        {"bench/a.js": "const end = Date.now() + 500;\nwhile (Date.now() < end) work();\nconsole.log(1);\n"}
    )
    assert "No benchmarks found" in project.run("init").stderr


LOOP = "for (i = 0; i < 200000; i++) seed = seed * 31 + i;"
PROVABLE = {
    "c": pytest.param(
        {
            "lib.c": f"unsigned mix(unsigned seed) {{\n  unsigned i;\n  {LOOP}\n  return seed;\n}}\n",
            "main.c": (
                "unsigned mix(unsigned);\nint main(int n, char **v) { int i; for (i = 0; i < 50; "
                "i++) n = mix(n); return !v; }\n"
            ),
            "perfgate.toml": (
                'build = "gcc -std=c89 -pedantic -Wall -Werror -O1 -g *.c -o a"\n[benchmarks.a]\n'
                'command = "./a"\n'
            ),
        },
        marks=needs("gcc", "valgrind"),
    ),
    "go": pytest.param(
        {
            "go.mod": "module m\n\ngo 1.21\n",
            "lib.go": (
                "package m\n\nfunc mix(seed int) int {\n\tfor i := 0; i < 20000; i++ {\n"
                "\t\tseed = seed*seed + i\n\t}\n\treturn seed\n}\n"
            ),
            "lib_test.go": (
                'package m\n\nimport "testing"\n\nvar kept int\n\n'
                "func BenchmarkMix(b *testing.B) {\n\tfor i := 0; i < b.N; i++ {\n\t\tkept = mix(i)\n\t}\n}\n"
            ),
            "perfgate.toml": '[benchmarks.a]\nharness = "go"\npath = "."\n',
        },
        marks=needs("go"),
    ),
    "typescript": pytest.param(
        {
            "lib.ts": "export const mix = (n: number): string => Array(n).fill(n).join();\n",
            "run.mts": (
                'import { Bench } from "tinybench";\nimport { mix } from "./lib.ts";\n'
                'await new Bench().add("mix", () => mix(500)).run();\n'
            ),
            "perfgate.toml": f'build = "{linking("scripts", tinybench="tinybench6", tsx="tsx")}"\n'
            '[benchmarks.a]\nharness = "tinybench"\npath = "run.mts"\nargs = ["--import", "tsx"]\n',
            "package.json": '{"type": "module"}',
        },
        marks=needs_node_packages,
    ),
}


@pytest.mark.parametrize("files", PROVABLE.values(), ids=PROVABLE)
def test_the_gate_is_proved_in_each_language(project, files):
    project.commit(files)
    done = project.run("doctor", "--prove", env={"GOCACHE": GO_BUILD_CACHE})
    assert done.returncode == 0, done.stdout
    assert "mix is among the suspects" in done.stdout


@needs("rustc")
def test_a_delay_in_rust_compiles_without_the_standard_library_and_slows(tmp_path):
    source = b"#![no_std]\n#![forbid(unsafe_code)]\npub const fn fixed() {}\npub fn mix<T>(a: T) -> T { a }\n"
    assert not delays.can_be_slowed("lib.rs", source, "fixed")
    (tmp_path / "lib.rs").write_bytes(delays.slowed("lib.rs", source, "mix", 0.05))
    main = (
        "fn main() { let t = std::time::Instant::now(); lib::mix(1); "
        "assert!(t.elapsed().as_millis() >= 99); }"
    )
    (tmp_path / "main.rs").write_text(main)
    script = (
        "rustc --edition 2021 --crate-type lib lib.rs && rustc --edition 2021 --extern "
        "lib=liblib.rlib main.rs && ./main"
    )
    assert subprocess.run(script, shell=True, cwd=tmp_path).returncode == 0
