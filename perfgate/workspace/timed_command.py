"""Runs a shell command once on a side, and reads its time, CPU time and peak memory."""

import contextlib
import ctypes
import os
import re
import shlex
import shutil
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from perfgate.common.threads import in_background
from perfgate.errors import PerfgateError
from perfgate.probe import meters
from perfgate.workspace import processes
from perfgate.workspace.processes import Failure, Log
from perfgate.workspace.readings import Counters, Reading, Span
from perfgate.workspace.suite_instance import SuiteInstance

THROTTLED_SHARE = 0.25
"""The part of the time in which a throttled command may run."""
_THROTTLING_PERIOD = 0.04
_PR_SET_CHILD_SUBREAPER = 36
# A process starts with its parent's size as its peak. So a small shell forks the command and exits,
# perfgate adopts the orphan, and a line on the socket starts the clock and the command together.
_ORPHANING = '(read -r _ <&3; exec sh -c "$1" 3<&-) & echo $! >&3'


class Invocation(NamedTuple):
    line: str
    """For the shell."""
    folder: Path | None = None
    """By default the root of the checkout."""
    env: Mapping[str, str] = {}

    def under(self, tool: Sequence[str], instance: SuiteInstance) -> "Invocation":
        """The same, started by a tool such as a profiler."""
        direct = _direct(self.line, instance.side.environment(instance.suite))
        inner = direct.removeprefix("exec ") if direct != self.line else shlex.join(["sh", "-c", self.line])
        return self._replace(line=f"{shlex.join(tool)} {inner}")


class Finished(NamedTuple):
    reading: Reading
    wall: float
    """Seconds, the wait for a CPU included."""
    output: bytes = b""
    span: Span | None = None
    """If counters were read."""


def with_name(template: str, name: str) -> str:
    """Each placeholder becomes whole words, whether or not it was written in quotes."""
    words = {"name": [name], "jmh": _as_jmh_arguments(name)}
    return re.sub(r"""(["']?)\{(name|jmh)\}\1""", lambda found: shlex.join(words[found[2]]), template)


def _as_jmh_arguments(name: str) -> list[str]:
    """JMH takes a pattern for the method, and an option for each setting that its name has in brackets."""
    method, _, settings = name.partition("(")
    words = [f"^\\Q{method}\\E$"]
    for setting in filter(None, re.split(r", (?=[\w$]+=)", settings.removesuffix(")"))):
        key, _, value = setting.partition("=")
        # A comma would make two values of one, so such a parameter is run with all of its values.
        if "," not in value:
            words += {"threads": ["-t", value], "mode": ["-bm", value]}.get(key, ["-p", setting])
    return words


def refuse_work_tree(instance: SuiteInstance) -> None:
    if f"{instance.side.repo.root}/" in (instance.suite.command or ""):
        raise PerfgateError(
            f"The command of '{instance.name}' holds the path of your work tree, so both sides would "
            "run the same files. Write it relative to the repository's root."
        )


def execute(
    instance: SuiteInstance,
    invocation: Invocation,
    seed: int,
    timeout: float,
    *,
    grace: float = 0,
    keeps_output: bool = False,
    counters: Counters | None = None,
    is_throttled: bool = False,
) -> Finished:
    """Run a command once. What it leaves running is killed, after `grace` seconds to wind up."""
    side = instance.side
    side.prepare()
    folder = invocation.folder or side.root
    strays = processes.Strays()
    env = instance.environment(seed) | {"PWD": str(folder), **invocation.env, **strays.environment}
    ours, theirs = socket.socketpair()
    with ours, theirs, contextlib.closing(Log(side.workspace.fresh("log"))) as log:
        with _adopting_orphans() as can_adopt:
            # dash cannot name a descriptor above 9, so the socket arrives as standard input.
            script = _ORPHANING if can_adopt else 'echo $$ >&3; read -r _ <&3; exec sh -c "$1" 3<&-'
            command = ["sh", "-c", f"exec 3<&0 </dev/null; {script}", "sh", _direct(invocation.line, env)]
            shell = processes.start(command, folder, env, log, stdin=theirs.fileno())
            theirs.close()
            pid = int(ours.recv(32) or shell.pid)
            if can_adopt:
                shell.wait()
        watchdog = _Watchdog(pid, log, timeout)
        try:
            watchdog.start()
            with in_background(partial(_throttle, shell.pid)) if is_throttled else contextlib.nullcontext():
                code, finished = _time(pid, ours, counters)
            watchdog.stop()
            shell.returncode = 0
            if grace:
                processes.wind_up(shell.pid, grace)
        finally:
            watchdog.stop()
            processes.signal_group(shell.pid)
            strays.kill()
        if watchdog.has_expired:
            raise Failure(processes.timed_out(timeout, "timeout"), log.tail())
        output = log.whole() if keeps_output else b""
        if code:
            raise Failure(processes.describe_exit(code), log.tail(), output)
        return finished._replace(output=output)


