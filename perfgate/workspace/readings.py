"""What one run of a benchmark gives."""

from typing import NamedTuple, Protocol

from perfgate.probe.counters import Mark, Source

Reading = dict[str, float]
"""One run's value for each metric."""


class Counters(Protocol):
    """Counters of the whole machine, which whoever starts a run's clock reads at both its ends."""

    @property
    def sources(self) -> list[Source]:
        """What another process needs to take marks of its own."""

    def mark(self) -> Mark: ...


class Span(NamedTuple):
    """A process, or a batch of calls in one, between two marks of the counters."""

    first: Mark
    last: Mark
    elapsed: float
    time: float
    """The same stretch as the `time` metric counts it, which tells how many operations it held."""
