"""The stacks of both sides as one tree."""

from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from typing import Literal

from perfgate.explanation.stacks import Call, FunctionKey, TimedStacks
from perfgate.model.explanation import CallNode

_MOST_NODES = 1500
_LEAST_SHARE = 0.001


@dataclass(eq=False)
class Node:
    kind: Literal["function", "line", "library"]
    path: str
    name: str
    line: int = 0
    parent: "Node | None" = None
    base: float = 0.0
    head: float = 0.0
    children: dict[tuple[str, str, str], "Node"] = field(default_factory=dict)

    @property
    def key(self) -> FunctionKey:
        return self.path, self.name

    @property
    def growth(self) -> float:
        return self.head - self.base

    def walk(self) -> Iterator["Node"]:
        """Parents come before their children."""
        waiting = [self]
        while waiting:
            yield (node := waiting.pop())
            waiting += sorted(node.children.values(), key=lambda each: (each.path, -each.line, each.name))


def merge(base: TimedStacks, head: TimedStacks) -> Node:
    root = Node("library", "", "all", base=base.seconds, head=head.seconds)
    for side in (base, head):
        for calls, seconds in side.stacks.items():
            node = root
            for each in _levels(calls, side):
                parent, node = node, node.children.setdefault((each.kind, *each.key), each)
                node.parent, node.line = parent, each.line
                if side is base:
                    node.base += seconds
                else:
                    node.head += seconds
    return root


def _levels(calls: tuple[Call, ...], side: TimedStacks) -> Iterator[Node]:
    """Time in a library or in C lies under the line that called it. Lines move, so their text names them."""
    last_own = max((at for at, each in enumerate(calls) if each.is_own), default=-1)
    for at, call in enumerate(calls):
        yield Node("function" if call.is_own else "library", call.path, call.function, call.first_line)
        if at == last_own and (text := side.text(call.path, call.line)):
            yield Node("line", call.path, text, call.line)


def flatten(root: Node, changed: Container[FunctionKey]) -> list[CallNode]:
    """Without the nodes that are too narrow to see on either side. Their time stays in their parents."""

    def share(node: Node) -> float:
        return max(node.base / root.base, node.head / root.head)

    nodes = list(root.walk())
    widest = sorted(map(share, nodes), reverse=True)
    least = max([_LEAST_SHARE, *widest[_MOST_NODES : _MOST_NODES + 1]])
    kept = [node for node in nodes if node is root or share(node) > least]
    index = {node: at for at, node in enumerate(kept)}
    return [
        CallNode(
            parent=index[node.parent] if node.parent else -1,
            kind=node.kind,
            name=node.name,
            path=node.path,
            line=node.line,
            base=float(f"{node.base:.5g}"),
            head=float(f"{node.head:.5g}"),
            changed=node.kind == "function" and node.key in changed,
        )
        for node in kept
    ]
