"""The words and pictures for energy, in every format of the report."""

import math

from perfgate.metrics.energy.zones import DOMAINS
from perfgate.model.energy import EnergyDetail, Histogram
from perfgate.model.report import Report, Row
from perfgate.report.wording import quantity

_BARS = "·▁▂▃▄▅▆▇█"


def detailed(report: Report) -> list[tuple[Row, EnergyDetail]]:
    """The rows that have energy, those where it changed first."""
    found = [(row, detail) for row in report.benchmarks if (detail := detail_of(row))]
    return sorted(found, key=lambda item: not is_notable(item[0]))


def detail_of(row: Row) -> EnergyDetail | None:
    return row.metrics["energy"].detail if "energy" in row.metrics else None


def is_notable(row: Row) -> bool:
    return "energy" in row.metrics and row.metrics["energy"].outcome != "unchanged"


def sparklines(histogram: Histogram) -> list[str]:
    return [f"base {_bars(histogram.base)}", f"head {_bars(histogram.head)}"]


def _bars(counts: list[int]) -> str:
    """One sample is enough for a bar, so that no small peak is hidden."""
    tallest = max([1, *counts])
    return "".join(_BARS[math.ceil(max(number, 0) / tallest * (len(_BARS) - 1))] for number in counts)


def axis(histogram: Histogram) -> str:
    return f"{quantity(histogram.low, 'J')} to {quantity(histogram.high, 'J')}"


def effect(detail: EnergyDetail) -> str:
    return f"{detail.effect_size:+.2f}"


def watts(detail: EnergyDetail) -> str:
    power = detail.power
    return f"{quantity(power.base.watts, 'W')} → {quantity(power.head.watts, 'W')}" if power else ""


def domains(detail: EnergyDetail) -> list[str]:
    base, head = (detail.power.base.domains, detail.power.head.domains) if detail.power else ({}, {})
    # Known names only, as a comment may be made from a fork's verdict.
    shared = [name for name in DOMAINS if name in base and name in head]
    return [f"{name} {quantity(base[name], 'J')} → {quantity(head[name], 'J')}" for name in shared]


def lines(row: Row) -> list[str]:
    """For a terminal, where only a change is worth the room."""
    detail = detail_of(row)
    if not detail or not is_notable(row):
        return []
    if detail.power:
        figures = [
            f"energy: mean power {watts(detail)}, effect size {effect(detail)}",
            f"  {', '.join(domains(detail))}",
        ]
    else:
        figures = [f"energy: effect size {effect(detail)}"]
    base, head = sparklines(detail.histogram)
    return [*figures, f"  {base}", f"  {head}  {axis(detail.histogram)}"]


def footnote(report: Report) -> str:
    """What the joules cover. Shards may have run on different machines."""
    powers = [detail.power for _, detail in detailed(report) if detail.power]
    if not powers:
        return ""
    totals = " or ".join(sorted({" plus ".join(power.total) for power in powers}))
    idle = sorted(power.idle_watts for power in powers if power.idle_watts)
    ends = dict.fromkeys(quantity(end, "W") for end in idle[:1] + idle[-1:])
    included = f"idle power ({' to '.join(ends)})" if idle else "idle power"
    return f"Energy is RAPL's {totals} for one operation, and includes {included}."


def why_unavailable(report: Report) -> str:
    """Why no benchmark has energy, for those who asked for it."""
    status = report.energy if report.energy and report.energy.asked_for else None
    return f"Energy is unavailable: {status.reason}." if status and status.status == "unavailable" else ""
