"""Whether code that runs on import does more than make a value.

A definition that nobody uses cannot affect a benchmark, unless making it changes something else:
a registry, another module, the interpreter. Whatever is not known to be harmless counts as such.
"""

import builtins
import re
import sys
from collections.abc import Callable
from enum import IntEnum
from pathlib import PurePath

from perfgate.languages.python.mentions import Call, Mentions
from perfgate.languages.python.source import Scope, Source
from perfgate.languages.python.units import Import, Unit


class Effect(IntEnum):
    NONE = 0
    ON_ARGUMENT = 1
    """It changes its first argument, as constructors and decorators do."""
    ANY = 2


Lookup = Callable[[str], int | None]
"""The effect of calling the repository's own code by this spelling, if that is what it is."""

_HARMLESS_LIBRARY = re.compile(
    r"(re|math|typing|typing_extensions|collections|functools|itertools|operator|string|enum|abc|dataclasses"
    r"|textwrap|decimal|fractions|struct|datetime|pathlib|posixpath|os\.path|types|copy|json|array|colorsys"
    r"|unicodedata|contextlib|inspect|io|platform|pickle|marshal|hashlib|base64|weakref|contextvars|attrs?"
    r"|pkgutil|importlib\.resources|numpy|pytest\.mark)\..*"
    r"|logging\.getLogger|os\.(getenv|environ\.get)|sys\.(intern|platform\.\w+)|threading\.(R?Lock|local).*"
    r"|random\.(?!seed|setstate).*"
)
_CHANGES_ITS_SUBJECT = re.compile(
    r"append\w*|add\w*|insert\w*|extend\w*|\w*update\w*|set\w*|pop\w*|remove\w*|clear|del\w*|discard|sort"
    r"|reverse|register\w*|write\w*|seed|next|__setattr__|__setitem__|__init__"
)
_BUILTINS = set(dir(builtins)) - {
    "print",
    "input",
    "eval",
    "globals",
    "__import__",
    "breakpoint",
    "exit",
    "quit",
}
_HARMLESS_METHODS = {
    *(
        name
        for kind in (str, bytes, dict, list, set, int, float, re.Pattern, re.Match, PurePath)
        for name in dir(kind)
    ),
    *("setter", "getter", "deleter", "read", "read_text", "read_bytes", "resolve", "__new__", "_replace"),
} - {"__init_subclass__"}


def has_effect(unit: Unit, source: Source, lookup: Lookup) -> bool:
    # A condition decides whether what it guards happens, another module's import included.
    if any(
        has_effect(each, source, lookup) or not all(map(is_standard, each.imports)) for each in unit.inner
    ):
        return True
    return unit.kind == "action" or changes_something(unit, source, lookup)


def changes_something(unit: Unit, source: Source, lookup: Lookup) -> bool:
    return _effect(unit.mentions, Scope(), source, lookup) > Effect.NONE


def is_standard(each: Import) -> bool:
    """Whether it is of the standard library, or of its backport for types."""
    return each.module.partition(".")[0] in sys.stdlib_module_names or each.module == "typing_extensions"


def lookup_in_file(source: Source, known: Lookup) -> Lookup:
    """Adds the file's own functions and plain classes to what is known. They may be new."""
    pending = set()

    def lookup(spelling: str) -> int | None:
        units = source.members[""].get(spelling, [])
        if (found := known(spelling)) is not None or len(units) != 1 or spelling in pending:
            return found
        node, is_class = units[0].node, units[0].kind == "class"
        if (
            units[0].kind not in ("function", "class")
            or getattr(node, "bases", None)
            or getattr(node, "decorator_list", None)
        ):
            return None
        pending.add(spelling)
        functions = [f"{spelling}.__init__", f"{spelling}.__new__"] if is_class else [spelling]
        effect = max(
            (effect_of(each, source, lookup) for each in functions if each in source.functions), default=0
        )
        pending.remove(spelling)
        return Effect.NONE if is_class and effect < Effect.ANY else effect

    return lookup


def effect_of(function: str, source: Source, lookup: Lookup) -> Effect:
    """Of the whole function: a changed constant may open a branch that was never taken."""
    scope = source.scope(function)
    if scope.shared:
        return Effect.ANY
    return max(
        (_effect(step.mentions, scope, source, lookup) for step in source.steps(function)),
        default=Effect.NONE,
    )


def _effect(mentions: Mentions, scope: Scope, source: Source, lookup: Lookup) -> Effect:
    changed = set(mentions.stores)
    for call in mentions.calls:
        effect = _of_call(call, scope, source, lookup)
        if effect == Effect.ANY:
            return Effect.ANY
        # A plain decorator's argument is the new definition itself.
        if effect == Effect.ON_ARGUMENT and not (call.is_decorator and "." not in call.callee):
            changed.add(call.subject)
    changed -= scope.fresh | ({"super"} if scope.first else set())
    return Effect.ANY if changed - {scope.first} else Effect.ON_ARGUMENT if changed else Effect.NONE


def _of_call(call: Call, scope: Scope, source: Source, lookup: Lookup) -> int:
    first, _, rest = call.callee.partition(".")
    last = call.callee.rpartition(".")[2]
    is_global = first not in scope.local and first in source.members[""]
    imports = [] if first in scope.local else source.imports.get(first, [])
    origins = [".".join(filter(None, (each.module, each.name, rest))) for each in imports]
    if origins and all(_HARMLESS_LIBRARY.fullmatch(origin) for origin in origins):
        return Effect.ANY if last.startswith(("register", "set")) or last == "seed" else Effect.NONE
    if first in scope.local and not rest:
        return Effect.NONE if first in scope.fresh or first == scope.first == "cls" else Effect.ANY
    if rest and last not in ("setter", "deleter") and _CHANGES_ITS_SUBJECT.fullmatch(last):
        return max(Effect.ON_ARGUMENT, lookup(call.callee) or 0) if not origins else Effect.ANY
    if (known := lookup(call.callee)) is not None:
        return known
    if not is_global and not origins and first in _BUILTINS and rest in ("", "__init_subclass__"):
        if first == "exec":
            return Effect.NONE if call.arguments > 1 else Effect.ANY  # With a namespace of its own.
        return Effect.ON_ARGUMENT if first in ("setattr", "delattr", "next") else Effect.NONE
    is_method = bool(rest) and all(each.name for each in imports)
    return Effect.NONE if is_method and last in _HARMLESS_METHODS else Effect.ANY
