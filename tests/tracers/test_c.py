"""C programs under the real gcc, callgrind and perf."""

import os
import shutil

import pytest
from support.toolchains import Profiled, needs

from perfgate.git.revisions import resolve
from perfgate.model.config import Config, Suite
from perfgate.tracers.native import counting, perf
from perfgate.workspace.interpreter import find
from perfgate.workspace.side import Side
from perfgate.workspace.suite_instance import SuiteInstance
from perfgate.workspace.timed_command import Invocation
from perfgate.workspace.workspace import Workspace

pytestmark = needs("cc", "make", "valgrind", "addr2line")
needs_perf = pytest.mark.skipif(bool(perf.obstacle()), reason=f"perf cannot sample: {perf.obstacle()}")

PROGRAM = {
    "perfgate.toml": """
        build = "make"
        [benchmarks.sum]
        command = "./tool sum"
        [benchmarks.hash]
        command = "sh bench/hash.sh"
    """,
    "bench/hash.sh": "./tool hash | cat\n",
    ".gitignore": "tool\n",
    "Makefile": "CFLAGS = -O2 -g\ntool: main.c sum.c hash.c\n\t$(CC) $(CFLAGS) -o $@ $^\n",
    "limits.h": """
        #define SUM_ROUNDS 2000000
        #define HASH_SEED 17
        #define LIMIT_hash 3000000
        #define LIMIT(kind) LIMIT_##kind
        typedef unsigned long total_t;
        struct state {
            unsigned value;
        };
        static inline unsigned mix(unsigned x)
        {
            x = (x ^ x >> 7) * 2654435761u;
            x = (x ^ x >> 11) * 2246822519u;
            return (x ^ x >> 13) * 3266489917u;
        }
        total_t sum(void);
        unsigned hash(void);
    """,
    "main.c": """
        #include <stdio.h>
        #include "limits.h"
        static void usage(void)
        {
            for (int i = 0; i < 2; i++)
                fputs("usage\\n", stderr);
        }
        int main(int argc, char **argv)
        {
            if (argc < 2)
                usage();
            else
                printf("%lu\\n", argv[1][0] == 's' ? sum() : hash());
            return 0;
        }
    """,
    "sum.c": """
        #include "limits.h"
        static volatile total_t sink;
        int passes(void) { return 1; }
        __attribute__((noinline)) static void step(int rounds)
        {
            for (int i = 0; i < rounds; i++)
                sink += i;
        }
        total_t sum(void)
        {
            for (int pass = 0; pass < passes(); pass++)
                step(SUM_ROUNDS);
            return sink;
        }
    """,
    "hash.c": """
        #include "limits.h"
        unsigned table[] = {
        #include "primes.inc"
        };
        __attribute__((noinline)) static void step(struct state *state)
        {
            for (int i = 0; i < LIMIT(hash); i++)
                state->value = mix(state->value) + table[i & 1];
        }
        unsigned hash(void)
        {
            struct state state = { HASH_SEED };
            step(&state);
            return state.value;
        }
    """,
    "primes.inc": "3, 5\n",
    "notes.txt": "Nothing reads this.\n",
}


def commands(build, **lines):
    tables = (f'[benchmarks.{name}]\ncommand = "{line}"\n' for name, line in lines.items())
    return f'build = "{build}"\n' + "".join(tables)


@pytest.fixture
def tool(project):
    return Profiled(project, PROGRAM)


