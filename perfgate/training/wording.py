"""The results of `replay` and `train` for a terminal."""

from perfgate.common.text import count
from perfgate.model.examples import Rates
from perfgate.model.replay import Replay
from perfgate.model.training import Training
from perfgate.report import wording
from perfgate.report.page import Page

_SHOWN = 20


def _rates(rates: Rates) -> tuple[str, str]:
    return (
        "no hits"
        if rates.hit_rate is None
        else f"{rates.hit_rate:.1%} ({rates.hits_run:,} of {rates.hits:,})",
        "no others" if rates.dismiss_rate is None else f"{rates.dismiss_rate:.1%}",
    )


def render_replay(replay: Replay, is_terminal: bool) -> str:
    page = Page(is_terminal)
    how = "the count of work" if replay.label == "work" else "measurement"
    page.line(
        f"Replayed {count(replay.commits, 'commit')}: {count(replay.rows, 'row')}, labelled by {how}.\n"
    )
    page.table(
        ("Predictor", "Hits run", "Others skipped", "Time saved (estimate)"),
        (
            (name, *_rates(each), f"{each.time_saved:.1%}, {wording.duration(each.estimated_seconds_saved)}")
            for name, each in replay.predictors.items()
        ),
    )
    for name, each in replay.predictors.items():
        if each.misses:
            page.line(f"\nMisses ({name}):")
        for miss in each.misses:
            page.line(
                f"  {miss.commit[:10]} {miss.benchmark} {wording.percent(miss.change) if miss.change else ''}"
            )
    if replay.unlabelled:
        page.line("\nCould not be labelled:", "inconclusive")
        for gap in replay.unlabelled[:_SHOWN]:
            page.line(f"  {gap.commit[:10]} {count(gap.benchmarks, 'benchmark')}: {gap.cause}")
        left_out = len(replay.unlabelled) - _SHOWN
        page.line(f"  and {left_out:,} more" if left_out > 0 else "")
    return str(page)


def render_training(training: Training, is_terminal: bool) -> str:
    page = Page(is_terminal)
    page.line(
        f"{count(training.rows, 'row')} from {count(training.commits, 'commit')}, with "
        f"{count(training.hits, 'hit')}. Aiming at a hit rate of {training.aim:.0%}."
    )
    if training.models:
        models = {"learned": training.models["learned"]}
        models |= {f"greedy, remedy: {name}": each for name, each in training.greedy_variants.items()}
        page.line("\nCross-validated by commit, and then in the order of the rows:\n")
        page.table(
            ("Model", "Hits run", "Others skipped", "In order: hits run", "Others skipped"),
            ((name, *_rates(each), *_rates(each.time_order)) for name, each in models.items()),
        )
        greedy = training.models["greedy"]
        limits = ", ".join(f"{name} = {limit:g}" for name, limit in greedy.thresholds.items())
        page.line(f"\nThe greedy thresholds (remedy: {greedy.remedy}):\n  predictor = {{ {limits} }}")
    for name, each in training.models.items():
        if each.objection:
            page.line(
                f"\nKeep the safe predictor rather than the {name} one, because {each.objection}.",
                "inconclusive",
            )
    page.warn(training.warnings)
    if training.written:
        page.line(f'\nWrote the model. To use it, commit it and set: predictor = "{training.written}"')
    return str(page)
