"""What is too large, too deep or no file at all is refused, by every command that reads files."""

import csv
import gzip
import os
import threading
from pathlib import Path

import pytest
from support.result_files import catch2_xml, csv_text, results
from testbed.histories import ask, call

from perfgate.assertions import evaluation, grammar, interpretations
from perfgate.ci.github import relay
from perfgate.common import inputs
from perfgate.config.parsing import parse
from perfgate.config.policy import matches
from perfgate.errors import PerfgateError
from perfgate.formats import paths, source, table
from perfgate.history.triage import feature_rows
from perfgate.languages.limits import LARGEST_PARSED, MOST_SURVEYED, MOST_TOKENS, MOST_USED
from perfgate.metrics.energy import powercap
from perfgate.model.samples import LARGEST
from perfgate.workspace.processes import LARGEST_OUTPUT

RESULTS = csv_text({"a": [1, 2, 3]})


def test_the_manual_states_the_limits_of_the_code():
    config, metadata, data = (
        f"{size // inputs.MIB} MiB"
        for size in (inputs.CONFIG_BYTES, inputs.METADATA_BYTES, inputs.DATA_BYTES)
    )
    page = (Path(__file__).parents[2] / "docs/limits.md").read_text()
    rows = page.partition("|:--|--:|\n")[2].partition("\n\n")[0].splitlines()
    assert [row.split("|")[2].strip() for row in rows] == [
        config,
        metadata,
        data,
        f"{relay._LARGEST // 10**6} MB",
        f"{inputs.MOST_DEPTH} levels",
        f"{source.MOST_LINES:,} lines",
        f"in the first {table.MOST_LINES_ABOVE:,} lines",
        f"{csv.field_size_limit():,} characters",
        f"{table.LONGEST_NUMBER} characters",
        f"{feature_rows.MOST_COLUMNS:,} columns",
        f"{inputs.MOST_ENTRIES:,} entries",
        f"{paths.MOST_RUNS:,} files",
        f"under {LARGEST:g}",
        f"{grammar.MOST_CHARACTERS:,} characters, {grammar.MOST_DEPTH} levels",
        f"{grammar.MOST_COMPARISONS:,} comparisons, {grammar.MOST_PARTS:,} parts",
        f"values under {evaluation.LARGEST_VALUE:g}; "
        f"for the bootstrap, {interpretations.MOST_BOOTSTRAPPED:,} of them",
        f"{powercap.MOST_ZONES:,} zones",
        metadata,
        f"{LARGEST_PARSED // 10**6} MB, {MOST_TOKENS:,} tokens",
        f"{MOST_USED:,} tokens",
        f"{MOST_SURVEYED:,} tokens",
        f"{LARGEST_OUTPUT // inputs.MIB} MiB",
    ]
    assert f"within {inputs.WRITER_SECONDS} seconds" in page


@pytest.mark.parametrize(
    "command",
    [
        "compare good {}",
        "compare good good --config {}",
        "assert a<=1 --results {}",
        "changes {}",
        "history import {}",
        "train --rows {}",
        "triage train --rows {}",
        "report {}",
        "run --plan {}",
    ],
)
def test_what_is_endless_or_huge_is_refused_unread(project, monkeypatch, command):
    monkeypatch.setattr(inputs, "WRITER_SECONDS", 0)
    project.write({"good": RESULTS, "huge": b""})
    os.truncate(project.root / "huge", 2**40)
    os.mkfifo(project.root / "pipe")
    causes = {
        "huge": r"holds more than \d+ MiB",
        "pipe": "is a pipe that nothing",
        "/dev/zero": "is a device",
    }
    for name, cause in causes.items():
        with pytest.raises(PerfgateError, match=f"{name} {cause}"):
            call(project, *command.format(name).split())


def test_a_folder_is_not_taken_for_a_missing_config(project):
    project.write({"good": RESULTS, "perfgate.toml/x": ""})
    with pytest.raises(PerfgateError, match=r"perfgate\.toml: Is a directory"):
        call(project, "compare", "good", "good")
    assert "inconclusive" in call(project, "compare", "good", "good", "--config", os.devnull)


