"""For `init`: the benchmark scripts of a JavaScript project that no harness of perfgate's can take apart."""

import posixpath
import re
import shlex
from collections.abc import Iterator

from perfgate.harnesses.detection import Detected, ProjectFiles
from perfgate.harnesses.node.packages import Packages
from perfgate.model.config import Suite

_GLOBS = ("bench*/*.js", "bench*/*.[cm]js", "bench*.js", "bench*.[cm]js")
_USES_BENCHMARK_JS = re.compile(rb"""(require\(|from )["']benchmark["']""")
_RUNS_FOR_A_FIXED_TIME = re.compile(
    rb"""["'](tinybench|mitata|vitest|benny|bench-node|benchmarkify|cronometro|autocannon|tatami-ng)["'/]"""
    rb"|\b(while|for)\s*\(.*\b(Date|performance)\.now\(\)"
)


def detect(project: ProjectFiles, harness: str, *, printing_results: bool) -> Iterator[Detected]:
    sources = project.read(project.grep(r"\.(run|add)\(|console\.", *_GLOBS))
    packages = Packages(project) if sources else None
    for path, source in sources.items():
        if not packages or bool(_USES_BENCHMARK_JS.search(source)) != printing_results:
            continue
        # Such a script takes as long however slow the code is.
        if printing_results or not any(map(_RUNS_FOR_A_FIXED_TIME.search, packages.sources_behind(path))):
            name = posixpath.splitext(posixpath.basename(path))[0]
            suite = Suite(command=f"node {shlex.quote(path)}", harness=harness)
            yield Detected(name, suite, packages.build_for([path]))
