"""What a harness hands to the timer or the profiler."""

from __future__ import annotations

from itertools import repeat

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

    Loop = Callable[[int], tuple[float, Any]]


class Skip(Exception):
    """The harness skipped the benchmark."""


class Failed(BaseException):
    """The harness has a report of its own on why the benchmark failed."""


def _nothing() -> None:
    pass


def loop_timed_by(clock: Callable[[], float], call: Callable[[], Any]) -> Loop:
    def loop(number: int) -> tuple[float, Any]:
        start = clock()
        for _ in repeat(None, number - 1):
            call()
        result = call()
        return clock() - start, result

    return loop


class Target:
    def __init__(
        self,
        call: Callable[[], Any],
        *,
        kind: str = "time",
        setup: Callable[[], None] | None = None,
        teardown: Callable[[], None] | None = None,
        number: int = 0,
        unit: str = "",
        collects_garbage: bool = True,
    ) -> None:
        self.call = call
        self.kind = kind
        """`time` and `memory` measure the call; `value` and `self-timed` take what it returns."""
        self.has_setup = setup is not None or teardown is not None
        self.setup = setup or _nothing
        self.teardown = teardown or _nothing
        self.number = number if kind == "time" else 1
        """The calls that one set-up is good for, or 0 for any number."""
        self.unit = unit
        self.collects_garbage = collects_garbage
        self.is_cold = False
        """It asks for one run in each process, with no warm-up."""
        self.has_limited_calls = False
        """It names its number of calls, so a call beyond that may fail through no fault of its own."""
        self.loop: Loop | None = None
        """Makes so many calls, and returns their seconds by a clock of the benchmark's own, and a result."""
        self.timeout: float | None = None
        self.durations: list[float] = []
        """The driver adds the seconds of a call in each untraced run."""


if TYPE_CHECKING:
    Driver = Callable[[Target], Any]
    """Measures or profiles a target, and returns the result of its last call."""
    Case = Callable[[Driver], None]
    """Prepares one benchmark and passes its target to the driver."""


class Listing:
    """What loading a suite found."""

    def __init__(self) -> None:
        self.cases: dict[str, Case] = {}
        self.modules: dict[str, str] = {}
        self.broken: dict[str, str] = {}
        self.skipped: dict[str, str] = {}

    def add(self, name: str, module: str, case: Case) -> None:
        self.cases[name] = case
        self.modules[name] = module
