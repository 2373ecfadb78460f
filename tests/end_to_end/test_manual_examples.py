"""The examples in README.md and docs/ are taken from the Markdown, and parsed or run."""

import contextlib
import re
import shlex
from functools import cache, partial
from itertools import chain
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import unquote

import click
import pytest
from markdown_it import MarkdownIt
from support.result_files import asv_json, csv_text, go_text, noisy, results
from testbed.histories import ask, call, grow, levels, pushes, row, store
from testbed.projects import Project

from perfgate import testing
from perfgate.assertions import parsing as formulas
from perfgate.assertions.formula import FormulaError
from perfgate.assertions.names import Catalogue
from perfgate.cli import perfgate
from perfgate.config.parsing import parse
from perfgate.energy import pytest_plugin
from perfgate.model.config import Config, Suite

ROOT = Path(__file__).parents[2]
PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in ROOT.glob("docs/*.md"))]


@cache
def tokens(page):
    found = MarkdownIt().enable("table").parse((ROOT / page).read_text())
    return [each for token in found for each in (token, *(token.children or ()))]


def blocks(page, *languages):
    return [each.content for each in tokens(page) if each.type == "fence" and each.info in languages]


def spans(page):
    return [each.content for each in tokens(page) if each.type == "code_inline"]


def commands(page, program="perfgate"):
    """The words after the program, on each line that a reader would type."""
    typed = [line for block in blocks(page, "sh") for line in block.replace("\\\n", "").splitlines()]
    typed += [
        line[2:]
        for block in blocks(page, "text", "console")
        for line in block.splitlines()
        if line[:2] == "$ "
    ]
    lines = (re.split(r" [|>] ", line.strip())[0] for line in typed)
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith(f"{program} ")]


def command_of(words):
    """The innermost command that the words name, and the words that are left."""
    command = perfgate
    while words and isinstance(command, click.Group) and re.fullmatch("[a-z]+", words[0]):
        command = command.get_command(click.Context(command), words[0])
        assert command, f"there is no command {words[0]}"
        words = words[1:]
    return command, words


def on_pages_with(find):
    """A case for each page on which `find` finds something. The test gets what it found."""
    cases = [pytest.param(page, found, id=page) for page in PAGES if (found := find(page))]
    assert cases
    return pytest.mark.parametrize(("page", "found"), cases)


@on_pages_with(lambda page: blocks(page, "toml"))
def test_each_toml_block_is_a_config(page, found):
    for block in found:
        for alternative in re.split(r"# or\n", block):
            for formula in parse(alternative.encode(), page).assertions:
                formulas.parse(formula)


@on_pages_with(commands)
def test_each_command_line_parses(page, found):
    for words in found:
        command, rest = command_of(words)
        given = command.make_context(" ".join(words), rest).params
        if command.name == "assert":
            formulas.parse(given["formula"])


@on_pages_with(lambda page: [span.split()[1:] for span in spans(page) if span.startswith("perfgate ")])
def test_each_command_in_a_sentence_exists_with_its_options(page, found):
    for words in found:
        command, rest = command_of(words)
        known = {
            name
            for each in command.get_params(click.Context(command))
            for name in each.opts + each.secondary_opts
        }
        assert {word for word in rest if re.fullmatch(r"--?[a-z][a-z-]*", word)} <= known, words


def anchors(page):
    found = tokens(page)
    titles = (found[at + 1].content for at, each in enumerate(found) if each.type == "heading_open")
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def local_links(page):
    links = (each.attrs["href"] for each in tokens(page) if each.type == "link_open")
    return [link for link in links if not re.match("[a-z]+:", link)]


@on_pages_with(local_links)
def test_each_link_leads_somewhere(page, found):
    for link in found:
        path, _, anchor = unquote(link).partition("#")
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def scripts(page):
    pattern = r"(?:\w+=\w+ )?(?:python |pytest )?((?:benchmarks|examples|tests)/[\w/]+\.py)( |$)"
    return [match[1] for span in spans(page) if (match := re.match(pattern, span))]


@on_pages_with(scripts)
def test_each_script_is_there(page, found):
    assert [path for path in found if not (ROOT / path).exists()] == []


def test_the_manual_names_every_command_and_key():
    assert set(perfgate.list_commands(None)) <= {span.split()[0] for span in spans("docs/commands.md")}
    keys = {*Config.__struct_encode_fields__, *Suite.__struct_fields__} - {"benchmarks", "overrides"}
    keys.remove("interpretations")  # It is filled in from the tables in `assert`.
    assert not [key for key in keys if f"| `{key}` |" not in (ROOT / "docs/config.md").read_text()]


