"""The output of `plan`: what to measure, and why."""

import re
import zlib
from typing import Literal

from msgspec import Struct

from perfgate.model.assertion import AssertionDecision
from perfgate.model.config import Setup


class Revision(Struct, frozen=True):
    commit: str
    tree: str
    uncommitted: bool = False
    """The commit is a stand-in for the work tree."""
    file: str = ""
    """In `compare`, where the results were read. The commit is then theirs, if they name one."""

    @property
    def label(self) -> str:
        if self.file:
            return f"{self.file} ({self.commit[:10]})" if self.commit else self.file
        return "work tree" if self.uncommitted else self.commit[:10]


class Place(Struct, frozen=True):
    path: str
    line: int = 0
    function: str = ""

    def __str__(self) -> str:
        where = f"{self.path}:{self.line}" if self.line else self.path
        # Namesakes, such as overloads, are numbered. The line tells a reader which one is meant.
        name = re.sub(r"#\d+(?=\.|$)", "", self.function) if self.line else self.function
        return f"{clipped(name, 120)} ({where})" if name else where


def clipped(text: str, limit: int) -> str:
    """Without its middle, if need be. Generated code has names of any length."""
    return text if len(text) <= limit else f"{text[: limit // 2]}…{text[1 - limit // 2 :]}"


class Since(Struct, frozen=True):
    """The last commit on which a benchmark was measured, and how far head is past it."""

    commit: str | None = None
    commits: int | None = None
    tree: str = ""
    benchmarked: bool = True
    """False if it has never been measured, and the commit is that of its first profile."""


class Audit(Struct, frozen=True):
    """What full runs have found out about the predictor's skips."""

    checked: int = 0
    missed: int = 0


SelectionPath = Literal["skip", "screen", "measure"]


class Decision(Struct, kw_only=True):
    name: str
    suite: str
    run: bool
    reasons: list[str]
    indicators: dict[str, float | None] = {}
    since: Since = Since()
    seconds: float | None = None
    """An estimate of how long measuring takes."""
    undiscovered: bool = False
    """Stands for the benchmarks of a suite that `run` has yet to list."""
    removed: bool = False
    shard: int | None = None
    path: SelectionPath | None = None
    """`run` is true for the last two. A plan that lacks it measures whatever it runs."""

    def __post_init__(self) -> None:
        if not self.run:
            self.path = "skip"
        elif self.path != "screen":
            self.path = "measure"


class Plan(Struct, kw_only=True):
    version: int = 1
    id: str = ""
    origin: str = ""
    """The workflow run that it was made for."""
    base: Revision
    head: Revision
    full: bool = False
    """Measure every benchmark, affected or not."""
    scheduled: bool = False
    """Trust no cached profile, audit the skips, and judge by the baseline."""
    catches_up: bool = False
    """Also measure what earlier commits affected, where no run has measured it since."""
    only: dict[str, str] = {}
    """If any, just these benchmarks, each with its suite, are measured."""
    keywords: list[str] = []
    """If any, the benchmarks whose names match none of them are left out."""
    audit: Audit = Audit()
    shards: int = 0
    benchmarks: list[Decision] = []
    assertions: list[AssertionDecision] = []
    unreached: list[Place] = []
    warnings: list[str] = []
    setup: Setup

    @property
    def due(self) -> bool:
        return any(each.run for each in self.benchmarks) or any(each.run for each in self.assertions)


class Shard:
    """One machine's part of a plan. Without an index, the whole plan."""

    def __init__(self, plan: Plan, index: int | None) -> None:
        self.index = index
        self.count = 1 if index is None else max(plan.shards, 1)
        self._assigned = {each.name: each.shard for each in plan.benchmarks if each.shard is not None}

    def owns(self, name: str) -> bool:
        # Names that the plan did not place are dealt by a hash on which all shards agree.
        place = self._assigned.get(name, zlib.crc32(name.encode()) % self.count)
        return self.index is None or place == self.index
