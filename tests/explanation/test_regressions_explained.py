"""Real slowdowns, so large that noise cannot change what their stacks show."""

import re

from playwright.sync_api import expect
from support.toolchains import GO_BUILD_CACHE, needs
from testbed.projects import ASV

QUICK = 'threshold = "100%"\nmetrics = ["time", "cpu"]\n'
LOOKUP = """\
import json

WORDS = [str(number) for number in range(3000)]
KNOWN = set(WORDS)


def is_known(word):
    return word in KNOWN


def describe(word):
    return word.upper()


def count(words):
    total = 0
    for word in words:
        describe(word)
        total += is_known(word)
    return total
"""
SUITE = "import lookup\ndef time_count(size):\n    lookup.count(lookup.WORDS[-size:])\ntime_count.params = {}"


def path_of(row):
    return [(step["place"]["function"], step["kind"]) for step in row["explanation"]["path"]]


def test_time_in_c_is_charged_to_its_line_and_harmless_edits_come_last(project, tmp_path, open_page):
    files = {"perfgate.toml": QUICK + ASV, "lookup.py": LOOKUP, "benchmarks/b.py": SUITE.format([40, 50, 60])}
    project.commit(files)
    # The line does no more work in Python, and the interpreter takes no signal until its caller's loop.
    slow = LOOKUP.replace("word in KNOWN", 'word in WORDS  # </script><img src="x">')
    project.commit({"lookup.py": slow.replace("total = 0", "total = int(0) + len([*range(3)]) * 0")})
    page, comment, folder = (tmp_path / name for name in ("page.html", "comment.md", "stacks"))
    answer = project.check("--html", page, "--markdown", comment, "--folded", folder)

    row = answer.rows["s/b.time_count(60)"]
    first, second = row["suspects"]
    assert (first["place"], first["kind"]) == (
        {"path": "lookup.py", "line": 8, "function": "is_known"},
        "slower per call",
    )
    time = row["metrics"]["time"]
    assert first["seconds"] > 0.8 * (time["head"] - time["base"]) and "seconds" not in second
    assert [name for name, _ in path_of(row)] == ["time_count", "count", "is_known"]
    assert (row["explanation"]["base"], row["explanation"]["head"]) == (time["base"], time["head"])

    text = comment.read_text().partition("<details>")[0]
    assert (text.count("word in WORDS"), text.count("| regressed |"), "| cpu |" in text) == (1, 1, False)
    assert "and 2 more cases" in text and "RAPL" not in comment.read_text()
    stacks = dict(
        line.rsplit(" ", 1) for line in (folder / "s-b.time_count-60.head.folded").read_text().splitlines()
    )
    assert re.search(
        r";is_known \(lookup.py\);return word in WORDS.* \(lookup.py:8\)$",
        max(stacks, key=lambda each: int(stacks[each])),
    )

    browser = open_page(phone=True)
    browser.goto(page.as_uri())
    graph = browser.locator(".flame").first
    assert browser.evaluate("document.documentElement.scrollWidth <= 360 && !document.querySelector('img')")
    assert browser.locator("#benchmark-1 .strip circle").count() > 10
    graph.locator("select").select_option("base")
    narrow = graph.locator(".frames .function", has_text="is_known").bounding_box()["width"]
    graph.locator(".frames .function", has_text="is_known").dispatch_event("click")
    assert graph.locator(".frames .function", has_text="is_known").bounding_box()["width"] > 1.1 * narrow
    graph.locator("select").select_option("head")
    graph.get_by_role("searchbox").fill("IS_KNOWN")
    expect(graph.locator(".frames .function.match")).to_have_text(["▲ ✎ is_known"])
    light = browser.evaluate("getComputedStyle(document.body).backgroundColor")
    browser.emulate_media(color_scheme="dark")
    assert browser.evaluate("getComputedStyle(document.body).backgroundColor") != light


def test_further_calls_are_blamed_on_the_caller_and_a_library_on_its_line(project):
    describing = LOOKUP.replace("word.upper()", "json.dumps({word: [word]}, indent=1)")
    test = "import lookup\n\n\ndef test_count(benchmark):\n    benchmark(lookup.count, lookup.WORDS[:20])\n"
    config = QUICK + '[benchmarks.t]\nharness = "pytest"\npath = "tests"\n'
    project.commit({"perfgate.toml": config, "lookup.py": describing, "tests/test_it.py": test})
    often = describing.replace(
        "        describe(word)", "        for _ in range(30):\n            describe(word)"
    )
    project.commit({"lookup.py": often.replace("indent=1", "indent=2")})
    [row] = project.check()["benchmarks"]
    assert row["suspects"][0]["place"] == {"path": "lookup.py", "line": 18, "function": "count"}
    assert path_of(row)[:3] == [
        ("count", "slower per call"),
        ("describe", "called more often"),
        ("dumps", None),
    ]
    assert row["explanation"]["path"][1]["calls"] == [20, 600]
    tree = row["explanation"]["tree"]
    [dumps] = [node for node in tree if node["name"] == "dumps" and node["head"]]
    assert (dumps["path"], tree[dumps["parent"]]["line"]) == ("json/__init__.py", 12)


def test_a_command_that_waits_in_a_new_function_and_a_clean_check_that_samples_nothing(project):
    config = QUICK + '[benchmarks.c]\ncommand = "python run.py"\n'
    project.commit(
        {"perfgate.toml": config, "lookup.py": LOOKUP, "run.py": "import lookup\nlookup.count('a')\n"}
    )
    waiting = LOOKUP.replace("    return total", "    flush()\n    return total")
    project.commit({"lookup.py": waiting + "\n\ndef flush():\n    import time\n\n    time.sleep(0.4)\n"})
    done = project.run("check", "--base", "HEAD~1")
    assert re.search(r"suspect: count \(lookup.py:20\) changed, and explains", done.stdout)
    assert re.search(r"↳ flush \(lookup.py:27\) +– +\d+ ms +new", done.stdout)
    # The wait takes no processor time, which is worth a line.
    assert re.search(r"^ +cpu ", done.stdout, re.MULTILINE)
    clean = project.json("check", "--all", "--base", "HEAD~1", "--head", "HEAD~1")
    assert (clean.outcomes, clean.rows["c"]["explanation"]) == ({"c": "unchanged"}, None)


@needs("go")
def test_go_is_explained_by_line_and_by_its_counts_of_calls(project):
    source = """\
package p

//go:noinline
func step(x int) int {
\tfor i := 0; i < 2000; i++ {
\t\tx = x*31 + i
\t}
\treturn x
}

func Sum() (x int) {
\tfor i := 0; i < 2; i++ {
\t\tx = step(x)
\t}
\treturn
}
"""
    test = 'package p\nimport "testing"\nfunc BenchmarkSum(b *testing.B) {\nfor range b.N {\nSum()\n}\n}\n'
    config = 'threshold = "100%"\n[benchmarks.g]\nharness = "go"\npath = "."\n'
    project.commit(
        {"perfgate.toml": config, "go.mod": "module p\n\ngo 1.22\n", "p.go": source, "p_test.go": test}
    )
    project.commit({"p.go": source.replace("i < 2;", "i < 60;")})
    [row] = project.check(env={"CGO_ENABLED": "0", "GOCACHE": GO_BUILD_CACHE})["benchmarks"]
    assert (row["suspects"][0]["place"]["line"], row["suspects"][0]["text"]) == (
        12,
        "for i := 0; i < 60; i++ {",
    )
    assert path_of(row)[-2:] == [("Sum", "slower per call"), ("step", "called more often")]
    assert row["explanation"]["path"][-1]["calls"] == [2, 60]
