"""What every tracer is, and the trace that it gives."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

from perfgate.common.checks import Check
from perfgate.model.profile import Cost, Profile
from perfgate.workspace.suite_instance import SuiteInstance

SEED = 1
"""Of traced runs. Fixed, so that the same code gives the same count of work."""
GRACE = 1.0
"""Seconds for traced processes to write their records."""
Subject = TypeVar("Subject")


class Frame(NamedTuple):
    """A function. The repository's have the path, name and first line that profiles give them.

    Others are as the sampler spells them, with line 0 where it knows none.
    """

    path: str
    function: str
    line: int


class Stack(NamedTuple):
    frames: tuple[Frame, ...]
    """Callers first, with those in libraries."""
    weight: float
    """Seconds or samples: its part of the sum over one tracer's stacks is its share of the time."""
    charged: tuple[Frame, ...] = ()
    """The repository's function whose own time this is, if any. Several, if a bare name fits them all."""
    lines: tuple[int, ...] = ()
    """For each frame: 0 in a library, and in the repository the line that was running, or `UNKNOWN_LINE`."""


UNKNOWN_LINE = -1
CallCounts = Mapping[tuple[str, str], float]
"""In one operation, by the path and name of a function of the repository."""
_UNCOUNTED: CallCounts = {}


class StackSamples(NamedTuple):
    """The stacks of one benchmark, taken at length to explain a regression."""

    stacks: Sequence[Stack] = ()
    size: int = 0
    """The number of samples."""
    calls: CallCounts = _UNCOUNTED

    @staticmethod
    def of_counts(stacks: Iterable[Stack], calls: CallCounts = _UNCOUNTED) -> "StackSamples":
        """From stacks whose weights are numbers of samples."""
        stacks = list(stacks)
        return StackSamples(stacks, round(sum(each.weight for each in stacks)), calls)


@dataclass
class Trace:
    """What was seen of one benchmark. Only the profile is stored."""

    profile: Profile
    stacks: dict[str, list[Stack]] = field(default_factory=dict)
    """By tracer. Each samples the whole run, so the weights of two do not add up."""
    explained: set[str] = field(default_factory=set)
    """The products of the build that the profile traces to their sources, by their names in the checkout."""
    calls: CallCounts = field(default_factory=dict)

    def add(self, other: "Trace") -> None:
        """Take in the trace of another language in the same benchmark."""
        self.profile.add(other.profile)
        self.stacks |= other.stacks
        self.explained |= other.explained


class Tracer(ABC, Generic[Subject]):
    """Traces one kind of code. Its subject is what it needs from a harness to trace one benchmark."""

    def __init__(self, instance: SuiteInstance) -> None:
        self.instance = instance

    @staticmethod
    def checks() -> Iterable[Check]:
        """For `doctor`: what it can do on this machine."""
        return ()

    @abstractmethod
    def trace(self, subject: Subject, /) -> Trace:
        """Raises Failure if the benchmark does."""


def function_costs(work: Mapping[Frame, float], stacks: Sequence[Stack]) -> dict[str, dict[str, Cost]]:
    """Each function's work and share of the time, by file and name."""
    # Where the sampler caught nothing, work is the best guide to time.
    shares = _shares(stacks) or _shares([Stack((each,), amount, (each,)) for each, amount in work.items()])
    costs: dict[str, dict[str, Cost]] = {}
    for frame in dict.fromkeys([*work, *shares]):
        cost = Cost(round(work.get(frame, 0)), round(shares.get(frame, 0.0), 4), frame.line)
        costs.setdefault(frame.path, {})[frame.function] = cost
    return costs


def _shares(stacks: Sequence[Stack]) -> dict[Frame, float]:
    total = sum(stack.weight for stack in stacks)
    if not total:
        return {}
    shares = defaultdict[Frame, float](float)
    for stack in stacks:
        for frame in stack.charged:
            shares[frame] += stack.weight / total
    return shares
