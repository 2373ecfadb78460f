"""Hypothesis strategies that damage valid files, knowing their structure."""

import copy
import csv
import gzip
import io
import json
import math
import re
import tomllib

from hypothesis import strategies as st

ODD_NUMBERS = [0, -1, 3, -0.5, 5e-324, 1e-99, 9e99, -9e99, 1e200, 1.7e308, 10**18, 10**400]
ODD_VALUES = [
    *(*ODD_NUMBERS, math.nan, math.inf, -math.inf, None, True, False),
    *("", " ", "x", "NaN", "0", "1e-320", "5%", "a/b", "\0", "\ud800", "\n::x::", "9" * 400),
    *([], [[]], [None], [0], [[0, 0]], ["x"], {}, {"": 0}, {"x": {}}),
]
ODD_TEXT = [
    *("", "1,234", "e999", "9" * 5000, "NaN", "inf", "\u0663", "\u00b2", "\\ud800", "\ud800", "\0"),
    *("\n", "\r", " ", "\t", "\x1b[0m", "\ufeff", *"\"',;.:=#%@*/-+<>()[]{}\\"),
]
_RESHAPINGS = [*["alike"] * 3, *["everywhere"] * 2, "all", "retype", "drop", "wrap", "borrow", "rename"]
_TOKEN = re.compile(r"[\d.]+|\w+|.", re.DOTALL)


def _pick(draw, items):
    return items[draw(st.integers(0, len(items) - 1))]


def _slots(node, most=5):
    """Of a long list only the ends, so that samples do not crowd out the other fields."""
    keys = list(node) if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else []
    for key in keys if isinstance(node, dict) or len(keys) <= most else (keys[0], keys[-1]):
        yield node, key
        yield from _slots(node[key], most)


def _reshaped(draw, document):
    """Replace one value or many, drop one, wrap it, take it from elsewhere, or rename its key."""
    if not (slots := list(_slots(document))):
        return
    node, key = _pick(draw, slots)
    odd = _pick(draw, ODD_VALUES)
    alike = _pick(draw, [each for each in ODD_VALUES if _kind(each) is _kind(node[key])])
    match _pick(
        draw, [*["alike"] * 3, *["everywhere"] * 2, "all", "retype", "drop", "wrap", "borrow", "rename"]
    ):
        case "alike":
            node[key] = copy.deepcopy(alike)
        case "everywhere":
            for each, its_key in _slots(document, most=math.inf):
                if its_key == key and not isinstance(alike, dict | list):
                    each[key] = alike
        case "all":
            number = _pick(draw, ODD_NUMBERS)
            for each, its_key in _slots(node[key], most=math.inf):
                if _kind(each[its_key]) is float:
                    each[its_key] = number
        case "drop":
            del node[key]
        case "wrap":
            node[key] = [node[key]] * 2
        case "borrow":
            other, its_key = _pick(draw, slots)
            node[key] = copy.deepcopy(other[its_key])
        case "rename" if isinstance(node, dict):
            node[_pick(draw, ODD_TEXT)] = node.pop(key)
        case _:
            node[key] = copy.deepcopy(odd)


def _kind(value):
    return float if type(value) is int else type(value)


def _reworded(draw, text):
    """A word or number is replaced or extended, or the text is cut or spliced."""
    tokens = _TOKEN.findall(text) or [""]
    at, other = (draw(st.integers(0, len(tokens) - 1)) for _ in range(2))
    numbers = [n for n, token in enumerate(tokens) if token[:1].isdigit()] or [at]
    match _pick(draw, ["replace", *["number"] * 3, "numbers", "extend", "cut", "splice", "borrow"]):
        case "replace":
            tokens[at] = _pick(draw, ODD_TEXT)
        case "number":
            tokens[_pick(draw, numbers)] = str(_pick(draw, ODD_NUMBERS))
        case "numbers":
            odd = str(_pick(draw, ODD_NUMBERS))
            tokens = [odd if "." in token and n in numbers else token for n, token in enumerate(tokens)]
        case "extend":
            tokens[at] += _pick(draw, ODD_TEXT)
        case "cut":
            return text[: draw(st.integers(0, len(text)))]
        case "splice":
            tokens = tokens[:at] + tokens[other:]
        case "borrow":
            tokens[at] = tokens[other]
    return "".join(tokens)


