"""What the comment says once, and what it leaves out."""

import hashlib
import json
import random

import pytest
from msgspec.structs import replace
from support.reports import regressed, report_of

from perfgate.common.text import without_parameters
from perfgate.model.explanation import CallNode, Explanation, Step
from perfgate.model.plan import Place, Since
from perfgate.model.report import Row
from perfgate.model.results import Suspect
from perfgate.report import folded, html, markdown, terminal, wording
from perfgate.report.links import Links, page_in, with_page
from perfgate.stats.sequential import PairedCriteria, compare


@pytest.mark.parametrize(
    ("name", "benchmark"),
    [
        ("s/b.time_sort(10, 'a(b)')", "s/b.time_sort"),
        ("t/tests/v2/test_it.py::test_a[x-1]", "t/tests/v2/test_it.py::test_a"),
        ("cpp/BM_Copy/8/64", "cpp/BM_Copy"),
        ("go/pkg.BenchmarkGet/size=big", "go/pkg.BenchmarkGet"),
        ("s/b.time_sha256", "s/b.time_sha256"),
        ("go/BenchmarkSha256", "go/BenchmarkSha256"),
    ],
)
def test_the_cases_of_a_benchmark_share_its_name(name, benchmark):
    assert without_parameters(name) == benchmark


def test_benchmarks_with_one_cause_are_explained_once_with_a_link_to_its_line():
    cause, other = (Suspect(Place(path, 7, "f"), "changed") for path in ("src/a b.py", "b.py"))
    rows = [regressed(f"sort({n})", 1 - n / 100, suspects=[cause]) for n in range(20)]
    report = report_of([*rows, regressed("parse", suspects=[cause]), regressed("dump", suspects=[other])])
    text = markdown.render(report, links=Links("https://git.example/o/r/pull/1/files"))
    anchor = hashlib.sha256(b"src/a b.py").hexdigest()
    assert text.count(f"[`f (src/a b.py:7)`](https://git.example/o/r/pull/1/files#diff-{anchor}R7)") == 1
    assert "**`sort` (20 cases), `parse`**" in text and "and 19 more cases, at +81.0% to +99.0%" in text
    assert (text.partition("<details>")[0].count("| regressed |"), text.count("`sort(19)`")) == (3, 1)
    assert terminal.render_report(report, False).count("suspect: f (src/a b.py:7)") == 1


@pytest.mark.parametrize(("cpu", "shown"), [(0.98, ["time"]), (0.0, ["time", "cpu"]), (4, ["time", "cpu"])])
def test_cpu_is_shown_only_where_it_differs_from_time(cpu, shown):
    row = regressed("a", 1.0)
    row.metrics["cpu"] = replace(row.metrics["time"], change=cpu, outcome="regressed" if cpu else "unchanged")
    assert [name for name, _ in wording.leading_metrics(row)] == shown


def test_a_steady_fortyfold_slowdown_has_an_interval_near_forty():
    generator = random.Random(1)
    groups = [[(1.0, 40 * generator.lognormvariate(0, 0.08))] for _ in range(6)]
    found = compare(groups, PairedCriteria(0.05, 0.005)).comparison
    low, high = (float(end.removesuffix("×")) for end in wording.interval(found).split(" to "))
    assert 32 < low < float(wording.change(found).removesuffix("×")) < high < 50
    assert found.low < found.likely[0] < found.likely[1] < found.high


def test_accumulated_change_is_one_paragraph():
    rows = [
        Row(
            name=f"b{n}",
            outcome="skipped",
            since=Since(f"{n:040}", n, benchmarked=True),
            indicators={"flux": 105 * n},
        )
        for n in range(1, 11)
    ]
    rows[2].indicators |= {"touched": 2, "reached_flux": 6}
    said = "10 skipped benchmarks were last measured up to 10 commits ago. "
    said += "Since then up to 1,050 lines changed, some of it in code that 1 of them uses."
    assert markdown.render(report_of(rows, thresholds={"touched": 1})).endswith(f"\n\n{said}\n")
    nearest = wording.accumulation(report_of(rows, thresholds={"reached_flux": 8}))
    assert nearest == f"{said} The nearest to being run is b3: its reached_flux is 6, and it runs at 8."


def test_folded_stacks_add_up_and_names_stay_text():
    hostile = "</script><b>;x\n@all"
    tree = [
        CallNode(parent=-1, kind="library", name="all", base=2e-9, head=9e-9),
        CallNode(parent=0, kind="function", name=hostile, path="a.py", base=2e-9, head=9e-9),
        CallNode(parent=1, kind="library", name="sort", base=0, head=6e-9),
    ]
    path = [Step(place=Place(hostile, 1, hostile), base=2e-9, head=9e-9, changed=True)]
    explanation = Explanation(metric="time", base=2e-9, head=9e-9, samples=(9, 9), tree=tree, path=path)
    suspects = [Suspect(path[0].place, hostile, 7e-9, text=f"```{hostile}")]
    report = report_of(
        [regressed(name, suspects=suspects, explanation=explanation) for name in ("../a", "A")]
    )
    files = folded.files(report)
    assert len({name.lower() for name in files}) == 6 and not any("/" in name for name in files)
    frame = "</script><b>,x @all (a.py)"
    assert files["a.diff.folded"] == f"{frame} 200000 300000\n{frame};sort 0 600000\n"
    assert "<b>" not in html.render(report)


def test_the_link_to_the_page_is_replaced_and_never_taken_from_a_users_text():
    forged = "\n<!-- perfgate-page -->\n[Open](https://elsewhere.example), now\n"
    comment = "<!-- perfgate:gate -->\n\n" + markdown.render(report_of([regressed("a", output=forged)]))
    assert page_in(comment) == ""
    linked = with_page(with_page(comment, "https://git.example/1"), "https://git.example/2")
    assert (page_in(linked), "example/1" in linked) == ("https://git.example/2", False)


def test_compare_draws_both_distributions(project, tmp_path):
    for name, level in (("old", 1), ("new", 30)):
        times = [level * (1 + n / 100) for n in range(12)]
        (tmp_path / f"{name}.json").write_text(json.dumps({"results": [{"command": "<i>", "times": times}]}))
    done = project.run("compare", tmp_path / "old.json", tmp_path / "new.json", "--html", tmp_path / "p.html")
    page = (tmp_path / "p.html").read_text()
    assert (done.returncode, page.count("<circle"), "<i>" in page) == (1, 24, False)
    assert "on a logarithmic axis" in page


def test_a_call_path_is_shown_without_any_suspect():
    path = [Step(place=Place("a.py", 1, "f"), base=1, head=2, changed=True)]
    explanation = Explanation(metric="time", base=1, head=2, samples=(9, 9), path=path)
    assert "**`f (a.py:1)`**" in markdown.render(report_of([regressed("a", explanation=explanation)]))
