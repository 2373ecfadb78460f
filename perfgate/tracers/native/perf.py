"""Samples the stacks of a command and its children with `perf record`."""

import contextlib
import os
import re
import shlex
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from perfgate.tracers.native import counting
from perfgate.tracers.tracer import SEED
from perfgate.workspace.processes import Failure
from perfgate.workspace.suite_instance import SuiteInstance
from perfgate.workspace.timed_command import Invocation, execute

_MAPPING = re.compile(r"PERF_RECORD_MMAP2? .*?\[(\w+)\((\w+)\) @ (\w+)[^]]*\]: \S*x\S* (.*)")
_SAMPLE = re.compile(r"\s*([0-9a-f]+) \((.*)\)")
_CALL = re.compile(r"^\t\s*([0-9a-f]+) (.*?) \(([/\[].*)\)$", re.MULTILINE)
_TIMEOUT = 300
_A_SECOND = 2000
_ENOUGH = 100
"""Samples. With fewer, a function that takes a tenth of the time may get none."""
_MOST_REPEATS = 40
_LONGEST_UNWOUND = 2.0
"""Seconds. Unwinding by debug data copies 16 MB of stack a second, so longer runs go by frame pointers."""


class Location(NamedTuple):
    """An instruction, by its position in the file of a program or library."""

    binary: str
    offset: int
    symbol: str = ""


Samples = Counter[tuple[Location, ...]]
"""How often each stack was seen, innermost first."""


def _recorder(output: str, call_graph: str) -> list[str]:
    # Left to fall back by itself, perf may record nothing.
    event = "cycles:u" if counting.has_counters() else "cpu-clock:u"
    options = ["--quiet", "--no-buildid", "--no-buildid-cache", "--no-bpf-event", f"--freq={_A_SECOND}"]
    return ["perf", "record", *options, f"--call-graph={call_graph}", "-e", event, "-o", output, "--"]


@cache
def _can_record(call_graph: str) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        return _succeeds([*_recorder(f"{folder}/data", call_graph), "true"])


def _succeeds(command: list[str]) -> bool:
    with contextlib.suppress(OSError, subprocess.TimeoutExpired):
        return subprocess.run(command, capture_output=True, timeout=30).returncode == 0
    return False


@cache
def obstacle() -> str | None:
    """Why perf cannot sample here, with the fix."""
    if _can_record("dwarf") or _can_record("fp"):
        return None
    if _succeeds(["perf", "--version"]):
        return "let perf sample with `sudo sysctl kernel.perf_event_paranoid=1`"
    return "install perf (linux-perf on Debian, linux-tools-$(uname -r) on Ubuntu)"


def sample(
    instance: SuiteInstance, invocation: Invocation, seconds: float, timeout: float, lasting: float = 0
) -> Samples:
    """`seconds` is about how long the command takes. A brief one is repeated, to about `lasting` if given."""
    call_graph = "dwarf" if seconds <= _LONGEST_UNWOUND and _can_record("dwarf") else "fp"
    samples = _record(instance, invocation, call_graph, timeout)
    enough = max(_ENOUGH, round(min(lasting, _LONGEST_UNWOUND) * _A_SECOND / 2))
    if (total := samples.total()) < enough:
        repeats = min(2 * enough // max(total, 1), _MOST_REPEATS)
        samples = _record(instance, _repeated(invocation, repeats), call_graph, timeout * repeats)
    if not samples:
        raise Failure("gave perf no samples")
    return samples


def _repeated(invocation: Invocation, times: int) -> Invocation:
    line = f"for _ in {'. ' * times}; do sh -c {shlex.quote(invocation.line)} || exit; done"
    return invocation._replace(line=line)


def sample_process(pid: int, output: Path, work: Callable[[], object]) -> Samples:
    """Of a process that is running already, while `work` keeps it busy."""
    command = _recorder(str(output), "dwarf" if _can_record("dwarf") else "fp")
    # perf starts `cat` once it is recording, and ends with it.
    attaching = [*command[:-1], "-p", str(pid), "--", "cat"]
    pipe = subprocess.PIPE
    with subprocess.Popen(
        attaching, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, bufsize=0
    ) as recorder:
        assert recorder.stdin and recorder.stdout
        recorder.stdin.write(b".")
        if recorder.stdout.read(1):
            work()
    return _read(output)


def _record(instance: SuiteInstance, invocation: Invocation, call_graph: str, timeout: float) -> Samples:
    output = instance.side.workspace.fresh("perf")
    execute(instance, invocation.under(_recorder(str(output), call_graph), instance), SEED, timeout)
    return _read(output)


def _read(output: Path) -> Samples:
    try:
        # The sampled instructions are read apart, as perf prints none for a stack that it cannot unwind.
        sampled = _script(output, "--show-mmap-events", "--hide-call-graph", "-F", "ip,dso")
        unwound = _script(output, "--no-inline", "-F", "tid,ip,sym,dso")
    finally:
        output.unlink(missing_ok=True)
    samples, call_chains = Samples(), _call_chains(unwound)
    for location in _sampled_locations(sampled):
        chain = next(call_chains, [])
        symbol = chain[0].symbol if chain else ""
        # A return address lies just after its call, and so perhaps on the next line.
        callers = (each._replace(offset=max(each.offset - 1, 0)) for each in chain[1:])
        stack = (location._replace(symbol=symbol), *callers)
        samples[stack] += 1
    return samples


def _script(recording: Path, *options: str) -> str:
    command = ["perf", "script", "-i", str(recording), *options]
    try:
        done = subprocess.run(
            command, capture_output=True, timeout=_TIMEOUT, env=os.environ | {"DEBUGINFOD_URLS": ""}
        )
    except subprocess.TimeoutExpired:
        raise Failure("left more samples than perf could read in time") from None
    return done.stdout.decode(errors="surrogateescape")


def _sampled_locations(text: str) -> Iterator[Location]:
    mappings: dict[str, list[tuple[int, int, int]]] = {}
    for line in text.splitlines():
        if found := _MAPPING.search(line):
            start, size, offset = (int(number, 16) for number in found.groups()[:3])
            mappings.setdefault(found[4], []).append((start, start + size, offset))
        elif found := _SAMPLE.fullmatch(line):
            address = int(found[1], 16)
            spans = reversed(mappings.get(found[2], ()))
            offset = next((address - start + at for start, end, at in spans if start <= address < end), 0)
            yield Location(found[2], offset)


def _call_chains(text: str) -> Iterator[list[Location]]:
    """Each sample is a line with its thread, and then an indented line for each frame."""
    for block in re.split(r"^ *-?\d+ *$", text, flags=re.MULTILINE)[1:]:
        yield [Location(binary, int(offset, 16), symbol) for offset, symbol, binary in _CALL.findall(block)]
