"""What `triage label` and `triage train` do."""

import time
from pathlib import Path
from typing import NamedTuple

from perfgate.common.text import portable, some
from perfgate.config.policy import matches
from perfgate.errors import PerfgateError
from perfgate.history.loading import load_history, open_project
from perfgate.history.triage import feature_rows, labels
from perfgate.model.history import Finding
from perfgate.model.triage import Event, Judgement, Label, TriageStudy


class Labelled(NamedTuple):
    event: str
    findings: int
    model: str
    """What became of the model."""


def findings_of(event: Event, only: str | None, metric: str | None = None) -> list[Finding]:
    findings = [
        each
        for each in event.findings
        if (not only or matches(only, each.benchmark) or matches(f"*/{only}", each.benchmark))
        and metric in (None, each.metric)
    ]
    if not findings:
        names = dict.fromkeys(f"{each.benchmark} ({each.metric})" for each in event.findings)
        raise PerfgateError(f"The event {event.id} has no such finding. It has {some(names, 5)}.")
    return findings


def label_event(
    name: str, judgement: Judgement, note: str, only: str | None, branch: str | None, config: Path | None
) -> Labelled:
    repo, _ = open_project(config)
    history = load_history(None, config, branch)
    event = history.event(name)
    findings = findings_of(event, only)
    given = Label(when=time.time(), judgement=judgement, by="person", note=portable(note), marks=[])
    return Labelled(event.id, len(findings), labels.label(repo, history, event, findings, given))


def train(
    rows: Path | None,
    columns: feature_rows.Columns,
    *,
    folds: int,
    repeats: int,
    save: bool,
    branch: str | None,
    config: Path | None,
) -> TriageStudy:
    """Study the stored labels, or a file's rows. A file's model is stored only with `save`."""
    history = load_history(None, config, branch) if save or not rows else None
    if rows:
        examples, warnings = feature_rows.read(rows, columns)
    else:
        examples, warnings = labels.labelled(history) if history else [], []
    if rows and save and not labels.fits_the_store(examples):
        raise PerfgateError(f"--save needs the columns of `perfgate triage features`, and {rows} has others.")
    summary = labels.outline(examples, folds)
    summary.warnings[:0] = warnings
    if summary.folds:
        from perfgate.history.triage.learners import study

        study(examples, summary, repeats)
        if history:
            labels.retrain(open_project(config)[0], history, examples, summary)
    return summary
