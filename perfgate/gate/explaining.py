"""Samples the stacks of the benchmarks that regressed, on both sides, and finds the cause in them."""

import contextlib
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial

from perfgate.common.progress import Progress
from perfgate.common.text import without_parameters
from perfgate.diff.diff import Diff
from perfgate.explanation import call_path, call_tree
from perfgate.explanation.attribution import Attribution
from perfgate.explanation.stacks import TimedStacks
from perfgate.gate.measuring import BenchmarkExperiment
from perfgate.gate.suite_pair import SuitePair
from perfgate.harnesses.profiler import SamplingRequest
from perfgate.metrics import PRIMARY
from perfgate.model.explanation import Explanation
from perfgate.model.report import Comparison
from perfgate.model.results import Measurement
from perfgate.sampling.paired import BASE, HEAD
from perfgate.selection.blame import SUSPECTS_SHOWN
from perfgate.selection.profiling import profiler_of
from perfgate.tracers.coverage import Sources
from perfgate.tracers.tracer import StackSamples
from perfgate.workspace.cores import Cores
from perfgate.workspace.processes import Failure, HarnessSkip

_BUDGET = 120.0
"""Seconds for all. Rows that it does not reach keep the suspects that their profiles give."""
_SECONDS_A_SIDE = 0.4, 3.0
_SECONDS_FOR_A_DOUBLING = 0.6
_FEWEST_SAMPLES = 5


def explain_regressions(suites: Sequence[SuitePair], diff: Diff, progress: Progress) -> None:
    """Gives their results an explanation, and ranks their suspects by it."""
    deadline = time.monotonic() + _BUDGET
    for experiment, result, metric in _worst_first(suites):
        if time.monotonic() > deadline:
            break
        measured = experiment.decisions[metric].comparison
        progress.step(f"Sampling the stacks of {experiment.name}")
        with contextlib.suppress(Failure, HarnessSkip, BrokenPipeError):
            samples = _sample_both(experiment, measured, progress)
            shows_the_project = any(stack.charged for stack in samples[HEAD].stacks)
            if shows_the_project and samples[BASE].size and samples[HEAD].size >= _FEWEST_SAMPLES:
                renamed = {
                    file.old_path: file.path for file in diff.by_path.values() if file.old_path != file.path
                }
                base = TimedStacks(samples[BASE], measured.base, renamed, _reader(experiment, BASE))
                head = TimedStacks(samples[HEAD], measured.head, {}, _reader(experiment, HEAD))
                _explain(result, metric, base, head, diff, is_slower=measured.outcome == "regressed")


def _worst_first(suites: Sequence[SuitePair]) -> Iterator[tuple[BenchmarkExperiment, Measurement, str]]:
    """Each with the metric to scale its stacks to. One case of each benchmark comes before the others."""
    found = []
    for suite in suites:
        for experiment in suite.experiments:
            measured = {metric: each.comparison for metric, each in experiment.decisions.items()}
            times = [metric for metric, each in measured.items() if each.unit == "s" and each.base > 0]
            if (
                experiment.is_sound
                and times
                and any(each.outcome == "regressed" for each in measured.values())
            ):
                metric = min(
                    times, key=lambda name: (measured[name].outcome != "regressed", name != PRIMARY.name)
                )
                found.append((measured[metric].change, experiment, suite.results[experiment.name], metric))
    turns, ordered = Counter[str](), []
    for _, experiment, result, metric in sorted(found, key=lambda each: -each[0]):
        turns[stem := without_parameters(experiment.name)] += 1
        ordered.append((turns[stem], (experiment, result, metric)))
    return (each for _, each in sorted(ordered, key=lambda each: each[0]))


def _sample_both(
    experiment: BenchmarkExperiment, measured: Comparison, progress: Progress
) -> list[StackSamples]:
    """At the same time, if that was safe for measuring it."""
    stop = threading.Event()
    sample = partial(_sample, experiment, measured=measured, progress=progress, stop=stop)
    with Cores().background(stop) as background:
        if not (background and experiment.is_self_contained):
            return [sample(BASE), sample(HEAD)]
        at_head = background.submit(sample, HEAD)
        return [sample(BASE), at_head.result()]


def _sample(
    experiment: BenchmarkExperiment,
    side: int,
    measured: Comparison,
    progress: Progress,
    stop: threading.Event,
) -> StackSamples:
    """A smaller slowdown needs more samples to stand out."""
    least, most = _SECONDS_A_SIDE
    seconds = least
    if measured.outcome == "regressed" and measured.change > 0:
        seconds = min(max(_SECONDS_FOR_A_DOUBLING / measured.change, least), most)
    instance, timeout = experiment.instances[side], 60 + 20 * experiment.trials[side].seconds
    assert instance
    request = SamplingRequest(experiment.name, experiment.modules[side], seconds, timeout, stop)
    return profiler_of(instance, progress).sample(request)


def _reader(experiment: BenchmarkExperiment, side: int) -> Callable[[str], list[str]]:
    instance = experiment.instances[side]
    assert instance
    sources = Sources.of(instance.side)

    @cache
    def lines(path: str) -> list[str]:
        # Only what the repository holds may be quoted in a comment.
        text = sources.read(path) if path in sources.tracked and sources.name(path) == path else None
        return [line.decode(errors="replace") for line in (text or b"").splitlines()]

    return lines


def _explain(
    result: Measurement, metric: str, base: TimedStacks, head: TimedStacks, diff: Diff, *, is_slower: bool
) -> None:
    attribution, root = Attribution(diff, result.suspects, base, head), call_tree.merge(base, head)
    result.explanation = Explanation(
        metric=metric,
        base=base.seconds,
        head=head.seconds,
        samples=(base.samples, head.samples),
        tree=call_tree.flatten(root, attribution.changed),
    )
    if is_slower:
        result.suspects = attribution.ranked()[:SUSPECTS_SHOWN]
        result.explanation.path = call_path.find(root, next(iter(result.suspects), None), attribution)
