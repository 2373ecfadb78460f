"""`compare`: from two sets of results to a verdict. Pure."""

from collections import defaultdict
from typing import NamedTuple

from msgspec.structs import replace

from perfgate.common.text import count, some
from perfgate.compare.matching import Match, match_all
from perfgate.config.metrics import named_metrics, near_miss
from perfgate.config.policy import idle_patterns
from perfgate.errors import PerfgateError
from perfgate.gate.verdict import WORST_FIRST, conclude
from perfgate.metrics import PRIMARY, metric_named
from perfgate.model.config import Config, Policy
from perfgate.model.plan import Revision
from perfgate.model.report import Comparison, Report, Row
from perfgate.model.samples import ResultSet, Sample
from perfgate.stats import unpaired
from perfgate.stats.estimates import thinned
from perfgate.stats.sequential import FALSE_ALARM_RATE
from perfgate.stats.summaries import SummaryPair, summarise

_SUSPICIOUS_GAIN = 10


class _MetricSamples(NamedTuple):
    base: Sample
    head: Sample
    summaries: SummaryPair
    gates: bool


def compare_results(
    old: ResultSet, new: ResultSet, config: Config, labels: tuple[str, str] = ("OLD", "NEW")
) -> Report:
    matches = match_all(old, new, config)
    warnings = [*old.warnings, *new.warnings, *_config_warnings(config, matches)]
    compared = [(match, _metrics_of(match)) for match in matches if match.metrics]
    _judge_all(compared)
    rows = [match.row for match in matches]
    report = Report(
        verdict="error",
        exit_code=2,
        base=Revision(old.commit or "", "", file=labels[0]),
        head=Revision(new.commit or "", "", file=labels[1]),
        benchmarks=rows,
        notices=_notices(rows, *labels),
        problems=_problems(rows, old, new, labels),
        warnings=list(dict.fromkeys(warnings + _caveats([metrics for _, metrics in compared], old, new))),
    )
    return conclude(report, config)


def _metrics_of(match: Match) -> dict[str, _MetricSamples]:
    policy = match.policy
    named = [metric for metric in match.metrics if metric in policy.requested]
    return {
        metric: _MetricSamples(
            base,
            head,
            summarise(base, head, linear=policy.threshold_of(metric, base.unit)[1] > 0),
            gates=bool(named) or not head.incidental or policy.names(metric),
        )
        for metric, (base, head) in match.metrics.items()
        if metric in named or not named
    }


def _judge_all(compared: list[tuple[Match, dict[str, _MetricSamples]]]) -> None:
    by_metric = defaultdict(list)
    for _, metrics in compared:
        for name, each in metrics.items():
            by_metric[name].append(each.summaries)
    deviation_factors = {name: unpaired.process_deviation_factor(found) for name, found in by_metric.items()}
    alpha = FALSE_ALARM_RATE / max(sum(match.row.gates for match, _ in compared), 1)
    for match, metrics in compared:
        row = match.row
        row.metrics = {
            name: _judge(name, metrics, match.policy, alpha, deviation_factors[name]) for name in metrics
        }
        for found in row.metrics.values():
            if match.caveat and found.outcome not in match.still_valid:
                found.outcome = "inconclusive"
        outcomes = [each.outcome for each in row.metrics.values() if each.gates]
        row.outcome = min(outcomes, key=WORST_FIRST.index, default="inconclusive")
        if match.caveat:
            row.notes.append(match.caveat)


def _judge(
    name: str, metrics: dict[str, _MetricSamples], policy: Policy, alpha: float, deviation_factor: float
) -> Comparison:
    base, head, summaries, gates = metrics[name]
    share, amount = policy.threshold_of(name, base.unit)
    metric = metric_named(name)
    share *= metric.threshold_factor({key: each.summaries.base.typical for key, each in metrics.items()})
    usual = unpaired.USUAL_PROCESS_DEVIATION
    if base.unit not in ("s", "J") and not base.unit.endswith("/s"):
        # A fine threshold on a count says that the count is steady.
        usual = min(usual, max(share, amount / (summaries.scale or 1)) / 5)
    criteria = unpaired.UnpairedCriteria(
        share,
        amount,
        alpha=alpha / max(sum(each.gates for each in metrics.values()), 1),
        process_deviation=usual * deviation_factor,
        process_alpha=alpha,
        higher_is_better=policy.is_higher_better(
            name, head.unit, base.higher_is_better or head.higher_is_better
        ),
        exact=all(each.exact and len(set(each.values)) == 1 for each in (base, head)),
        erratic=head.erratic,
    )
    found = replace(unpaired.compare(summaries, criteria), unit=base.unit, gates=gates)
    if found.low is not None and min(head.values) >= 0:
        found.low = max(found.low, -1.0)  # What cannot be negative falls to zero at most.
    metric.describe_samples(found, base, head)
    found.quantiles = thinned(base.values), thinned(head.values)
    if found.outcome == "unchanged" and metric is PRIMARY:
        found.note = unpaired.slow_tail(base, head, found.threshold)
        found.outcome = "inconclusive" if found.note else "unchanged"
    smaller, larger = sorted((found.base, found.head))
    # A count may well drop to nothing, but a time does not.
    if (
        found.outcome == "improved"
        and larger > _SUSPICIOUS_GAIN * smaller
        and (smaller > 0 or base.unit == "s")
    ):
        found.note = "so large a gain may mean that the benchmark no longer does its work"
    return found


