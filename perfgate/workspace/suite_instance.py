"""A suite as one side has it."""

import random
from typing import NamedTuple

from perfgate.model.config import Suite
from perfgate.workspace.side import Side


class SuiteInstance(NamedTuple):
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
