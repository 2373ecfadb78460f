"""For `doctor`: the compilers that a config needs, and the profilers and counters of this machine."""

import shutil
from collections.abc import Iterator
from typing import Literal

from perfgate.metrics import instructions
from perfgate.model.config import Config
from perfgate.tracers.native import callgrind, perf

Finding = tuple[str, Literal["ok", "limited", "problem"], str]
_NEEDED = {"go": ("go", "Go"), "criterion": ("cargo", "Rust")}


def checks(config: Config) -> Iterator[Finding]:
    for harness in sorted({suite.harness for suite in config.benchmarks.values()} & _NEEDED.keys()):
        program, source = _NEEDED[harness]
        path = shutil.which(program)
        yield (program, "ok", path) if path else (program, "problem", f"it is not on PATH; install {source}")
    missing = [
        package
        for package, program in (("valgrind",) * 2, ("binutils", "addr2line"))
        if not shutil.which(program)
    ]
    if missing:
        yield "callgrind", "limited", f"C, C++ and Rust run for every change; install {' and '.join(missing)}"
    else:
        yield "callgrind", "ok", "traces C, C++ and Rust that have debug lines"
    if obstacle := perf.obstacle():
        yield "perf", "limited", f"the shares of native functions come from counts, not time; {obstacle}"
    else:
        yield "perf", "ok", "samples native code"
    if instructions.has_counters():
        yield "instructions", "ok", "from hardware counters"
    elif callgrind.is_installed():
        yield "instructions", "limited", "no hardware counters; Valgrind counts them if 'metrics' names them"
    else:
        yield "instructions", "limited", "no hardware counters; install valgrind, and name them in 'metrics'"
