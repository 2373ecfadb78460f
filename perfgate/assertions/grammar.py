"""From the text of a formula to its syntax tree, within limits."""

import math
import re
from functools import cache

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken

from perfgate.assertions.formula import FormulaError

MOST_CHARACTERS = 10_000
MOST_DEPTH = 50
MOST_COMPARISONS = 1_000
MOST_PARTS = 50_000

Syntax = Tree[Token]

# Claims and quantities share one ladder of precedence, as a parenthesis may open either.
_GRAMMAR = r"""
?formula: disjunction | disjunction _implies formula -> implication
?disjunction: conjunction (_or conjunction)*
?conjunction: clause (_and clause)*
?clause: comparison
    | ("not" | "!") clause -> negation
    | ("for" | "forall") domain ("," domain)* ":" formula -> every
    | "exists" domain ("," domain)* ":" formula -> some
domain: variables "in" "{" sum ("," sum)* "}"
variables: NAME | "(" NAME ("," NAME)+ ")"
?comparison: sum | sum (relation sum)+ tolerance?
!relation: "<=" | "<" | ">=" | ">" | "=" | "==" | "!=" | "≤" | "≥" | "≠"
tolerance: ("within" | "±" | "+-" | "+/-") product
?sum: product ((PLUS | MINUS) product)*
?product: signed ((TIMES | OVER) signed)*
?signed: power | MINUS signed -> negative
?power: atom | atom ("^" | "**") signed
?atom: NUMBER (NAME | PERCENT)? -> number
    | (NAME | QUOTED) REVISION? (arguments REVISION?)? -> reference
    | "(" formula ")" -> group
    | "(" formula ("," formula)+ ")" -> row
arguments: "(" (argument ("," argument)*)? ")"
argument: (NAME "=")? sum
_implies: "implies" | "=>" | "==>"
_or: "or" | "||" | "|"
_and: "and" | "&&" | "&"

PLUS: "+"
MINUS: "-"
TIMES: "*" | "\u00d7"
OVER: "/"
PERCENT: "%"
NUMBER: /([0-9]+(_[0-9]+)*(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?/
NAME: /[^\W\d]\w*((\.|::|[\/-](?=[^\W\d]))\w+)*(\[[^\[\]\n]*\])?/
QUOTED: /"[^"\n]+"|'[^'\n]+'|`[^`\n]+`/
REVISION: /@(\w[\w.\/~^-]*|"[^"\n]+"|'[^'\n]+')/
%ignore /\s+/
"""


@cache
def _parser() -> Lark:
    # A contextual lexer would read `andy` as `and y`.
    return Lark(_GRAMMAR, start="formula", parser="lalr", lexer="basic", propagate_positions=True)


def read(text: str) -> Syntax:
    if len(text) > MOST_CHARACTERS:
        message = f"it is longer than the limit of {MOST_CHARACTERS:,} characters. Split it into several."
        raise FormulaError(message, text, MOST_CHARACTERS)
    if stray := re.search("[\ud800-\udfff]", text):
        raise FormulaError("this byte is not UTF-8. Check the terminal's encoding.", text, stray.start())
    try:
        tree = _parser().parse(text)
    except UnexpectedCharacters as error:
        raise FormulaError(_about_character(error.char), text, error.pos_in_stream or 0) from None
    except UnexpectedToken as error:
        has_ended = error.token.type == "$END"
        found = "it ends too soon" if has_ended else f"'{error.token[:40]}' cannot stand here"
        position = len(text.rstrip()) if has_ended else error.token.start_pos or 0
        raise FormulaError(f"{found}. Expected {_wanted(error.accepts)}.", text, position) from None
    _check_size(tree, text)
    return tree


def branches(tree: Syntax, kind: str | None = None) -> list[Syntax]:
    return [each for each in tree.children if isinstance(each, Tree) and kind in (None, each.data)]


def tokens(tree: Syntax) -> list[Token]:
    return [each for each in tree.children if isinstance(each, Token)]


def _about_character(character: str) -> str:
    if character in "\"'`":
        return "this quote is empty or never closed."
    if character == "@":
        return "a revision must follow '@' at once, as in parse@v2.0."
    return f"{character!r} cannot stand here. If it is part of a name, put the name in straight quotes."


def _wanted(terminals: set[str]) -> str:
    if "NUMBER" in terminals:
        return "a benchmark or a number"
    words = {"RPAR": "')'", "RBRACE": "'}'", "LBRACE": "'{'", "COLON": "':'", "IN": "'in'", "COMMA": "','"}
    wanted = ["an operator"] if terminals & {"PLUS", "AND"} else []
    wanted += [word for terminal, word in words.items() if terminal in terminals]
    if "$END" in terminals or not terminals:
        wanted.append("the end of the formula")
    return " or ".join(wanted) or "the name of a variable"


def _check_size(tree: Syntax, text: str) -> None:
    """Counts what the quantifiers would make, without making it, and without recursion."""
    waiting, comparisons, parts = [(tree, 1, 1, 0)], 0, 0
    while waiting:
        node, depth, copies, position = waiting.pop()
        if depth > MOST_DEPTH:
            message = f"it is nested deeper than the limit of {MOST_DEPTH} levels. Split it into several."
            raise FormulaError(message, text, getattr(node.meta, "start_pos", 0))
        if domains := branches(node, "domain"):
            copies *= math.prod(len(domain.children) - 1 for domain in domains)
            position = node.meta.start_pos
        if node.data == "relation":
            comparisons += copies
        parts += copies
        if comparisons > MOST_COMPARISONS or parts > MOST_PARTS:
            raise FormulaError(
                f"it expands past the limit of {MOST_COMPARISONS:,} comparisons, or {MOST_PARTS:,} parts "
                "in all. Use fewer values.",
                text,
                position,
            )
        for child in branches(node):
            # A set is worked out once for each binding of the sets before it.
            each = max(1, copies // (len(child.children) - 1)) if child.data == "domain" else copies
            waiting.append((child, depth + 1, each, position))
