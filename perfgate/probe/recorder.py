"""Records a process and its Python children, phase by phase.

A recording leaves `ID.open` when it begins and `ID.json` when it ends, so a process that was killed shows.
"""

from __future__ import annotations

import atexit
import json
import os
import signal
import sys
import time
from types import FrameType

from . import meters
from .effects import Effects
from .origins import Origins
from .package_use import PackageUse
from .randomness import Randomness
from .reflection import Reflection
from .sampler import Sampler
from .tracer import Tracer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable, NoReturn

_VARIABLE = "PERFGATE_TRACE"
_UNTRACED_PHASES = ("sample", "untraced")


def record_this_process() -> None:
    settings = json.loads(os.environ[_VARIABLE])
    recorder = Recorder(settings)
    recorder.is_new_program = True
    recorder.end_on_sigterm()
    recorder.begin(settings["phase"])


class Recorder:
    def __init__(self, settings: dict[str, Any]) -> None:
        self._settings = settings
        self._origins = origins = Origins(settings["roots"])
        self._reflection, self._packages = Reflection(origins), PackageUse(origins)
        self._randomness = Randomness(origins)
        self.tracer = Tracer(origins, self._observer_for)
        self._effects = Effects(origins, self.tracer.note_execution)
        self._sampler: Sampler | None = None
        self._records: list[dict[str, Any]] = []
        self._phase = self._file = ""
        self.is_new_program = self._is_changing_phase = self._is_terminated = False
        atexit.register(self.end)
        os.register_at_fork(after_in_child=self._restart_in_child)
        plain_exit = os._exit

        def end_and_exit(status: int) -> NoReturn:
            try:
                self.end()
            finally:
                plain_exit(status)

        os._exit = end_and_exit

    def _observer_for(self, frame: FrameType) -> Callable[[FrameType], None] | None:
        """Each is asked, and no code interests two of them."""
        found = [each.observer_for(frame) for each in (self._reflection, self._packages, self._randomness)]
        return next(filter(None, found), None)

    def begin(self, phase: str, seed: int | None = None) -> None:
        """End the current phase and start another."""
        self._without_interruption(self._begin, phase, seed)

    def _begin(self, phase: str, seed: int | None) -> None:
        was_traced = bool(self._phase) and self._phase not in _UNTRACED_PHASES
        if self._phase:
            self._records.append(self._end_phase())
        else:
            self._file = os.path.join(self._settings["folder"], f"{os.getpid()}-{time.monotonic_ns()}")
            with open(self._file + ".open", "w"):
                pass
        if seed is not None:
            self._randomness.reseed(seed)
        self._phase = phase
        os.environ[_VARIABLE] = json.dumps({**self._settings, "phase": phase})
        if phase in _UNTRACED_PHASES:
            self._reflection.pause()
            self._packages.pause()
            self._sampler = Sampler(self._origins.own_path) if phase == "sample" else None
            return
        if not was_traced:
            self._reflection.resume()
            self._packages.resume()
        self.tracer.start(phase)
        self._effects.active = True

    def _end_phase(self) -> dict[str, Any]:
        self._effects.active = False
        is_intact = self.tracer.stop()
        record = {"phase": self._phase, **self._effects.take(), **self.tracer.take()}
        if self._phase in _UNTRACED_PHASES:
            record = {"phase": "sample", "code": self._sampler.stop() if self._sampler else []}
        elif not is_intact:
            record["gaps"].append("the tracer was switched off while it ran")
        self._phase, self._sampler = "", None
        return record

    def _take(self) -> list[dict[str, Any]]:
        """A record for each phase, and one of what holds for them all."""
        records, self._records = [*self._records, self._end_phase()], []
        whole = {**self._reflection.take(), **self._packages.take(), **self._randomness.take()}
        program = (getattr(sys, "argv", None) or [""])[0] if self.is_new_program else None
        self.is_new_program = False
        if all(record["phase"] == "sample" for record in records):
            return records
        return [*records, {"phase": "all", **whole, "files": meters.module_files(), "program": program}]

    def end(self) -> None:
        self._without_interruption(self._end)

    def _end(self) -> None:
        if self._phase:
            records = self._take()
            with open(self._file + ".open", "w") as file:
                file.write(json.dumps(records))
            os.rename(self._file + ".open", self._file + ".json")

    def end_on_sigterm(self) -> None:
        """Leaving `with Pool()` terminates the workers, whose counts would be lost."""
        if signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
            signal.signal(signal.SIGTERM, self._on_sigterm)
        if signal.getsignal(signal.SIGURG) == signal.SIG_DFL:
            signal.signal(signal.SIGURG, lambda *_: None)  # By which the sampler wakes a worker.

    def _on_sigterm(self, *_: object) -> None:
        self._is_terminated = True
        if not self._is_changing_phase:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            self._end()
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            os.kill(os.getpid(), signal.SIGTERM)

    def _without_interruption(self, step: Callable[..., object], *args: object) -> None:
        """A record taken in the middle of a step would be incomplete, so SIGTERM waits for its end."""
        self._is_changing_phase = True
        try:
            step(*args)
        finally:
            self._is_changing_phase = False
        if self._is_terminated:
            self._on_sigterm()

    def _restart_in_child(self) -> None:
        if phase := self._phase:
            self._without_interruption(self._take)  # The parent reports that.
            self.end_on_sigterm()
            self.begin(phase)
