"""Traces Python code. The probe does the watching, inside the benchmark's own processes."""

from typing import NamedTuple

from perfgate.model.profile import Profile
from perfgate.tracers.python.records import Reader, Record
from perfgate.tracers.tracer import Trace, Tracer
from perfgate.workspace.suite_instance import SuiteInstance


class PythonBenchmark(NamedTuple):
    records: list[Record]
    profile: Profile
    """All but its costs. What counts as its reach depends on how its harness loads it."""


class PythonTracer(Tracer[PythonBenchmark]):
    def __init__(self, instance: SuiteInstance) -> None:
        super().__init__(instance)
        self.reader = Reader(instance.side)

    def trace(self, benchmark: PythonBenchmark) -> Trace:
        records, profile = benchmark
        stacks = self.reader.stacks(records)
        profile.costs = self.reader.costs(records, stacks)
        return Trace(profile, {"python": stacks})
