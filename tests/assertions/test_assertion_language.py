import pytest

from perfgate.assertions import grammar
from perfgate.assertions.formula import FormulaError
from perfgate.assertions.names import Catalogue
from perfgate.assertions.parsing import parse
from perfgate.errors import PerfgateError
from perfgate.harnesses.asv.parameters import parameter_names
from perfgate.testing import evaluate

EXACT = {"low": [1, 1], "medium": [2, 2], "high": [4, 4], "a b": [3, 3], "low@v1.0": [10, 10]}
EXACT |= {f"sort(n={n})": [n * 1e-3] * 2 for n in (10, 100, 1000)}
EXACT["both"] = {"time": [0.002] * 2, "memory": [2**20] * 2, "allocs/op": [7] * 2, "hits": [5] * 2}


@pytest.mark.parametrize(
    ("formula", "holds"),
    [
        ("low <= 0.5 * medium", True),
        ("low < 0.5 * medium", False),
        ("low > .5 && low > 0. && low < 1e2", True),
        ("1.25 > high", False),
        ("medium < low => low > high", True),
        ("low < medium implies medium < low", False),
        ("high < low implies high < low implies high < low", True),
        ("low < medium or low < medium and high < low", True),
        ("(low < medium or low < medium) and high < low", False),
        ("not high < low and high < low", False),
        ("low < medium < high", True),
        ("low < high < medium", False),
        ("(low + medium) * 2 - high/2 = high", True),
        ("-low + 2^3 = 7 * low", True),
        ("0.1 * low + 0.2 * low == 0.3 * low", True),
        ("medium = low + 100% and low = medium - 50% and low = 50% * medium", True),
        ("1.04 * low = low within 5%", True),
        ("0.94 * low = low ± 5%", False),
        ("-1.04 * low = -low within 5%", True),
        ("both = 3 ms within 1.5ms and both != 3 ms within 500 µs", True),
        ("memory(both) = 1 MiB and memory(both) > 1 MB", True),
        ("'allocs/op'(both) = 7 and hits(both) = 5", True),
        ('"a b" = 3 * low', True),
        ("low@v1.0 = 10 * low@head", True),
        ("for n in {10, 100}: sort(n=10*n) = 10 * sort(n=n)", True),
        ("for n in {10, 1_000}: sort(n) <= 0.5", False),
        ("exists n in {10, 1000}: sort(n) <= 0.5", True),
        ("for n in {10, 100}, m in {n, 10*n}: sort(m) = m / n * sort(n)", True),
        ("for (n, limit) in {(10, 0.02), (100, 0.2)}: sort(n) <= limit", True),
        ("for n in {10, 1000}: n > 10 implies sort(n) = n * log10(n) * 1 ms / 3", True),
        ("for (n, limit) in {(10, 11 ms), (100, 0.09s)}: sort(n) <= limit", False),
        ("for each in {low, 'a b'}: each < high", True),
        ("for version in {v1.0}: low@version > high", True),
        ("low < high and\n  for n in {10}: sort(n) < 1 or high < low", True),
    ],
)
def test_a_formula_means_what_it_says(formula, holds):
    assert evaluate(formula, EXACT).outcome == ("holds" if holds else "fails")


@pytest.mark.parametrize(
    ("marked", "message"),
    [
        ("a <= ▸", "ends too soon"),
        ("▸", "ends too soon"),
        ("a <= b ▸c", "'c' cannot stand here"),
        ("a <= b ▸andy <= c", "'andy' cannot stand here"),
        ("a <= b▸)", "the end of the formula"),
        ("a <= b▸; import os", "cannot stand here"),
        ("a <= ▸<= b", "a benchmark or a number"),
        ("a <= 2 ▸b", "write 2 * b"),
        ("a <= ▸'b", "never closed"),
        ("a▸@ <= b", "a revision must follow"),
        ("▸a + b", "compared with nothing"),
        ("▸__import__('os')", "compared with nothing"),
        ("(▸a <= b) <= c", "expected a benchmark"),
        ("a ▸/ b <= 2", "write a <= 2 * b"),
        ("a <= b ▸/ 0", "divides by zero"),
        ("a <= ▸9 ^ 9 ^ 9", "has no value"),
        ("a <= ▸1e999", "larger than the limit"),
        ("time(a) ▸<= energy(b)", "seconds with joules"),
        ("memory(a) ▸<= 5 ms", "bytes with seconds"),
        ("instructions(a) ▸<= cpu(a)", "'instructions' with seconds"),
        ("a <= 1 s ▸+ 1 J", "adds joules to seconds"),
        ("energy(▸2 * a) <= 1", "takes one benchmark"),
        ("a <= b ▸within 5%", "only a single '='"),
        ("a = b within ▸0.05", "percentage or an amount"),
        ("for n in {1,▸000}: a(n) <= 1", "1_000"),
        ("for n in {1}: a(n=2*▸m) <= 1", "'m' is not a number"),
        ("for n in {1}: for ▸n in {2}: a(n) <= 1", "a variable already"),
        ("for n in {▸}: a(n) <= 1", "cannot stand here"),
        ("▸1 <= 2", "names no benchmark"),
    ],
)
def test_a_mistake_gets_a_caret_at_its_column(marked, message):
    column, text = marked.index("▸"), marked.replace("▸", "")
    column = min(column, len(text.rstrip()))
    with pytest.raises(PerfgateError) as caught:
        parse(text)
    first, shown, caret = str(caught.value).split("\n")
    assert message in first and f"column {column + 1}:" in first
    assert (shown, caret) == (f"  {text}", " " * (column + 2) + "^")


