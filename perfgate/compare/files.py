"""Reading the two sides of `compare`, and the rules to judge them by."""

from pathlib import Path

from perfgate import formats
from perfgate.common.text import portable
from perfgate.compare.verdict import compare_results
from perfgate.config import sources
from perfgate.config.parsing import with_threshold
from perfgate.model.report import Report


def compare_files(
    old: Path, new: Path, config: Path | None, threshold: str | None, higher_is_better: bool
) -> Report:
    rules = sources.from_path(config) if config else sources.nearest(Path.cwd())
    if threshold is not None:
        rules = with_threshold(rules, threshold)
    base, head = formats.read(old), formats.read(new)
    if higher_is_better:
        for metrics in head.benchmarks.values():
            for sample in metrics.values():
                sample.higher_is_better = True
    return compare_results(base, head, rules, (portable(str(old)), portable(str(new))))
