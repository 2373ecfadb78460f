"""Reading what comes from outside, within limits. docs/limits.md lists them."""

import gzip
import io
import json
import os
import re
import select
import stat
import sys
import tomllib
import zlib
from pathlib import Path
from typing import Any

from perfgate.common.text import decoded
from perfgate.errors import PerfgateError

MIB = 2**20
CONFIG_BYTES = 4 * MIB
METADATA_BYTES = 32 * MIB
"""For lock files, other TOML, models and GitHub's event."""
DATA_BYTES = 512 * MIB
"""For results, histories, profiles and perfgate's own documents, once unpacked."""
MOST_DEPTH = 100
MOST_ENTRIES = 200_000
"""In a folder and all under it."""
WRITER_SECONDS = 2
"""How long a named pipe may be without a writer."""

_TOO_DEEP = f"it is nested too deeply, past the limit of {MOST_DEPTH} levels"
_HALF_PAIR = re.compile(r"(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f][0-9a-f]{2}", re.IGNORECASE)
_ENDLESS_KEY = re.compile(
    rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){{{MOST_DEPTH}}}"""
)


def load(path: Path, most: int = DATA_BYTES) -> bytes:
    """The bytes of a file or a pipe."""
    try:
        about = path.stat()
        is_device = stat.S_ISCHR(about.st_mode) or stat.S_ISBLK(about.st_mode)
        if is_device and not path.samefile(os.devnull):
            raise PerfgateError(f"{path} is a device, not a file. Name a file, or a pipe.")
        check_size(about.st_size, str(path), most)
        if stat.S_ISREG(about.st_mode) or sys.platform == "win32":
            with path.open("rb") as file:
                return _drained(file, str(path), most)
        # A plain open would wait for ever on a pipe that nothing writes to.
        with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
            waiting = select.poll()
            waiting.register(file, select.POLLIN)
            is_ready = waiting.poll(WRITER_SECONDS * 1000)
            os.set_blocking(file.fileno(), True)
            data = _drained(file, str(path), most)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise PerfgateError(f"Cannot read {path}: {cause}. Check the path.") from None
    if not (data or is_ready):
        raise PerfgateError(f"{path} is a pipe that nothing writes to. Start its writer first.")
    return data


def gunzip(data: bytes, origin: str) -> bytes:
    try:
        return _drained(gzip.GzipFile(fileobj=io.BytesIO(data)), origin, DATA_BYTES)
    except (OSError, EOFError, zlib.error):
        raise PerfgateError(f"{origin} is a cut-off or damaged gzip file. Copy or write it again.") from None


def _drained(stream: io.BufferedIOBase, origin: str, most: int) -> bytes:
    chunks, size = [], 0
    while chunk := stream.read(MIB):
        size += len(chunk)
        check_size(size, origin, most)
        chunks.append(chunk)
    return b"".join(chunks)


def check_size(size: int, origin: str, most: int) -> None:
    if size > most:
        raise PerfgateError(
            f"{origin} holds more than {most // MIB} MiB, the limit for its kind. "
            "Check that it is the right file, or make it smaller."
        )


def files_in(folder: Path) -> list[Path]:
    """The plain files at any depth, sorted. Links to folders are not followed."""
    files, waiting, seen = [], [str(folder)], 0
    try:
        while waiting:
            with os.scandir(waiting.pop()) as entries:
                for entry in entries:
                    if (seen := seen + 1) > MOST_ENTRIES:
                        raise PerfgateError(
                            f"{folder} holds more than {MOST_ENTRIES:,} files and folders. "
                            "Name the folder of the results."
                        )
                    if entry.is_dir(follow_symlinks=False):
                        waiting.append(entry.path)
                    elif entry.is_file():
                        files.append(entry.path)
    except OSError as error:
        raise PerfgateError(f"Cannot read {error.filename}: {error.strerror}. Check the path.") from None
    return sorted(map(Path, files))


def parse_toml(data: bytes, origin: str, most: int = METADATA_BYTES) -> dict[str, Any]:
    check_size(len(data), origin, most)
    try:
        text = decoded(data, strict=True)
        # tomllib's time and memory grow with the square of a key's parts.
        if _ENDLESS_KEY.search(text):
            raise RecursionError
        document = tomllib.loads(text)
        _check_depth(document)
        return document
    except UnicodeError:
        raise PerfgateError(f"{origin} is not UTF-8. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise PerfgateError(f"{origin} is not valid TOML: {cause_of(error)}. Correct it there.") from None


def parse_json(data: bytes, origin: str, most: int = METADATA_BYTES) -> Any:
    check_size(len(data), origin, most)
    try:
        document = json.loads(without_half_pairs(decoded(data)))
        _check_depth(document)
        return document
    except (ValueError, RecursionError) as error:
        raise PerfgateError(f"{origin} is not valid JSON: {cause_of(error)}. Write it again.") from None


def json_at(text: str, start: int) -> tuple[Any, int]:
    """The document that begins there, and its end. Raises ValueError or RecursionError: see `cause_of`."""
    document, end = json.JSONDecoder().raw_decode(text, start)
    _check_depth(document)
    return document, end


def without_half_pairs(text: str) -> str:
    """JSON may spell half of a surrogate pair, which no output could hold."""
    return _HALF_PAIR.sub(lambda found: found[1] or "\ufffd", text)


def cause_of(error: Exception) -> str:
    """Why a document could not be parsed, in words for a user."""
    if isinstance(error, RecursionError):
        return _TOO_DEEP
    return "a number has thousands of digits" if "integer string conversion" in str(error) else str(error)


def _check_depth(document: object) -> None:
    """A parser's own limit varies with the Python, and leaves none of the stack to those who come after."""
    level: list[Any] = [document] if isinstance(document, dict | list) else []
    for _ in range(MOST_DEPTH):
        children = (parent.values() if type(parent) is dict else parent for parent in level)
        level = [each for some in children for each in some if type(each) is dict or type(each) is list]
        if not level:
            return
    raise RecursionError
