"""What `plan` selects, from real profiles."""

import sys

import pytest
from support.planning import planned, prepared
from testbed.projects import ASV, COUNTED, costing

from perfgate.diff import diff
from perfgate.languages.table import change_of
from perfgate.model.predictor import INDICATORS

LIBRARY = {
    "perfgate.toml": ASV,
    "requirements.txt": "# none\n",
    "pkg/__init__.py": "",
    "pkg/text.py": """
        import functools, glob, os

        WIDTH = 10


        class Line:
            def size(self):
                return 1


        def make_table():
            return [2]


        TABLE = make_table()


        @functools.cache
        def cold():
            return 3


        def prepare():
            return 4


        def unused():
            return 5


        def wrap():
            with open("pkg/words.txt") as file:
                file.read()
            os.path.exists("pkg/local.cfg")
            glob.glob("pkg/plugins/*")
            try:
                import speedups
            except ImportError:
                pass
            return Line().size() + cold() + WIDTH
        """,
    "pkg/words.txt": "a",
    "pkg/plugins/a.txt": "",
    "pkg/numbers.py": "def add():\n    return sum(range(100))\n",
    "benchmarks/text.py": """
        from pkg import text

        def setup():
            text.prepare()

        def time_wrap():
            text.wrap()
        """,
    "benchmarks/numbers.py": "from pkg import numbers\n\ndef time_add():\n    numbers.add()\n",
}
WRAP, ADD = "s/text.time_wrap", "s/numbers.time_add"


def edit(old, new):
    return {"pkg/text.py": LIBRARY["pkg/text.py"].replace(old, new)}


profiled = prepared(LIBRARY, ["profile"])


@pytest.mark.parametrize(
    ("change", "selected", "reason"),
    [
        ({"README.md": "words"}, set(), "neither loads nor opens README.md"),
        ({"pkg/other.py": "X = 1"}, set(), "neither loads nor opens"),
        (edit("return 5", "return 6"), set(), "never runs the changed function unused"),
        (edit("return 1", "return 1  # one"), set(), "only comments"),
        ({"requirements.txt": "# still none\n"}, set(), "only comments"),
        (
            edit("return 1", "return 2"),
            {WRAP},
            "Line.size (pkg/text.py:8) changed, and the benchmark runs it",
        ),
        (edit("return 3", "return 0"), {WRAP}, "cold"),
        (edit("return 4", "return 0"), {WRAP}, "prepare"),
        (edit("[2]", "[0]"), {WRAP}, "make_table (pkg/text.py:12) changed, and runs on import"),
        (
            edit("WIDTH = 10", "WIDTH = 20"),
            {WRAP},
            "WIDTH (pkg/text.py:3) changed, and the benchmark loads this file, which names it elsewhere",
        ),
        (edit("        @functools.cache\n", ""), {WRAP}, "cold"),
        (edit("class Line:", "class Line:\n            def __len__(self): return 0"), {WRAP}, "Line.__len__"),
        (edit("return 5", "return ("), {WRAP}, "cannot be parsed"),
        ({"pkg/words.txt": "b"}, {WRAP}, "the benchmark opens it"),
        ({"pkg/local.cfg": ""}, {WRAP}, "looks for it"),
        ({"pkg/plugins/b.txt": "b"}, {WRAP}, "a folder that the benchmark lists"),
        ({"speedups.py": "X = 1"}, {WRAP}, "can change what the benchmark imports"),
        ({"requirements.txt": "attrs\n"}, {WRAP, ADD}, "changed the dependency on attrs"),
        ({"environment.yml": "name: x"}, {WRAP, ADD}, "describes the environment"),
        ({"perfgate.toml": 'env = { A = "1" }' + ASV}, {WRAP, ADD}, "build, env"),
    ],
)
def test_a_change_selects_what_it_can_affect(profiled, change, selected, reason):
    profiled.commit(change)
    plan = planned(profiled)
    assert plan.selected == selected
    assert reason in plan.rows[WRAP]["reasons"][0]
    assert all(row["reasons"] for row in plan.rows.values())


def test_the_eight_indicators(profiled):
    longer = "def add():\n    extra = 0\n    return sum(range(100)) + extra\n\ndef new():\n    pass\n"
    profiled.commit({"pkg/numbers.py": longer, **edit("def prepare():\n            return 4", "")})
    plan = profiled.plan()
    add, wrap = plan.rows[ADD]["indicators"], plan.rows[WRAP]["indicators"]
    assert set(add) == set(INDICATORS)
    assert (add["reached_flux"], add["flux"], wrap["reached_flux"], add["touched"]) == (3, 7, 2, 1)
    assert (add["del_func"], add["new_func"], add["reached_del_func"], wrap["reached_del_func"]) == (
        1,
        1,
        0,
        1,
    )
    assert add["top_chg_by_call"] == add["top_chg_by_call_10"] > 0 == wrap["top_chg_by_call"]
    assert add["top_chg_by_work"] == 1
    assert add["top_reached_chg_len"] == add["top_chg_len"] == wrap["top_chg_len"] == 0.75
    assert wrap["top_reached_chg_len"] == 0


