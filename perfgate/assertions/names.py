"""Finding the benchmark that a formula means, however its harness spells names and parameters."""

import difflib
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from perfgate.assertions.formula import Argument, Formula, Operand, Value
from perfgate.common.text import some

_PREFIX = r"(?:(?:time|timeraw|peakmem|mem|track|test|bench|benchmark|bm)_|Benchmark_?|Time|PeakMem|Track)"
_BOUNDARY = r"(?:^|(?<=[/.:#]))"
_GO_PROCESSORS = re.compile(r"(.*\bBenchmark.*?)-\d+")
_PIECE = r"""(?:'[^']*'|"[^"]*"|\([^()]*\)|\[[^\[\]]*\]|[^{}])+"""
_LISTED = 8


class _Reading(NamedTuple):
    """One way to take a benchmark's name as a short name and parameters."""

    benchmark: str
    distance: int
    parameters: tuple[tuple[str | None, str], ...]


class Catalogue:
    """The benchmarks of one revision. `labels` gives the names of parameters that a name lists bare."""

    def __init__(self, names: Iterable[str], labels: Callable[[str], Sequence[str]] = lambda _: ()) -> None:
        self.names = dict.fromkeys(names)
        self._labels = labels
        self._readings: dict[str, dict[str | None, list[_Reading]]] = {}

    def candidates(self, operand: Operand) -> list[str]:
        """The benchmarks that fit best. One is an answer."""
        if operand.call in self.names:
            return [operand.call]
        fits: dict[tuple[int, bool], list[str]] = {}
        first = _normal(operand.arguments[0].value) if operand.arguments else None
        for reading in self._family(operand.name).get(first, ()):
            if self._fits(operand.arguments, reading):
                is_partial = len(reading.parameters) > len(operand.arguments)
                fits.setdefault((reading.distance, is_partial), []).append(reading.benchmark)
        return list(dict.fromkeys(fits[min(fits)])) if fits else []

    def meaning(self, operand: Operand) -> Operand:
        """Settles whether `f(x)` has a parameter or a metric."""
        other = operand.otherwise
        if other and not self.candidates(operand) and not self._family(operand.name):
            return other if self.candidates(other) else operand
        return operand

    def resolve(self, formula: Formula, operand: Operand, where: str = "") -> tuple[str, str | None]:
        """The benchmark's full name, and the metric if the formula gives one."""
        operand = self.meaning(operand)
        whole = operand.name + operand.attached
        if operand.attached and self.candidates(replace(operand, name=whole)):
            message = f'{whole} could be a name or arithmetic. Write "{whole}", or space out the operator.'
            raise formula.error(message, operand.position)
        found = self.candidates(operand)
        if len(found) == 1:
            return found[0], operand.metric
        if found:
            listed = some((f'"{name}"' for name in found), _LISTED)
            message = f"'{operand.call}' is ambiguous{where}. Write more of one of these names: {listed}."
        else:
            message = f"there is no benchmark '{operand.call}'{where}. {self._advice(operand)}"
        raise formula.error(message, operand.position)

    def _family(self, short: str) -> dict[str | None, list[_Reading]]:
        """The readings of a short name, by each value that they may hold, and all of them under None."""
        if short not in self._readings:
            self._readings[short] = {}
            for reading in _readings(short, self.names):
                values = {each for _, text in reading.parameters for each in _values(text)}
                for value in (None, *values):
                    self._readings[short].setdefault(value, []).append(reading)
        return self._readings[short]

    def _fits(self, arguments: Sequence[Argument], reading: _Reading) -> bool:
        parameters = list(reading.parameters)
        if not arguments or not parameters:
            return not arguments and not parameters
        keys = {key for key, _ in arguments if key}
        labels = self._labels(reading.benchmark) if keys else ()
        if len(labels) == len(parameters) and keys <= set(labels):
            parameters = [(label, text) for label, (_, text) in zip(labels, parameters, strict=True)]
        for key, value in sorted(arguments, key=lambda argument: argument.key is not None):
            # Bare values come in order. A key finds its own value, or else any that has no key.
            choices = [each for each in parameters if each[0] == key] if key else parameters[:1]
            choices = choices or [each for each in parameters if each[0] is None]
            match = next((each for each in choices if _is_same(key, value, each[1])), None)
            if match is None:
                return False
            parameters.remove(match)
        return True

    def _advice(self, operand: Operand) -> str:
        if family := dict.fromkeys(reading.benchmark for reading in self._family(operand.name).get(None, ())):
            return f"Give the parameters of one of these: {some(family, _LISTED)}."
        spellings = {short: name for name in self.names for short in _short_names(name)}
        words = [operand.name, *([operand.otherwise.name] if operand.otherwise else [])]
        for word in words:
            if nearest := difflib.get_close_matches(word, spellings, n=1):
                return f"Did you mean '{nearest[0]}'?"
        known = f"There are: {some(self.names, _LISTED)}." if self.names else "There are none."
        if re.search("[/-]", operand.name):
            return f"{known} To subtract or divide, space out the operator."
        return known


