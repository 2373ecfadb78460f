"""Catch2's XML report, and its console table."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree import ElementTree

from perfgate.common.inputs import MOST_DEPTH
from perfgate.formats.collector import Collector
from perfgate.model.samples import Summary
from perfgate.model.units import scaled

XML_SIGN = re.compile(r"<(Catch2TestRun|Catch)[ >]")
CONSOLE_SIGN = re.compile(r"^benchmark name +samples +iterations", re.MULTILINE)
_TIME = r"(\d[\d.]*(?:e[-+]?\d+)?) (\S+)"
_FIRST_ROW = re.compile(rf"(?:^| )(\d{{1,9}}) +(\d{{1,18}}) +{_TIME}$")
_LATER_ROW = re.compile(rf"(?:^| ){_TIME} +{_TIME} +{_TIME}$")
_RULE = re.compile(r"-{20,}|\.{20,}|={20,}")


def _name(parts: list[str]) -> str:
    """Test case, sections and benchmark, without saying one twice."""
    return "/".join(part for part, before in zip(parts, ["", *parts], strict=False) if part != before)


class Block(NamedTuple):
    """Where a benchmark stands in its program."""

    name: str
    case: str
    sections: list[str]
    sample_seconds: float


def blocks_in(report: bytes) -> list[Block]:
    """Those of an XML report, in the order in which they ran."""

    def walk(element: ElementTree.Element, path: list[str]) -> Iterator[Block]:
        for child in element:
            if child.tag == "Section":
                yield from walk(child, [*path, child.get("name", "")])
            elif child.tag == "BenchmarkResults":
                seconds = float(child.get("estimatedDuration", "0")) / 1e9 / int(child.get("samples", "1"))
                yield Block(_name([*path, child.get("name", "")]), path[0], path[1:], seconds)

    cases = ElementTree.fromstring(report).iter("TestCase")
    return [block for case in cases for block in walk(case, [case.get("name", "")])]


def read_xml(into: Collector) -> None:
    text, position = into.source.text, 0
    while opening := XML_SIGN.search(text, position):
        end = text.find(closing := f"</{opening[1]}>", opening.start())
        position = len(text) if end < 0 else end + len(closing)
        try:
            root = ElementTree.fromstring(text[opening.start() : position])
        except ElementTree.ParseError as error:
            raise into.source.cut_off(text.count("\n", 0, opening.start()) + error.position[0]) from None
        into.process = position
        for case in root.iter("TestCase"):
            names = _walk(into, case, [case.get("name", "")])
            if case.find("OverallResult[@success='false']") is not None:
                for name in names or [case.get("name", "")]:
                    into.fail(name, "its test case failed")


def _walk(into: Collector, element: ElementTree.Element, path: list[str]) -> list[str]:
    if len(path) > MOST_DEPTH:
        raise into.source.error(f"sections are nested more than {MOST_DEPTH} deep. Check the file.")
    names = []
    for child in element:
        if child.tag == "Section":
            names += _walk(into, child, [*path, child.get("name", "")])
        elif child.tag == "BenchmarkResults":
            names.append(_name([*path, child.get("name", "")]))
            _add_element(into, names[-1], child)
    return names


def _add_element(into: Collector, name: str, element: ElementTree.Element) -> None:
    failed, mean, deviation = (element.find(tag) for tag in ("failed", "mean", "standardDeviation"))
    if failed is not None or mean is None:
        into.fail(name, "" if failed is None else failed.get("message", ""))
        return
    try:
        value, count = float(mean.get("value", "")), int(element.get("samples", "1"))
        iterations = count * float(element.get("iterations", "0"))
        # Without analysis, Catch2 writes a deviation of 0.
        spread = None if deviation is None else float(deviation.get("value", "")) or None
    except (ValueError, OverflowError):
        raise into.source.error(f"the numbers of '{name}' are garbled. Write the file again.") from None
    into.add(name, [value], "ns", iterations=iterations, summary=Summary("mean", spread, count))


def read_console(into: Collector) -> None:
    lines = [line.rstrip() for _, line in into.source.lines()]
    title: list[str] = []
    label: list[str] = []
    names: list[str] = []
    index, is_analysed = 0, True
    into.results.unfinished = True
    while index < len(lines):
        line, into.line, index = lines[index], index + 1, index + 1
        if line.startswith("." * 20):
            title, names = _title(lines[max(0, index - 20) : index - 1]), []
        elif line.startswith("benchmark name"):
            is_analysed = not line.endswith("mean")
        elif line.startswith(("test cases:", "All tests passed")):
            into.results.unfinished, into.process = False, index
        elif "Benchmark failed" in line:
            start, _, message = line.partition("Benchmark failed")
            into.fail(_name([*title, _unwrapped([*label, re.split(r"  +", start)[0]])]), message.strip(" ()"))
            names = []
        elif line.endswith(": FAILED:"):
            for name in names or [_name(title) or "Catch2"]:
                into.fail(name, line)
        elif row := _FIRST_ROW.search(line):
            later = lines[index : index + 2] if is_analysed else []
            index += len(later)
            names.append(
                _add_rows(into, title, [*label, line[: row.start()]], row, later if is_analysed else None)
            )
        elif line and not _RULE.fullmatch(line):
            label.append(line)
            continue
        label = []


def _title(above: list[str]) -> list[str]:
    """The test case and its sections, which stand between the last two rules."""
    rules = [at for at, line in enumerate(above) if line.startswith("-" * 20)]
    parts: list[list[str]] = []
    heading = above[rules[-2] + 1 : rules[-1]] if len(rules) > 1 else []
    for line in heading:
        if not parts or re.match(r"  \S", line):
            parts.append([])
        parts[-1].append(line)
    return [_unwrapped(part) for part in parts]


def _unwrapped(lines: list[str]) -> str:
    """Catch2 breaks a line at a space, or inside a long word with a hyphen."""
    parts = [line.strip() for line in lines if line.strip()]
    ends = [part[:-1] if part.endswith("-") and " " not in part else f"{part} " for part in parts[:-1]]
    return "".join(ends + parts[-1:])


def _add_rows(
    into: Collector, title: list[str], label: list[str], first: re.Match[str], later: list[str] | None
) -> str:
    count = int(first[1])
    if later is None:
        mean, deviation = _seconds(into, first[3], first[4]), None
    else:
        rows = [row for line in later if (row := _LATER_ROW.search(line))]
        if len(rows) < 2:
            raise into.source.cut_off(into.line)
        label = label + [row.string[: row.start()] for row in rows]
        mean, deviation = (_seconds(into, row[1], row[2], below) for below, row in enumerate(rows, 1))
    name = _name([*title, _unwrapped(label)])
    into.add(name, [mean], "s", iterations=count * int(first[2]), summary=Summary("mean", deviation, count))
    return name


def _seconds(into: Collector, number: str, unit: str, below: int = 0) -> float:
    scale = scaled(unit)
    if scale is None or scale.base != "s" or number.count(".") > 1:
        raise into.source.error(
            f"'{number} {unit}' is not a time in a known unit. Run Catch2 with `--reporter xml`.",
            (into.line or 0) + below,
        )
    return float(number) * scale.factor
