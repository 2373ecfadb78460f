"""What it means for the verdict when a benchmark fails on a side, or its harness skips it."""

import re

from perfgate.common.text import count
from perfgate.errors import PerfgateError
from perfgate.model.results import Measurement
from perfgate.sampling.paired import BASE, HEAD, PairedExperiment
from perfgate.workspace.processes import Failure, HarnessSkip

_NO_ROOM = re.compile(r"No space left on device|Disk quota exceeded|(?<=Errno 27\] )File too large")
_KILLED = re.compile(r"killed by signal (9|15|25)\b|exited with code (137|143|153)\b")


def explain(result: Measurement, experiment: PairedExperiment, *, base_should_work: bool) -> None:
    at_base, at_head = experiment.failures.get(BASE), experiment.failures.get(HEAD)
    has_failed_at_base = isinstance(at_base, Failure) or bool(experiment.forgiven)
    if isinstance(at_head, Failure):
        result.status, result.output = "error", at_head.output
        note = f"at head it {at_head}"
        if HEAD in experiment.trials:
            note += f", after {count(experiment.processes + 1, 'round')} that went well"
        if has_failed_at_base:
            note += ", and it fails at base too; mend it, or list it under 'exclude'"
        result.notes.append(note)
        if experiment.has_run_in_parallel:
            result.notes.append("it ran beside other benchmarks; if it must not, list it under 'alone'")
    elif isinstance(at_head, HarnessSkip) and (BASE in experiment.trials or has_failed_at_base):
        result.status = "error"
        result.notes.append(f"its harness skips it at head only: {at_head}")
    elif at_head:
        result.status = "harness-skipped"
        result.notes.append(f"its harness skips it: {at_head}")
    elif isinstance(at_base, Failure):
        result.output = at_base.output
        result.notes.append(f"at base it {at_base}, so there is nothing to compare with")
        # Only a base that is broken in itself makes a benchmark new, not one that is flaky or was killed.
        is_unlucky = base_should_work or BASE in experiment.trials or bool(_KILLED.search(str(at_base)))
        result.status = "incomparable" if is_unlucky else "new"
    else:
        # The output, if any, is that of a suite which base could not load.
        is_unlucky = bool(result.output and (base_should_work or _KILLED.search(result.output[:100])))
        result.status = "incomparable" if is_unlucky else "new"
        result.notes += [f"its harness skips it at base: {at_base}"] if at_base else []


def explain_flaky_base(result: Measurement, failures: list[Failure]) -> None:
    flaky = f"it fails now and then: at base it {failures[0]}, {count(len(failures), 'time')}"
    result.caveat, result.output = result.caveat or flaky, failures[0].output


def refuse_full_disk(result: Measurement) -> None:
    if cause := _NO_ROOM.search(result.output):
        raise PerfgateError(
            f"{result.name} could not write its files ({cause[0]}). Free some space, or set TMPDIR."
        )