def _short_names(name: str) -> Iterator[str]:
    stem = re.split(r"[(\[]", name)[0]
    yield from (name, stem)
    for part in re.split(r"[/.:#]+", stem):
        yield from (part, re.sub(f"^{_PREFIX}", "", part, flags=re.IGNORECASE))


def _readings(short: str, names: Iterable[str]) -> Iterator[_Reading]:
    """Nearest first: a name's start; a later part, perhaps after a prefix; with the middle left out."""
    parts = re.fullmatch(r"([^(\[]*[/.:#])?(.*)", short, re.DOTALL)
    assert parts
    loose = f"{re.escape(parts[1] or '')}(?i:{_PREFIX}{re.escape(parts[2])})"
    patterns = [f"^{re.escape(short)}", f"{_BOUNDARY}(?:{loose}|{re.escape(short)})"]
    if parts[1]:
        patterns.append(f"{_BOUNDARY}{re.escape(parts[1])}.*[/.:#]{_PREFIX}?{re.escape(parts[2])}")
    compiled, needle = [re.compile(pattern) for pattern in patterns], parts[2].lower()
    for name in names:
        if needle not in name.lower():
            continue
        in_go = _GO_PROCESSORS.fullmatch(name)
        for distance, pattern in enumerate(compiled):
            for match in pattern.finditer(name):
                rests = {name[match.end() :], (in_go[1] if in_go else name)[match.end() :]}
                if "" in rests:
                    rests = {""}
                for rest in sorted(rests):
                    yield from (_Reading(name, distance, each) for each in _parameters(rest))


def _parameters(rest: str) -> Iterator[tuple[tuple[str | None, str], ...]]:
    """The ways to read what follows a short name. There are none if the name itself goes on."""
    if not rest:
        yield ()
        return
    text = rest.strip()
    if text[:1] + text[-1:] in ("()", "[]", "{}"):
        inner, separators = text[1:-1], [",;", ",;-"] if text[0] == "[" else [",;"]
    elif re.match(r"[-_](\d|[^\W_]+=)", rest):
        inner, separators = rest[1:], [f",{rest[0]}"]
    elif re.match(r"[/#?,; ]|:(?!:)", rest):
        inner, separators = rest[1:], ["/,;&", "/,;&: "]
    else:
        return
    for each in separators:
        pieces = re.findall(_PIECE.replace("{}", re.escape(each)), inner)
        pairs = (re.fullmatch(r"(?:([^\W\d]\w*)\s*[=:]\s*)?(.*)", one.strip(), re.DOTALL) for one in pieces)
        if found := tuple((pair[1], pair[2].strip("'\"")) for pair in pairs if pair):
            yield found


def _normal(value: Value) -> str:
    """One spelling for 1000, 1e3 and "1000.0"."""
    try:
        return f"{float(value):.15g}"
    except ValueError:
        return str(value)


def _values(text: str) -> set[str]:
    return {_normal(text), _normal(re.sub(r"^[^\W\d_]+[-_]?(?=\d)", "", text))}


def _is_same(key: str | None, value: Value, text: str) -> bool:
    """The key may be part of the text, as in Go's `size-1000`."""
    return _normal(value) in (_values(text) if key and text.startswith(key) else {_normal(text)})
