"""Counts a benchmark's instructions, in runs of their own, since counting slows a program down."""

from perfgate.harnesses.session import Session
from perfgate.metrics.metric import Unmeasurable
from perfgate.model.results import Series
from perfgate.sampling.experiment import Experiment, Meter
from perfgate.sampling.paired import HEAD, PairedExperiment
from perfgate.tracers.native import callgrind, counting
from perfgate.workspace.processes import Failure


class InstructionMeter(Meter):
    def __init__(self, experiment: Experiment, method: counting.Counting) -> None:
        self._experiment = experiment
        self._method = method

    def in_own_run(self, arm: int, session: Session, seed: int) -> float:
        name = self._experiment.arms[arm].benchmark
        return session.instructions(name, self._method, seed, self._experiment.timeout())


def start_counting(experiment: PairedExperiment) -> None:
    """Hardware counters serve unasked. Valgrind is slow, so `metrics` must name instructions."""
    # A harness may report them itself, and a tracked value is not a run to count.
    if "instructions" in experiment.series or "time" not in experiment.series:
        return
    requested = experiment.policy.requested
    if "instructions" in requested or (not requested and _has_hardware(experiment)):
        try:
            experiment.meters["instructions"] = required_meter(experiment)
            experiment.series["instructions"] = Series("")
        except Unmeasurable:
            fix = "install valgrind, or take them out of 'metrics'"
            experiment.failures[HEAD] = Failure(f"cannot have its instructions counted: {fix}")


def required_meter(experiment: Experiment) -> Meter:
    if _has_hardware(experiment):
        return InstructionMeter(experiment, counting.HARDWARE)
    if not callgrind.is_installed():
        raise Unmeasurable("instructions cannot be counted here: install valgrind")
    return InstructionMeter(experiment, counting.VALGRIND)


def _has_hardware(experiment: Experiment) -> bool:
    """Other harnesses need a fence around their loop, which only Valgrind can place."""
    return all(trial.counts_whole_process for trial in experiment.trials.values()) and counting.has_counters()
