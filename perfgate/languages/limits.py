"""Where the analysis stops. Past a limit, any change to a file counts for the benchmarks that may use it."""

import string

LARGEST_PARSED = 2_000_000
"""Bytes of a source file."""
MOST_TOKENS = 250_000
"""In a source file. They tell the cost of parsing better than bytes do: up to 700 bytes of memory each."""
MOST_USED = 800_000
"""Tokens in those source files of one diff that benchmarks use, both versions together."""
MOST_SURVEYED = 400_000
"""The same for its other source files, which feed the indicators."""
BYTES_PER_TOKEN = LARGEST_PARSED // MOST_TOKENS

_SYMBOLS = string.punctuation.replace("_", "").encode()
_KINDS = bytes(ord("+" if byte in _SYMBOLS else " " if byte <= ord(" ") else "a") for byte in range(256))


def tokens_in(text: bytes) -> int:
    """Roughly: the symbols, the words after a space, and no fewer than its size stands for."""
    if len(text) > LARGEST_PARSED:
        return least_tokens(len(text))
    kinds = text.translate(_KINDS)
    return max(kinds.count(b"+") + kinds.count(b" a"), least_tokens(len(text)))


def least_tokens(size: int) -> int:
    return -(-size // BYTES_PER_TOKEN)
