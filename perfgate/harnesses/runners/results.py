"""Any command that prints or writes results in a format that perfgate reads."""

import re
import shlex
import shutil
from functools import partial

from perfgate import formats
from perfgate.common.quantities import seconds
from perfgate.errors import PerfgateError
from perfgate.harnesses.runners.base import Entry, HarnessOutput, Listing, Runner, readable
from perfgate.harnesses.session import SuiteInstance
from perfgate.metrics.instructions import Counting
from perfgate.sampling.experiment import USUAL_TIMEOUT
from perfgate.workspace.processes import Failure
from perfgate.workspace.timed_command import Invocation, refuse_work_tree


class ResultsRunner(Runner):
    times_one_benchmark = False

    def __init__(self, instance: SuiteInstance) -> None:
        refuse_work_tree(instance)
        super().__init__(instance)
        self.runs_all_at_once = not self.suite.filter
        # It is emptied before each run.
        if (
            self.suite.results
            and self.side.root not in (self.side.root / self.suite.results).resolve().parents
        ):
            raise PerfgateError(
                f"'benchmarks.{instance.name}.results' must name a file or folder inside the repository, "
                "so that each side writes its own."
            )

    def invocation(self, name: str | None) -> Invocation:
        command = (self.suite.command or "").strip()
        if name is None or not self.suite.filter:
            return Invocation(command)
        return Invocation(f"{command} {with_name(self.suite.filter, name)}")

    def _list(self) -> Listing:
        timeout = seconds(self.suite.timeout or self.side.config.timeout or USUAL_TIMEOUT)
        results = self._results(None, 1, timeout).results
        names = [*results.benchmarks, *results.failed, *results.skipped]
        return Listing({name: Entry("") for name in names}, {})

    def run(self, name: str, number: int | None, seed: int, timeout: float) -> HarnessOutput:
        return self._results(name, seed, timeout)

    def _results(self, name: str | None, seed: int, timeout: float) -> HarnessOutput:
        path = self.side.root / self.suite.results if self.suite.results else None
        # A committed file, or the last run's, must not pass for this run's.
        if path and path.is_dir():
            shutil.rmtree(path)
            path.mkdir()
        elif path:
            path.unlink(missing_ok=True)
        process = self._execute(self.invocation(name), seed, timeout)
        read = partial(formats.read, path) if path else partial(formats.parse, process.output, "The output")
        return HarnessOutput(readable(read, process), name or "", process)

    def instructions(self, name: str, counting: Counting, seed: int, timeout: float) -> float:
        raise Failure("reports no instructions, and perfgate cannot tell its operations from its harness's")


def with_name(template: str, name: str) -> str:
    """The name goes in as one word, whether or not the placeholder was written in quotes."""
    return re.sub(r"""(["']?)\{name\}\1""", lambda _: shlex.quote(name), template)
