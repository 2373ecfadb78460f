"""Counting instructions: with the processor's counters through `perf stat`, or with Valgrind."""

import contextlib
import re
import subprocess
from functools import cache
from typing import NamedTuple

from perfgate.tracers.native import callgrind
from perfgate.workspace.processes import Failure
from perfgate.workspace.suite_instance import SuiteInstance
from perfgate.workspace.timed_command import Invocation, execute


class Counting(NamedTuple):
    event: str | None
    """One of perf's, or None for Valgrind."""

    def process(self, instance: SuiteInstance, invocation: Invocation, seed: int, timeout: float) -> float:
        """The count for a command and all its children."""
        if self.event is None:
            counts = callgrind.count(instance, invocation, seed, timeout, addresses=False)
            return sum(dump.total for dump in counts.dumps)
        output = instance.side.workspace.fresh("counts")
        tool = ["perf", "stat", "-x;", "-e", self.event, "-o", str(output), "--"]
        try:
            execute(instance, invocation.under(tool, instance), seed, timeout)
            said = output.read_text(errors="replace")
        finally:
            output.unlink(missing_ok=True)
        if (count := read_count(said)) is None:
            raise Failure("could not have its instructions counted", said)
        return count


HARDWARE, VALGRIND = Counting("instructions:u"), Counting(None)


@cache
def has_counters() -> bool:
    # perf exits with 0 even where it counts nothing, and Ubuntu's may be a wrapper without a program.
    with contextlib.suppress(OSError, subprocess.TimeoutExpired):
        command = ["perf", "stat", "-x;", "-e", str(HARDWARE.event), "true"]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=30)
        return bool(read_count(done.stderr))
    return False


def read_count(text: str) -> float | None:
    """The sum of `perf stat -x;` lines. A hybrid processor has one for each kind of core.

    None for `<not supported>` and `<not counted>`.
    """
    rows = [line.split(";") for line in text.splitlines() if not line.startswith("#")]
    counted = [row for row in rows if len(row) > 4 and re.fullmatch(r"\d+([.,]\d+)?", row[0])]
    if len(counted) < 2:
        return float(counted[0][0].replace(",", ".")) if counted else None
    # perf scales each count up to the whole run, as if the other cores' time were missing from it.
    return sum(float(row[0]) * float(row[4].replace(",", ".") or 100) / 100 for row in counted)
