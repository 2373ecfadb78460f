"""The sides of a comparison: from their syntax to sums of scaled operands."""

import math
import re
from collections.abc import Callable
from dataclasses import replace

from lark import Token

from perfgate.assertions.formula import Argument, FormulaError, Linear, Operand, Value, spell
from perfgate.assertions.grammar import Syntax, branches, tokens
from perfgate.assertions.units import in_words
from perfgate.metrics import METRICS
from perfgate.model.samples import LARGEST
from perfgate.model.units import scaled

_FUNCTIONS: dict[str, Callable[[float], float]] = {
    "log": math.log,
    "log2": math.log2,
    "log10": math.log10,
    "sqrt": math.sqrt,
}
_AMOUNT = re.compile(r"([0-9]*\.?[0-9]+)(\w+)")
_ATTACHED = re.compile(r"([/-]\d\w*)*")


def is_percentage(tree: Syntax) -> bool:
    return tree.data == "number" and tree.children[-1] == "%"


class Quantities:
    """Reads quantities under one binding of the variables."""

    def __init__(self, text: str, binding: dict[str, Value]) -> None:
        self.text = text
        self.binding = binding

    def error(self, message: str, place: Syntax | Token) -> FormulaError:
        position = place.start_pos if isinstance(place, Token) else place.meta.start_pos
        return FormulaError(message, self.text, position or 0)

    def linear(self, tree: Syntax) -> Linear:
        readers: dict[str, Callable[[Syntax], Linear]] = {
            "number": self._number,
            "reference": self._reference,
            "sum": self._sum,
            "product": self._product,
            "power": lambda power: self._applied(math.pow, branches(power), power),
            "group": lambda group: self.linear(branches(group)[0]),
            "negative": lambda negative: self.linear(branches(negative)[0]).times(-1),
        }
        if tree.data not in readers:
            raise self.error("expected a benchmark or a number here. Check the parentheses.", tree)
        found = readers[tree.data](tree)
        if not all(abs(number) < LARGEST for number in (found.constant, *found.terms.values())):
            raise self.error(f"this is larger than the limit of {LARGEST:g}.", tree)
        return found

    def value(self, tree: Syntax) -> Value:
        """A parameter, or a member of a set: a word or a plain number."""
        if tree.data == "reference" and len(tree.children) == 1:
            return self._word(tokens(tree)[0])
        if tree.data == "number" and len(tree.children) > 1 and not is_percentage(tree):
            return "".join(tokens(tree))  # A word, as in size=32kB.
        return self._plain(tree)

    def _word(self, token: str) -> Value:
        return token[1:-1] if token[0] in "\"'`" else self.binding.get(token, str(token))

    def _plain(self, tree: Syntax) -> float:
        found = self.linear(tree)
        if found.terms:
            operand = next(iter(found.terms))
            message = f"'{operand.name}' is not a number, nor a variable that a 'for' gives numbers."
            raise FormulaError(message, self.text, operand.position)
        if found.unit:
            raise self.error("this must be a plain number, without a unit.", tree)
        return found.constant

    def _number(self, tree: Syntax) -> Linear:
        digits, *unit = tokens(tree)
        if re.match(r"0\d\d", digits):
            raise self.error("a comma separates values. Write thousands as 1000 or 1_000.", digits)
        if not unit or is_percentage(tree):
            return Linear(constant=float(digits) / (100 if unit else 1))
        # `2 b` is more likely a product than two bytes.
        scale = scaled(unit[0]) if unit[0] not in ("b", "m", *self.binding) else None
        if scale is None:
            raise self.error(
                f"'{unit[0]}' is not a unit. Use ns, us, ms, s, min, B, kB, MB, GB, KiB, MiB, GiB, mJ, J "
                f"or %; to multiply, write {digits} * {unit[0]}.",
                unit[0],
            )
        return Linear(constant=float(digits) * scale.factor, unit=scale.base)

    def _sum(self, tree: Syntax) -> Linear:
        first, *rest = branches(tree)
        total = self.linear(first)
        for sign, part in zip(tokens(tree), rest, strict=True):
            term = self.linear(part).times(-1 if sign == "-" else 1)
            if total.unit and term.unit and total.unit != term.unit:
                raise self.error(f"this adds {in_words(term.unit)} to {in_words(total.unit)}.", sign)
            # As it is said: `base + 10%` is a tenth more than base.
            total = total.times(1 + term.constant) if is_percentage(part) else total.plus(term)
        return total

    def _product(self, tree: Syntax) -> Linear:
        first, *rest = branches(tree)
        total = self.linear(first)
        for sign, part in zip(tokens(tree), rest, strict=True):
            factor = self.linear(part)
            if sign != "/" and not (total.terms or total.unit):
                total, factor = factor, total
            if factor.terms or factor.unit:
                raise self.error(
                    "only a plain number can scale a measurement or a unit. "
                    "For a ratio such as a / b <= 2, write a <= 2 * b.",
                    sign,
                )
            if sign == "/" and not factor.constant:
                raise self.error("this divides by zero.", sign)
            if sign == "/":
                total = replace(total.times(1 / factor.constant), constant=total.constant / factor.constant)
            else:
                total = total.times(factor.constant)
        return total

    def _applied(self, function: Callable[..., float], parts: list[Syntax], place: Syntax) -> Linear:
        numbers = [self._plain(part) for part in parts]
        try:
            return Linear(constant=function(*numbers))
        except (ValueError, OverflowError):
            raise self.error(f"this has no value for {' and '.join(map(spell, numbers))}.", place) from None

    def _reference(self, tree: Syntax) -> Linear:
        token, *revisions = tokens(tree)
        name = self._word(token)
        arguments = [each for listed in branches(tree) for each in branches(listed)]
        if len(revisions) > 1:
            raise self.error("this benchmark already has a revision.", revisions[1])
        revision = spell(self._word(revisions[0][1:])) if revisions else None
        if not isinstance(name, str):
            if len(tree.children) > 1:
                raise self.error(f"'{token}' is a number here, not a benchmark. Rename the variable.", tree)
            return Linear(constant=name)
        amount = _AMOUNT.fullmatch(name) if token in self.binding and len(tree.children) == 1 else None
        if amount and (scale := scaled(amount[2])):
            return Linear(constant=float(amount[1]) * scale.factor, unit=scale.base)
        lone = branches(arguments[0])[0] if len(arguments) == 1 and not tokens(arguments[0]) else None
        if lone and token in _FUNCTIONS and not revision:
            return self._applied(_FUNCTIONS[token], [lone], tree)
        as_metric = self._as_metric(name, lone, revision) if lone else None
        is_word = lone and lone.data == "reference" and len(lone.children) == 1
        if as_metric and (name in METRICS or not is_word):
            return Linear({as_metric: 1.0})
        following = _ATTACHED.match(self.text, tree.meta.end_pos)
        operand = Operand(
            name,
            tuple(map(self._argument, arguments)),
            revision,
            otherwise=as_metric,
            position=tree.meta.start_pos,
            attached=following[0] if following and tree.children == [token] and token == name else "",
        )
        return Linear({operand: 1.0})

    def _argument(self, tree: Syntax) -> Argument:
        key = tokens(tree)
        return Argument(str(key[0]) if key else None, self.value(branches(tree)[0]))

    def _as_metric(self, metric: str, inner: Syntax, revision: str | None) -> Operand | None:
        operands = list(self.linear(inner).terms) if inner.data == "reference" else []
        if not operands:
            if metric in METRICS and inner.data != "reference" and self.linear(inner).terms:
                raise self.error(f"{metric}() takes one benchmark. Put the arithmetic outside it.", inner)
            return None
        if operands[0].metric:
            raise self.error("a benchmark can have only one metric around it.", inner)
        if revision and operands[0].revision:
            raise self.error("this benchmark already has a revision.", inner)
        return replace(operands[0], metric=metric, revision=revision or operands[0].revision, otherwise=None)
