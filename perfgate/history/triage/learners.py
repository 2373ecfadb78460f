"""Learning which changes are real: the four learners of Chen, Hu and Yu (2022), and their statistics."""

import math
import statistics
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.stats import mannwhitneyu
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, QuantileTransformer
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from perfgate.model.predictor import LARGEST_FEATURE, Forest
from perfgate.model.triage import (
    FEATURE_GROUPS,
    Example,
    FeatureStudy,
    GroupStudy,
    Ranker,
    Scores,
    TriageStudy,
    group_of,
)
from perfgate.training.forest import as_data

FOREST = "random forest"
_TOP_SHARES = (0.1, 0.15, 0.25, 0.35, 0.5)
_STRETCHES = 5
_TREES = 100
_SVM_ROWS = 3000
"""Its cost grows with the square of the rows, so it sees a sample."""
Rows = NDArray[np.intp]
Numbers = NDArray[np.float64]


class _Table:
    """Examples as a matrix. A text is its position among its column's values, as in the paper."""

    def __init__(self, examples: Sequence[Example]) -> None:
        self.names = list(examples[0].features)
        self.categories = {
            name: sorted({str(each.features[name]) for each in examples})
            for name in self.names
            if isinstance(examples[0].features[name], str)
        }
        codes = {name: {text: n for n, text in enumerate(texts)} for name, texts in self.categories.items()}
        cells = [
            [codes[name][str(e.features[name])] if name in codes else e.features[name] for name in self.names]
            for e in examples
        ]
        self.matrix = np.clip(np.array(cells, dtype=float), -LARGEST_FEATURE, LARGEST_FEATURE)
        self.real = np.array([each.real for each in examples])
        self.groups = np.unique([each.group for each in examples], return_inverse=True)[1]
        self.everything = np.arange(len(examples))

    def has_both(self, rows: Rows) -> bool:
        return 0 < int(self.real[rows].sum()) < len(rows)

    def folds(self, rows: Rows, count: int, seed: int = 0) -> list[tuple[Rows, Rows]]:
        if len(set(self.groups[rows])) < count or np.bincount(self.real[rows], minlength=2).min() < count:
            return []
        splitter = StratifiedGroupKFold(count, shuffle=True, random_state=seed)
        splits = splitter.split(rows, self.real[rows], self.groups[rows])
        return [(rows[a], rows[b]) for a, b in splits if self.has_both(rows[a]) and self.has_both(rows[b])]

    def auc(self, rows: Rows, scores: Numbers) -> float:
        return float(roc_auc_score(self.real[rows], scores))


def _scaled(table: _Table, model: Any) -> Any:
    texts = [table.names.index(name) for name in table.categories]
    one_hot = OneHotEncoder(handle_unknown="ignore", max_categories=30, sparse_output=False)
    ranks = QuantileTransformer(n_quantiles=100, output_distribution="normal", random_state=0)
    return make_pipeline(ColumnTransformer([("texts", one_hot, texts)], remainder=ranks), model)


def _forest(_: _Table, leaf: float) -> Any:
    return RandomForestClassifier(_TREES, min_samples_leaf=int(leaf), random_state=0)


class _Learner(NamedTuple):
    make: Callable[[_Table, float], Any]
    setting: str
    grid: tuple[float, ...]
    most_rows: int | None = None

    def scores(self, table: _Table, value: float, known: Rows, unseen: Rows, matrix: Numbers) -> Numbers:
        if self.most_rows and len(known) > self.most_rows:
            sample = np.random.default_rng(0).choice(known, self.most_rows, replace=False)
            known = sample if table.has_both(sample) else known
        model = self.make(table, value).fit(matrix[known], table.real[known])
        if hasattr(model, "decision_function"):
            return np.asarray(model.decision_function(matrix[unseen]))
        return np.asarray(model.predict_proba(matrix[unseen])[:, 1])

    def tuned(self, table: _Table, known: Rows) -> float:
        """By a split of the training rows alone."""
        folds = table.folds(known, 3)
        if not folds:
            return self.grid[0]
        inner, held_out = folds[0]
        aucs = [table.auc(held_out, self.scores(table, v, inner, held_out, table.matrix)) for v in self.grid]
        return self.grid[aucs.index(max(aucs))]


_LEARNERS = {
    FOREST: _Learner(_forest, "min_samples_leaf", (1, 5)),
    "logistic regression": _Learner(
        lambda table, c: _scaled(table, LogisticRegression(C=c, max_iter=500)), "C", (1, 0.1, 10)
    ),
    "decision tree": _Learner(
        lambda _, leaf: DecisionTreeClassifier(min_samples_leaf=int(leaf), random_state=0),
        "min_samples_leaf",
        (5, 1, 20, 50),
    ),
    "support vector machine": _Learner(lambda table, c: _scaled(table, SVC(C=c)), "C", (1, 10), _SVM_ROWS),
}


def fit(examples: Sequence[Example], rule: Sequence[float], count: int) -> tuple[Ranker, float | None]:
    """A forest as data with its cross-validated AUC, and that of the rule's scores on the same folds."""
    table = _Table(examples)
    folds = table.folds(table.everything, count)
    auc = _median(table.auc(b, _LEARNERS[FOREST].scores(table, 1, a, b, table.matrix)) for a, b in folds)
    model = _forest(table, 1).set_params(max_leaf_nodes=128).fit(table.matrix, table.real)
    forest = Forest(features=table.names, trees=as_data(model), hit_rates={}, usual_hit_rate=0)
    ranker = Ranker(when=time.time(), forest=forest, categories=table.categories, rows=len(examples), auc=auc)
    return ranker, _median(table.auc(unseen, np.array(rule)[unseen]) for _, unseen in folds)


