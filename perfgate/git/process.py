"""Running git, and saying what to do when it fails."""

import contextlib
import os
import re
import signal
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from perfgate.errors import PerfgateError

LOCATION_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR")
"""Set inside git hooks, where they would point every git command at the user's checkout."""
_NEUTRAL = {
    "color.ui": "false",
    "color.grep": "false",
    "core.fsmonitor": "",
    "core.hooksPath": os.devnull,
    "core.safecrlf": "false",
    "core.splitIndex": "false",
    "i18n.logOutputEncoding": "UTF-8",
    "log.showSignature": "false",
    "push.gpgSign": "false",
    "push.recurseSubmodules": "no",
    "submodule.recurse": "false",
}
"""What users set for their own work, and would change git's answers or run their programs."""
_FIXES = {
    r"No space left|Out of diskspace|quota exceeded|File too large|unable to write": (
        "Free some space for the repository and for TMPDIR, and run this again."
    ),
    r"git-lfs.*not found": "This repository needs Git LFS. Install git-lfs.",
    r"filter lfs failed": "Fetch the LFS files of both commits with `git lfs fetch origin BASE HEAD`.",
    r"promisor remote": "This is a partial clone, which needs its remote for this. Check the connection.",
}


class GitError(PerfgateError):
    """Git answered with a failure. A git that was killed gave no answer, and raises PerfgateError."""


def environment(extra: Mapping[str, str]) -> dict[str, str]:
    env = {name: value for name, value in os.environ.items() if name not in LOCATION_VARIABLES}
    env |= {"LC_ALL": "C", "GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", **extra}
    return env | configuring(env, _NEUTRAL.items())


def configuring(env: Mapping[str, str], settings: Iterable[tuple[str, str]]) -> dict[str, str]:
    """The variables that add settings to those in `env`. Nothing is written to any config file."""
    added: dict[str, str] = {}
    for index, (key, value) in enumerate(settings, int(env.get("GIT_CONFIG_COUNT") or 0)):
        added |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
        added["GIT_CONFIG_COUNT"] = str(index + 1)
    return added


def start(
    args: Sequence[str], folder: Path, env: Mapping[str, str], stderr: int = subprocess.PIPE
) -> "subprocess.Popen[bytes]":
    try:
        return subprocess.Popen(
            ["git", *args], cwd=folder, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=stderr
        )
    except FileNotFoundError:
        raise PerfgateError("git is not installed, or not on PATH. Install git 2.31 or later.") from None


def run(
    args: Sequence[str], folder: Path, env: Mapping[str, str], stdin: bytes, timeout: float | None
) -> bytes:
    with start(args, folder, env) as process:
        try:
            output, said = process.communicate(stdin, timeout)
        except BaseException as error:
            _stop(process)
            if isinstance(error, subprocess.TimeoutExpired):
                raise GitError(f"git {args[0]} did not finish within {timeout:g} s") from None
            raise
    if process.returncode == -signal.SIGXFSZ:
        raise _failure(args[0], "File too large", folder)
    if process.returncode < 0 and process.returncode != -signal.SIGPIPE:
        raise PerfgateError(
            f"git {args[0]} was killed by signal {-process.returncode}. "
            "Check that the machine has enough memory, and run this again."
        )
    if process.returncode:
        raise _failure(args[0], os.fsdecode(said[-2000:] + output[-500:]).strip(), folder)
    return output


def _stop(process: "subprocess.Popen[bytes]") -> None:
    """Git removes its lock files on SIGTERM, and cannot on SIGKILL."""
    process.terminate()
    try:
        process.wait(5)
    except subprocess.TimeoutExpired:
        process.kill()


def _failure(command: str, said: str, folder: Path) -> GitError:
    fix = next((text for sign, text in _FIXES.items() if re.search(sign, said)), "")
    empty = re.findall(r"^error: object file (.*/[0-9a-f]{38,62}) is empty$", said, re.MULTILINE)
    if remove_empty(folder / name for name in empty):
        fix = "A crash left that object empty, so it was removed. Run this again."
    readable = os.fsencode(said).decode(errors="replace") or "it gave no reason"
    return GitError(f"git {command} failed: {readable}\n{fix}".strip())


def remove_empty(loose_objects: Iterable[Path]) -> int:
    """Git takes an empty file for the object, and would never write it again. Returns how many went."""
    removed = 0
    for path in loose_objects:
        with contextlib.suppress(OSError):
            if path.stat().st_size == 0:
                path.unlink()
                removed += 1
    return removed
