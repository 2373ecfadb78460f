"""A source file reduced to what can affect how it runs."""

import hashlib
from typing import NamedTuple


class Function(NamedTuple):
    name: str
    line: int
    last_line: int
    length: int
    """In syntax nodes or tokens, which formatting does not alter."""
    complexity: int
    coupling: int
    """How many different things it calls."""
    fingerprint: bytes
    statements: tuple[tuple[bytes, int], ...] = ()
    """A fingerprint and a line for each part of the body, to find where an edit starts."""


class Statement(NamedTuple):
    """Code outside any function's body."""

    fingerprint: bytes
    line: int
    name: str = ""


class Outline(NamedTuple):
    functions: dict[str, Function]
    outside: list[Statement]
    whole: bytes = b""
    """A fingerprint of all the code, where line breaks can move it between the other two."""


EMPTY = Outline({}, [])


def fingerprint(text: str) -> bytes:
    return hashlib.blake2b(text.encode(errors="backslashreplace"), digest_size=12).digest()


def unique_name(name: str, taken: dict[str, int]) -> str:
    """Overloads, property setters and conditional definitions share a name: number them."""
    taken[name] = taken.get(name, 0) + 1
    return name if taken[name] == 1 else f"{name}#{taken[name]}"
