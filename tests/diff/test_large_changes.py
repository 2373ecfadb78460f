"""Sources and diffs at and past the limits of the analysis."""

import subprocess
import tracemalloc

import pytest
from msgspec.structs import replace
from support.planning import planned, prepared
from testbed.projects import ASV

from perfgate.diff import diff
from perfgate.git import Repository
from perfgate.languages.limits import MOST_TOKENS
from perfgate.model.profile import Profile, Reach, Snapshot
from perfgate.selection.impact_analysis import ImpactAnalysis
from perfgate.store.cache import Cache
from perfgate.store.packing import pack, unpack
from perfgate.store.snapshots import SnapshotReader

LIB = 'TEXT = """a\nb"""\n\n\ndef cost():\n    return len(TEXT)\n\n\ndef idle():\n    return 1\n'
FILES = {
    "perfgate.toml": ASV,
    "lib.py": LIB,
    "other.py": "def cost():\n    return 2\n",
    "benchmarks/a.py": "import lib\ndef track_it(): return lib.cost()\n",
    "benchmarks/b.py": "import other\ndef track_it(): return other.cost()\n",
}
USES_LIB, USES_OTHER = "s/a.track_it", "s/b.track_it"
profiled = prepared(FILES, ["profile"])


def reason(plan, name=USES_LIB):
    return plan.rows[name]["reasons"][0]


def commit_quickly(project, files):
    """Without writing them to the work tree."""
    stream = b"commit refs/heads/main\ncommitter t <t@example.invalid> 0 +0000\ndata 0\nfrom main^0\n"
    stream += "".join(
        f"M 644 inline {path}\ndata {len(text)}\n{text}\n" for path, text in files.items()
    ).encode()
    subprocess.run(
        ["git", "-c", "core.compression=1", "fast-import", "--quiet"],
        cwd=project.root,
        input=stream,
        check=True,
    )


def test_a_file_of_20_mb_is_never_read_and_selects_what_loads_it(profiled):
    rows = "x = 1;\n" * 3_000_000
    huge = {"made.py": rows, "made.c": rows, "made.js": rows.replace("\n", " ")}
    for files, selected in ((huge, set()), ({"README.md": ""}, set()), ({"lib.py": rows}, {USES_LIB})):
        commit_quickly(profiled, files)
        tracemalloc.start()
        plan = planned(profiled)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert (plan.selected, peak < len(rows) / 2) == (selected, True)
    assert reason(plan) == "lib.py changed and is too large to analyse, and the benchmark loads it"
    assert "leave out part of the change: lib.py is too large" in plan["warnings"][0]


@pytest.mark.parametrize(
    ("added", "said"),
    [
        (f"X = [{'1,' * MOST_TOKENS}]", "is too large to analyse"),
        (f"X = {'(' * 5000}1{')' * 5000}", "cannot be parsed"),
        (f"X = {'1 + ' * 50_000}1", "cannot be parsed"),
        (f"X = {'1 + ' * 1500}1", "cannot be parsed"),
    ],
    ids=["dense", "brackets", "too deep to parse", "too deep to compare"],
)
def test_what_cannot_be_analysed_selects_what_loads_it(profiled, added, said):
    profiled.commit({"lib.py": LIB + added})
    plan = planned(profiled)
    assert plan.selected == {USES_LIB}
    assert said in reason(plan)


def test_deep_code_that_runs_is_profiled_and_never_skipped(project):
    branches = "".join(f"    elif n == {n}:\n        return 1\n" for n in range(450))
    lib = f"def cost(n=-1):\n    if n > 999:\n        return 0\n{branches}    return 2\n"
    other = f"def cost(n=1):\n    return {'n + ' * 700}1\n"
    project.commit(FILES | {"lib.py": lib, "other.py": other})
    assert project.run("profile").returncode == 0
    project.commit({"lib.py": lib.replace("return 2", "return 3"), "other.py": other.replace("n=1", "n=2")})
    assert planned(project).selected >= {USES_LIB, USES_OTHER}


@pytest.mark.parametrize(
    ("path", "language", "text"),
    [
        ("a.c", "c", "int x[] = {" + "1," * MOST_TOKENS + "1};"),
        ("a.js", "javascript", "x = [" + "1," * MOST_TOKENS + "1];"),
        ("a.cpp", "c", "namespace a {" * 1500 + "int x = 1;" + "}" * 1500),
    ],
    ids=["large C", "large JavaScript", "deep C++"],
)
def test_compiled_code_that_cannot_be_analysed_counts(project, path, language, text):
    change = diff.Diff(project.repo, project.commit({path: text}), project.commit({path: text + "\nx;"}))
    [impact] = ImpactAnalysis(change).impacts(Reach(compiled={language: {"*"}}))
    assert impact.reason.endswith("and may be part of the benchmark") and not impact.is_in_code


