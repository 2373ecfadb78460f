"""The hierarchical bootstrap: runs are drawn with replacement, then observations within each."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
RESAMPLES = 10_000
_PICKS_AT_ONCE = 1 << 19
_DRAWS_AT_ONCE = 1 << 16
"""Few enough to stay in the processor's cache."""


def resampled_means(
    runs: Sequence[Floats], generator: np.random.Generator, resamples: int = RESAMPLES
) -> Floats:
    """The mean of the run means, in each resample."""
    sizes = np.array([len(run) for run in runs])
    starts = np.cumsum(sizes) - sizes
    values = np.concatenate(runs)
    means = np.empty(resamples)
    step = max(1, _PICKS_AT_ONCE // len(runs))
    for first in range(0, resamples, step):
        picks = generator.integers(len(runs), size=min(step, resamples - first) * len(runs))
        run_means, picked_sizes = np.empty(len(picks)), sizes[picks]
        for size in np.unique(sizes):
            alike = picked_sizes == size
            run_means[alike] = _run_means(values, starts[picks[alike]], int(size), generator)
        means[first : first + step] = run_means.reshape(-1, len(runs)).mean(axis=1)
    return means


def _run_means(values: Floats, starts: NDArray[np.intp], size: int, generator: np.random.Generator) -> Floats:
    """One resampled mean for each of the runs that begin at `starts`."""
    sums = np.empty(len(starts))
    step = max(1, _DRAWS_AT_ONCE // size)
    places, drawn = np.empty((step, size), np.intp), np.empty((step, size))
    # numpy cuts narrow integers from one random word, but rejects many where the range nearly fills them.
    width = np.uint16 if size <= 1 << 12 else np.uint32
    for first in range(0, len(starts), step):
        batch = starts[first : first + step, None]
        rows = len(batch)
        np.add(generator.integers(size, size=(rows, size), dtype=width), batch, out=places[:rows])
        values.take(places[:rows], out=drawn[:rows], mode="wrap")
        np.einsum("ij->i", drawn[:rows], out=sums[first : first + rows])
    return sums / size
