"""A call tree as folded stacks, which flamegraph.pl and speedscope read. The counts are nanoseconds."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from perfgate.model.explanation import CallNode, Explanation
from perfgate.model.report import Report
from perfgate.report.escaping import one_line

_LEAST_TOTAL = 100_000
"""A quicker operation is counted ten, a hundred or more times over, so that small parts do not round to 0."""


class Folded(NamedTuple):
    base: str
    head: str
    diff: str
    """Each stack with both counts, for a differential flame graph."""


def of(explanation: Explanation) -> Folded:
    scale = 1e9
    while 0 < min(explanation.base, explanation.head) * scale < _LEAST_TOTAL:
        scale *= 10
    counts = [
        (stack, round(base * scale), round(head * scale)) for stack, base, head in _own_times(explanation)
    ]
    return Folded(
        base="".join(f"{stack} {base}\n" for stack, base, _ in counts if base),
        head="".join(f"{stack} {head}\n" for stack, _, head in counts if head),
        diff="".join(f"{stack} {base} {head}\n" for stack, base, head in counts if base or head),
    )


def files(report: Report) -> dict[str, str]:
    """By file name. Where two benchmarks would get the same name, the second is numbered."""
    found: dict[str, str] = {}
    for row in report.benchmarks:
        if row.explanation and row.explanation.tree:
            stem = file_stem(row.name)
            stem += (
                f"-{len(found) // 3 + 1}" if f"{stem}.base.folded".lower() in map(str.lower, found) else ""
            )
            found |= {f"{stem}.{side}.folded": text for side, text in of(row.explanation)._asdict().items()}
    return found


def file_stem(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_.]+", "-", name).strip("-.")[-120:] or "benchmark"


def _own_times(explanation: Explanation) -> Iterator[tuple[str, float, float]]:
    stacks: list[str] = []
    own = [[node.base, node.head] for node in explanation.tree]
    for node in explanation.tree:
        has_caller = 0 < node.parent < len(stacks)
        stacks.append(f"{stacks[node.parent]};{_frame(node)}" if has_caller else _frame(node))
        if 0 <= node.parent < len(stacks) - 1:
            own[node.parent][0] -= node.base
            own[node.parent][1] -= node.head
    for stack, node, (base, head) in zip(stacks, explanation.tree, own, strict=True):
        # What is left of a node whose callees take all its time is rounding.
        yield stack, base if base > node.base / 1000 else 0, head if head > node.head / 1000 else 0


def _frame(node: CallNode) -> str:
    where = f"{node.path}:{node.line}" if node.kind == "line" else node.path
    return one_line(f"{node.name} ({where})" if where else node.name, 400).replace(";", ",")
