"""Labelled rows, which `replay` and full runs produce and `train` consumes."""

from collections.abc import Iterable

from msgspec import Struct


class Example(Struct, kw_only=True):
    base: str
    head: str
    benchmark: str
    indicators: dict[str, float]
    hit: bool


class Rates(Struct, kw_only=True):
    """A rate is None where there was nothing to count."""

    hit_rate: float | None
    dismiss_rate: float | None
    hits: int
    hits_run: int
    others: int
    others_skipped: int


def rates(outcomes: Iterable[tuple[bool, bool]]) -> Rates:
    """From pairs of whether a row is a hit and whether it was run."""
    pairs = [(bool(hit), bool(run)) for hit, run in outcomes]
    hits, hits_run, skipped = (
        sum(hit for hit, _ in pairs),
        pairs.count((True, True)),
        pairs.count((False, False)),
    )
    others = len(pairs) - hits
    return Rates(
        hit_rate=hits_run / hits if hits else None,
        dismiss_rate=skipped / others if others else None,
        hits=hits,
        hits_run=hits_run,
        others=others,
        others_skipped=skipped,
    )
