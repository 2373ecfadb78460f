"""For `init`: the benchmark scripts of a JavaScript project."""

import posixpath
import re
import shlex
from collections.abc import Iterator

from perfgate.harnesses.detection import Detected, ProjectFiles
from perfgate.model.config import Suite

_GLOBS = ("bench*/*.js", "bench*/*.[cm]js", "bench*.js", "bench*.[cm]js")
_USES_BENCHMARK_JS = re.compile(rb"""(require\(|from )["']benchmark["']""")


def detect(project: ProjectFiles, harness: str, *, printing_results: bool) -> Iterator[Detected]:
    install = ""
    if project.has("package-lock.json"):
        install = "npm ci" if project.folder == "." else f"npm ci --prefix {shlex.quote(project.folder)}"
    for path, source in project.read(project.grep(r"\.(run|add)\(|console\.", *_GLOBS)).items():
        if bool(_USES_BENCHMARK_JS.search(source)) == printing_results:
            name = posixpath.splitext(posixpath.basename(path))[0]
            suite = Suite(command=f"node {shlex.quote(path)}", harness=harness)
            yield Detected(name, suite, fallback_build=install)
