"""The `compare` command."""

from pathlib import Path

import click

from perfgate.cli.output import FILE, json_option
from perfgate.cli.verdicts import markdown_option, refuse_two_outputs, show
from perfgate.common.text import portable
from perfgate.config import sources
from perfgate.config.parsing import with_threshold

_RESULTS = click.Path(path_type=Path)


@click.command()
@click.argument("old", type=_RESULTS)
@click.argument("new", type=_RESULTS)
@click.option(
    "--threshold",
    metavar="CHANGE",
    help='Such as "10%" or "5 ms". It replaces the top-level one of the config.',
)
@click.option("--higher-is-better", is_flag=True, help="For every metric, whatever its unit suggests.")
@click.option("--config", type=FILE, help="The rules to judge by. Default: the project's, if there is one.")
@json_option
@markdown_option
def compare(
    old: Path,
    new: Path,
    threshold: str | None,
    higher_is_better: bool,
    config: Path | None,
    as_json: bool,
    markdown: Path | None,
) -> int:
    """Give the verdict on two result files of a benchmark harness, or two folders of them."""
    from perfgate import formats
    from perfgate.compare.verdict import compare_results

    refuse_two_outputs(as_json, markdown)
    rules = sources.from_path(config) if config else sources.nearest(Path.cwd())
    if threshold is not None:
        rules = with_threshold(rules, threshold)
    sides = formats.read(old), formats.read(new)
    if higher_is_better:
        for metrics in sides[1].benchmarks.values():
            for sample in metrics.values():
                sample.higher_is_better = True
    return show(compare_results(*sides, rules, (portable(str(old)), portable(str(new)))), as_json, markdown)