def test_the_caret_follows_lines_and_wide_characters():
    with pytest.raises(FormulaError, match="line 2, column 7") as caught:
        parse("a <= b and\n\t解析 <=$")
    assert str(caught.value).endswith("\n   解析 <=$\n" + " " * 10 + "^")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(" * 4000 + "a <= b" + ")" * 4000, "deeper than the limit"),
        ("not " * 2000 + "a <= b", "deeper than the limit"),
        ("a <= " + "-" * 9000 + "b", "deeper than the limit"),
        ("a <= b => " * 900 + "a <= b", "deeper than the limit"),
        ("".join(f"for v{i} in {{1,2,3,4,5,6,7,8,9}}: " for i in range(20)) + "a <= b", "expands past"),
        ("for " + ", ".join(f"v{i} in {{1,2}}" for i in range(500)) + ": a <= b", "expands past"),
        (f"for n in {{{','.join('1' * 900)}}}: a <= {'+'.join('b' * 900)}", "expands past"),
        ("a <= b and " * 100_000, "longer than the limit"),
    ],
    ids=lambda value: value[:12],
)
def test_a_formula_past_a_limit_is_refused_briefly(text, message):
    with pytest.raises(FormulaError, match=message) as caught:
        parse(text)
    assert len(str(caught.value)) < 500


def test_a_formula_at_the_limits_is_read():
    values = ", ".join(map(str, range(grammar.MOST_COMPARISONS)))
    assert len(parse(f"for n in {{{values}}}: a(n=n+1) <= 2 * a(n=n)").comparisons) == 1000
    assert evaluate("not " * (grammar.MOST_DEPTH - 2) + "low <= high", EXACT).outcome == "holds"


def resolved(written, names, labels=lambda name: ()):
    formula = parse(f"{written} <= 1")
    return Catalogue(names, labels).resolve(formula, formula.operands[0])[0]


@pytest.mark.parametrize(
    "pattern",
    [
        "sort(n={})",
        "sort({})",
        "sort[n={}]",
        "sort_{}",
        "sort-{}",
        "sort n={}",
        "core/bench.Suite.time_sort({})",
        "core/bench.Suite.time_sort('a, b', {})",
        "t/tests/test_x.py::TestSort::test_sort[{}]",
        "t/test_x.py::test_sort[random-{}]",
        "BenchmarkSort/n={}-8",
        "example.com/pkg.BenchmarkSort/{}",
        "BenchmarkSort/n-{}",
        "BM_Sort/{}/real_time",
        "BM_sort/n:{}/threads:2",
        "org.x.Bench.sort:kind=x,n={}",
        "org.x.Bench.sort (n = {})",
        "org.x.Bench.sort#kind=x&n={}",
    ],
)
def test_parameters_are_found_as_each_harness_writes_them(pattern):
    names = [pattern.format(n) for n in (100, 1000, 10000)]
    others = [names[1].replace("ort", "ort_all"), "resort(n=1000)", "sort(m=1000)"]
    assert resolved("sort(n=1e3)", names + others) == names[1]


NAMES = [
    "parse",
    "parse-json",
    "parse/2",
    "core/bench.Suite.time_parse",
    "core/bench.Suite.time_load",
    "core/bench.Other.time_load",
    "core/bench.time_grid(10, 100)",
    "core/bench.time_grid(100, 10)",
    "unit/tests/test_x.py::test_dump",
    "unit/tests/test_x.py::test_fill[a-1]",
    "BenchmarkSum/size=32kB",
    "BenchmarkRead",
    "BenchmarkFile/read",
]


@pytest.mark.parametrize(
    ("written", "index"),
    [
        ("parse", 0),
        ("parse / 2", 0),
        ("parse-json", 1),
        ("'parse/2'", 2),
        ("time_parse", 3),
        ("core/parse", 3),
        ("core/bench.Suite.time_parse", 3),
        ("Other.load", 5),
        ("grid(100, 10)", 7),
        ("dump", 8),
        ("tests/test_x.py::test_dump", 8),
        ("test_fill[a-1]", 9),
        ("fill(a)", 9),
        ("sum(size=32kB)", 10),
    ],
)
def test_a_short_name_will_do(written, index):
    assert resolved(written, NAMES) == NAMES[index]


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("load", r"ambiguous.*Suite\.time_load.*Other\.time_load"),
        ("grid(rows=10, columns=100)", "ambiguous"),
        ("read", "ambiguous"),
        ("pares", "Did you mean 'parse'"),
        ("energy(dmup)", "Did you mean 'dump'"),
        ("grid", r"parameters of one of these: core/bench.time_grid\(10, 100\)"),
        ("grid(7)", "parameters of one of these"),
        ("parse/2", "a name or arithmetic"),
    ],
)
def test_a_name_is_never_guessed(written, message):
    with pytest.raises(FormulaError, match=message):
        resolved(written, NAMES)


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("def time_grid(columns, rows): pass", "s/b.time_grid(1, 2)"),
        ("def time_grid(a, b): pass\ntime_grid.param_names = ['columns', 'rows']", "s/b.time_grid(1, 2)"),
        ("param_names = ['x']\nclass C:\n  param_names = ('columns', 'rows')", "s/b.C.time_grid(1, 2)"),
        ("class C:\n  def time_grid(self, columns, rows): pass", "s/b.C.time_grid(1, 2)"),
    ],
)
def test_the_source_of_an_asv_benchmark_tells_its_parameters_apart(source, name):
    labels = parameter_names(source.encode(), name)
    assert resolved("grid(rows=10, columns=100)", NAMES, lambda _: labels) == NAMES[7]
