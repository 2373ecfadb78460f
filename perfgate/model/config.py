"""The config as users write it, and the policy that it gives one benchmark."""

from typing import Literal

from msgspec import Struct, field

from perfgate.model.assertion import DEFAULT_INTERPRETATION, Interpretation
from perfgate.model.predictor import SAFE, Predictor
from perfgate.model.units import Scale, scaled

BASE_UNITS = {"time": "s", "cpu": "s", "memory": "B", "energy": "J"}
"""The units in which these metrics are stored, whoever measured them."""
DEFAULT_THRESHOLD = 0.05
PROFILERS = ("auto", "perf", "none")

EnergyDomain = Literal["total", "package", "core", "uncore", "dram", "psys"]
Duration = str | float
Switch = bool | list[str]
"""On or off, or on for the benchmarks whose names match a pattern."""


class Rules(Struct, kw_only=True, omit_defaults=True):
    """What can be set for all benchmarks, for a suite or for a name pattern. None inherits."""

    threshold: str | dict[str, str] | None = None
    metrics: list[str] | None = None
    timeout: Duration | None = None
    benchmark_budget: Duration | None = None
    window: Duration | None = None
    always_run: Switch | None = None
    exclude: Switch | None = None
    report_only: Switch | None = None
    alone: Switch | None = None
    higher_is_better: Switch | dict[str, bool] | None = None
    watch: list[str] | None = None
    ignore: list[str] | None = None
    version: str | None = None
    energy_domain: EnergyDomain | None = None


class Suite(Rules, kw_only=True, omit_defaults=True):
    """One [benchmarks.NAME] table: a command, or a harness and where its benchmarks are."""

    command: str | None = None
    harness: str = "command"
    path: str | list[str] = []
    args: list[str] = []
    env: dict[str, str] = {}
    results: str | None = None
    filter: str | None = None
    profiler: str = "auto"
    profile: str | None = None

    @property
    def paths(self) -> list[str]:
        return [self.path] if isinstance(self.path, str) else self.path

    @property
    def definition(self) -> "Suite":
        """What is run, without the rules by which it is judged."""
        return Suite(
            command=self.command,
            harness=self.harness,
            path=self.paths,
            args=self.args,
            env=self.env,
            results=self.results,
            filter=self.filter,
            profiler=self.profiler,
            profile=self.profile,
        )


class Config(Rules, kw_only=True, omit_defaults=True):
    python: str | None = None
    build: str | None = None
    env: dict[str, str] = {}
    inputs: list[str] = []
    budget: Duration = "10m"
    build_timeout: Duration = "30m"
    load_timeout: Duration = "5m"
    inconclusive: Literal["warn", "fail"] = "warn"
    predictor: str | dict[str, float | str] = "safe"
    store: str = "refs/perfgate"
    benchmarks: dict[str, Suite] = {}
    overrides: dict[str, Rules] = {}
    aliases: dict[str, str] = {}
    """Each renamed benchmark's old name, with its new one."""
    assertions: list[str] = field(default_factory=list, name="assert")
    interpretation: Interpretation = DEFAULT_INTERPRETATION
    interpretations: dict[str, Interpretation] = {}
    """By formula, for those assertions that have their own."""

    @property
    def recipe(self) -> tuple[object, ...]:
        """How a side is set up. Each side follows its own."""
        return self.python, self.build, sorted(self.env.items()), self.inputs


class Setup(Struct, kw_only=True):
    """The configs of one check: how each side runs, and the one that judges."""

    base: Config
    head: Config
    policy: Config
    predictor: Predictor = field(default_factory=lambda: SAFE)
    files: list[str] = []
    """Where a commit keeps its config. Empty if one given config serves all commits."""
    notices: list[str] = []
    new_assertions: list[str] = []

    @property
    def suites(self) -> list[str]:
        return list(self.base.benchmarks | self.head.benchmarks)


class Amount(Struct, frozen=True):
    """An absolute threshold."""

    size: float
    unit: str = ""
    """A base unit, or "" for the metric's own."""
    alone: bool = True
    """No percentage goes with it."""


class Policy(Struct, kw_only=True):
    """The rules for one benchmark, resolved. Durations are seconds and thresholds fractions."""

    thresholds: dict[str, float] = {}
    usual_threshold: float = DEFAULT_THRESHOLD
    """For the metrics with names of their own that `thresholds` lacks."""
    amounts: dict[str, Amount] = {}
    known: tuple[str, ...] = ()
    """The metrics that perfgate measures itself."""
    costs: frozenset[str] = frozenset()
    """Those of which less is always better."""
    requested: frozenset[str] = frozenset()
    """The metrics that the config lists by name. Empty if it lists none, and all gate."""
    timeout: float | None = None
    benchmark_budget: float = 60.0
    window: float = 0.002
    always_run: bool = False
    exclude: bool = False
    report_only: bool = False
    alone: bool = False
    higher_is_better: bool = False
    directions: dict[str, bool] = {}
    """Whether higher is better, for the metrics of which the config says so by name."""
    watch: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    version: str | None = None
    """While it stays the same, an edit of the benchmark does not break its history."""
    energy_domain: EnergyDomain = "total"

    @property
    def metrics(self) -> list[str]:
        """Those that the config lists, or else all that perfgate knows."""
        return sorted(self.requested) or list(self.known)

    def threshold_of(self, metric: str, unit: str) -> tuple[float, float]:
        """As a part of base, and in `unit`. A change must exceed both, and one may be 0."""
        share, amount = self.thresholds.get(metric, self.usual_threshold), self.amounts.get(metric)
        scale = scaled(unit) or Scale(unit, 1)
        if amount is None or amount.unit not in ("", scale.base):
            return share, 0
        return 0 if amount.alone else share, amount.size / (scale.factor if amount.unit else 1)

    def is_higher_better(self, metric: str, unit: str, by_its_unit: bool) -> bool:
        """The plain switch never turns a cost around, because a benchmark may have both kinds."""
        is_cost = metric in self.costs or (metric not in self.known and unit in BASE_UNITS.values())
        return self.directions.get(metric, by_its_unit or (self.higher_is_better and not is_cost))

    def names(self, metric: str) -> bool:
        """Whether the config has a rule for this metric in particular."""
        is_own = metric not in self.known and (metric in self.thresholds or metric in self.amounts)
        return is_own or metric in self.requested or metric in self.directions
