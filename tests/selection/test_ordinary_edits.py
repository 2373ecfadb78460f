"""Edits whose effect no reading of the code shows. The benchmark reports a count, so no clock decides."""

import textwrap

import pytest
from testbed.projects import ASV

SUITE = "import lib\ndef track_cost():\n    return lib.cost()\n"
TIMED = "import lib\ndef time_cost():\n    lib.cost()\n"
RULES = """
RULES = {}
def rule(name, enabled=True):
    def add(function):
        if enabled:
            RULES[name] = function
        return function
    return add
@rule("short")
def short(): return 10
@rule("long", enabled=False)
def long(): return 90
def cost(): return sum(each() for each in RULES.values())
"""
SUBCLASSES = "class Rule: pass\nclass Short(Rule): pass\ndef cost(): return len(Rule.__subclasses__())\n"
TEMPLATE = """
import jinja2
PAGE = jinja2.Template("{{ 'x' * theme.rows }}")
class Theme:
    rows = 10
def cost(): return len(PAGE.render(theme=Theme()))
"""
HINTS = """
import typing
def total(values: tuple[int]): pass
def cost(): return len(typing.get_args(typing.get_type_hints(total)["values"]))
"""
HELP = """
import click
@click.command()
def main():
    "Brief."
def cost(): return len(main.help)
"""
DISK_CACHE = """
import os
def build(): return "x" * 10
if not os.path.exists("table.cache"):
    with open("table.cache", "w") as file:
        file.write(build())
def cost(): return os.path.getsize("table.cache")
"""
SOURCE = "import inspect\ndef spare(): return 1\ndef cost(): return len(inspect.getsource(spare))\n"
BYTECODE = "def spare(): return 1\ndef cost(): return len(spare.__code__.co_code)\n"
BY_NAME = "import sys\ndef cost(): return getattr(sys.modules[__name__], 'EX' + 'TRA', 10)\n"
MEMBERS = "import inspect, sys\ndef cost(): return len(inspect.getmembers(sys.modules[__name__], callable))\n"
EVALUATED = "SIZE = 10\ndef cost(): return eval('SI' + 'ZE')\n"
GLOBALS = "def spare(): pass\ndef cost(): return sum(map(callable, spare.__globals__.values()))\n"


def check_edit(project, files, path, old, new):
    files = {"perfgate.toml": ASV, "benchmarks/b.py": SUITE, ".gitignore": "*.cache\n"} | files
    project.commit(files)
    assert project.run("profile").returncode == 0
    assert old in files[path]
    project.commit({path: files[path].replace(old, new)})
    [row] = project.check().rows.values()
    return row


@pytest.mark.parametrize(
    ("lib", "old", "new"),
    [
        pytest.param(RULES, "def cost", '@rule("new")\ndef new(): return 90\ndef cost', id="a new rule"),
        pytest.param(RULES, ", enabled=False", "", id="a decorator's argument"),
        pytest.param(SUBCLASSES, "def cost", "class Long(Rule): pass\ndef cost", id="a new subclass"),
        pytest.param(TEMPLATE, "rows = 10", "rows = 20", id="an attribute that a template reads"),
        pytest.param(HINTS, "tuple[int]", "tuple[int, int]", id="an annotation"),
        pytest.param(HELP, "Brief.", "No longer brief.", id="a docstring that a library reads"),
        pytest.param(DISK_CACHE, "* 10", "* 20", id="the writer of a cache file"),
        pytest.param(SOURCE, "return 1", "return 1 + 2 + 3 + 4", id="source that is read"),
        pytest.param(BYTECODE, "return 1", "return a + b + c", id="bytecode that is read"),
        pytest.param(BY_NAME, "def cost", "EXTRA = 20\ndef cost", id="a constant that was looked for"),
        pytest.param(MEMBERS, "def cost", "def new(): pass\ndef cost", id="a function among listed members"),
        pytest.param(EVALUATED, "SIZE = 10", "SIZE = 20", id="a constant that generated code names"),
        pytest.param(GLOBALS, "def cost", "def new(): pass\ndef cost", id="a function's globals"),
    ],
)
def test_an_edit_that_only_running_shows_is_caught(project, lib, old, new):
    assert check_edit(project, {"lib.py": lib}, "lib.py", old, new)["outcome"] == "regressed"


def test_the_order_of_imports_counts(project):
    files = {
        "lib.py": "import fast\nimport slow\nfrom backends import COSTS\ndef cost(): return COSTS[0]\n",
        "backends.py": "COSTS = []\n",
        "fast.py": "import backends\nbackends.COSTS.append(10)\n",
        "slow.py": "import backends\nbackends.COSTS.append(90)\n",
    }
    row = check_edit(project, files, "lib.py", "import fast\nimport slow", "import slow\nimport fast")
    assert row["outcome"] == "regressed"


def test_a_screen_clears_what_does_the_same_work_and_says_so(project):
    row = check_edit(project, {"lib.py": SUBCLASSES}, "lib.py", "def cost", "class Other: pass\ndef cost")
    assert (row["outcome"], row["screened"]) == ("unchanged", True)
    assert row["reasons"] == ["Other (lib.py:3) was added, and the benchmark loads this file"]


def test_other_work_at_head_goes_on_to_the_full_test(project):
    lib = "STEPS = 1\ndef cost():\n    for _ in range(STEPS):\n        pass\n    return 10\n"
    row = check_edit(project, {"lib.py": lib}, "lib.py", "STEPS = 1", "STEPS = 9")
    assert (row["outcome"], row.get("screened", False)) == ("unchanged", False)
    assert row["reasons"][-1] == "it is measured in full, because it does another amount of work at head"


def plan_of_edit(project, lib, old, new, suite=TIMED):
    lib = textwrap.dedent(lib)
    project.commit({"perfgate.toml": ASV, "benchmarks/b.py": suite, "lib.py": lib})
    assert project.run("profile").returncode == 0
    project.commit({"lib.py": lib.replace(old, new)})
    [row] = project.plan().rows.values()
    return row


def test_what_only_every_hundredth_call_runs_is_in_the_profile(project):
    lib = """
        PENDING = []
        def flush():
            PENDING.clear()
        def cost():
            PENDING.append(1)
            if len(PENDING) >= 100:
                flush()
        """
    row = plan_of_edit(project, lib, "PENDING.clear()", "PENDING[:] = []")
    assert row["path"] == "measure" and "the benchmark runs it" in row["reasons"][0]


@pytest.mark.parametrize(
    ("source", "path"),
    [
        ("class Dice(random.Random): pass\ndef draw(): return 0.5", "skip"),
        ("def draw(): return random.Random(1).random()", "skip"),
        ("def draw(): return random.random()", "measure"),
        ("def draw(): return random.Random().random()", "measure"),
        ("def draw(): return random.SystemRandom().random()", "measure"),
    ],
)
def test_runs_vary_only_if_unseeded_numbers_are_really_drawn(project, source, path):
    lib = f"import random\n{source}\ndef cost():\n    if draw() > 2:\n        return 111\n"
    row = plan_of_edit(project, lib, "111", "222")
    assert row["path"] == path


def test_a_reason_never_says_that_a_benchmark_runs_what_it_did_not(project):
    lib = """
        import random
        def rare(): return 111
        def cost():
            return rare() if random.random() > 2 else 0
        """
    [reason] = plan_of_edit(project, lib, "111", "222")["reasons"]
    assert reason == "rare (lib.py:2) changed, and the benchmark's runs vary, so another run may call it"
