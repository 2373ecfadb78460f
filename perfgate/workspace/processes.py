"""Starting project code, and making sure that none of it outlives the check."""

import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

MARKER = "PERFGATE_WORKSPACE"
"""In the environment of all that a check starts. A daemon leaves its process group, but keeps this."""
_OWNER = "PERFGATE_OWNER"
_OUTPUT_KEPT = 4000
LARGEST_OUTPUT = 256 << 20
USUAL_TIMEOUT = 900.0
POLL_SECONDS = 0.25
"""Seconds between looks at a running process and the size of its output."""


class Failure(Exception):
    """Project code crashed, hung or could not be loaded."""

    def __init__(self, what: str, output: str = "", whole_output: bytes = b"") -> None:
        super().__init__(what)
        self.output = output
        self.whole_output = whole_output


class HarnessSkip(Exception):
    """The harness itself skipped a benchmark."""


def describe_exit(code: int) -> str:
    if code >= 0:
        return f"exited with code {code}"
    return f"was killed by signal {-code} ({signal.strsignal(-code)})"


def timed_out(seconds: float, key: str) -> str:
    return f"timed out after {seconds:g} s (the config key is '{key}')"


class Log:
    """A file for a process's output. A pipe would need a reader running during the measurement."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._has_overflowed = False
        self.descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND | os.O_TRUNC, 0o600)

    def clear(self) -> None:
        os.ftruncate(self.descriptor, 0)

    def keep_small(self) -> None:
        """A flood must not fill the disk."""
        if os.fstat(self.descriptor).st_size > LARGEST_OUTPUT:
            self._has_overflowed = True
            self.clear()

    def tail(self) -> str:
        start = max(0, os.fstat(self.descriptor).st_size - _OUTPUT_KEPT)
        text = os.pread(self.descriptor, _OUTPUT_KEPT, start).decode(errors="replace").strip()
        return f"…{text}" if start else text

    def whole(self) -> bytes:
        size = os.fstat(self.descriptor).st_size
        if self._has_overflowed or size > LARGEST_OUTPUT:
            raise Failure(
                f"printed over {LARGEST_OUTPUT >> 20} MiB, which is more than perfgate reads results from; "
                "send the rest of its output elsewhere",
                self.tail(),
            )
        return os.pread(self.descriptor, size, 0)

    def close(self) -> None:
        os.close(self.descriptor)
        self._path.unlink(missing_ok=True)


def start(
    command: Sequence[str],
    folder: Path,
    env: Mapping[str, str],
    log: Log,
    pass_fds: Sequence[int] = (),
    stdin: int = subprocess.DEVNULL,
) -> "subprocess.Popen[bytes]":
    try:
        return subprocess.Popen(
            command,
            cwd=folder,
            env=env,
            stdin=stdin,
            stdout=log.descriptor,
            stderr=log.descriptor,
            pass_fds=pass_fds,
            start_new_session=True,
        )
    except OSError as error:
        raise Failure(f"could not start {command[0]}: {error.strerror}") from None


def run(
    command: Sequence[str], folder: Path, env: Mapping[str, str], log_path: Path, timeout: float
) -> bytes:
    """Run a step of the build to its end, and return its output."""
    with contextlib.closing(Log(log_path)) as log:
        process = start(command, folder, env, log)
        try:
            code = process.wait(timeout)
        except BaseException as error:
            signal_group(process.pid)
            process.wait()
            if isinstance(error, subprocess.TimeoutExpired):
                raise Failure(timed_out(timeout, "build_timeout"), log.tail()) from None
            raise
        if code:
            raise Failure(describe_exit(code), log.tail())
        return log.whole()


def signal_group(leader: int, number: int = signal.SIGKILL) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, number)


def wind_up(leader: int, grace: float) -> None:
    """Ask what is left of a process group to end, so that traced processes can write their records."""
    deadline = time.monotonic() + grace
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGTERM)
        while time.monotonic() < deadline:
            time.sleep(0.001)
            os.killpg(leader, 0)


class Strays:
    """The processes of one command or server that leave its process group, as daemons do."""

    def __init__(self) -> None:
        self.environment = {_OWNER: os.urandom(8).hex()}
        self._spared = _running()

    def spare_present(self) -> None:
        self._spared = _running()

    def kill(self) -> None:
        _kill_all(f"{_OWNER}={self.environment[_OWNER]}", self._spared)


def kill_marked(workspace: Path) -> None:
    """Kill every process that was started for this workspace."""
    _kill_all(f"{MARKER}={workspace}", set())


def _kill_all(setting: str, spared: set[int]) -> None:
    entry = os.fsencode(setting)
    for _ in range(50):
        environments = {pid: _environment(pid) for pid in _running() - spared}
        marked = [pid for pid, found in environments.items() if found and entry in found]
        if not marked and None not in environments.values():
            return
        for pid in marked:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.kill(pid, signal.SIGKILL)
        time.sleep(0.002)


def _running() -> set[int]:
    try:
        return {int(name) for name in os.listdir("/proc") if name.isdigit()}
    except OSError:
        return set()


def _environment(pid: int) -> list[bytes] | None:
    """None if it is worth another look: a process shows no environment while it starts a program."""
    try:
        if text := Path(f"/proc/{pid}/environ").read_bytes():
            return text.split(b"\0")
        # This fails for zombies and the kernel's threads, which show none either.
        os.readlink(f"/proc/{pid}/exe")
    except OSError:
        return []
    return None