def test_a_profile_outlives_changes_outside_its_reach(profiled):
    profiled.commit(edit("return 5", "return 6"))
    profiled.commit({"README.md": "words"})
    assert profiled.plan().selected == set()


def test_a_stale_profile_never_justifies_a_skip(profiled):
    calling = LIBRARY["pkg/text.py"].replace("return 1", "return unused()")
    profiled.commit({"pkg/text.py": calling})
    profiled.commit({"pkg/text.py": calling.replace("return 5", "return 6")})
    plan = profiled.plan()
    assert plan.selected == {WRAP}
    assert "out of date" in plan.rows[WRAP]["reasons"][0]


def test_a_new_benchmark_file_is_noticed(profiled):
    profiled.commit({"benchmarks/more.py": "def time_more():\n    pass\n"})
    assert profiled.plan().selected == {"s"}


def test_without_a_profile_plan_runs_it_and_check_profiles_first(counted):
    counted.commit({"README.md": "words"})
    assert counted.plan().selected == {"s"}
    assert counted.check().outcomes == {"s/b.track_cost": "skipped"}
    assert counted.plan().selected == set()


def test_a_hit_refreshes_the_profile_and_the_last_benchmarked_commit(counted):
    hit = counted.commit({"lib.py": COUNTED["lib.py"].replace("return 10", "return idle() + 9")})
    assert counted.check().outcomes == {"s/b.track_cost": "unchanged"}
    counted.commit({"README.md": "words"})
    row = counted.plan().rows["s/b.track_cost"]
    assert (row["run"], row["since"]["commit"], row["since"]["commits"]) == (False, hit, 1)


def test_plan_runs_none_of_the_projects_code(counted, tmp_path):
    trap = f"open({str(tmp_path / 'ran')!r}, 'w')\n"
    counted.commit(
        {"lib.py": trap, "json.py": trap, "perfgate.toml": f'build = "touch {tmp_path}/ran"' + ASV}
    )
    assert counted.plan().selected
    assert not (tmp_path / "ran").exists()


def test_an_untraceable_command_runs_for_all_but_unread_docs(project):
    config = '[benchmarks.a]\ncommand = "sh run.sh"\n'
    project.commit({"perfgate.toml": config, "run.sh": "cat input.md", "input.md": "a"})
    project.run("profile")
    for change, selected in (({"README.md": "b"}, set()), ({"a.c": "int a;"}, {"a"})):
        project.commit(change)
        assert project.plan().selected == selected
    assert "cannot be traced" in project.plan().rows["a"]["reasons"][0]
    if sys.platform == "linux":
        project.run("profile")
        project.commit({"input.md": "b"})
        assert project.plan().selected == {"a"}


def test_an_edited_outside_suite_drops_its_profiles(counted, tmp_path):
    (tmp_path / "suite").mkdir()
    (tmp_path / "suite/b.py").write_text("import lib\ndef track_it():\n    return lib.idle()\n")
    counted.commit({"perfgate.toml": ASV.replace('"benchmarks"', f'"{tmp_path}/suite"')})
    counted.commit(costing(20))
    assert counted.check().outcomes == {"s/b.track_it": "skipped"}
    (tmp_path / "suite/b.py").write_text("import lib\ndef track_it():\n    return lib.cost() + 0\n")
    assert counted.check().outcomes == {"s/b.track_it": "regressed"}


def test_the_analysis_cache_spares_old_edits_a_second_analysis_and_changes_no_answer(profiled, monkeypatch):
    notes, analysed = profiled.root / ".git/perfgate/notes.json", []
    monkeypatch.setattr(
        diff, "change_of", lambda path, *texts: analysed.append(path) or change_of(path, *texts)
    )
    profiled.commit(edit("return 5", "return 6"))
    profiled.commit({"README.md": "words"})
    first = planned(profiled)
    assert (analysed, first.selected, first.rows[WRAP]["indicators"]["flux"]) == (
        ["pkg/text.py"] * 2,
        set(),
        2,
    )
    assert planned(profiled) == first and len(analysed) == 2
    notes.write_bytes(notes.read_bytes()[:-9])
    assert planned(profiled) == first and len(analysed) == 4


def test_a_newly_imported_module_joins_the_profile(profiled):
    profiled.commit(edit("WIDTH = 10", "import more\n        WIDTH = 10") | {"more.py": "SIZE = 1"})
    assert profiled.check().code == 0
    profiled.commit({"more.py": "SIZE = len('ab')"})
    plan = planned(profiled)
    assert plan.selected == {WRAP}
    assert "SIZE (more.py:1) changed" in plan.rows[WRAP]["reasons"][0]