def test_a_pipe_is_read_up_to_the_limit_however_slow_its_writer(monkeypatch):
    monkeypatch.setattr(inputs, "WRITER_SECONDS", 0)

    def piped(most):
        reading, writing = os.pipe()
        with open(reading, "rb"), open(writing, "wb") as writer:
            threading.Timer(0.05, lambda: (writer.write(b"late"), writer.close())).start()
            return inputs.load(Path(f"/dev/fd/{reading}"), most)

    assert piped(4) == b"late"
    with pytest.raises(PerfgateError, match="holds more than"):
        piped(3)


def test_a_packed_file_counts_as_unpacked(monkeypatch):
    monkeypatch.setattr(inputs, "DATA_BYTES", inputs.MIB)
    with pytest.raises(PerfgateError, match="more than 1 MiB"):
        results(gzip.compress(b" " * (inputs.MIB + 1)))


def nested(depth, opening="[", closing="]"):
    return opening * depth + closing * depth


@pytest.mark.parametrize(
    "read",
    [
        lambda depth: results(f'[{{"name": "a", "value": 1, "extra": {nested(depth - 2)}}}]'),
        lambda depth: inputs.parse_json(nested(depth).encode(), "event.json"),
        lambda depth: parse(f"a = {nested(depth - 1)}\n[tool.perfgate]".encode(), "pyproject.toml"),
        lambda depth: parse(f"{'a.' * (depth - 1)}a = 1\n[tool.perfgate]".encode(), "pyproject.toml"),
        lambda depth: results(
            catch2_xml("a", '<mean value="1"/>').replace(
                "<Over", nested(depth - 1, "<Section>", "</Section>") + "<Over"
            )
        ),
    ],
    ids=["results", "json", "toml", "toml key", "xml"],
)
def test_nesting_is_read_up_to_the_limit(read):
    assert read(inputs.MOST_DEPTH) is not None
    for depth in (inputs.MOST_DEPTH + 1, 100_000):
        with pytest.raises(PerfgateError, match=f"nested .* {inputs.MOST_DEPTH} "):
            read(depth)


@pytest.mark.parametrize("start", [RESULTS, "BenchmarkA 1 5 ns/op\n"], ids=["csv", "go"])
def test_lines_are_counted_before_they_are_split(monkeypatch, start):
    monkeypatch.setattr(source, "MOST_LINES", 10)
    with pytest.raises(PerfgateError, match="more than 10 lines"):
        results(start + "\n" * 10)


@pytest.mark.parametrize(("module", "limit"), [(inputs, "MOST_ENTRIES"), (paths, "MOST_RUNS")])
def test_a_folder_may_hold_only_so_much(project, monkeypatch, module, limit):
    project.write({f"runs/{number}.csv": csv_text({"a": [1, 2, 3 + number]}) for number in range(3)})
    monkeypatch.setattr(module, limit, 3)
    assert len(paths.read_path(project.root / "runs").benchmarks["a"]["time"].runs) == 9
    monkeypatch.setattr(module, limit, 2)
    with pytest.raises(PerfgateError, match="holds more than 2 files"):
        paths.read_path(project.root / "runs")


def test_arguments_that_are_not_utf_8_give_json_or_an_error(project):
    project.write({"r\udce9.csv": "benchmark,value\na,1\na,2\n"})
    assert (
        "r\\xe9.csv has no 'run'"
        in ask(project, "assert", "a <= 9", "--results", "r\udce9.csv")["warnings"][0]
    )
    with pytest.raises(PerfgateError, match="not UTF-8"):
        ask(project, "assert", "for n in {'\udce9'}: a <= 9", "--results", "r\udce9.csv")


def test_a_pattern_of_many_stars_comes_to_an_end():
    assert [matches("*a" * 30 + "*b", "a" * 200 + end) for end in ("", "b", "b[1]")] == [False, True, True]
