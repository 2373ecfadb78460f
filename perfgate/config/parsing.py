"""From TOML to a valid Config, or to an error that names the key."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterator
from typing import Any, get_args

import msgspec

from perfgate.common import inputs, quantities
from perfgate.config import metrics
from perfgate.errors import PerfgateError, suggest
from perfgate.harnesses import HARNESSES, harness_named
from perfgate.metrics import metric_named
from perfgate.model.assertion import Interpretation
from perfgate.model.config import BASE_UNITS, PROFILERS, Config, Rules, Suite
from perfgate.model.predictor import INDICATORS, LARGEST_FEATURE

_DURATIONS = ("timeout", "benchmark_budget", "window", "budget", "build_timeout", "load_timeout")
_TYPES = {
    kind: {field.encode_name: field.type for field in msgspec.structs.fields(kind)}
    for kind in (Config, Suite, Rules)
}
_TYPE_WORDS = {"str": "a string", "array": "a list", "object": "a table", "bool": "true or false"}


class _Invalid(Exception):
    pass


def parse(data: bytes, origin: str) -> Config | None:
    """The config in a file's bytes, or None for a pyproject.toml that has none."""
    shared_file = "pyproject.toml" in origin
    if shared_file and b"perfgate" not in data:
        return None
    document = inputs.parse_toml(data, origin, inputs.CONFIG_BYTES)
    tools = document.get("tool")
    if isinstance(tools, dict) and "perfgate" in tools:
        document = tools["perfgate"]
    elif shared_file:
        return None
    try:
        return _config(document)
    except _Invalid as problem:
        raise PerfgateError(f"{origin}: {problem}") from None


def with_threshold(config: Config, text: str) -> Config:
    """A copy with the threshold of a command line."""
    try:
        _check_threshold(text, None, "--threshold")
    except _Invalid as problem:
        raise PerfgateError(str(problem)) from None
    return msgspec.structs.replace(config, threshold=text)


def _with_plain_assertions(table: Any) -> Any:
    """An assertion may be a table, with its formula and its own interpretation."""
    given = table.get("assert") if isinstance(table, dict) else None
    tables = [each for each in given if isinstance(each, dict)] if isinstance(given, list) else []
    if not (given and tables):
        return table
    if any(
        not isinstance(each.get("formula"), str) or each.keys() - {"formula", "interpretation"}
        for each in tables
    ):
        raise _Invalid(
            """A table in 'assert' must look like { formula = "a < b", interpretation = "welch" }."""
        )
    chosen = {each["formula"]: each["interpretation"] for each in tables if "interpretation" in each}
    for name in chosen.values():
        if name not in (known := get_args(Interpretation)):
            raise _Invalid(f"There is no interpretation '{name}'. {suggest(str(name), known)}")
    formulas = [each["formula"] if isinstance(each, dict) else each for each in given]
    return table | {"assert": formulas, "interpretations": chosen}


def _config(table: Any) -> Config:
    table = _with_plain_assertions(table)
    _check_table(table, Config, "")
    if key := next((key for key, value in table.items() if _holds_nul(value)), None):
        raise _Invalid(f"'{key}' holds the character NUL, which no name, path or command can. Remove it.")
    for key, kind in (("benchmarks", Suite), ("overrides", Rules)):
        for name, inner in table.get(key, {}).items():
            _check_table(inner, kind, f"{key}.{name}.")
    config = msgspec.convert(table, Config)
    for where, rules in _all_rules(config):
        _check_values(rules, where)
    for name, suite in config.benchmarks.items():
        _check_suite(name, suite)
    _check_predictor(config.predictor)
    for path in config.inputs:
        if _escapes(path) or posixpath.isabs(path) or posixpath.normpath(path) == ".":
            raise _Invalid(f"'inputs' holds '{path}'. Name files or folders inside the repository.")
    if not re.fullmatch(r"(?!refs/?$|refs/heads/?$)[\w-]+(/[\w-]+)*", config.store):
        raise _Invalid("'store' must be a ref prefix such as \"refs/perfgate\", or a branch name.")
    return config


def _holds_nul(value: object) -> bool:
    if isinstance(value, dict):
        value = [*value, *value.values()]
    return (
        any(map(_holds_nul, value)) if isinstance(value, list) else isinstance(value, str) and "\0" in value
    )


def _check_predictor(predictor: str | dict[str, float | str]) -> None:
    if not predictor:
        raise _Invalid("'predictor' is empty, so nothing would ever run. Remove it to get the safe one.")
    if isinstance(predictor, str):
        return
    for name, limit in predictor.items():
        _check_choice(name, INDICATORS, "predictor")
        if isinstance(limit, str):
            _check_quantity(quantities.fraction, limit, f"predictor.{name}")
        elif not 0 <= limit <= (1 if name.startswith("top_chg_by_call") else LARGEST_FEATURE):
            raise _Invalid(f"'predictor.{name}' can never be {limit}. Write a share as 0.08 or \"8%\".")


