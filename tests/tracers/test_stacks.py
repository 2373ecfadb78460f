"""Every tracer keeps whole stacks, and functions' shares follow from them."""

import subprocess
import sys

import pytest
from support.toolchains import GO_BUILD_CACHE, needs

from perfgate.common.progress import Progress
from perfgate.config import sources
from perfgate.config.policy import policy_for
from perfgate.git.revisions import resolve
from perfgate.harnesses import HARNESSES, harness_named
from perfgate.model.config import Config
from perfgate.model.profile import Cost
from perfgate.selection.profiling import profiler_for
from perfgate.tracers import TRACERS
from perfgate.tracers.native import perf
from perfgate.tracers.tracer import Frame, Stack, Tracer, function_costs
from perfgate.workspace import interpreter
from perfgate.workspace.side import Side
from perfgate.workspace.workspace import open_workspace

needs_perf = pytest.mark.skipif(bool(perf.obstacle()), reason=f"perf cannot sample: {perf.obstacle()}")


def trace_of(project, files):
    """That of the one benchmark in the suite `it`."""
    project.commit(files)
    repo, config = project.repo, sources.from_work_tree(project.repo)
    with open_workspace() as workspace:
        python = interpreter.find(config, repo.root)
        side = Side("head", repo, resolve(repo, "HEAD"), config, python, workspace)
        profiler = profiler_for(side, "it", Progress())
        profiler.profile(profiler.inventory().modules, lambda name: policy_for(Config(), "", name))
    assert profiler.failures == {}
    [(name, trace)] = profiler.traces.items()
    assert profiler.snapshot.profiles[name] is trace.profile
    return trace


def around(callee, stacks):
    """The frames above a function, and those below it, in its heaviest stack."""
    frames = max((each for each in stacks if callee in each.frames), key=lambda each: each.weight).frames
    at = frames.index(callee)
    return frames[:at], frames[at + 1 :]


PYTHON = """
    import fractions
    def inner():
        return sum([fractions.Fraction(1, 3)] * 20000)
    def outer():
        return inner()
    def time_it():
        outer()
"""


@pytest.mark.parametrize(
    "suite", ['harness = "asv"\npath = "bench"', "command = \"python -c 'from bench import a; a.time_it()'\""]
)
def test_python(project, suite):
    files = {"perfgate.toml": f"[benchmarks.it]\n{suite}\n", "bench/__init__.py": "", "bench/a.py": PYTHON}
    trace = trace_of(project, files)
    inner = Frame("bench/a.py", "inner", trace.profile.cost("bench/a.py", "inner").line)
    above, _ = around(inner, trace.stacks["python"])
    assert [frame.function for frame in above[-2:]] == ["time_it", "outer"]
    assert any(
        each.frames[-1].path.endswith("/fractions.py")
        for each in trace.stacks["python"]
        if inner in each.frames
    )
    assert trace.profile.cost("bench/a.py", "inner").share > trace.profile.cost("bench/a.py", "outer").share


C = """\
volatile long sink;
__attribute__((noinline)) void inner(void) {
    for (long i = 0; i < 100000000; i++) sink += i;
}
__attribute__((noinline)) void outer(void) {
    inner();
    sink++;
}
int main(void) {
    outer();
    return 0;
}
"""


@needs("cc", "addr2line")
@needs_perf
@pytest.mark.parametrize(("flags", "longest_unwound"), [("-O2", 60), ("-O2 -no-pie", 60), ("-O0", 0)])
def test_native(project, monkeypatch, flags, longest_unwound):
    monkeypatch.setattr(perf, "_LONGEST_UNWOUND", longest_unwound)
    config = f'build = "cc -g {flags} a.c"\n[benchmarks.it]\ncommand = "./a.out"\nprofiler = "perf"\n'
    trace = trace_of(project, {"perfgate.toml": config, "a.c": C})
    above, _ = around(Frame("a.c", "inner", 2), trace.stacks["native"])
    assert above[-2:] == (Frame("a.c", "main", 9), Frame("a.c", "outer", 5))
    assert "libc" in above[-3].path
    assert trace.profile.cost("a.c", "inner").share > 0.8


