"""Labels, and the model that learns from them."""

import time
from collections.abc import Sequence

from perfgate.common.text import count
from perfgate.git import Repository
from perfgate.history import events
from perfgate.history.analysis import BISECT, History
from perfgate.history.triage import feature_rows
from perfgate.history.triage.features import by_rule
from perfgate.model.bisection import Bisection
from perfgate.model.history import Finding
from perfgate.model.triage import (
    FEATURE_GROUPS,
    TEXT_FEATURES,
    Event,
    Example,
    Judgement,
    Label,
    Ranker,
    TriageStudy,
)
from perfgate.store.history import HistoryStore

_FEWEST_GROUPS = 5
"""Of each kind, real and noise."""
_LEEWAY = 0.05
"""A model whose AUC is this much below the rule's is not used."""


def label(repo: Repository, history: History, event: Event, findings: Sequence[Finding], given: Label) -> str:
    """Store a label for some of an event's findings, and retrain. Returns what became of the model."""
    given.marks = list(map(events.mark, findings))
    given.examples = [_example(history, event, finding, given.judgement) for finding in findings]
    HistoryStore(repo, history.config.store).add(given, f"Label an event as {given.judgement}")
    history.add_label(given)
    examples = labelled(history)
    summary = outline(examples, _FEWEST_GROUPS)
    retrain(repo, history, examples, summary)
    if summary.stored:
        return f"The model was retrained on {count(len(examples), 'labelled change')}."
    return " ".join(summary.warnings)


def label_bisected(repo: Repository, history: History, found: Bisection, expected: Finding | None) -> None:
    """A bisection of a range labels the finding that holds its culprit, if the history has one."""
    track = history.tracks.get((history.rename(found.benchmark), found.metric))
    if not expected and track and found.culprit:
        holding = (each for each in track.findings if history.holds(each, str(found.culprit)))
        expected = next((each for each in holding if each.change * (found.change or 0) > 0), None)
    if not (expected and found.label):
        found.label = None
        return
    event = next(each for each in history.events if any(finding is expected for finding in each.findings))
    given = Label(when=time.time(), judgement=found.label, by=BISECT, culprit=found.culprit, marks=[])
    model = label(repo, history, event, [expected], given)
    found.notes.append(f"In the event {event.id}, this finding is now labelled {found.label}. {model}")


def _example(history: History, event: Event, finding: Finding, judgement: Judgement) -> Example:
    return Example(
        features=history.features(finding), real=judgement != "noise", group=event.id, time=finding.time
    )


def labelled(history: History) -> list[Example]:
    """One row for each labelled finding, even if it is found no longer."""
    examples = []
    for event in history.events:
        for finding in event.findings:
            if judgement := history.judgement_of(finding):
                examples.append(_example(history, event, finding, judgement))
    latest = {
        (mark.benchmark, mark.metric, mark.end): example
        for each in sorted(history.unmatched_labels(), key=lambda each: (each.by != BISECT, each.when))
        for mark, example in zip(each.marks, each.examples, strict=False)
    }
    return examples + list(latest.values())


def table(history: History) -> bytes:
    return feature_rows.write(
        (event.id, finding.time, history.judgement_of(finding) or "", history.features(finding))
        for event in history.events
        for finding in event.findings
    )


def outline(examples: Sequence[Example], folds: int) -> TriageStudy:
    """With a warning if there is too little to learn from, and then with no folds."""
    real, noise = ({each.group for each in examples if each.real == kind} for kind in (True, False))
    summary = TriageStudy(rows=len(examples), real=sum(e.real for e in examples), groups=len(real | noise))
    if min(len(real), len(noise)) < _FEWEST_GROUPS:
        summary.warnings.append(
            f"A model needs {_FEWEST_GROUPS} real events and {_FEWEST_GROUPS} of noise, and has "
            f"{len(real):,} and {len(noise):,}. Until then the rule ranks."
        )
    else:
        summary.folds = min(folds, len(real), len(noise))
    return summary


def fits_the_store(examples: Sequence[Example]) -> bool:
    """Whether a model of these rows could rank perfgate's own findings."""
    kinds = {name: isinstance(value, str) for name, value in examples[0].features.items()}
    return kinds == {name: name in TEXT_FEATURES for group in FEATURE_GROUPS.values() for name in group}


def retrain(repo: Repository, history: History, examples: Sequence[Example], summary: TriageStudy) -> None:
    """Store a new model, or withdraw the old one if the labels no longer bear one out."""
    ranker = None
    if summary.folds:
        from perfgate.history.triage import learners

        features = [each.features for each in examples]
        rule = [
            by_rule(float(each["percent_change"]) / 100, float(each["z_score_change"])) for each in features
        ]
        ranker, summary.rule_auc = learners.fit(examples, rule, _FEWEST_GROUPS)
        if (ranker.auc or 0) < max((summary.rule_auc or 0) - _LEEWAY, 0.5):
            summary.warnings.append(
                f"The model ranks worse than the rule (AUC {ranker.auc or 0:.2f} against "
                f"{summary.rule_auc or 0:.2f}) or than chance, so the rule stays."
            )
            ranker = None
    summary.stored = ranker is not None
    if ranker or history.ranker:
        HistoryStore(repo, history.config.store).add(
            ranker or Ranker(when=time.time()), "Retrain the triage model"
        )
