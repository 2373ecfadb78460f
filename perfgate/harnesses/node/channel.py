"""A Node process, and the named pipes through which it and its workers talk to perfgate."""

import contextlib
import json
import os
import select
import shutil
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from perfgate.errors import PerfgateError
from perfgate.tracers.node.reports import with_preload
from perfgate.workspace import processes
from perfgate.workspace.cores import Stopped
from perfgate.workspace.processes import Failure, Log
from perfgate.workspace.suite_instance import SuiteInstance

SCRIPTS = Path(__file__).with_name("js")
_POLL_SECONDS = 0.02
Message = dict[str, Any]


class Channel:
    """Pipes with names reach a worker that Vitest starts, and can be read without Node's event loop."""

    def __init__(
        self,
        instance: SuiteInstance,
        arguments: Sequence[str],
        folder: Path,
        seed: int,
        env: Mapping[str, str],
    ) -> None:
        workspace = instance.side.workspace
        given = instance.environment(seed) | dict(env)
        if not shutil.which("node", path=given["PATH"]):
            raise PerfgateError(
                f"[benchmarks.{instance.name}] needs node, which is not on PATH. Install Node."
            )
        self.is_closed = False
        self.stop: threading.Event | None = None
        self._buffer = bytearray()
        self._strays = processes.Strays()
        with contextlib.ExitStack() as stack:
            self._folder = pipes = workspace.fresh("pipes")
            pipes.mkdir()
            self.seed_workers(seed)
            self._requests, self._replies = (
                _open_pipe(pipes / name, stack) for name in ("requests", "replies")
            )
            self.log = stack.enter_context(contextlib.closing(Log(workspace.fresh("log"))))
            theirs, self._input = os.pipe()
            stack.callback(os.close, self._input)
            stack.callback(os.close, theirs)
            given |= with_preload(given, SCRIPTS / "seed.cjs") | self._strays.environment
            given |= {"PERFGATE_CHANNEL": str(pipes), "PWD": str(folder), "NO_COLOR": "1"}
            self._process = processes.start(["node", *arguments], folder, given, self.log, stdin=theirs)
            stack.callback(self._end)
            self._closing = stack.pop_all()

    def seed_workers(self, seed: int) -> None:
        """Those that start from now on."""
        (self._folder / "seed").write_text(str(seed))

    def send(self, **request: object) -> None:
        """To whichever worker has offered benchmarks."""
        os.write(self._requests, json.dumps(request).encode())

    def write_input(self, line: str) -> None:
        os.write(self._input, f"{line}\n".encode())

    def receive(self, timeout: float, key: str = "timeout") -> Message:
        """The end of the process is told as that of a worker: by `ended`, with any error."""
        deadline = time.monotonic() + timeout
        while not (end := self._buffer.find(b"\n") + 1):
            if self.stop and self.stop.is_set():
                raise Stopped
            code = self._process.poll()
            if select.select([self._replies], [], [], _POLL_SECONDS if code is None else 0)[0]:
                self._buffer += os.read(self._replies, 1 << 20)
            elif code is not None:
                return {
                    "ended": self.log.tail() if code else "",
                    "how": processes.describe_exit(code),
                    "code": code,
                }
            elif time.monotonic() > deadline:
                raise Failure(processes.timed_out(timeout, key), self.log.tail())
            self.log.keep_small()
        message: Message = json.loads(self._buffer[:end])
        del self._buffer[:end]
        return message

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def _end(self) -> None:
        processes.signal_group(self._process.pid)
        self._process.wait()
        self._strays.kill()

    def close(self) -> None:
        self.is_closed = True
        self._closing.close()


def _open_pipe(path: Path, stack: contextlib.ExitStack) -> int:
    """Opened for both directions, so that it waits for no reader and outlasts each writer."""
    os.mkfifo(path)
    descriptor = os.open(path, os.O_RDWR)
    stack.callback(os.close, descriptor)
    return descriptor
