"""The output of `bisect`."""

from typing import Literal

from msgspec import Struct

from perfgate.model.report import Comparison

Found = Literal["changed", "same", "undecided", "broken"]


class Probe(Struct, kw_only=True):
    """One paired measurement. Its `change` is that of `commit` over `against`."""

    commit: str
    against: str
    found: Found
    measured: Comparison | None = None
    note: str = ""


class Candidate(Struct):
    commit: str
    subject: str


class Bisection(Struct, kw_only=True):
    version: int = 1
    benchmark: str
    metric: str
    start: str
    end: str
    commits: int
    outcome: Literal["found", "narrowed", "unchanged", "inconclusive"] = "inconclusive"
    conclusion: str = ""
    culprit: str | None = None
    change: float | None = None
    """The culprit's own or, if there is none, that of the whole range."""
    suspects: list[Candidate] = []
    """The culprit, or the commits that could not be told apart."""
    merges: list[str] = []
    """Those through which it came in, outermost first."""
    probes: list[Probe] = []
    label: Literal["real", "noise"] | None = None
    notes: list[str] = []
