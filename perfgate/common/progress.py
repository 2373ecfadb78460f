"""How long work reports on itself."""


class Progress:
    """Told what is going on. This one keeps quiet."""

    def step(self, text: str, done: int = 0, total: int = 0) -> None:
        """Work has moved on."""

    def warn(self, text: str) -> None:
        """The user should know this before the work is over."""
