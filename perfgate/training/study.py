"""Fits every kind of predictor, and finds out how each does on commits that it has not seen."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from msgspec.structs import asdict, replace

from perfgate.common.text import count
from perfgate.errors import PerfgateError
from perfgate.model.examples import Example, rates
from perfgate.model.predictor import SCORE, Predictor
from perfgate.model.training import Evaluation, SweepPoint, Training
from perfgate.training import forest, greedy

_FOLDS = 5
_FEWEST_HITS, _FEWEST_HIT_COMMITS = 10, 5
_TRIVIAL = 0.05
_SWEEP_POINTS = 100
Fit = Callable[[Sequence[Example]], Predictor]


class Study(NamedTuple):
    summary: Training
    usable: dict[str, Predictor]
    """The models to which there is no objection."""
    predictions: dict[str, list[float]]
    """Out of fold, a column at a time."""


def conduct(examples: Sequence[Example], aim: float) -> Study:
    if not examples:
        raise PerfgateError(
            "There are no rows to train on. Make some with `perfgate replay A..B --rows FILE`."
        )
    hits, commits = [each for each in examples if each.hit], {each.head for each in examples}
    summary = Training(rows=len(examples), hits=len(hits), commits=len(commits), aim=aim)
    hit_commits = len({each.head for each in hits})
    if len(hits) < _FEWEST_HITS or hit_commits < _FEWEST_HIT_COMMITS or len(hits) == len(examples):
        summary.warnings.append(
            f"Too few hits to train on: {count(len(hits), 'hit')} in {count(hit_commits, 'commit')}, where "
            f"{_FEWEST_HITS} in {_FEWEST_HIT_COMMITS} and some other rows are needed. "
            "Keep the safe predictor."
        )
        return Study(summary, {}, {})
    summary.sweeps = {name: _sweep(examples, name) for name in examples[0].indicators}
    folds = forest.folds_by_commit(examples, _FOLDS)
    variants = {
        name: _evaluate(examples, folds, partial(_fit_greedy, name), name) for name in greedy.REMEDIES
    }
    summary.greedy_variants = {name: each.evaluation for name, each in variants.items()}
    # A remedy is taken only if it is needed, which the fit shows without any held-out row.
    remedy = next((name for name, each in variants.items() if not _runs_everything(each.predictor)), "none")
    candidates = {
        "greedy": variants[remedy],
        "learned": _evaluate(examples, folds, partial(forest.fit, aim=aim), None),
    }
    summary.models = {name: each.evaluation for name, each in candidates.items()}
    usable = {name: each.predictor for name, each in candidates.items() if not each.evaluation.objection}
    predictions = {"fold": list(map(float, folds)), "score": candidates["learned"].scores}
    predictions |= {f"run by {name}": list(map(float, each.runs)) for name, each in candidates.items()}
    return Study(summary, usable, predictions)


class _Candidate(NamedTuple):
    evaluation: Evaluation
    predictor: Predictor
    runs: list[bool]
    scores: list[float]


def _fit_greedy(remedy: str, examples: Sequence[Example]) -> Predictor:
    return Predictor(version=1, thresholds=greedy.fit(list(filter(greedy.REMEDIES[remedy], examples))))


def _runs_everything(predictor: Predictor) -> bool:
    return min(predictor.thresholds.values(), default=0) <= 0


def _evaluate(examples: Sequence[Example], folds: list[int], fit: Fit, remedy: str | None) -> _Candidate:
    answers: dict[int, tuple[bool, float]] = {}
    for fold in set(folds):
        inside = [index for index, own in enumerate(folds) if own == fold]
        predictor = fit([each for each, own in zip(examples, folds, strict=True) if own != fold])
        answers |= {index: _predict(predictor, examples[index]) for index in inside}
    runs = [answers[index][0] for index in range(len(examples))]
    found = rates(zip((each.hit for each in examples), runs, strict=True))
    predictor = replace(fit(examples), hit_rate=found.hit_rate)
    objection = None
    if not predictor.thresholds or (found.hit_rate or 0) < _TRIVIAL:
        objection = "it runs next to no hit"
    elif _runs_everything(predictor) or (found.dismiss_rate or 0) < _TRIVIAL:
        objection = "it is trivial: it runs next to everything"
    evaluation = Evaluation(
        **asdict(found),
        time_order=rates(_in_time_order(examples, fit)),
        thresholds=predictor.thresholds,
        objection=objection,
        remedy=remedy,
    )
    return _Candidate(
        evaluation, predictor, runs, [round(answers[index][1], 6) for index in range(len(examples))]
    )


def _in_time_order(examples: Sequence[Example], fit: Fit) -> Iterator[tuple[bool, bool]]:
    """Commits are taken to be in the order of the rows."""
    commits = list(dict.fromkeys(each.head for each in examples))
    stretch_of = {commit: index * _FOLDS // len(commits) for index, commit in enumerate(commits)}
    for stretch in range(1, _FOLDS):
        earlier = [each for each in examples if stretch_of[each.head] < stretch]
        if any(each.hit for each in earlier):
            predictor = fit(earlier)
            yield from ((e.hit, _predict(predictor, e)[0]) for e in examples if stretch_of[e.head] == stretch)


def _predict(predictor: Predictor, example: Example) -> tuple[bool, float]:
    score = predictor.forest.score(example.benchmark, example.indicators) if predictor.forest else 0.0
    return bool(predictor.reached({**example.indicators, SCORE: score})), score


def _sweep(examples: Sequence[Example], name: str) -> list[SweepPoint]:
    hits, others = (
        sorted(each.indicators[name] for each in examples if each.hit == label) for label in (True, False)
    )
    values = sorted({0, *hits, *others})
    limits = sorted({*values[:: max(1, len(values) // _SWEEP_POINTS)], *values[:2], values[-1]})
    return [
        SweepPoint(
            limit,
            round(1 - bisect_left(hits, limit) / len(hits), 4),
            round(bisect_left(others, limit) / len(others), 4),
        )
        for limit in limits
    ]
