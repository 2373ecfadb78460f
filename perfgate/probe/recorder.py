"""Records a process and its Python children in phases, each written to a file of its own.

A phase leaves `ID.open` when it begins and `ID.json` when it ends, so a process that was killed shows.
"""

from __future__ import annotations

import atexit
import json
import os
import signal
import sys
import time

from . import meters, seeding
from .effects import Effects
from .sampler import Sampler
from .tracer import Tracer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

_VARIABLE = "PERFGATE_TRACE"


def record_this_process() -> None:
    settings = json.loads(os.environ[_VARIABLE])
    recorder = Recorder(settings)
    recorder.is_new_program = True
    recorder.end_on_sigterm()
    recorder.begin(settings["phase"])


class Recorder:
    def __init__(self, settings: dict[str, Any]) -> None:
        self._settings = settings
        self._tracer = Tracer(settings["roots"])
        self._effects = Effects(self._tracer)
        self._sampler: Sampler | None = None
        self._phase = self._file = ""
        self.is_new_program = False
        self.long_run: float = settings.get("long_run", float("inf"))
        atexit.register(self.end)
        os.register_at_fork(after_in_child=self._restart_in_child)
        plain_exit = os._exit

        def end_and_exit(status: int) -> NoReturn:
            try:
                self.end()
            finally:
                plain_exit(status)

        os._exit = end_and_exit

    def begin(self, phase: str) -> None:
        """End the current phase and start another. Only `sample` runs without the tracer."""
        self.end()
        self._phase = phase
        self._file = os.path.join(self._settings["folder"], f"{os.getpid()}-{time.monotonic_ns()}")
        with open(self._file + ".open", "w"):
            pass
        os.environ[_VARIABLE] = json.dumps({**self._settings, "phase": phase})
        if phase == "sample":
            self._sampler = Sampler(self._tracer.own_path)
        else:
            self._tracer.start()
            self._effects.active = True

    def rename_phase(self, phase: str) -> None:
        self._phase = phase

    def end(self) -> None:
        if not self._phase:
            return
        phase, self._phase = self._phase, ""
        self._effects.active = False
        # An error inside the tracer, such as hitting the recursion limit, removes it without a word.
        lost = phase != "sample" and sys.gettrace() is not self._tracer.on_call
        self._tracer.stop()
        record = {
            **self._effects.take(),
            "phase": phase,
            **({"code": self._sampler.stop()} if self._sampler else self._tracer.take()),
            "drew_random": seeding.was_drawn_from(),
            "files": meters.module_files(),
            "program": (getattr(sys, "argv", None) or [""])[0] if self.is_new_program else None,
        }
        if lost:
            record["gaps"].append("the tracer was switched off while it ran")
        self._sampler, self.is_new_program = None, False
        with open(self._file + ".open", "w") as file:
            json.dump(record, file)
        os.rename(self._file + ".open", self._file + ".json")

    def end_on_sigterm(self) -> None:
        """Leaving `with Pool()` terminates the workers, whose counts would be lost."""

        def end_and_die(number: int, _: object) -> None:
            signal.signal(number, signal.SIG_IGN)
            if not self._phase and os.path.exists(self._file + ".open"):
                return  # It is writing its record, on the way out.
            self.end()
            signal.signal(number, signal.SIG_DFL)
            os.kill(os.getpid(), number)

        if signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
            signal.signal(signal.SIGTERM, end_and_die)

    def _restart_in_child(self) -> None:
        if self._phase:
            phase, self._phase = self._phase, ""
            self._effects.active = self.is_new_program = False
            self._tracer.stop()
            self._tracer.take()
            self._effects.take()
            self._sampler = None
            self.end_on_sigterm()
            self.begin(phase)
