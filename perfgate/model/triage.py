"""Events, what people and bisection say of them, and the model that ranks them."""

from typing import Literal

from msgspec import Struct

from perfgate.model.history import Break, Finding
from perfgate.model.predictor import Forest

Judgement = Literal["real", "noise", "accepted"]
NoticeKind = Literal["summary", "claim", "release", "issue", "bisected"]
Features = dict[str, float | str]

_SPREAD = ("max", "min", "avg")
TEXT_FEATURES = ("suite", "machine", "group", "benchmark", "metric", "environment")
FEATURE_GROUPS = {
    "series configuration": [*TEXT_FEATURES, "parameter"],
    "execution result": [
        *("percent_change", "z_score_change", "num_failures", "last_change_age", "last_status"),
        *("change_rate", *(f"{kind}_value" for kind in _SPREAD)),
    ],
    "file history": [
        f"{kind}_{name}"
        for name in ("cor_scores", "ver_cnts", "dev_cnts", "alines", "dlines")
        for kind in _SPREAD
    ],
}
PART = ", part "
"""Joins the title of a column of series names and the number of one part of them."""


def group_of(feature: str) -> str | None:
    known = (group for group, names in FEATURE_GROUPS.items() if feature in names)
    return "series configuration" if PART in feature else next(known, None)


class Event(Struct, kw_only=True):
    """Findings that share a range. start..end is the part that all their ranges hold."""

    id: str
    commit: str | None
    start: str | None
    end: str | None
    places: tuple[int, int]
    commits: int | None = None
    """How many commits the range holds, if the clone knows."""
    time: float | None = None
    subject: str = ""
    findings: list[Finding]
    """The largest first."""
    score: float = 0.0
    label: Judgement | None = None
    note: str = ""
    culprit: str | None = None
    issue: int | None = None


class Changes(Struct, kw_only=True):
    """The output of `changes` and `triage`."""

    version: int = 1
    series: int
    points: int
    changes: list[Finding]
    events: list[Event]
    breaks: list[Break] = []
    ranked_by: Literal["rule", "model"] = "rule"
    warnings: list[str] = []


class Mark(Struct, kw_only=True):
    """Names a finding in a way that outlasts new points, which may move its range a little."""

    benchmark: str
    metric: str
    start: str
    end: str
    rose: bool


class Example(Struct, kw_only=True):
    """One row to train on."""

    features: Features
    real: bool
    group: str
    """Rows of one group never stand on both sides of a validation."""
    time: float | None = None


class Label(Struct, kw_only=True):
    version: int = 1
    when: float
    judgement: Judgement
    by: str
    note: str = ""
    culprit: str | None = None
    marks: list[Mark]
    examples: list[Example] = []
    """One for each mark, so that a label still teaches once its finding is gone."""


class Notice(Struct, kw_only=True):
    """That an event was reported. A run claims an event before it files the issue."""

    version: int = 1
    when: float
    kind: NoticeKind
    run: str = ""
    issue: int | None = None
    marks: list[Mark]


class Ranker(Struct, kw_only=True):
    """A trained model. Without a forest it withdraws the one before it."""

    version: int = 1
    when: float
    forest: Forest | None = None
    categories: dict[str, list[str]] = {}
    """A text feature is the position of its value here, or -1."""
    rows: int = 0
    auc: float | None = None

    def score(self, features: Features) -> float:
        assert self.forest
        numbers = {name: self._number(name, value) for name, value in features.items()}
        return self.forest.score("", numbers)

    def _number(self, name: str, value: float | str) -> float:
        if not isinstance(value, str):
            return value
        known = self.categories.get(name, [])
        return known.index(value) if value in known else -1


class Scores(Struct, kw_only=True):
    auc: float
    """The median over the folds."""
    found_in_top: dict[str, float] = {}
    """By the share of rows looked at, best first: the share of all real changes that they hold."""
    real_in_top: dict[str, float] = {}
    """Likewise: the share of those rows that are real."""
    time_order_auc: float | None = None
    settings: dict[str, float] = {}


class FeatureStudy(Struct, kw_only=True):
    name: str
    group: str | None
    importance: float
    p_value: float
    cliffs_delta: float
    effect: Literal["negligible", "small", "medium", "large"]
    auc: float
    """Of this feature alone."""


class GroupStudy(Struct):
    alone: float
    without: float


class TriageStudy(Struct, kw_only=True):
    """The output of `triage train`."""

    version: int = 1
    rows: int
    real: int
    groups: int
    folds: int = 0
    auc: float | None = None
    """The random forest's."""
    rule_auc: float | None = None
    models: dict[str, Scores] = {}
    features: list[FeatureStudy] = []
    feature_groups: dict[str, GroupStudy] = {}
    stored: bool = False
    warnings: list[str] = []