GO = """\
package a

import "testing"

var sink int

func inner() {
    for i := 0; i < 100000; i++ {
        sink += i % 7
    }
}

func outer() { inner() }

func BenchmarkIt(b *testing.B) {
    for i := 0; i < b.N; i++ {
        outer()
    }
}
"""


@needs("go")
@pytest.mark.xdist_group("go")
def test_go(project, monkeypatch):
    monkeypatch.setenv("GOCACHE", GO_BUILD_CACHE)
    config = '[benchmarks.it]\nharness = "go"\npath = "."\n'
    trace = trace_of(project, {"perfgate.toml": config, "go.mod": "module a\n\ngo 1.21\n", "a_test.go": GO})
    above, _ = around(Frame("a_test.go", "inner", 7), trace.stacks["go"])
    assert [frame.function for frame in above[-3:]] == ["testing.(*B).runN", "BenchmarkIt", "outer"]


JAVASCRIPT = """\
"use strict";
function inner() {
  let total = 0;
  for (let i = 0; i < 30000000; i++) total += i % 7;
  return total;
}
function outer() {
  return inner() + 1;
}
outer();
"""


@needs("node")
def test_node(project):
    trace = trace_of(
        project, {"perfgate.toml": '[benchmarks.it]\ncommand = "node a.js"\n', "a.js": JAVASCRIPT}
    )
    above, _ = around(Frame("a.js", "inner", 2), trace.stacks["node"])
    assert above[-1] == Frame("a.js", "outer", 7)
    assert any(frame.path.startswith("node:") for frame in above)


def test_imported(project):
    files = {
        "perfgate.toml": '[benchmarks.it]\ncommand = "true"\nprofile = "cat folded"\n',
        "folded": "_start;outer;inner (a.c:3);memcpy 3\n_start 1\n",
        "a.c": C,
    }
    trace = trace_of(project, files)
    above, below = around(Frame("a.c", "inner", 2), trace.stacks["imported"])
    assert (above, below) == ((Frame("", "_start", 0), Frame("a.c", "outer", 5)), (Frame("", "memcpy", 0),))
    assert trace.profile.costs == {"a.c": {"inner": Cost(0, 0.75, 2)}}


def test_work_gives_the_shares_only_where_no_stack_is_charged():
    first, second, library = Frame("a", "first", 1), Frame("a", "second", 5), Frame("/lib", "sort", 0)
    work, idle = {first: 30, second: 10}, Stack((library,), 1)
    assert function_costs(work, [idle]) == {"a": {"first": Cost(30, 0.75, 1), "second": Cost(10, 0.25, 5)}}
    sampled = [idle, Stack((first, second, library), 4, (second,))]
    assert function_costs(work, sampled) == {"a": {"first": Cost(30, 0.0, 1), "second": Cost(10, 0.8, 5)}}


def test_the_tools_that_key_stored_profiles_keep_their_order():
    native = ("cc", "c++", "rustc", "valgrind", "perf")
    expected = {
        "asv": (),
        "pytest": (),
        "go": ("go",),
        "criterion": native,
        "google-benchmark": native,
        "command": (*native, "node"),
        "results": (*native, "node"),
    }
    assert {name: harness_named(name).tools for name in expected} == expected


def test_harnesses_name_the_tracers_of_the_table():
    assert {tracer for name in HARNESSES for tracer in harness_named(name).tracers} == TRACERS.keys()
    assert all(issubclass(entry.load(), Tracer) for entry in TRACERS.values())


def test_asking_for_tools_imports_no_tracer():
    script = (
        "import sys; from perfgate.harnesses import HARNESSES, harness_named\n"
        "for name in HARNESSES: harness_named(name).tools\n"
        "print([name for name in sys.modules if name.startswith('perfgate.tracers.')])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