def study(examples: Sequence[Example], into: TriageStudy, repeats: int) -> None:
    table = _Table(examples)
    folds = [fold for seed in range(repeats) for fold in table.folds(table.everything, into.folds, seed)]
    if not folds:
        into.warnings.append(f"The rows do not divide into {into.folds} folds that each hold both kinds.")
        return
    with warnings.catch_warnings(action="ignore"):  # Of small tables and constant columns.
        in_time = list(_in_time_order(table, examples))
        into.models = {name: _evaluate(table, each, folds, in_time) for name, each in _LEARNERS.items()}
        into.auc, leaf = into.models[FOREST].auc, into.models[FOREST].settings["min_samples_leaf"]
        into.features = _features(
            table, _forest(table, leaf).fit(table.matrix, table.real).feature_importances_
        )
        into.feature_groups = _groups(table, leaf, folds[: into.folds])
    if not in_time:
        into.warnings.append("There is no validation in time order: the rows lack times, or are too few.")
    if (best := max(into.features, key=lambda each: each.auc)).auc > 0.99:
        into.warnings.append(
            f"'{best.name}' alone tells the label. Check that it was known before the label."
        )


def _in_time_order(table: _Table, examples: Sequence[Example]) -> Iterator[tuple[Rows, Rows]]:
    """Each stretch of time is judged by a model of all that came before it."""
    if all(each.time is not None for each in examples):
        times = np.array([each.time for each in examples], dtype=float)
        bounds = [*np.unique(np.quantile(times, np.arange(1, _STRETCHES) / _STRETCHES)), math.inf]
        for start, end in pairwise(bounds):
            known, unseen = np.flatnonzero(times < start), np.flatnonzero((start <= times) & (times < end))
            if table.has_both(known) and table.has_both(unseen):
                yield known, unseen


def _evaluate(
    table: _Table, learner: _Learner, folds: list[tuple[Rows, Rows]], in_time: list[tuple[Rows, Rows]]
) -> Scores:
    def trial(known: Rows, unseen: Rows) -> tuple[float, Rows, Numbers]:
        value = learner.tuned(table, known)
        return value, unseen, learner.scores(table, value, known, unseen, table.matrix)

    trials = [trial(*fold) for fold in folds]
    # Ties are broken by chance, since a file is often sorted by its label.
    chance = np.random.default_rng(0)
    ranked = [table.real[rows][np.lexsort((chance.random(len(rows)), -scores))] for _, rows, scores in trials]
    tops = {f"{s:.0%}": [(real[: math.ceil(s * len(real))], real) for real in ranked] for s in _TOP_SHARES}
    return Scores(
        auc=_median(table.auc(*each[1:]) for each in trials) or 0.0,
        found_in_top={key: _mean(top.sum() / real.sum() for top, real in each) for key, each in tops.items()},
        real_in_top={key: _mean(top.mean() for top, _ in each) for key, each in tops.items()},
        time_order_auc=_median(table.auc(*trial(*fold)[1:]) for fold in in_time),
        settings={learner.setting: statistics.mode(each[0] for each in trials)},
    )


def _features(table: _Table, importances: Numbers) -> list[FeatureStudy]:
    found = []
    for name, column, importance in zip(table.names, table.matrix.T, importances, strict=True):
        real, noise = column[table.real], column[~table.real]
        wins, p_value = mannwhitneyu(real, noise)
        delta = 2 * float(wins) / (len(real) * len(noise)) - 1
        found.append(
            FeatureStudy(
                name=name,
                group=group_of(name),
                importance=round(float(importance), 4),
                p_value=float(p_value) if np.ptp(column) else 1.0,
                cliffs_delta=round(delta, 4),
                effect=_effect(abs(delta)),
                auc=round((1 + abs(delta)) / 2, 4),
            )
        )
    return sorted(found, key=lambda each: -each.importance)


def _effect(delta: float) -> Literal["negligible", "small", "medium", "large"]:
    return (
        "negligible" if delta < 0.147 else "small" if delta < 0.33 else "medium" if delta < 0.474 else "large"
    )


def _groups(table: _Table, leaf: float, folds: list[tuple[Rows, Rows]]) -> dict[str, GroupStudy]:
    def auc(columns: NDArray[np.bool_]) -> float:
        matrix = table.matrix[:, columns]
        return (
            _median(table.auc(b, _LEARNERS[FOREST].scores(table, leaf, a, b, matrix)) for a, b in folds) or 0
        )

    members = {group: np.array([group_of(name) == group for name in table.names]) for group in FEATURE_GROUPS}
    return {
        group: GroupStudy(auc(own), auc(~own)) for group, own in members.items() if 0 < own.sum() < len(own)
    }


def _median(values: Iterator[float]) -> float | None:
    listed = list(values)
    return round(statistics.median(listed), 4) if listed else None


def _mean(values: Iterator[float]) -> float:
    return round(statistics.fmean(values), 4)
