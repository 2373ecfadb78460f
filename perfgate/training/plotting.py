"""Each indicator's hit and dismiss rate against its threshold."""

import io
from pathlib import Path

from perfgate.common import documents
from perfgate.model.training import SweepPoint


def draw(sweeps: dict[str, list[SweepPoint]], folder: Path) -> None:
    from matplotlib.figure import Figure

    for name, points in sweeps.items():
        figure = Figure(figsize=(6, 3.6), layout="constrained")
        axes = figure.subplots()
        limits = [point.threshold for point in points]
        axes.step(limits, [point.hit_rate for point in points], label="hit rate")
        axes.step(limits, [point.dismiss_rate for point in points], "--", label="dismiss rate")
        # Most of what happens lies just above zero.
        axes.set_xscale("symlog", linthresh=min(filter(None, map(abs, limits)), default=1))
        axes.set(xlabel=f"run when {name} is at least", ylim=(-0.02, 1.02), xlim=(0, max(limits) or 1))
        axes.grid(alpha=0.3)
        axes.legend()
        image = io.BytesIO()
        figure.savefig(image, format="svg", metadata={"Date": None})
        documents.write(folder / f"{name}.svg", image.getvalue())
