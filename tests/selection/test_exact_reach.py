"""Which of the three paths a benchmark takes. One project is profiled, then edited in many ways."""

import textwrap

import pytest
from support.planning import planned
from testbed.projects import ASV, Project

from perfgate.diff.diff import Diff
from perfgate.git import Entry
from perfgate.selection.impact_analysis import ImpactAnalysis
from perfgate.store.cache import Cache

FILES = {
    "perfgate.toml": ASV + '[benchmarks.script]\ncommand = "python script.py"\n',
    "script.py": "from pkg import small\nsmall.halve(4)\n",
    "pkg/small.py": "def halve(n):\n    if n < 0:\n        return -1\n    return n // 2\n",
    "pkg/__init__.py": "from .sizes import LIMIT\n",
    "pkg/sizes.py": "BASE = 2\nLIMIT = BASE * 3\nSPARE = 1\n",
    "pkg/heavy.py": "import gc\ngc.set_threshold(1)\n",
    "pkg/light.py": "import re\nWORD = re.compile('a')\n",
    "pkg/indirect.py": "from pkg.heavy import gc\n",
    "pkg/settings.py": "LEVEL = 1\n",
    "pkg/core.py": '''
        """The core."""
        import dataclasses
        import importlib
        import random
        import re
        from typing import TYPE_CHECKING

        import pkg

        if TYPE_CHECKING:
            import decimal

        PATTERN = re.compile("a+")
        DEBUG = False
        HANDLERS = {}
        if DEBUG:
            import gc
            gc.disable()

        def make_squares(count):
            squares = []
            for number in range(count):
                squares.append(number * number)
            return squares

        SQUARES = make_squares(4)

        def register(function):
            HANDLERS[function.__name__] = function
            return function

        @register
        def first():
            return 1

        def branch(n: int, step=1) -> int:
            """Doc."""
            if n < 0:
                return 111
            elif n == 99:
                n = 222
            total: int = len("ab")
            try:
                total += step
            except KeyError:
                total = 333
            if n > 0:
                return total + pkg.LIMIT
            return 444

        class Base:
            scale = 2
            colour = "red"

            def size(self):
                return self.scale

            def spare(self):
                return 0

        class Child(Base):
            pass

        class Stranger:
            weight = 1

        @dataclasses.dataclass
        class Point:
            x: int = 0

        def generate(operator):
            namespace = {}
            exec(f"def made(a): return a {operator} 1", namespace)
            return namespace["made"]

        increment = generate("+")

        class Visitor:
            def visit(self, kind):
                return getattr(self, "visit_" + kind, self.plain)()

            def plain(self):
                return 5

        def lucky():
            if random.random() < 1e-9:
                return rare()
            return 0

        def rare():
            return 555

        def setting():
            return list(vars(importlib.import_module("pkg.settings")))

        if __name__ == "__main__":
            print(666)
        ''',
    "benchmarks/b.py": """
        from pkg import core

        def time_branch(): core.branch(1)
        def time_pattern(): core.PATTERN.match("a")
        def time_squares(): sum(core.SQUARES)
        def time_child(): core.Child().size()
        def time_point(): core.Point()
        def time_generated(): core.increment(1)
        def time_visitor(): core.Visitor().visit("name")
        """,
    "benchmarks/chance.py": "from pkg import core\ndef time_lucky(): core.lucky()\n",
    "benchmarks/dynamic.py": "from pkg import core\ndef time_setting(): core.setting()\n",
}
FILES = {name: textwrap.dedent(text).lstrip("\n") for name, text in FILES.items()}
ALL = "branch pattern squares child point generated visitor lucky setting"
CORE, SIZES, SMALL = "pkg/core.py", "pkg/sizes.py", "pkg/small.py"


