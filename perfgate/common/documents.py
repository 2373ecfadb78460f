"""Reading and writing the versioned JSON that passes between stages."""

import hashlib
import os
from pathlib import Path
from typing import TypeVar

import msgspec

from perfgate.common import inputs
from perfgate.common.text import decoded
from perfgate.errors import PerfgateError

FORMAT_VERSION = 1
Document = TypeVar("Document")


class _Header(msgspec.Struct):
    version: int


def encode(document: object) -> bytes:
    return msgspec.json.encode(document, order="deterministic")


def digest(value: object) -> str:
    return hashlib.sha256(encode(value)).hexdigest()[:16]


def decode(data: bytes, kind: type[Document], origin: str) -> Document:
    name = kind.__name__.lower()
    try:
        text = decoded(data, strict=True)
        version = msgspec.json.decode(text, type=_Header).version
        if version > FORMAT_VERSION:
            raise PerfgateError(
                f"{origin} has format version {version}, and this perfgate reads up to {FORMAT_VERSION}. "
                "Upgrade perfgate."
            )
        return msgspec.json.decode(text, type=kind)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise PerfgateError(
            f"{origin} is not a perfgate {name} file ({inputs.cause_of(error)}). "
            "Run the stage that writes it again."
        ) from None


def read(path: Path, kind: type[Document]) -> Document:
    return decode(inputs.load(path), kind, str(path))


def write(path: Path, data: bytes) -> None:
    """Replace a file at once, so that no reader finds half of it."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        if path.is_symlink() or (path.exists() and not path.is_file()):
            path.write_bytes(data)  # /dev/stdout and the like must not be replaced.
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(data)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise PerfgateError(f"Cannot write {path}: {error.strerror}. Choose another path.") from None
