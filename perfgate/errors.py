"""Errors that users see as a message, never as a traceback."""

import os
from collections.abc import Iterable
from typing import TextIO


class PerfgateError(Exception):
    """perfgate cannot do its job. The message names the cause and the fix."""


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word, or all of them."""
    import difflib

    choices = sorted(known)
    nearest = difflib.get_close_matches(word.lower().replace("-", "_"), choices, n=1)
    return f"Did you mean '{nearest[0]}'?" if nearest else f"Use one of: {', '.join(choices)}."


def abandon(stream: TextIO) -> None:
    """Give up a stream that cannot be written. Python would try again at exit, and change the exit code."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
