"""Errors that users see as a message, never as a traceback."""

import difflib
from collections.abc import Iterable


class PerfgateError(Exception):
    """perfgate cannot do its job. The message names the cause and the fix."""


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word, or all of them."""
    choices = sorted(known)
    nearest = difflib.get_close_matches(word.lower().replace("-", "_"), choices, n=1)
    return f"Did you mean '{nearest[0]}'?" if nearest else f"Use one of: {', '.join(choices)}."
