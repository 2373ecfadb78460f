"""The kinds of benchmark suite that perfgate can list, profile and run.

Only a harness's own module knows it by name. All else asks the Harness that this table gives.
"""

import pkgutil
from functools import cache

from perfgate.harnesses.harness import Harness

HARNESSES = {
    "asv": "perfgate.harnesses.asv:Asv",
    "pytest": "perfgate.harnesses.pytest:Pytest",
    "pyperf": "perfgate.harnesses.pyperf:Pyperf",
    "go": "perfgate.harnesses.go:Go",
    "criterion": "perfgate.harnesses.criterion:Criterion",
    "google-benchmark": "perfgate.harnesses.google_benchmark:GoogleBenchmark",
    "catch2": "perfgate.harnesses.catch2:Catch2",
    "vitest": "perfgate.harnesses.node.vitest:Vitest",
    "tinybench": "perfgate.harnesses.node.scripts:ScriptHarness",
    "mitata": "perfgate.harnesses.node.scripts:ScriptHarness",
    "command": "perfgate.harnesses.command:Command",
    "results": "perfgate.harnesses.results:ResultsCommand",
}
"""In the order in which `init` looks for them. Each is imported only when a suite names it."""


@cache
def harness_named(name: str) -> Harness:
    harness: Harness = pkgutil.resolve_name(HARNESSES[name])(name)
    return harness
