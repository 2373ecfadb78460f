"""A harness in one file. A benchmark is a script, NAME.toy.py, that prints its cost."""

from perfgate import formats
from perfgate.harnesses.detection import Detected
from perfgate.harnesses.self_timed import SelfTimedHarness
from perfgate.harnesses.self_timed.runner import (
    HarnessOutput,
    ListedBenchmark,
    Listing,
    Runner,
    invoke,
    readable,
)
from perfgate.model.config import Suite
from perfgate.tracers import COMMAND_TRACERS
from perfgate.tracers.command import trace_command

SUFFIX = ".toy.py"


class Toy(SelfTimedHarness):
    tracers = COMMAND_TRACERS
    required_program = ("sh", "a shell")
    system_packages = ("libtoy-dev",)

    def detect(self, project):
        for folder in sorted({path.rpartition("/")[0] for path in project.paths if path.endswith(SUFFIX)}):
            yield Detected("toys", Suite(harness=self.name, path=folder))

    def _new_runner(self, instance):
        return ToyRunner(instance)


class ToyRunner(Runner):
    times_one_benchmark = False

    def _list(self):
        scripts = (self.side.root / self.suite.paths[0]).glob(f"*{SUFFIX}")
        entries = {
            each.name.removesuffix(SUFFIX): ListedBenchmark(str(each.relative_to(self.side.root)))
            for each in scripts
        }
        return Listing(entries, {})

    def _invocation(self, name):
        return invoke("python", self.entry(name).module)

    def run(self, request):
        process = self._execute(self._invocation(request.name), request)
        table = b"benchmark,value\nit," + process.output
        return HarnessOutput(readable(lambda: formats.parse(table, "The output"), process), "it", process)

    def trace(self, name, timeout):
        return trace_command(self.instance, self._invocation(name), timeout)
