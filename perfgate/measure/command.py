"""The harness for any shell command: each run is a process."""

import contextlib
import ctypes
import os
import re
import shutil
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator, Mapping

from perfgate.errors import PerfgateError
from perfgate.measure import processes
from perfgate.measure.harness import Placement, Reading, Trial
from perfgate.measure.processes import Failure, Log
from perfgate.probe import meters

UNITS = {"time": "s", "cpu": "s", "memory": "B"}
_PR_SET_CHILD_SUBREAPER = 36
# A process starts with its parent's size as its peak. So a small shell forks the command and exits,
# perfgate adopts the orphan, and a line on the socket starts the clock and the command together.
_ORPHANING = '(read -r _ <&3; exec sh -c "$1" 3<&-) & echo $! >&3'


class CommandHost:
    runs_per_process = 1
    load_seconds = 0.0

    def __init__(self, placement: Placement) -> None:
        if f"{placement.side.repo.root}/" in (placement.suite.command or ""):
            raise PerfgateError(
                f"The command of '{placement.name}' holds the path of your work tree, so both sides would "
                "run the same files. Write it relative to the repository's root."
            )
        self._placement = placement

    def wait_until_loaded(self) -> None:
        self._placement.side.prepare()

    @contextlib.contextmanager
    def worker(self, name: str, timeout: float, seed: int) -> Iterator["_CommandWorker"]:
        yield _CommandWorker(self._placement, timeout, seed)

    def close(self) -> None:
        """Nothing stays loaded between runs."""


class _CommandWorker:
    def __init__(self, placement: Placement, timeout: float, seed: int) -> None:
        self._placement = placement
        self._timeout = timeout
        self._seed = seed

    def trial(self) -> Trial:
        return Trial(self.run(1, self._seed)["time"], UNITS)

    def run(self, number: int, seed: int) -> Reading:
        return run_command(self._placement, self._placement.environment(seed), self._timeout)


def run_command(placement: Placement, env: Mapping[str, str], timeout: float, grace: float = 0) -> Reading:
    """Run the command once. What it leaves running is killed, after `grace` seconds to wind up."""
    side = placement.side
    side.prepare()
    ours, theirs = socket.socketpair()
    with ours, theirs, contextlib.closing(Log(side.workspace.fresh("log"))) as log:
        with _adopting_orphans() as can_adopt:
            # dash cannot name a descriptor above 9, so the socket arrives as standard input.
            script = _ORPHANING if can_adopt else 'echo $$ >&3; read -r _ <&3; exec sh -c "$1" 3<&-'
            command = [
                "sh",
                "-c",
                f"exec 3<&0 </dev/null; {script}",
                "sh",
                _direct(placement.suite.command or "", env),
            ]
            shell = processes.start(command, side.root, env, log, stdin=theirs.fileno())
            theirs.close()
            pid = int(ours.recv(32) or shell.pid)
            if can_adopt:
                shell.wait()
        expired = threading.Event()
        watchdog = threading.Timer(timeout, _expire, (expired, pid))
        try:
            watchdog.start()
            code, reading = _time(pid, ours)
            shell.returncode = 0
            if grace:
                processes.wind_up(shell.pid, grace)
        finally:
            watchdog.cancel()
            processes.signal_group(shell.pid)
        if expired.is_set():
            raise Failure(processes.timed_out(timeout, "timeout"), log.tail())
        if code:
            raise Failure(processes.describe_exit(code), log.tail())
        return reading


def _direct(command: str, env: Mapping[str, str]) -> str:
    """Let a lone program replace the shell, so that the readings are the program's own."""
    unquoted = re.sub(r"""'[^']*'|"(\\.|[^"\\])*"|\\.""", "x", command.strip())
    program = unquoted.split()[0]
    is_program = re.fullmatch(r"[\w.+-]*/[\w./+-]+", program) or shutil.which(program, path=env["PATH"])
    return f"exec {command.strip()}" if is_program and not re.search(r"[;&|(\n]", unquoted) else command


def _expire(expired: threading.Event, pid: int) -> None:
    expired.set()
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, signal.SIGKILL)


def _time(pid: int, trigger: socket.socket) -> tuple[int, Reading]:
    waited_before = meters.scheduler_times(str(pid))[1]
    own_wait = meters.scheduler_times()[1]
    start = time.perf_counter()
    trigger.send(b"\n")
    own_wait_to_start = meters.scheduler_times()[1] - own_wait
    if hasattr(os, "waitid"):
        # Left unreaped, the process still shows how long it waited for a CPU.
        os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
    wall = time.perf_counter() - start
    woken_late = meters.scheduler_times()[1] - own_wait - own_wait_to_start
    ran, waited = meters.scheduler_times(str(pid))
    _, status, usage = os.wait4(pid, 0)
    wall = wall - woken_late if hasattr(os, "waitid") else time.perf_counter() - start
    cpu = usage.ru_utime + usage.ru_stime
    return os.waitstatus_to_exitcode(status), {
        "time": meters.without_queueing(wall, waited - waited_before, ran, cpu),
        "cpu": cpu,
        "memory": usage.ru_maxrss * meters.RUSAGE_BYTES,
    }


@contextlib.contextmanager
def _adopting_orphans() -> Iterator[bool]:
    def adopt(flag: int) -> bool:
        return sys.platform == "linux" and not ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, flag, 0, 0, 0)

    try:
        yield adopt(1)
    finally:
        adopt(0)
