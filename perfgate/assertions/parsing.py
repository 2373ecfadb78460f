"""From the text of a formula to comparisons joined by and, or and not."""

from collections.abc import Iterator
from functools import lru_cache

from perfgate.assertions import grammar
from perfgate.assertions.formula import Comparison, Connective, Formula, Linear, Node, Value
from perfgate.assertions.grammar import Syntax, branches, tokens
from perfgate.assertions.quantities import Quantities, is_percentage
from perfgate.assertions.units import check_units

_SPELLINGS = {"==": "=", "≤": "<=", "≥": ">=", "≠": "!="}


@lru_cache(maxsize=256)
def parse(text: str) -> Formula:
    """Raises FormulaError for all that is wrong whichever benchmarks exist."""
    formula = Formula(text, _claim(grammar.read(text), Quantities(text, {})))
    if not formula.operands:
        raise formula.error("it names no benchmark, so it says nothing about performance.", 0)
    check_units(formula)
    return formula


def _claim(tree: Syntax, scope: Quantities) -> Node:
    parts = branches(tree)
    match tree.data:
        case "comparison":
            return Connective("and", tuple(_comparisons(tree, scope)))
        case "group":
            return _claim(parts[0], scope)
        case "conjunction":
            return Connective("and", tuple(_claim(part, scope) for part in parts))
        case "disjunction":
            return Connective("or", tuple(_claim(part, scope) for part in parts))
        case "negation":
            return Connective("not", (_claim(parts[0], scope),))
        case "implication":
            return Connective("or", (Connective("not", (_claim(parts[0], scope),)), _claim(parts[1], scope)))
        case "every" | "some":
            cases = tuple(_claim(parts[-1], each) for each in _scopes(parts[:-1], scope))
            return Connective("and" if tree.data == "every" else "or", cases)
    scope.linear(tree)  # A mistake inside it comes first.
    raise scope.error("this is compared with nothing. Add a relation, as in parse <= 2 * tokenize.", tree)


def _scopes(domains: list[Syntax], outer: Quantities) -> list[Quantities]:
    scopes = [outer]
    for domain in domains:
        variables, *members = branches(domain)
        scopes = [_bound(scope, variables, member) for scope in scopes for member in members]
    return scopes


def _bound(scope: Quantities, variables: Syntax, member: Syntax) -> Quantities:
    names, values = tokens(variables), branches(member) if member.data == "row" else [member]
    if len(names) != len(values):
        raise scope.error(f"each member of this set needs one value for each of: {', '.join(names)}.", member)
    binding: dict[str, Value] = dict(scope.binding)
    for name, value in zip(names, values, strict=True):
        if name in binding:
            raise scope.error(f"'{name}' is a variable already. Give this one another name.", name)
        binding[str(name)] = scope.value(value)
    return Quantities(scope.text, binding)


def _comparisons(tree: Syntax, scope: Quantities) -> Iterator[Comparison]:
    """One for each relation of a chain such as a <= b <= c."""
    sides = [part for part in branches(tree) if part.data not in ("relation", "tolerance")]
    relations, tolerance = branches(tree, "relation"), next(iter(branches(tree, "tolerance")), None)
    for index, sign in enumerate(relations):
        relation = _SPELLINGS.get(tokens(sign)[0], str(tokens(sign)[0]))
        if tolerance and (relation not in ("=", "!=") or len(relations) > 1):
            raise scope.error("only a single '=' takes a tolerance. Otherwise write a <= b + 5%.", tolerance)
        first, second = sides[index : index + 2]
        left, right = scope.linear(first), scope.linear(second)
        text = " ".join(scope.text[first.meta.start_pos : (tolerance or second).meta.end_pos].split())
        margin = _margin(branches(tolerance)[0], right, scope) if tolerance else Linear()
        yield Comparison(left, relation, right, text, sign.meta.start_pos, scope.binding, margin)


def _margin(tree: Syntax, right: Linear, scope: Quantities) -> Linear:
    margin = scope.linear(tree)
    if is_percentage(tree):
        return right.times(margin.constant)
    if margin.terms or margin.constant < 0 or (0 < margin.constant < 1 and not margin.unit):
        raise scope.error("a tolerance is a percentage or an amount, such as 5% or 2 ms.", tree)
    return margin
