"""Verdicts made up for tests of how they are shown."""

from perfgate.model.plan import Revision
from perfgate.model.report import Comparison, Report, Row


def report_of(rows, **fields):
    return Report(
        verdict="fail",
        exit_code=1,
        base=Revision("a" * 40, ""),
        head=Revision("b" * 40, ""),
        benchmarks=rows,
        **fields,
    )


def regressed(name, change=0.5, **fields):
    time = Comparison(
        base=0.01, head=0.01 * (1 + change), unit="s", change=change, low=change / 2, high=change * 2,
        outcome="regressed", threshold=0.05, pairs=32, processes=8,
    )  # fmt: skip
    return Row(name=name, outcome="regressed", metrics={"time": time}, **fields)
