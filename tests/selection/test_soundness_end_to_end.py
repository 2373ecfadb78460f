"""Mutate programs that register, reflect and hand code to libraries. What `--all` catches, `check` does.

Each benchmark reports the steps that it took, so both checks are exact.
"""

import random

import pytest
from testbed.projects import ASV

HEADER = """\
import argparse, dataclasses, enum, functools, inspect, string, sys, typing, unittest
import click, jinja2
THIS = sys.modules[__name__]
"""
# Each is a way to use code, with what a mutation may add at {more}, and the number that it may raise at {n}.
MECHANISMS = [
    (
        "RULES = []\ndef rule(weight):\n    return lambda f: RULES.extend([f] * weight) or f\n"
        "@rule({n})\ndef first(): pass\n{more}",
        "len(RULES)",
        "@rule(3)\ndef second(): pass",
    ),
    (
        "class Plugin:\n    weight = {n}\nclass One(Plugin): pass\n{more}",
        "sum(each.weight for each in Plugin.__subclasses__())",
        "class Two(Plugin): pass",
    ),
    (
        "SEEN = []\nclass Hook:\n    def __init_subclass__(cls, times=1): SEEN.extend([cls] * times)\n"
        "class Early(Hook, times={n}): pass\n{more}",
        "len(SEEN)",
        "class Late(Hook): pass",
    ),
    (
        "def step_one(): return {n}\n{more}",
        "sum(f() for name, f in inspect.getmembers(THIS) if name.startswith('step' + '_'))",
        "def step_two(): return 5",
    ),
    (
        "OPTION_A = {n}\n{more}",
        "sum(getattr(THIS, 'OPTION_' + each, 0) for each in 'AB')",
        "OPTION_B = 5",
    ),
    (
        "@functools.singledispatch\ndef price(value): return {n}\n{more}",
        "price(1)",
        "@price.register\ndef _(value: int): return 50",
    ),
    (
        "@dataclasses.dataclass\nclass Row:\n    a: int = {n}\n{more}",
        "sum(dataclasses.astuple(Row()))",
        "    b: int = 5",
    ),
    (
        "class Colour(enum.Enum):\n    RED = {n}\n{more}",
        "sum(each.value for each in Colour)",
        "    BLUE = 50",
    ),
    (
        "def typed(a: typing.Literal[{n}], {more}): pass",
        "sum(typing.get_args(each)[0] for each in typing.get_type_hints(typed).values())",
        "b: typing.Literal[5]",
    ),
    (
        "class Case(unittest.TestCase):\n    repeats = {n}\n    def test_a(self): pass\n{more}",
        "len(unittest.TestLoader().getTestCaseNames(Case)) * Case.repeats",
        "    def test_b(self): pass",
    ),
    (
        "class Theme:\n    rows = {n}\n{more}",
        "int(jinja2.Template('{{ t.rows + (t.extra or 0) }}').render(t=Theme))",
        "    extra = 5",
    ),
    (
        "@click.command()\n@click.option('--size', default={n})\ndef main(size):\n    'Help.{more}'",
        "len(main.help) + main.params[0].default",
        " And much more of it.",
    ),
    (
        "def scale(a={n}, {more}): pass",
        "sum(each.default for each in inspect.signature(scale).parameters.values())",
        "b=5",
    ),
]
UNUSED = "def spare(): return {n}\n{more}", "1", "SPARE = 5"
MUTANTS = 8


def program(parts):
    """One benchmark for each part, and the module that holds them all."""
    definitions = [
        text.format(n=n, more=extra if has_more else "") for (text, _, extra), n, has_more in parts
    ]
    costs = [f"def cost_{index}(): return {cost}" for index, ((_, cost, _), _, _) in enumerate(parts)]
    return HEADER + "\n".join(definitions + costs) + "\n"


@pytest.mark.parametrize("seed", range(4))
def test_whenever_measuring_everything_finds_a_mutant_slower_so_does_the_gate(project, seed):
    generator = random.Random(seed)
    parts = [(each, 2, False) for each in (*MECHANISMS[seed::4], UNUSED)]
    generator.shuffle(parts)
    suite = "import lib\n" + "".join(f"def track_{n}(): return lib.cost_{n}()\n" for n in range(len(parts)))
    base = project.commit({"perfgate.toml": ASV, "lib.py": program(parts), "benchmarks/b.py": suite})
    assert project.run("profile").returncode == 0
    mutations = [(index, *change) for index in range(len(parts)) for change in ((9, False), (2, True))]
    slower = spared = 0
    for index, number, has_more in generator.sample(mutations, MUTANTS):
        project.git("reset", "-q", "--hard", base)
        mutant = program([*parts[:index], (parts[index][0], number, has_more), *parts[index + 1 :]])
        project.commit({"lib.py": mutant})
        gated, full = project.check(), project.check("--all")
        regressed = {name for name, outcome in full.outcomes.items() if outcome == "regressed"}
        assert {gated.outcomes[name] for name in regressed} <= {"regressed"}, mutant
        slower += bool(regressed)
        spared += sum(
            row["outcome"] == "skipped" or row.get("screened", False) for row in gated.rows.values()
        )
    # Mutants that change nothing, or measuring everything, would prove nothing.
    assert slower >= MUTANTS - 2 and spared >= MUTANTS
