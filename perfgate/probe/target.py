"""What a harness hands to the timer or the profiler."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable


class Skip(Exception):
    """The harness skipped the benchmark."""


class Failed(BaseException):
    """The harness has a report of its own on why the benchmark failed."""


def _nothing() -> None:
    pass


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
