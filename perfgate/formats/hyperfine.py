"""hyperfine's JSON."""

from collections import Counter
from typing import Any

import msgspec

from perfgate.formats.collector import Collector
from perfgate.formats.source import has_entries
from perfgate.model.samples import Summary


class _Result(msgspec.Struct):
    command: str
    mean: float | None = None
    user: float | None = None
    system: float | None = None
    times: list[float] | None = None
    exit_codes: list[int | None] = []
    parameters: dict[str, str] = {}


class _File(msgspec.Struct):
    results: list[_Result]


def recognises(document: Any) -> bool:
    return has_entries(document, "results", "command")


def read(document: Any, into: Collector) -> None:
    results = msgspec.convert(document, _File).results
    commands = Counter(each.command for each in results)
    for each in results:
        name = each.command
        if commands[name] > 1 and each.parameters:
            name += f"({', '.join(f'{key}={value}' for key, value in each.parameters.items())})"
        if failures := [code for code in each.exit_codes if code != 0]:
            how = "was killed" if failures[0] is None else f"exited with {failures[0]}"
            into.fail(name, f"it {how} in {len(failures)} of {len(each.exit_codes)} runs")
        for index, seconds in enumerate(each.times or ()):
            into.add(name, [seconds], "s", fork=index, iterations=1)
        if not each.times:
            into.add(name, [] if each.mean is None else [each.mean], "s", summary=Summary())
        if each.user is not None and each.system is not None:
            # A mean without its spread, which could never be decided.
            into.add(name, [each.user + each.system], "s", "cpu", summary=Summary()).incidental = True
