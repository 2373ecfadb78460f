"""What every harness offers, whether it runs commands or functions."""

import random
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, NamedTuple, Protocol

from perfgate.model.config import Suite
from perfgate.workspace.side import Side

if TYPE_CHECKING:
    from perfgate.metrics.instructions import Counting

Reading = dict[str, float]
"""One run's value for each metric."""


class Trial(NamedTuple):
    """What a first run tells about how to measure a benchmark."""

    seconds: float
    units: dict[str, str]
    number: int = 1
    """The calls in one run, or 0 if any number will do."""
    warm_up: bool = False
    window: float = 0.0
    """The seconds that a run should last at least."""
    higher_is_better: frozenset[str] = frozenset()
    incidental: frozenset[str] = frozenset()
    """Metrics that are measured only if the config names them."""
    keeps_to_itself: bool = False
    """It was seen to use one core, little memory, and nothing that another process could want."""


class Worker(Protocol):
    """One process that runs one benchmark."""

    def trial(self) -> Trial: ...

    def run(self, number: int, seed: int) -> Reading: ...


class Session(Protocol):
    """A suite loaded on one side."""

    runs_per_process: int
    """How many runs one worker can usefully make."""

    @property
    def load_seconds(self) -> float: ...

    def wait_until_loaded(self) -> None: ...

    def worker(self, name: str, timeout: float, seed: int) -> AbstractContextManager[Worker]: ...

    def instructions(self, name: str, counting: "Counting", seed: int, timeout: float) -> float:
        """Those of one operation, from a run of its own."""

    def close(self) -> None: ...


class SuiteInstance(NamedTuple):
    """A suite on a side."""

    side: Side
    name: str
    suite: Suite

    def environment(self, seed: int) -> dict[str, str]:
        """Both sides of a pair get the same seeds. The padding moves the stack, against layout bias."""
        seeded = {"PYTHONHASHSEED": str(seed), "PERFGATE_SEED": str(seed)}
        padding = {"PERFGATE_PADDING": "x" * random.Random(seed).randrange(4096)}
        return seeded | padding | self.side.environment(self.suite)


def new_seed(generator: random.Random) -> int:
    return generator.randrange(1, 2**31)