def _direct(command: str, env: Mapping[str, str]) -> str:
    """Let a lone program replace the shell, so that the readings are the program's own."""
    unquoted = re.sub(r"""'[^']*'|"(\\.|[^"\\])*"|\\.""", "x", command.strip())
    program = unquoted.split()[0]
    is_program = (
        re.fullmatch(r"[\w.+-]*/[\w./+-]+", program)
        or re.match("'/[^']*'( |$)", command)
        or shutil.which(program, path=env["PATH"])
    )
    return f"exec {command.strip()}" if is_program and not re.search(r"[;&|(\n]", unquoted) else command


class _Watchdog(threading.Thread):
    def __init__(self, pid: int, log: Log, timeout: float) -> None:
        super().__init__(daemon=True)
        self._pid, self._log, self._deadline = pid, log, time.monotonic() + timeout
        self._is_over = threading.Event()
        self.has_expired = False

    def run(self) -> None:
        while not self._is_over.wait(min(processes.POLL_SECONDS, self._deadline - time.monotonic())):
            if time.monotonic() >= self._deadline:
                self.has_expired = True
                with contextlib.suppress(ProcessLookupError):
                    os.kill(self._pid, signal.SIGKILL)
                return
            self._log.keep_small()

    def stop(self) -> None:
        self._is_over.set()
        if self.is_alive():
            self.join()


def _throttle(group: int, is_over: threading.Event) -> None:
    while not is_over.wait(_THROTTLING_PERIOD * THROTTLED_SHARE):
        processes.signal_group(group, signal.SIGSTOP)
        is_over.wait(_THROTTLING_PERIOD * (1 - THROTTLED_SHARE))
        processes.signal_group(group, signal.SIGCONT)


def _time(pid: int, trigger: socket.socket, counters: Counters | None) -> tuple[int, Finished]:
    first_mark = counters.mark() if counters else []
    waited_before = meters.scheduler_times(str(pid))[1]
    own_wait = meters.scheduler_times()[1]
    start = time.perf_counter()
    trigger.send(b"\n")
    own_wait_to_start = meters.scheduler_times()[1] - own_wait
    if hasattr(os, "waitid"):
        # Left unreaped, the process still shows how long it waited for a CPU.
        os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
    elapsed = time.perf_counter() - start
    woken_late = meters.scheduler_times()[1] - own_wait - own_wait_to_start
    last_mark = counters.mark() if counters else []
    ran, waited = meters.scheduler_times(str(pid))
    _, status, usage = os.wait4(pid, 0)
    elapsed = elapsed - woken_late if hasattr(os, "waitid") else time.perf_counter() - start
    cpu = usage.ru_utime + usage.ru_stime
    reading = {
        "time": meters.without_queueing(elapsed, waited - waited_before, ran, cpu),
        "cpu": cpu,
        "memory": usage.ru_maxrss * meters.RUSAGE_BYTES,
    }
    span = Span(first_mark, last_mark, elapsed, reading["time"]) if counters else None
    return os.waitstatus_to_exitcode(status), Finished(reading, elapsed, span=span)


@contextlib.contextmanager
def _adopting_orphans() -> Iterator[bool]:
    def adopt(flag: int) -> bool:
        return sys.platform == "linux" and not ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, flag, 0, 0, 0)

    try:
        yield adopt(1)
    finally:
        adopt(0)
