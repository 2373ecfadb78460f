"""Watches whether the project draws numbers that will be different in another run."""

from __future__ import annotations

from types import FrameType

from . import seeding
from .origins import Origins, callers, is_standard

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Callable

_DRAWS_FROM_THE_SYSTEM = ("random", "getrandbits", "randbytes")
"""Only `SystemRandom` has these in Python. numpy seeds itself through them."""


class Randomness:
    def __init__(self, origins: Origins) -> None:
        self._origins = origins
        self._has_project_run = self._has_seeded_itself = self._varies = False

    def observer_for(self, frame: FrameType) -> Callable[[FrameType], None] | None:
        code = frame.f_code
        if not self._has_project_run and self._origins.own_path(code.co_filename):
            self._has_project_run = True
            seeding.drawn_from()  # What the harness and its plug-ins drew until now decides nothing.
        if not (code.co_filename.endswith("/random.py") and is_standard(code.co_filename)):
            return None
        if code.co_name == "seed":
            return self._on_seed
        return self._on_entropy if code.co_name in _DRAWS_FROM_THE_SYSTEM else None

    def _on_seed(self, frame: FrameType) -> None:
        if frame.f_locals.get("a") is None:
            self._on_entropy(frame)
        elif (
            frame.f_locals.get("self") is frame.f_globals.get("_inst") and self._origins.asker() == "project"
        ):
            self._varies |= self._has_drawn()
            self._has_seeded_itself = True

    def _on_entropy(self, _: FrameType) -> None:
        if not self._varies and self._origins.asker() == "project":
            # The name of a temporary file decides nothing.
            self._varies = not any(each.f_code.co_filename.endswith("/tempfile.py") for each in callers())

    def _has_drawn(self) -> bool:
        drawn = seeding.drawn_from()
        return bool(drawn - {"random"} if self._has_seeded_itself else drawn)

    def reseed(self, value: int) -> None:
        """As a measurement does before each run."""
        self._varies |= self._has_drawn()
        self._has_seeded_itself = False
        seeding.seed(value)

    def take(self) -> dict[str, bool]:
        varies, self._varies = self._varies or self._has_drawn(), False
        return {"drew_random": varies}
