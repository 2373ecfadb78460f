"""Samples a command and its children with `perf record`."""

import contextlib
import re
import shlex
import subprocess
import tempfile
from collections import Counter
from functools import cache

from perfgate.tracers.native import counting
from perfgate.workspace.processes import Failure
from perfgate.workspace.suite_instance import SuiteInstance
from perfgate.workspace.timed_command import Invocation, execute

_MAPPING = re.compile(r"PERF_RECORD_MMAP2? .*?\[(\w+)\((\w+)\) @ (\w+)[^]]*\]: \S*x\S* (.*)")
_SAMPLE = re.compile(r"\s*([0-9a-f]+) \((.*)\)")
_TIMEOUT = 300
_ENOUGH = 100
"""Samples. With fewer, a function that takes a tenth of the time may get none."""
_MOST_REPEATS = 40


def _recorder(output: str) -> list[str]:
    # Left to fall back by itself, perf may record nothing.
    event = "cycles:u" if counting.has_counters() else "cpu-clock:u"
    options = ["--quiet", "--no-buildid", "--no-buildid-cache", "--no-bpf-event", "--freq=2000"]
    return ["perf", "record", *options, "-e", event, "-o", output, "--"]


@cache
def obstacle() -> str | None:
    """Why perf cannot sample here, with the fix."""
    with tempfile.TemporaryDirectory() as folder, contextlib.suppress(OSError, subprocess.TimeoutExpired):
        done = subprocess.run([*_recorder(f"{folder}/data"), "true"], capture_output=True, timeout=30)
        if not done.returncode:
            return None
        if subprocess.run(["perf", "--version"], capture_output=True, timeout=30).returncode == 0:
            return "let perf sample with `sudo sysctl kernel.perf_event_paranoid=1`"
    return "install perf (linux-perf on Debian, linux-tools-$(uname -r) on Ubuntu)"


def sample(
    instance: SuiteInstance, invocation: Invocation, seed: int, timeout: float
) -> dict[str, Counter[int]]:
    """By program or library, the samples at each position in its file. A brief command is repeated."""
    samples = _record(instance, invocation, seed, timeout)
    if (total := sum(counts.total() for counts in samples.values())) < _ENOUGH:
        repeats = min(2 * _ENOUGH // max(total, 1), _MOST_REPEATS)
        line = f"for _ in {'. ' * repeats}; do sh -c {shlex.quote(invocation.line)} || exit; done"
        samples = _record(instance, invocation._replace(line=line), seed, timeout * repeats)
    if not samples:
        raise Failure("gave perf no samples")
    return samples


def _record(
    instance: SuiteInstance, invocation: Invocation, seed: int, timeout: float
) -> dict[str, Counter[int]]:
    output = instance.side.workspace.fresh("perf")
    try:
        execute(instance, invocation.under(_recorder(str(output)), instance), seed, timeout)
        script = ["perf", "script", "-i", str(output), "--show-mmap-events", "-F", "ip,dso"]
        text = subprocess.run(script, capture_output=True, timeout=_TIMEOUT).stdout.decode(
            errors="surrogateescape"
        )
    except subprocess.TimeoutExpired:
        raise Failure("left more samples than perf could read in time") from None
    finally:
        output.unlink(missing_ok=True)
    mappings: dict[str, list[tuple[int, int, int]]] = {}
    samples: dict[str, Counter[int]] = {}
    for line in text.splitlines():
        if found := _MAPPING.search(line):
            start, size, offset = (int(number, 16) for number in found.groups()[:3])
            mappings.setdefault(found[4], []).append((start, start + size, offset))
        elif found := _SAMPLE.fullmatch(line):
            address = int(found[1], 16)
            spans = reversed(mappings.get(found[2], ()))
            offset = next((address - start + at for start, end, at in spans if start <= address < end), 0)
            samples.setdefault(found[2], Counter())[offset] += 1
    return samples
