"""What a check had decided when it was interrupted."""

from perfgate.model.config import Config
from perfgate.model.results import Measurement


class Interrupted(KeyboardInterrupt):
    def __init__(self, decided: list[Measurement], waiting: int, policy: Config) -> None:
        super().__init__()
        self.decided = decided
        self.policy = policy
        self.waiting = waiting
        """The benchmarks that were listed and not yet decided."""