@pytest.fixture(scope="module")
def select(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("exact"))
    project.git("config", "user.name", "test")
    project.git("config", "user.email", "test@example.invalid")
    commit = project.commit(FILES)
    assert project.run("profile").returncode == 0
    repo = project.repo
    snapshots = [each for suite in ("s", "script") for each in Cache(repo, "refs/perfgate").snapshots(suite)]
    reaches = {
        name.rpartition("_")[2]: each.whole(name).reach for each in snapshots for name in each.profiles
    }

    def selected(path, old, new):
        """Each benchmark that is not skipped, and whether it is screened."""
        assert old in FILES[path]
        blob = repo.write_blob(FILES[path].replace(old, new, 1).encode())
        analysis = ImpactAnalysis(Diff(repo, commit, repo.edit_tree(commit, {path: Entry("100644", blob)})))
        impacts = {name: analysis.impacts(reach) for name, reach in reaches.items()}
        return {name: all(each.is_screenable for each in found) for name, found in impacts.items() if found}

    return selected


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        # Branches and functions that never ran
        (CORE, "return 111", "return slow()"),
        (CORE, "n = 222", "n = 0"),
        (CORE, "total = 333", "total = 0"),
        (CORE, "return 444", "return 0"),
        (CORE, "def spare(self):\n        return 0", "def spare(self):\n        return 1"),
        (SMALL, "return -1", "return -2"),
        # Docstrings
        (CORE, '"""Doc."""', '"""More."""'),
        (CORE, '"""The core."""', '"""More."""'),
        # Plain functions and literal constants that nothing names
        (SIZES, "SPARE = 1", "SPARE = 2"),
        (CORE, "DEBUG = False", "DEBUG = False\nUNUSED = (1, 'b')\ndef unused(x: int = 1): pass"),
        (SMALL, "def halve", "UNUSED = 1\ndef unused(): pass\ndef halve"),
    ],
)
def test_an_edit_on_the_allow_list_is_skipped(select, path, old, new):
    assert select(path, old, new) == {}


@pytest.mark.parametrize(("old", "new"), [("print(666)", "print(0)"), ("import decimal", "import numpy")])
def test_a_branch_that_the_import_never_took_counts_only_where_runs_vary(select, old, new):
    assert select(CORE, old, new) == {"lucky": True}


@pytest.mark.parametrize(
    ("path", "old", "new", "expected"),
    [
        (CORE, "n < 0", "n < 5", "branch"),
        (CORE, "n == 99", "n == 1", "branch"),
        (CORE, "        n = 222\n", "        n = 222\n    else:\n        n = 3\n", "branch"),
        (CORE, "n = 222", "len = 222", "branch"),
        (CORE, "a {operator} 1", "a {operator} 2", "generated"),
        (CORE, "return rare()", "return 1", "lucky"),
        (SMALL, "n // 2", "n >> 1", "script"),
        (SMALL, "def halve", "from . import light\ndef halve", "script"),
        (SMALL, "def halve", "TABLE = [n for n in range(10**6)]\ndef halve", "script"),
    ],
)
def test_an_edit_in_the_timed_call_is_measured(select, path, old, new, expected):
    assert {name for name, is_screened in select(path, old, new).items() if not is_screened} == {expected}


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        # Signatures, constants and names
        (CORE, "def first():", "def first(extra=1):"),
        (CORE, '"a+"', '"a*"'),
        (CORE, "DEBUG = False", "DEBUG = True"),
        (CORE, "DEBUG = False", "DEBUG = False\nUNUSED = re.compile('b')"),
        (CORE, "DEBUG = False", "DEBUG = False\ndef len(x): return 0"),
        (SIZES, "BASE = 2", "BASE = 3"),
        ("pkg/__init__.py", "import LIMIT", "import SPARE as LIMIT"),
        # Classes, which any library may read
        (CORE, "weight = 1", "weight = 2"),
        (CORE, 'colour = "red"', 'colour = "blue"'),
        (CORE, "    pass", "    def size(self): return 9"),
        (CORE, "    pass", "    __slots__ = ()"),
        (CORE, "x: int = 0", "x = 0"),
        (CORE, "    def plain", "    def visit_name(self): pass\n    def plain"),
        # What runs on import
        (CORE, "number * number", "number"),
        (CORE, "make_squares(4)", "make_squares(5)"),
        (CORE, 'generate("+")', 'generate("*")'),
        (CORE, "import pkg\n", "import pkg\nfrom .light import WORD\n"),
        (CORE, "import random\nimport re\n", "import re\nimport random\n"),
        (CORE, "DEBUG = False", "DEBUG = False\nre.compile = None"),
        (CORE, "def rare", "@register\ndef second(): pass\ndef rare"),
    ],
)
def test_any_other_edit_of_a_loaded_file_is_screened(select, path, old, new):
    selected = select(path, old, new)
    # A command's imports are part of its time, so it is measured.
    assert selected.pop("script", False) is False
    assert selected == dict.fromkeys(ALL.split(), True)


