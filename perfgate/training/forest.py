"""A random forest on the indicators and each benchmark's historical hit rate, cut off to reach an aim."""

import math
import random
from collections import Counter
from collections.abc import Sequence

from sklearn.ensemble import RandomForestClassifier

from perfgate.model.examples import Example
from perfgate.model.predictor import PAST_HIT_RATE, SCORE, Forest, Node, Predictor

_TREES = 60
_INNER_FOLDS = 5
_PRIOR_ROWS = 10
"""A benchmark's own hit rate is blended with this many rows at the usual one."""


def folds_by_commit(examples: Sequence[Example], count: int) -> list[int]:
    """A fold for each row. Rows of one commit stay together, and commits with hits are spread evenly."""
    commits = list(dict.fromkeys(each.head for each in examples))
    random.Random(0).shuffle(commits)
    with_hits = {each.head for each in examples if each.hit}
    fold_of = {
        commit: index % count for index, commit in enumerate(sorted(commits, key=with_hits.__contains__))
    }
    return [fold_of[each.head] for each in examples]


def fit(examples: Sequence[Example], aim: float) -> Predictor:
    """The cut-off comes from scores that hits got from forests that had not seen their commits."""
    folds, scores = folds_by_commit(examples, _INNER_FOLDS), []
    for fold in sorted(set(folds)):
        held_out = [each for each, own in zip(examples, folds, strict=True) if own == fold and each.hit]
        rest = [each for each, own in zip(examples, folds, strict=True) if own != fold]
        if held_out and rest:
            forest = _grow(rest)
            scores += [forest.score(each.benchmark, each.indicators) for each in held_out]
    cut_off = sorted(scores, reverse=True)[math.ceil(aim * len(scores)) - 1] if scores else 0.0
    return Predictor(version=1, thresholds={SCORE: cut_off}, forest=_grow(examples))


def _grow(examples: Sequence[Example]) -> Forest:
    usual = sum(each.hit for each in examples) / len(examples)
    rows = Counter(each.benchmark for each in examples)
    hits = Counter(each.benchmark for each in examples if each.hit)
    hit_rates = {
        name: round((hits[name] + _PRIOR_ROWS * usual) / (rows[name] + _PRIOR_ROWS), 6) for name in rows
    }
    names = list(examples[0].indicators)
    matrix = [[*(each.indicators[name] for name in names), hit_rates[each.benchmark]] for each in examples]
    model = RandomForestClassifier(_TREES, min_samples_leaf=5, max_leaf_nodes=64, random_state=0)
    model.fit(matrix, [each.hit for each in examples])
    features = [*names, PAST_HIT_RATE]
    return Forest(features=features, trees=as_data(model), hit_rates=hit_rates, usual_hit_rate=usual)


def as_data(model: RandomForestClassifier) -> list[list[Node]]:
    """Trees that score without scikit-learn."""
    trees = []
    for tree in (estimator.tree_ for estimator in model.estimators_):
        nodes: list[Node] = []
        for index in range(tree.node_count):
            low, high = int(tree.children_left[index]), int(tree.children_right[index])
            if low >= 0:
                nodes.append((int(tree.feature[index]), float(tree.threshold[index]), low, high))
                continue
            shares = tree.value[index][0]
            score = round(float(shares[-1] / shares.sum()), 6) if model.classes_[-1] else 0.0
            nodes.append((-1, score, 0, 0))
        trees.append(nodes)
    return trees
