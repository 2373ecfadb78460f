"""The output of `run`: raw samples, and what happened to the benchmarks that have none."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from perfgate.model.assertion import AssertionOutcome
from perfgate.model.energy import Power
from perfgate.model.explanation import ChangeKind, Explanation
from perfgate.model.plan import Place, Plan, Since
from perfgate.model.profile import Snapshot
from perfgate.model.samples import Number

Pair = tuple[Number, Number]
"""Base and head, measured back to back."""
Group = Annotated[list[Pair], Meta(min_length=1)]
"""The pairs from one process a side. Only groups are independent of each other."""

Status = Literal["measured", "incomparable", "skipped", "harness-skipped", "new", "removed", "error"]


class Series(Struct):
    unit: str
    groups: list[Group] = []
    higher_is_better: bool = False
    power: Power | None = None
    """For energy that perfgate metered."""
    missing: str | None = None
    """Why a metric that was wanted has no groups."""


class Suspect(Struct, omit_defaults=True):
    """A change that a benchmark runs into."""

    place: Place
    what: str
    seconds: float | None = None
    """The part of the slowdown that the stacks give to it."""
    kind: ChangeKind | None = None
    calls: tuple[float, float] | None = None
    """Of the function in one operation, at base and at head."""
    text: str = ""
    """Of its line at head."""

    @property
    def is_gone(self) -> bool:
        """Then its line is one of base's."""
        return self.what.removeprefix("was ").startswith(("deleted", "removed"))


class Growth(Struct):
    place: Place
    base: int
    head: int


class Pairing(Struct, kw_only=True):
    """Head against a commit before base. It has no series if the two could not be compared."""

    since: Since
    series: dict[str, Series] = {}
    suspects: list[Suspect] = []
    explanation: Explanation | None = None
    culprit: str | None = None
    """The commit that made it regress, if one was found."""


class Measurement(Struct, kw_only=True, omit_defaults=True):
    name: str
    suite: str
    status: Status
    reasons: list[str] = []
    notes: list[str] = []
    output: str = ""
    edited: bool = False
    unpaired: bool = False
    screened: bool = False
    """It does the same work on both sides, and a short look cleared it."""
    series: dict[str, Series] = {}
    alpha: Annotated[float, Meta(ge=1e-30, le=0.5)] = 0.01
    """This benchmark's part of the check's false-alarm budget."""
    caveat: str | None = None
    """Why equal numbers would prove nothing."""
    suspects: list[Suspect] = []
    growth: list[Growth] = []
    explanation: Explanation | None = None
    indicators: dict[str, float | None] = {}
    since: Since = Since()
    accumulated: Pairing | None = None
    """Against the last benchmarked commit, where base does not stand for it."""
    audited: bool = False
    """The predictor would have skipped all that happened since then."""
    drift: Pairing | None = None
    """Against the baseline."""
    seconds: float = 0.0
    """Time spent measuring or, for a skip, an estimate of the time saved."""


class Machine(Struct, frozen=True):
    cpu: str
    cores: int
    system: str
    interpreter: str


class Results(Struct, kw_only=True):
    version: int = 1
    plan: Plan
    shard: int | None = None
    machine: Machine
    seconds: float = 0.0
    listed: list[str] = []
    """Every benchmark found, whichever shard it belongs to."""
    benchmarks: list[Measurement] = []
    assertions: list[AssertionOutcome] = []
    unreached: list[Place] = []
    warnings: list[str] = []
    snapshots: list[Snapshot] = []
    trees_in_use: set[str] = set()
    """The trees of the cached profiles that still hold, which the cache must keep."""
