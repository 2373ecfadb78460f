"""Moves the heap. Left alone, a version's objects fall on the same cache lines in every process."""

from __future__ import annotations

_SIZES = range(48, 513, 16)
"""Python keeps small objects in pools, one kind for each of these sizes."""
_POOL = 4096
_kept: list[object] = []


def shift(seed: int) -> None:
    """Use up a part of each pool, the same for the same seed."""
    for size in _SIZES:
        seed = seed * 48271 % (2**31 - 1)
        _kept.extend(bytes(size - 40) for _ in range(seed % (_POOL // size + 1)))
