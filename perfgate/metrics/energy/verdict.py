"""What the verdict says of energy: its detail, its absence, and where time disagrees. Pure."""

from collections.abc import Sequence

from perfgate.common.numbers import percent
from perfgate.metrics.energy.summary import describe
from perfgate.model.config import Policy
from perfgate.model.energy import EnergyStatus
from perfgate.model.report import DECIDED, Report, Row
from perfgate.model.results import Measurement, Series


def add_detail(row: Row, energy: Series, policy: Policy) -> None:
    if (found := row.metrics.get("energy")) and energy.unit == "J":
        base, head = zip(*(pair for group in energy.groups[: found.processes] for pair in group), strict=True)
        found.detail = describe(base, head, energy.power)
        if energy.power and energy.power.estimated:
            estimate = "an estimate, from the process's mean power and the harness's time for one operation"
            found.note = "; ".join(filter(None, (found.note, estimate)))
    elif "energy" in policy.requested:
        reason = energy.missing or "the budget ran out"
        row.notes.append(f"energy is unavailable, and 'metrics' requires it: {reason}; see `perfgate doctor`")
        if energy.missing and row.outcome != "regressed":
            row.outcome = "error"


def status(
    rows: Sequence[Row], measurements: Sequence[Measurement], is_asked_for: bool
) -> EnergyStatus | None:
    """Where only some rows lack energy, each gets its reason as a note."""
    series = {each.name: each.series.get("energy") for each in measurements}
    missing = {name: each.missing for name, each in series.items() if each and each.missing}
    is_measured = any("energy" in row.metrics for row in rows)
    if not missing:
        return EnergyStatus(status="measured") if is_measured else None
    for row in rows:
        if is_measured and row.name in missing and not any(missing[row.name] in note for note in row.notes):
            row.notes.append(f"energy is unavailable: {missing[row.name]}")
    reason = "; ".join(dict.fromkeys(missing.values()))
    return EnergyStatus(
        status="partial" if is_measured else "unavailable", reason=reason, asked_for=is_asked_for
    )


def point_out_disagreements(report: Report) -> None:
    for row in report.benchmarks:
        if note := _disagreement(row):
            report.energy = report.energy or EnergyStatus(status="measured")
            if row.name not in report.energy.disagrees_with_time:
                report.energy.disagrees_with_time.append(row.name)
                row.notes.append(note)


def _disagreement(row: Row) -> str | None:
    energy, time = row.metrics.get("energy"), row.metrics.get("time")
    if not energy or not time or energy.outcome == time.outcome:
        return None
    # Two changes that are alike may fall on either side of a threshold, or have different ones.
    is_apart = abs(energy.change - time.change) > min(energy.threshold, time.threshold) / 2
    if not is_apart or energy.outcome not in DECIDED or time.outcome not in DECIDED:
        return None
    said = [
        f"{name} {'is unchanged' if each.outcome == 'unchanged' else each.outcome} ({percent(each.change)})"
        for name, each in (("energy", energy), ("time", time))
    ]
    return f"energy and time disagree: {said[0]}, while {said[1]}"
