"""Mutate programs that register, reflect and hand code to libraries. What `--all` catches, `check` does.

Each benchmark reports a count, so both checks are exact.
"""

import random

import pytest
from testbed.projects import ASV

LIBRARIES = ("click", "dataclasses", "enum", "functools", "inspect", "jinja2", "typing", "unittest")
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
MUTATIONS = [(9, False), (2, True)]


def module(mechanism, number=2, has_more=False):
    text, cost, more = mechanism
    code = text.format(n=number, more=more if has_more else "") + f"\ndef cost(): return {cost}\n"
    imports = [f"import {name}\n" for name in LIBRARIES if f"{name}." in code]
    return "".join(imports) + "import sys\nTHIS = sys.modules[__name__]\n" + code


@pytest.mark.parametrize("half", range(2))
def test_whenever_measuring_everything_finds_a_mutant_slower_so_does_the_gate(project, half):
    """Each program has a benchmark of its own, so that no mutation is caught for the sake of another."""
    programs = {f"lib{index}": each for index, each in enumerate([*MECHANISMS, UNUSED])}
    suite = "import {0}\ndef track_cost(): return {0}.cost()\n"
    project.commit(
        {"perfgate.toml": ASV}
        | {f"{name}.py": module(each) for name, each in programs.items()}
        | {f"benchmarks/of_{name}.py": suite.format(name) for name in programs}
    )
    generator = random.Random(1)
    mutations = {name: generator.sample(MUTATIONS, 2)[half] for name in programs}
    project.commit({f"{name}.py": module(each, *mutations[name]) for name, each in programs.items()})
    gated, full = project.check().outcomes, project.check("--all").outcomes
    slower = {name for name, outcome in full.items() if outcome == "regressed"}
    assert {name: gated[name] for name in slower} == dict.fromkeys(slower, "regressed")
    # Mutants that change nothing, or measuring everything, would prove nothing.
    assert len(slower) == len(MECHANISMS) and "skipped" in gated.values()
