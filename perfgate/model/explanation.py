"""Where a regressed benchmark spends its time at base and at head. All times are seconds an operation."""

from typing import Literal

from msgspec import Struct

from perfgate.model.plan import Place

ChangeKind = Literal["new", "called more often", "slower per call"]


class CallNode(Struct, kw_only=True, omit_defaults=True):
    """A function under one chain of callers, or a line of the innermost function that is the project's."""

    parent: int
    """Its index in the tree, where parents come first. The root has -1."""
    kind: Literal["function", "line", "library"]
    name: str
    """For a line, its text."""
    path: str = ""
    line: int = 0
    base: float
    head: float
    changed: bool = False


class Step(Struct, kw_only=True):
    """One function on the call path."""

    place: Place
    base: float
    head: float
    kind: ChangeKind | None = None
    calls: tuple[float, float] | None = None
    """At base and at head, from any caller."""
    changed: bool = False
    is_library: bool = False


class Explanation(Struct, kw_only=True):
    metric: str
    """The one to whose measured values the samples are scaled."""
    base: float
    head: float
    samples: tuple[int, int]
    path: list[Step] = []
    """The one that explains most of the slowdown, callers first."""
    tree: list[CallNode] = []