def _all_rules(config: Config) -> Iterator[tuple[str, Rules]]:
    yield "", config
    yield from ((f"benchmarks.{name}.", suite) for name, suite in config.benchmarks.items())
    yield from ((f"overrides.{pattern}.", rules) for pattern, rules in config.overrides.items())


def _check_table(table: Any, kind: type[Rules], where: str) -> None:
    if not isinstance(table, dict):
        name = where.rstrip(".") or "tool.perfgate"
        raise _Invalid(f"'{name}' must be a table. Each benchmark has its own, such as [benchmarks.parse].")
    types = _TYPES[kind]
    for key, value in table.items():
        if key not in types:
            misplaced = where and key in Config.__struct_encode_fields__
            fix = "It belongs at the top, above the first table." if misplaced else suggest(key, types)
            raise _Invalid(f"unknown key '{where}{key}'. {fix}")
        if key == "env" and isinstance(value, dict):
            table[key] = value = {name: str(v) if type(v) is int else v for name, v in value.items()}
        try:
            msgspec.convert(value, dict if key in ("benchmarks", "overrides") else types[key])
        except msgspec.ValidationError as error:
            raise _Invalid(f"'{where}{key}' {_expected(key, str(error))}, not {value!r}.") from None


def _expected(key: str, complaint: str) -> str:
    if key == "threshold":
        return 'must be a percentage in quotes, such as "5%", or an amount in quotes'
    if key == "inconclusive":
        return 'must be "warn" or "fail"'
    kinds = re.findall(r"\w+", complaint.partition(", got")[0])[1:]
    words = " or ".join(_TYPE_WORDS.get(kind, "a number") for kind in kinds if kind != "null")
    return f"must hold {words} in each entry" if " - at " in complaint else f"must be {words}"


def _check_values(rules: Rules, where: str) -> None:
    for key in _DURATIONS:
        _check_quantity(quantities.seconds, getattr(rules, key, None), where + key)
    for key, names in metrics.named_in(rules).items():
        for metric in names:
            if meant := metrics.correction(metric):
                raise _Invalid(f"'{where}{key}' holds the unknown '{metric}'. Did you mean '{meant}'?")
    if isinstance(rules.threshold, dict):
        for metric, text in rules.threshold.items():
            _check_threshold(text, metric, f"{where}threshold.{metric}")
    elif rules.threshold is not None:
        _check_threshold(rules.threshold, None, f"{where}threshold")
    if rules.metrics == []:
        raise _Invalid(f"'{where}metrics' is empty, so nothing could fail. Use 'exclude' to leave one out.")
    for pattern in (*(rules.watch or ()), *(rules.ignore or ())):
        from pathspec import GitIgnoreSpec

        try:
            GitIgnoreSpec.from_lines([pattern])
        except ValueError:
            raise _Invalid(
                f"'{pattern}' is not a pattern as .gitignore has them. Check 'watch' and 'ignore'."
            ) from None
    for name in getattr(rules, "env", ()):
        if not name or "=" in name:
            raise _Invalid(f"'{where}env' holds {name!r}, which cannot be an environment variable.")


def _check_threshold(text: str, metric: str | None, key: str) -> None:
    _check_quantity(quantities.threshold, text, key)
    amount = quantities.threshold(text)[1]
    if amount and not amount.unit and (metric is None or metric in BASE_UNITS):
        unit = BASE_UNITS.get(metric or "", "ms")
        raise _Invalid(f'\'{key}\' needs a unit. Write "{amount.size:g}%", or "{amount.size:g} {unit}".')
    if amount and amount.unit and metric_named(metric or "").unit not in (None, amount.unit):
        raise _Invalid(f"'{key}' is \"{text}\", which is not an amount of {metric}. Correct its unit.")


def _check_quantity(read: Callable[[Any], object], value: object, key: str) -> None:
    try:
        if value is not None:
            read(value)
    except quantities.BadQuantity as error:
        raise _Invalid(f"'{key}' {error.wanted}.") from None


def _check_choice(word: str, known: Collection[str], key: str) -> None:
    if word not in known:
        raise _Invalid(f"'{key}' holds the unknown '{word}'. {suggest(word, known)}")


def _check_suite(name: str, suite: Suite) -> None:
    where = f"benchmarks.{name}"
    _check_choice(suite.harness, HARNESSES, f"{where}.harness")
    if not name.strip():
        raise _Invalid("a benchmark has an empty name. Name it, as in [benchmarks.parse].")
    _check_choice(suite.profiler, PROFILERS, f"{where}.profiler")
    if problem := harness_named(suite.harness).problem_with(suite, where):
        raise _Invalid(problem)
    suite.path = [posixpath.normpath(path.replace("\\", "/")) for path in suite.paths]
    if path := next(filter(_escapes, suite.paths), None):
        raise _Invalid(f"'{where}.path' leaves the repository with '{path}'. Write it as an absolute path.")


def _escapes(path: str) -> bool:
    return posixpath.normpath(path).split("/")[0] == ".."
