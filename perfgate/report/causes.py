"""Why benchmarks regressed, in the words that every format shares. Those with one cause are told of once."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from perfgate.common.text import without_parameters
from perfgate.model.explanation import ChangeKind, Step
from perfgate.model.report import Row
from perfgate.model.results import Suspect
from perfgate.report import wording

_STEPS_SHOWN = 6
_FEWEST_TO_FOLD = 3


@dataclass
class Cause:
    rows: list[Row] = field(default_factory=list)

    @property
    def example(self) -> Row:
        """The worst row that has a call path."""
        return next((row for row in self.rows if row.explanation and row.explanation.path), self.rows[0])

    @property
    def names(self) -> list[tuple[str, int]]:
        """Each with the number of cases that it stands for."""
        return [(name_of(cases), len(cases)) for cases in by_benchmark(self.rows, 2)]

    @property
    def remarks(self) -> list[tuple[str, str]]:
        """Each once, with the name of its row unless all have it."""
        rows_of: dict[str, list[str]] = {}
        for row in self.rows:
            for remark in wording.remarks(row):
                rows_of.setdefault(remark, []).append(row.name)
        return [
            (name, remark)
            for remark, names in rows_of.items()
            for name in ([""] if len(names) == len(self.rows) else names)
        ]

    @property
    def steps(self) -> list[Step | None]:
        """The call path. None stands for the steps that are left out of a long one."""
        path = self.example.explanation.path if self.example.explanation else []
        own = [at for at, step in enumerate(path) if not step.is_library]
        changed = [at for at, step in enumerate(path) if step.changed]
        first = [each.place for each in self.example.suspects[:1]]
        suspected = [at for at in changed if path[at].place in first]
        by_worth = [0, *suspected[:1], *own[-1:], len(path) - 1, *reversed(changed), *reversed(own)]
        kept = list(dict.fromkeys([*by_worth, *range(len(path))]))[:_STEPS_SHOWN]
        # A gap of one saves nothing.
        kept += [at for at in range(len(path)) if at - 1 in kept and at + 1 in kept]
        return [step if at in kept else None for at, step in enumerate(path) if at in kept or at - 1 in kept]


def grouped(rows: Iterable[Row]) -> list[Cause]:
    """Of the rows that have something to explain, by their first suspect or else by all that they say."""
    causes: dict[object, Cause] = {}
    for row in rows:
        if row.suspects:
            key: object = row.suspects[0].place
        elif row.output or row.explanation or wording.remarks(row):
            key = (*wording.remarks(row), row.explanation and without_parameters(row.name))
        else:
            continue
        causes.setdefault((row.outcome, row.output, key), Cause()).rows.append(row)
    return list(causes.values())


def by_benchmark(rows: Iterable[Row], fewest: int = _FEWEST_TO_FOLD) -> list[list[Row]]:
    """The cases of one benchmark that ended alike, where there are enough of them. The worst comes first."""
    groups: dict[tuple[str, str], list[Row]] = {}
    for row in rows:
        groups.setdefault((without_parameters(row.name), wording.outcome(row)), []).append(row)
    return [
        part
        for cases in groups.values()
        for part in ([cases] if len(cases) >= fewest else [[r] for r in cases])
    ]


def name_of(cases: Sequence[Row]) -> str:
    return without_parameters(cases[0].name) if len(cases) > 1 else cases[0].name


def finding(suspect: Suspect, row: Row) -> str:
    """What follows a suspect's place in a sentence."""
    if not (suspect.seconds and row.explanation and row.explanation.head > row.explanation.base):
        return suspect.what
    share = suspect.seconds / (row.explanation.head - row.explanation.base)
    part = "all" if share > 0.95 else f"about {round(share * 20) / 20:.0%}"
    how = f" It is {kind(suspect.kind, suspect.calls)}." if suspect.kind and suspect.what != "added" else ""
    what = "is new" if suspect.what == "added" else suspect.what
    joint = ". That" if ", and " in what else ", and"
    return f"{what}{joint} explains {part} of the slowdown.{how}".removesuffix(".")


def kind(change: ChangeKind | None, calls: tuple[float, float] | None) -> str:
    if change == "called more often" and calls:
        return f"called more often: {_number(calls[1])} times, up from {_number(calls[0])}"
    return change or ""


def _number(calls: float) -> str:
    return f"{calls:,.0f}" if calls >= 10 else f"{calls:.2g}"


def remark_on(step: Step) -> str:
    """Every caller of a slow function is slower per call, so that is said only of one that changed."""
    return kind(step.kind, step.calls) if step.changed or step.kind != "slower per call" else ""