def test_comparing_runs_as_shown(project):
    for name, level in (("old", 100), ("new", 130)):
        project.write({f"{name}.txt": go_text({"A": noisy(level)})})
        project.write({f"{name}.csv": csv_text({"test_parse": noisy(level)}, "J")})
    shown = [words for page in ("compare", "energy") for words in commands(f"docs/{page}.md")]
    assert [ask(project, *words)["verdict"] for words in shown] == ["fail", "fail"]
    (table,) = blocks("docs/compare.md", "csv")
    assert {name: each.runs for name, each in results(table).benchmarks["parse"].items()} == {
        "time": [[0.0121], [0.0124]],
        "energy": [[0.31]],
    }


def test_the_options_of_the_pytest_plugin_are_those_shown():
    options = set()
    group = SimpleNamespace(addoption=lambda name, **_: options.add(name))
    pytest_plugin.pytest_addoption(SimpleNamespace(getgroup=lambda *_: group))
    words = [*" ".join(spans("docs/energy.md")).split(), *chain(*commands("docs/energy.md", "pytest"))]
    assert {word for word in words if word.startswith("--energy")} == options


def test_assertions_run_as_shown(project):
    """Those that would measure get their samples from files."""
    seconds = {"cached": 1, "uncached": 9, "parse": 3, "tokenize": 2, "new": 1, "old": 2}
    seconds |= {f"sort(n={n})": n for n in (1000, 10_000, 100_000)}
    times = {name: noisy(level) for name, level in seconds.items()}
    rows = [csv_text(times, unit) for unit in ("ms", "J", "MB")]
    project.write(dict.fromkeys(("new.csv", "old.csv", "one.json", "two.json"), "".join(rows)))
    shown = [words for page in PAGES for words in commands(page) if words[0] == "assert"]
    assert len(shown) > 5
    for words in shown:
        files = () if "--results" in words else ("--results", "new.csv", "--results", "v2.0=old.csv")
        assert ask(project, *words, *files)["verdict"] == "pass", words


def test_each_formula_in_a_sentence_parses():
    shown = [span for span in spans("docs/assertions.md") if re.search(r"\w (<=?|=) \w", span)]
    assert len(shown) > 10
    for text in shown:
        with pytest.raises(FormulaError) if text == "a / b <= 2" else contextlib.nullcontext():
            formulas.parse(text)


def test_each_short_name_finds_the_benchmarks_beside_it():
    table = (
        (ROOT / "docs/assertions.md").read_text().partition("| Formula | Finds |\n")[2].partition("\n\n")[0]
    )
    rows = [[re.findall("`(.+?)`", cell) for cell in line.split("|")[1:3]] for line in table.splitlines()[1:]]
    assert rows
    for written, full in ((each, name) for short, found in rows for each in short for name in found):
        formula = formulas.parse(f"{written} <= 1")
        assert Catalogue([full, "other"]).resolve(formula, formula.operands[0])[0] == full


def test_the_tests_with_assertions_run():
    (code,) = blocks("docs/assertions.md", "python")
    exec(code, module := {})
    module["test_saved_samples"]()
    # How a timed one comes out depends on the machine, so it need only be measured.
    outcomes, evaluate = [], partial(testing.evaluate, budget=0.05)
    module["assert_performance"] = lambda *given: outcomes.append(evaluate(*given))
    module["test_sorting_scales"]()
    assert [len(each.comparisons) for each in outcomes] == [2]


def test_history_and_triage_run_as_shown(project, tmp_path):
    commits = grow(project, 14)
    store(project, pushes(commits[11:], [row(), row(0.5)]))
    clone = Project(tmp_path / "clone")
    clone.git("remote", "add", "origin", project.root)
    clone.git("pull", "-q", "origin", "main")
    for commit, value in zip(commits, levels((1, 5), (2, 5)), strict=False):
        clone.write({f"benchmarks/results/box/{commit}.json": asv_json([value], commit=commit)})
    said = [call(clone, *words) for words in commands("docs/history.md")]
    assert any("2 changes in 2 events" in text for text in said)
    assert (clone.root / "perfgate-dashboard/index.html").exists()
    for words in commands("docs/triage.md"):
        if words[0] != "bisect":
            call(clone, *(commits[5] if re.fullmatch("[0-9a-f]{10}", word) else word for word in words))
    assert [each["label"] for each in ask(project, "triage")["events"]] == [None, "noise"]
