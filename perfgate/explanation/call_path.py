"""The one chain of calls that explains most of a slowdown."""

from collections.abc import Sequence

from perfgate.explanation.attribution import Attribution
from perfgate.explanation.call_tree import Node
from perfgate.explanation.stacks import FunctionKey
from perfgate.model.explanation import Step
from perfgate.model.plan import Place
from perfgate.model.results import Suspect

Times = tuple[float, float]
"""At base and at head."""


def find(root: Node, first: Suspect | None, attribution: Attribution) -> list[Step]:
    """Down to the first suspect, and on for as long as one callee holds most of the growth."""
    key = (first.place.path, first.place.function) if first and first.seconds else None
    suspected = [each for each in root.walk() if each.kind == "function" and each.key == key]
    chain: list[tuple[Node, Times]] = []
    node = max(suspected, key=lambda each: each.growth, default=root)
    while node.parent:
        chain.insert(0, (node, (node.base, node.head)))
        node = node.parent
    steps: list[Step] = []
    for node, times in chain + _callees(suspected or [root], key):
        if node.kind != "line":
            steps.append(
                _step(node, times, first.place.line if first and node.key == key else 0, attribution)
            )
        elif steps and (steps[-1].place.path, steps[-1].place.function) != key:
            steps[-1].place = Place(node.path, node.line, steps[-1].place.function)
    return steps


def _callees(level: Sequence[Node], suspect: FunctionKey | None) -> list[tuple[Node, Times]]:
    """Of all the suspect's calls together. Where it recurses, each call's time counts once."""

    def times(nodes: Sequence[Node]) -> Times:
        nested = [each for node in nodes for each in _outermost_below(node, suspect)]
        base, head = (
            sum(getattr(each, side) for each in nodes) - sum(getattr(each, side) for each in nested)
            for side in ("base", "head")
        )
        return max(base, 0), max(head, 0)

    def growth(nodes: Sequence[Node]) -> float:
        base, head = times(nodes)
        return head - base

    found: list[tuple[Node, Times]] = []
    least = growth(level) / 2
    while True:
        callees: dict[FunctionKey, list[Node]] = {}
        for child in (child for node in level for child in node.children.values() if child.key != suspect):
            callees.setdefault(child.key, []).append(child)
        level = max(callees.values(), key=growth, default=[])
        # With no suspect, the path has at least the one function in which the benchmark starts.
        is_large = growth(level) > (least if found or suspect else 0)
        if not (level and is_large) or any(node.key == level[0].key for node, _ in found):
            return found
        found.append((level[0], times(level)))


def _outermost_below(node: Node, key: FunctionKey | None) -> list[Node]:
    found, waiting = [], list(node.children.values()) if key else []
    while waiting:
        if (each := waiting.pop()).key == key:
            found.append(each)
        else:
            waiting += each.children.values()
    return found


def _step(node: Node, times: Times, line: int, attribution: Attribution) -> Step:
    is_own = node.kind == "function"
    return Step(
        place=Place(node.path, line or node.line, node.name),
        base=times[0],
        head=times[1],
        kind=attribution.kind(node.key) if is_own else None,
        calls=attribution.calls(node.key) if is_own else None,
        changed=is_own and node.key in attribution.changed,
        is_library=not is_own,
    )