@pytest.mark.parametrize(
    ("old", "new"), [("n: int,", "n: float,"), ("step=1", "step=2"), ("return 111", "yield 111")]
)
def test_a_plain_functions_definition_is_screened_where_loaded_code_names_it(select, old, new):
    assert select(CORE, old, new) == dict.fromkeys(set(ALL.split()) - {"lucky", "setting"}, True)


def test_a_function_that_another_run_may_call_is_screened(select):
    assert select(CORE, "return 555", "return 1") == {"lucky": True}


def test_a_module_whose_members_are_listed_counts_whole(select):
    assert select("pkg/settings.py", "LEVEL = 1", "LEVEL = 1\nOTHER = 2") == {"setting": True}


LOCK = '[[package]]\nname = "click"\nversion = "{}"\n[[package]]\nname = "black"\nversion = "{}"\n'
PROJECT = '[project]\nname = "x"\nversion = "{}"\n[tool.ruff]\nline-length = {}\n[tool.other]\nkey = {}\n'


def test_only_the_pins_that_it_loads_select_a_benchmark(counted):
    counted.commit(
        {"lib.py": "import click\ndef cost(): return len(click.__name__)", "uv.lock": LOCK.format(1, 1)}
    )
    counted.commit({"pyproject.toml": PROJECT.format(1, 1, 1)})
    counted.run("profile")
    for change, is_selected in (
        ({"uv.lock": LOCK.format(1, 2)}, False),
        ({"pyproject.toml": PROJECT.format(2, 2, 1)}, False),
        ({"uv.lock": LOCK.format(2, 1)}, True),
        ({"pyproject.toml": PROJECT.format(1, 1, 2)}, False),
        ({"uv.lock": "unreadable"}, True),
    ):
        counted.commit(change)
        plan = planned(counted)
        assert bool(plan.selected) == is_selected, change
        assert "out of date" not in plan.rows["s/b.track_cost"]["reasons"][0]
        counted.git("reset", "--hard", "HEAD~1")


def test_watch_and_ignore_correct_the_analysis(counted):
    counted.commit({"perfgate.toml": ASV + 'watch = ["data/**"]\nignore = ["Makefile", "lib.py"]'})
    counted.run("profile")
    counted.commit({"Makefile": "all:", "lib.py": "def cost(): return 11"})
    assert not counted.plan().selected
    counted.run("profile")
    counted.commit({"data/deep/x.bin": "1"})
    assert "watch" in counted.plan().rows["s/b.track_cost"]["reasons"][0]


def test_two_profiles_that_differ_make_whole_functions_count(counted, tmp_path):
    lib = f"""
        import os
        def cost():
            if os.path.exists({str(tmp_path / "flag")!r}):
                return 1
            if os.sep == "never":
                return 2
            return 10
        """
    counted.commit({"lib.py": lib})
    counted.run("profile")
    counted.commit({"lib.py": lib.replace("return 2", "return 3")})
    assert not counted.plan().selected
    (tmp_path / "flag").touch()
    counted.run("profile", "HEAD~1")
    assert "its runs vary" in counted.plan().rows["s/b.track_cost"]["reasons"][0]