def test_line_endings_alone_select_nothing_and_hide_nothing(profiled):
    windows = LIB.replace("\n", "\r\n")
    profiled.commit({"lib.py": windows.encode()})
    plan = planned(profiled)
    assert (plan.selected, plan.rows[USES_LIB]["indicators"]["flux"]) == (set(), 0)
    profiled.commit({"lib.py": windows.replace("return 1", "return 2").encode()})
    assert "never runs the changed function idle" in reason(planned(profiled))
    for ending in ("\r\n", "\r"):
        profiled.git("reset", "--hard", "HEAD~1")
        profiled.commit({"lib.py": LIB.replace("len(TEXT)", "0").replace("\n", ending).encode()})
        assert reason(planned(profiled)) == "cost (lib.py:6) changed, and the benchmark runs it"


@pytest.mark.parametrize("path", ["a.c", "a.js", "a.java"])
def test_line_endings_alone_are_no_change_in_other_languages(project, path):
    text = '// why\nclass A {\n  f() {\n    return "a";\n  }\n}\n'
    before, after = (project.commit({path: text.replace("\n", end).encode()}) for end in ("\n", "\r\n"))
    assert diff.Diff(project.repo, before, after).sources[0].is_cosmetic


def test_5000_files_are_analysed_up_to_a_limit_that_spares_what_benchmarks_load(profiled, monkeypatch):
    monkeypatch.setattr(diff, "MOST_SURVEYED", 1000)
    many = {f"a/m{n}.py": "def f():\n    pass\n" for n in range(5000)}
    commit_quickly(
        profiled, many | {"lib.py": LIB.replace("return 1", "return 2"), "other.py": "cost = int\n"}
    )
    plan = planned(profiled)
    assert plan.selected == {USES_OTHER}
    assert "never runs the changed function idle" in reason(plan)
    assert 0 < plan.rows[USES_LIB]["indicators"]["new_func"] < 5000
    assert "part of a change too large" in plan["warnings"][0]
    monkeypatch.setattr(diff, "MOST_USED", 10)
    assert "lib.py changed and is part of a change too large to analyse" in reason(planned(profiled))


def test_a_trained_predictor_does_not_skip_on_indicators_that_may_be_too_low(profiled):
    profiled.commit({"perfgate.toml": "predictor = { new_func = 3 }" + ASV})
    profiled.commit({"made.py": "def f(): pass\n" * 3})
    assert reason(planned(profiled)) == "new_func is 3, and its threshold 3"
    profiled.commit({"made.py": "def f(): pass\n" * MOST_TOKENS})
    plan = planned(profiled)
    assert plan.selected == {USES_LIB, USES_OTHER}
    assert reason(plan) == "its indicators may be too low, because made.py is too large to analyse"


def test_reasons_are_few_and_short(profiled):
    name = "n" * 100_000
    profiled.commit({"lib.py": LIB + "".join(f"{name[:n]} = print()\n" for n in (None, *range(1, 50)))})
    reasons = planned(profiled).rows[USES_LIB]["reasons"]
    assert (len(reasons), reasons[-1]) == (6, "and 45 more changes")
    assert len(reasons[0]) < 250 and "nnn…nnn" in reasons[0] and "(lib.py:11) was added" in reasons[0]


def test_a_new_import_is_judged_without_listing_the_repository(profiled, monkeypatch):
    listed, files = [], Repository.files
    monkeypatch.setattr(Repository, "files", lambda repo, tree: listed.append(tree) or files(repo, tree))
    profiled.commit({"lib.py": "import more\n" + LIB, "more.py": "SIZE = 1"})
    assert planned(profiled).selected == {USES_LIB}
    assert set(listed) == {profiled.git("rev-parse", "refs/perfgate/profiles")}


def test_profiles_are_read_whole_and_share_what_is_equal(profiled):
    [snapshot] = Cache(profiled.repo, "refs/perfgate").snapshots("s")
    first = snapshot.profiles[USES_LIB]
    snapshot.profiles["twin"] = replace(first, reach=first.reach | Reach(opened={"data"}))
    data = pack(snapshot)
    shared = SnapshotReader(unshared_bytes=0).read(data, "it")
    assert shared == unpack(data, Snapshot, "it") == snapshot
    one, twin = (profile.reach for _, profile in shared.wholes([USES_LIB, "twin"]))
    assert one == first.reach | snapshot.loads[first.module]
    assert (twin.functions is one.functions, twin.opened - one.opened) == (True, {"data"})


def test_equal_profiles_share_their_imports_only_within_a_benchmark_file():
    def profile(module):
        return Profile(module=module, reach=Reach(functions={"lib.py": {"run"}, "more.py": {"run"}}))

    snapshot = Snapshot(
        **dict.fromkeys(("suite", "recipe", "interpreter", "environment", "commit", "tree"), ""),
        taken=0,
        loads={name: Reach(functions={"lib.py": {name}, "more.py": {"load"}}) for name in ("a", "b")},
        profiles={"one": profile("a"), "twin": profile("a"), "other": profile("b")},
    )
    one, twin, other = (each.reach.functions for _, each in snapshot.wholes(snapshot.profiles))
    assert one is twin
    assert one == {"lib.py": {"run", "a"}, "more.py": {"run", "load"}}
    assert other == {"lib.py": {"run", "b"}, "more.py": {"run", "load"}}
