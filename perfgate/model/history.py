"""What the history holds of one benchmark on one commit, and the series that are made of it."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from perfgate.model.samples import Number

UNNAMED = "\0"
"""Begins what stands in for the commit of a row that has none. No output shows it."""
PAIRED = "paired"
"""Stands for the machine of a stretch that is built from ratios, which hold on any machine."""


class Ratio(Struct, kw_only=True, omit_defaults=True, gc=False):
    """A commit measured in pairs with an earlier one. `change`, `low` and `high` are head / base - 1."""

    against: str
    base: Number
    head: Number
    change: Number
    low: Number
    high: Number
    threshold: Annotated[float, Meta(ge=0)] = 0.05
    decided: bool = False
    """The gate called it a regression or an improvement."""


class Observation(Struct, kw_only=True, omit_defaults=True, gc=False):
    """One metric of one benchmark in one run. A failure has no value, and need not name a metric."""

    benchmark: str
    metric: str = ""
    unit: str = ""
    higher_is_better: bool = False
    commit: str = ""
    time: float | None = None
    """Of the commit, in seconds since 1970."""
    value: Number | None = None
    low: float | None = None
    high: float | None = None
    """The quartiles, where the samples are not kept."""
    samples: tuple[Number, ...] = ()
    failure: str = ""
    machine: str = ""
    environment: str = ""
    version: str = ""
    """When it changes, the benchmark has been edited."""
    live: bool = False
    """perfgate measured it, so its ratios count, and not its machine."""
    ratios: tuple[Ratio, ...] = ()
    edit: Literal["", "compared", "incomparable"] = ""
    """The change edits the benchmark, and one version of it ran on both sides, or each side's own."""
    accepted: bool = False


class Observations(Struct, kw_only=True):
    """An import in the store, and the JSON that `history export` writes."""

    version: int = 1
    source: str = ""
    observations: list[Observation]


class Point(Struct, kw_only=True, gc=False):
    """All that was measured on one commit. Without a value it is a gap."""

    commit: str = ""
    place: int
    """Its commit's rank among all the commits of the history."""
    time: float | None = None
    value: float | None = None
    low: float | None = None
    high: float | None = None
    """The interval of a ratio, or else the quartiles of the samples."""
    failure: str = ""
    machine: str = ""
    environment: str = ""
    unit: str = ""
    paired: bool = False
    """The value is a level times a ratio."""
    stretch: int = 0
    """Only points of one stretch can be compared."""


class Break(Struct, kw_only=True):
    benchmark: str
    metric: str
    index: int
    commit: str | None
    reason: str


class Finding(Struct, kw_only=True):
    """A lasting change of one series. `change`, `low` and `high` are after / before - 1."""

    benchmark: str
    metric: str
    index: int
    """The first point of the new level, counted from 0."""
    commit: str | None
    start: str | None
    end: str | None
    """The cause lies in start..end."""
    places: tuple[int, int]
    """Those of start and end."""
    time: float | None = None
    before: float
    after: float
    unit: str = ""
    change: float
    low: float | None = None
    high: float | None = None
    direction: Literal["regressed", "improved"] = "regressed"
    method: Literal["paired", "series"] = "series"
    """Measured in pairs, or found in the series of values."""
    z_score: float = 0.0
    """The size, in standard deviations of the noise."""
    machine: str = ""
    environment: str = ""
    accepted: bool = False
    """The gate's acceptance covers it."""


class Track(Struct, kw_only=True):
    """One metric of one benchmark through time."""

    benchmark: str
    metric: str
    unit: str = ""
    higher_is_better: bool = False
    points: list[Point] = []
    breaks: list[Break] = []
    findings: list[Finding] = []
