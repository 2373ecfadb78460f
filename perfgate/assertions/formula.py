"""A formula with its quantifiers expanded and its arithmetic done."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from perfgate.common.text import width_of
from perfgate.errors import PerfgateError

Value = float | str
_CONTEXT = 60


class FormulaError(PerfgateError):
    """Shows the place in the formula under the message."""

    def __init__(self, message: str, text: str, position: int) -> None:
        self.cause = message
        start = text.rfind("\n", 0, position) + 1
        before, after = text[start:position], text[position:].partition("\n")[0]
        line = text.count("\n", 0, position) + 1
        column = len(before) + 1
        place = f"line {line}, column {column}" if line > 1 else f"column {column}"
        before = "…" + before[-_CONTEXT:] if len(before) > 2 * _CONTEXT else before
        after = after[:_CONTEXT] + "…" if len(after) > 2 * _CONTEXT else after
        shown = "".join(each if each.isprintable() else " " for each in before + after)
        super().__init__(f"In the formula, at {place}: {message}\n  {shown}\n  {' ' * width_of(before)}^")


class Argument(NamedTuple):
    key: str | None
    value: Value


def spell(value: Value) -> str:
    return value if isinstance(value, str) else f"{value:.15g}"


@dataclass(frozen=True)
class Operand:
    """A metric of a benchmark at a revision, as the formula names it."""

    name: str
    arguments: tuple[Argument, ...] = ()
    revision: str | None = None
    metric: str | None = None
    otherwise: "Operand | None" = None
    """`f(x)` is the benchmark f with the parameter x or, if there is none, the metric f of x."""
    position: int = field(default=0, compare=False)
    attached: str = field(default="", compare=False)
    """What follows without a space and was read as arithmetic, as in `sort/1000`."""

    @property
    def at(self) -> str:
        return self.revision or "head"

    @property
    def call(self) -> str:
        listed = ", ".join(f"{key}={spell(value)}" if key else spell(value) for key, value in self.arguments)
        return f"{self.name}({listed})" if listed else self.name


@dataclass(frozen=True)
class Linear:
    """A sum of scaled operands and a constant."""

    terms: dict[Operand, float] = field(default_factory=dict)
    constant: float = 0.0
    unit: str = ""
    """That of the constant, if it was written with one."""

    def times(self, factor: float) -> "Linear":
        scaled = {operand: factor * weight for operand, weight in self.terms.items()}
        return Linear(scaled, factor * self.constant, self.unit)

    def plus(self, other: "Linear") -> "Linear":
        terms = dict(self.terms)
        for operand, weight in other.terms.items():
            terms[operand] = terms.get(operand, 0.0) + weight
        return Linear(terms, self.constant + other.constant, self.unit or other.unit)


@dataclass(frozen=True, eq=False)
class Comparison:
    left: Linear
    relation: str
    right: Linear
    text: str
    position: int
    binding: dict[str, Value]
    tolerance: Linear = field(default_factory=Linear)
    """How far the left side may lie from the right, for `=`."""

    @property
    def operands(self) -> list[Operand]:
        return list(self.left.terms | self.right.terms)


@dataclass(frozen=True)
class Connective:
    kind: Literal["and", "or", "not"]
    parts: tuple["Node", ...]


Node = Comparison | Connective


@dataclass(frozen=True)
class Formula:
    text: str
    root: Node

    @property
    def comparisons(self) -> list[Comparison]:
        return list(_leaves(self.root))

    @property
    def operands(self) -> list[Operand]:
        return list(dict.fromkeys(operand for each in self.comparisons for operand in each.operands))

    def error(self, message: str, position: int) -> FormulaError:
        return FormulaError(message, self.text, position)


def _leaves(node: Node) -> Iterator[Comparison]:
    if isinstance(node, Comparison):
        yield node
    else:
        for part in node.parts:
            yield from _leaves(part)