def _config_warnings(config: Config, matches: list[Match]) -> list[str]:
    present = {metric for match in matches for metric in match.offered}
    warnings = []
    for metric in sorted(named_metrics(config) - present):
        if meant := near_miss(metric, present):
            raise PerfgateError(
                f"The config names the metric '{metric}', which no benchmark has. Did you mean '{meant}'?"
            )
        if not config.benchmarks:
            warnings.append(
                f"No benchmark has the metric '{metric}' that the config names. Check the spelling."
            )
    # A project's config also serves `check`, whose benchmarks need not be in these files.
    if not config.benchmarks and (idle := idle_patterns(config, [match.row.name for match in matches])):
        warnings.append(f"No benchmark matches {some(idle)} in the config. Check the spelling.")
    return warnings


def _notices(rows: list[Row], old: str, new: str) -> list[str]:
    kinds = {
        "has another version of": [row.name for row in rows if row.edited],
        "skips, and so tells nothing of,": [row.name for row in rows if row.harness_skipped],
    }
    notices = [
        f"{new} {verb} {count(len(names), 'benchmark')}: {some(names)}."
        for verb, names in kinds.items()
        if names
    ]
    if missing := [row.name for row in rows if row.outcome == "removed"]:
        notices[:0] = [
            f"{new} lacks {count(len(missing), 'benchmark')} that {old} has: {some(missing)}.",
            "What is missing was not compared. It may have failed, since some harnesses leave a failed "
            "benchmark out of their results. Check the harness's exit code.",
        ]
    return notices


def _problems(rows: list[Row], old: ResultSet, new: ResultSet, labels: tuple[str, str]) -> list[str]:
    problems = []
    gating = [row for row in rows if row.gates]
    if not any(row.metrics or row.outcome == "error" for row in gating):
        if any(row.metrics for row in rows):
            if any(row.outcome == "removed" or row.harness_skipped for row in gating):
                problems.append(
                    f"Only report-only benchmarks were compared: {labels[1]} lacks all that gate."
                )
        elif old.benchmarks.keys() & new.benchmarks.keys():
            problems.append("Nothing was compared: the config excludes all that the two sides share.")
        else:
            first, second = (some(side.benchmarks, 1) or "none" for side in (old, new))
            problems.append(
                f"No benchmark has results on both sides: {labels[0]} has {first}, "
                f"and {labels[1]} has {second}. "
                "Check the two paths, or map old names to new ones with 'aliases' in the config."
            )
    for side, other, label in ((old, new, labels[0]), (new, old, labels[1])):
        # Two files that were both stripped of that line are not cut off.
        if side.unfinished and not other.unfinished and _has_less(side, other):
            problems.append(
                f"{label} seems cut off: it lacks results, and the harness's closing line. "
                "Check that the harness ran to its end."
            )
    return problems


def _has_less(side: ResultSet, other: ResultSet) -> bool:
    def size(metrics: dict[str, Sample]) -> int:
        return max((len(each.values) for each in metrics.values()), default=0)

    return any(size(side.benchmarks.get(name, {})) < size(each) for name, each in other.benchmarks.items())


def _caveats(compared: list[dict[str, _MetricSamples]], old: ResultSet, new: ResultSet) -> list[str]:
    noisy = [
        [side for each in metrics.values() if each.gates for side in (each.base, each.head) if not side.exact]
        for metrics in compared
    ]
    single_process = sum(any(len(side.runs) == 1 for side in sides) for sides in noisy)
    summarised = sum(any(side.summary and len(side.runs) == 1 for side in sides) for sides in noisy)
    caveats = []
    if single_process:
        caveats.append(
            f"The values of {count(single_process, 'benchmark')} come from one process a side, so a lucky or "
            "unlucky process can pass for a change. "
            "Run the harness several times, and give a folder of its files."
        )
    if summarised:
        caveats.append(f"Only summaries, and no samples, were saved for {count(summarised, 'benchmark')}.")
    if old.machine and new.machine and old.machine != new.machine:
        caveats.append(f"The two sides ran on different machines, {old.machine} and {new.machine}.")
    return caveats