def test_each_kind_of_change_selects_what_it_can_affect(tool):
    cases = {
        ("sum.c", "sink += i", "sink += 2 * i"): "sum",
        ("hash.c", "i & 1", "i & 0"): "hash",
        ("limits.h", "x >> 7", "x >> 9"): "hash",
        ("limits.h", "SUM_ROUNDS 2000000", "SUM_ROUNDS 9000000"): "sum",
        ("limits.h", "LIMIT_hash 3000000", "LIMIT_hash 1"): "hash",
        ("limits.h", "unsigned value;", "unsigned long value;"): "hash",
        ("sum.c", "return 1;", "return 9;"): "sum",
        ("hash.c", "unsigned table[]", "volatile unsigned table[]"): "hash",
        ("sum.c", '#include "limits.h"', '#pragma GCC optimize("O0")\n#include "limits.h"'): "sum",
        ("hash.c", "", "__attribute__((constructor)) static void prepare(void) {}\n"): "sum hash",
        ("sum.c", '#include "limits.h"', '#define NDEBUG\n#include "limits.h"'): "sum",
        ("spare.h", "", "#pragma once\n#include <stdio.h>\nint spare(void);\n"): "",
        ("primes.inc", "5", "7"): "sum hash",
        ("Makefile", "-O2", "-O0"): "sum hash",
        ("bench/hash.sh", "| cat", "| cat | cat"): "hash",
        ("main.c", "i < 2", "i < 3"): "",
        ("sum.c", "", "int unused(void) { return 3; }\n"): "",
        ("limits.h", "", "#define UNUSED 3\n"): "",
        ("sum.c", "sink += i;", "/* Add. */ sink  +=  i;"): "",
        ("notes.txt", "this", "that"): "",
    }
    assert tool.mistakes(cases) == {}
    functions = {(each["path"], each["name"]): each for each in tool.answer.rows["hash"]["functions"]}
    assert ("sum.c", "step") not in functions
    assert 2e7 < functions["limits.h", "mix"]["work"] < 5e7

    tool.edit("sum.c", "step(SUM_ROUNDS)", "step(SUM_ROUNDS * 20)")
    assert tool.project.plan().rows["sum"]["indicators"]["top_chg_by_work"] > 0
    answer = tool.project.check()
    assert (answer.code, answer.outcomes) == (1, {"sum": "regressed", "hash": "skipped"})
    assert answer.rows["sum"]["suspects"][0]["place"] == {"path": "sum.c", "line": 12, "function": "sum"}
    if not perf.obstacle():
        assert [step["place"]["function"] for step in answer.rows["sum"]["explanation"]["path"]][:2] == [
            "main",
            "sum",
        ]
    assert answer.rows["sum"]["growth"][0]["place"]["function"] == "step"


def test_functions_that_the_compiler_merged_both_count(project):
    source = """
        static volatile long sink;
        __attribute__((noinline)) static void one(void) { for (int i = 0; i < 1000; i++) sink += i; }
        __attribute__((noinline)) static void two(void) { for (int j = 0; j < 1000; j++) sink += j; }
        int main(int argc, char **argv) { if (argc > 1) one(); else two(); }
    """
    config = commands("cc -O2 -g a.c", one="./a.out 1", two="./a.out")
    merged = Profiled(project, {"perfgate.toml": config, "a.c": source})
    assert "one" in merged.selected_by("a.c", "i < 1000", "i < 9000")
    assert "two" in merged.selected_by("a.c", "j < 1000", "j < 9000")


def test_a_shared_library_is_traced_too(project):
    build = (
        "cc -O2 -g -shared -fPIC sum.c hash.c -o libtool.so && cc -g main.c -o tool -L. -ltool -Wl,-rpath,."
    )
    linked = Profiled(project, PROGRAM | {"perfgate.toml": commands(build, sum="./tool sum", usage="./tool")})
    assert linked.mistakes({("sum.c", "+= i", "-= i"): "sum", ("hash.c", "i & 1", "i & 0"): ""}) == {}


def test_data_that_the_program_itself_made_in_the_build_depends_on_all_of_it(project):
    config = commands("make && ./tool hash > seed", sum="cat seed && ./tool sum")
    assert Profiled(project, PROGRAM | {"perfgate.toml": config}).selected_by("hash.c", "i & 1", "0") == {
        "sum"
    }


def test_a_generator_that_the_build_runs_counts(project):
    files = {
        "perfgate.toml": commands("cc gen.c -o gen && ./gen > n.h && cc -O2 -g a.c", a="./a.out"),
        "gen.c": '#include <stdio.h>\nint main(void) { puts("#define N 10"); }\n',
        "a.c": '#include "n.h"\nvolatile int s;\nint main(void) { for (int i = 0; i < N; i++) s++; }\n',
    }
    assert Profiled(project, files).selected_by("gen.c", "N 10", "N 99") == {"a"}


@pytest.mark.parametrize(
    "build", ["make CFLAGS=-O2", "cc -O2 -c sum.c && cc -O2 -g -o tool main.c hash.c sum.o"]
)
def test_without_debug_lines_every_change_selects_and_says_what_to_do(project, build):
    config = commands(build, sum="./tool sum")
    Profiled(project, PROGRAM | {"perfgate.toml": config}).edit("hash.c", "i & 1", "i & 0")
    decision = project.plan().rows["sum"]
    assert decision["run"]
    assert "debug lines (-g" in decision["reasons"][0]