def _as_toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {_as_toml(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_as_toml, value)) + "]"
    return repr(value) if isinstance(value, float) else "1979-05-27" if value is None else json.dumps(value)


def _as_csv(rows):
    buffer = io.StringIO()
    csv.writer(buffer).writerows(row if isinstance(row, list) else [row] for row in rows)
    return buffer.getvalue()


SYNTAXES = {
    "json": (json.loads, json.dumps),
    "json lines": (
        lambda text: [json.loads(line) for line in text.splitlines()],
        lambda documents: "".join(json.dumps(each) + "\n" for each in documents),
    ),
    "toml": (
        tomllib.loads,
        lambda table: "".join(f"{json.dumps(key)} = {_as_toml(each)}\n" for key, each in table.items()),
    ),
    "csv": (lambda text: list(csv.reader(io.StringIO(text))), _as_csv),
}


@st.composite
def damaged_text(draw, text, syntax=None):
    """With one to three faults, most of which keep the syntax if it is known."""
    faults = _pick(draw, [1, 1, 1, 2, 2, 3])
    if syntax and _pick(draw, [True, True, True, False]):
        read, write = SYNTAXES[syntax]
        document = read(text)
        for _ in range(faults):
            _reshaped(draw, document)
        return write(document)
    for _ in range(faults):
        text = _reworded(draw, text)
    return text


@st.composite
def damaged_bytes(draw, data):
    start = draw(st.integers(0, len(data)))
    end = start + _pick(draw, [0, 1, 1, 2, 8, len(data)])
    return data[:start] + _pick(draw, [b"", b"\0", b"\1", b"\x7f", b"\x80", b"\xff" * 12]) + data[end:]


@st.composite
def damaged(draw, text, syntax=None):
    """The bytes of a file. Now and then it is packed or in UTF-16, and then its bytes may be damaged."""
    text = draw(damaged_text(text, syntax))
    form = _pick(draw, ["plain"] * 17 + ["bytes", "gzip", "utf-16"])
    data = text.encode("utf-16" if form == "utf-16" else "utf-8", "surrogatepass")
    data = gzip.compress(data, mtime=0) if form == "gzip" else data
    return data if form == "plain" else draw(st.just(data) | damaged_bytes(data))


_WORDS = [*"(){},:<=+-*/^%\n", "b", "a", "f", "n", "memory", "log", "<=", "@v1", "'a b'", "ms", "J"]
_WORDS += ["for", "in", "exists", "and", "or", "not", "implies", "within", "0", "2", "10", "1e99"]
_QUANTITIES = st.recursive(
    st.sampled_from(["b", "a", "f", "n", "0", "10", "1e-300", "1e99", "5%", "2 ms", "a@v1", "'n'"]),
    lambda inner: (
        st.builds("{} {} {}".format, inner, st.sampled_from("+-*/^"), inner)
        | st.builds("{}({})".format, st.sampled_from(["", "f", "memory", "log", "hits", "n", "-"]), inner)
    ),
    max_leaves=4,
)
_CLAIMS = st.builds(
    "for n in {{{}}}: {} {} {}{}".format,
    st.sampled_from(["10", "0, 100", "b", "(1, 2)"]),
    _QUANTITIES,
    st.sampled_from(["<=", ">", "=", "!="]),
    _QUANTITIES,
    st.just("") | _QUANTITIES.map(" within {}".format),
)
FORMULAS = st.text(max_size=20) | st.lists(st.sampled_from(_WORDS), max_size=12).map(" ".join) | _CLAIMS
"""Made from the grammar, from its words in any order, or from nothing."""
