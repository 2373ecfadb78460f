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
_OUTPUT_KEPT = 4000
_OUTPUT_READ = 256 << 20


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
        self.descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND | os.O_TRUNC, 0o600)

    def clear(self) -> None:
        os.ftruncate(self.descriptor, 0)

    def tail(self) -> str:
        start = max(0, os.fstat(self.descriptor).st_size - _OUTPUT_KEPT)
        return (
            "…" * bool(start)
            + os.pread(self.descriptor, _OUTPUT_KEPT, start).decode(errors="replace").strip()
        )

    def whole(self) -> bytes:
        """All of it, or of a flood the end, where results are."""
        size = os.fstat(self.descriptor).st_size
        return os.pread(self.descriptor, min(size, _OUTPUT_READ), max(0, size - _OUTPUT_READ))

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
            time.sleep(0.01)
            os.killpg(leader, 0)


def kill_marked(workspace: Path) -> None:
    """Kill every process that was started for this workspace."""
    entry = os.fsencode(f"{MARKER}={workspace}")
    for _ in range(50):
        marked = [folder for folder in Path("/proc").glob("[0-9]*") if entry in _environment(folder)]
        if not marked:
            return
        for folder in marked:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.kill(int(folder.name), signal.SIGKILL)
        time.sleep(0.01)


def _environment(process: Path) -> list[bytes]:
    try:
        return (process / "environ").read_bytes().split(b"\0")
    except OSError:
        return []
