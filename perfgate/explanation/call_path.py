"""The one chain of calls that explains most of a slowdown."""

from perfgate.explanation.attribution import Attribution
from perfgate.explanation.call_tree import Node
from perfgate.model.explanation import Step
from perfgate.model.plan import Place
from perfgate.model.results import Suspect


def find(root: Node, first: Suspect | None, attribution: Attribution) -> list[Step]:
    """Through the first suspect, and on for as long as one callee holds most of the growth."""
    key = (first.place.path, first.place.function) if first and first.seconds else None
    through = (each for each in root.walk() if each.kind == "function" and each.key == key)
    node = max(through, key=lambda each: each.growth, default=root)
    least = node.growth / 2
    while (callee := max(node.children.values(), key=lambda each: each.growth, default=None)) and (
        callee.growth > least or (node is root and callee.growth > 0)
    ):
        node = callee
    steps, line = [], 0
    while node.parent:
        if node.kind == "line":
            line = node.line
        else:
            is_first = bool(first and node.key == key)
            steps.append(_step(node, first.place.line if first and is_first else line, attribution))
            line = 0
        node = node.parent
    return steps[::-1]


def _step(node: Node, line: int, attribution: Attribution) -> Step:
    is_own = node.kind == "function"
    return Step(
        place=Place(node.path, line or node.line, node.name),
        base=node.base,
        head=node.head,
        kind=attribution.kind(node.key) if is_own else None,
        calls=attribution.calls(node.key) if is_own else None,
        changed=is_own and node.key in attribution.changed,
        is_library=not is_own,
    )