def test_a_main_without_debug_lines_counts_whole(project):
    config = commands("cc -O2 -c main.c && cc -O2 -g -o tool main.o sum.c hash.c", sum="./tool sum")
    mixed = Profiled(project, PROGRAM | {"perfgate.toml": config})
    assert mixed.mistakes({("main.c", "i < 2", "i < 3"): "sum", ("hash.c", "i & 1", "i & 0"): ""}) == {}


def test_without_a_profiler_only_static_indicators_can_skip(project, tmp_path):
    for folder in os.get_exec_path():
        for name in ("git", "sh", "make", "cc", "as", "ld"):
            if (found := shutil.which(name, path=folder)) and not (tmp_path / "tmp" / name).exists():
                (tmp_path / "tmp" / name).symlink_to(found)
    env = {"PATH": str(tmp_path / "tmp")}
    config = commands("make", sum="./tool sum")
    Profiled(project, PROGRAM | {"perfgate.toml": config}, env).edit("hash.c", "i & 1", "i & 0")

    def decision(predictor):
        (tmp_path / "given.toml").write_text(f"predictor = {predictor}\n{config}")
        return project.json("plan", "--base", "HEAD~1", "--config", tmp_path / "given.toml", env=env).rows[
            "sum"
        ]

    assert "install valgrind" in decision('"safe"')["reasons"][0]
    assert "install perf" in decision('"safe"')["reasons"][0]
    assert decision("{ new_func = 1, top_chg_by_call = 0.1 }")["run"]
    assert not decision("{ new_func = 1 }")["run"]


@needs_perf
def test_samples_prove_nothing_to_the_safe_predictor_and_serve_the_others(project, tmp_path):
    config = commands("make", hash="./tool hash") + 'profiler = "perf"\n'
    sampled = Profiled(project, PROGRAM | {"perfgate.toml": config})
    (tmp_path / "paper.toml").write_text("predictor = { top_chg_by_call = 0.05 }\n" + config)
    sampled.edit("sum.c", "sink += i", "sink -= i")
    assert "only sampled" in project.plan().rows["hash"]["reasons"][0]
    assert project.plan("--config", tmp_path / "paper.toml").selected == set()
    for change in (("x >> 7", "x >> 9"), ("HASH_SEED 17", "HASH_SEED 19")):
        sampled.edit("limits.h", *change)
        assert project.plan("--config", tmp_path / "paper.toml").selected == {"hash"}


def test_instructions_resolve_a_change_of_under_one_percent(project):
    config = commands("make", sum="./tool sum") + 'metrics = ["instructions"]\nprofiler = "none"\n'
    project.commit(PROGRAM | {"perfgate.toml": config})
    project.commit({"limits.h": PROGRAM["limits.h"].replace("SUM_ROUNDS 2000000", "SUM_ROUNDS 2014000")})
    metrics = project.check().rows["sum"]["metrics"]
    assert list(metrics) == ["instructions"]
    assert metrics["instructions"]["outcome"] == "regressed"
    assert 0.006 < metrics["instructions"]["low"] <= metrics["instructions"]["high"] < 0.0075


@needs_perf
def test_perf_stat_counts_a_command_and_its_children(project, tmp_path):
    """Hardware counters may be missing, so a software event takes their path."""
    project.commit({"a.txt": ""})
    suite = Suite(command="true")
    side = Side(
        "head",
        project.repo,
        resolve(project.repo, "HEAD"),
        Config(),
        find(Config(), project.root),
        Workspace(tmp_path / "tmp"),
    )
    instance, faults = SuiteInstance(side, "a", suite), counting.Counting("page-faults:u")
    one, many = (faults.process(instance, Invocation("cat a.txt; " * n), 1, 60) for n in (1, 20))
    assert 5 * one < many


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("# started on Monday\n\n1234567;;instructions:u;402000;100.00;;\n", 1234567),
        ("<not supported>;;instructions:u;0;100.00;;\n", None),
        ("<not counted>;;instructions:u;0;0.00;;\n", None),
        ("<not counted>;;cpu_atom/instructions/u;0;0,00;;\n900;;cpu_core/instructions/u;5;100,00;;\n", 900),
        ("400;;cpu_atom/instructions/u;1;25.00;;\n800;;cpu_core/instructions/u;3;75.00;;\n", 700),
        ("", None),
    ],
)
def test_perf_stat_is_read_only_where_it_counted(text, count):
    assert counting.read_count(text) == count
