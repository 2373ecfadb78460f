"""Bisection, with real checkouts and a benchmark whose value does not depend on the machine."""

import pytest
from testbed.histories import ask, call, grow, levels, table
from testbed.projects import COUNTED, costing

from perfgate.errors import PerfgateError

NAME = "s/b.track_cost"


def history(project, changes, count=16):
    """Every other commit changes only what the benchmark never runs."""
    lib = {number: costing(value)["lib.py"] for number, value in changes.items()}

    def files(number):
        present = lib.get(max((n for n in lib if n <= number), default=None), COUNTED["lib.py"])
        return {"lib.py": present.replace("return 1\n", f"return {number}.5\n"), "notes.md": str(number)}

    return grow(project, count, files)


def test_an_event_is_bisected_through_only_the_commits_that_reach_it_and_labelled(counted, tmp_path):
    c = history(counted, {8: "5 + 5", 20: 30, 31: "15 + 15"}, 44)
    path = table(tmp_path / "h.csv", {NAME: levels((10, 3), (30, 3))}, [*c[:3], *c[-3:]])
    path.write_text(path.read_text().replace(",s,", ",,"))
    call(counted, "history", "import", path)
    found = counted.json("bisect", c[41][:10])
    assert (found.code, found["outcome"], found["culprit"], found["change"]) == (
        0,
        "found",
        c[20],
        pytest.approx(2),
    )
    assert {probe["commit"] for probe in found["probes"][1:]} == {c[8], c[20]}
    assert [(e["label"], e["culprit"]) for e in ask(counted, "triage")["events"]] == [("real", c[20])]
    assert counted.git("status", "--porcelain") == ""


def test_commits_that_do_not_build_are_stepped_over_and_none_is_built_twice(counted, tmp_path):
    build = f'build = "git rev-parse HEAD >>{tmp_path}/builds; test ! -s broken || grep -q no broken"'
    counted.commit({"perfgate.toml": build + COUNTED["perfgate.toml"]})
    c = grow(
        counted,
        6,
        lambda n: {"broken": "yes" if n == 3 else "no"} | costing(f"{4 if n > 4 else 10} + 0 * {n}"),
    )
    found = ask(counted, "bisect", f"{c[0]}..", "--benchmark", "b.track_cost")
    assert (found["culprit"], round(found["change"], 2), found["label"]) == (c[5], -0.6, None)
    assert [probe["commit"] for probe in found["probes"] if probe["found"] == "broken"] == [c[3]]
    builds = (tmp_path / "builds").read_text().split()
    assert len(builds) == len(set(builds))


def test_a_change_among_broken_commits_is_a_range_and_no_culprit(counted):
    c = history(counted, {1: "1 / 0", 2: 20}, 4)
    found = ask(counted, "bisect", f"{c[0]}..{c[3]}")
    assert (found["outcome"], found["culprit"]) == ("narrowed", None)
    assert [each["commit"] for each in found["suspects"]] == c[1:3]


def test_the_search_goes_into_a_merged_branch(counted):
    start = counted.git("rev-parse", "HEAD")
    counted.git("switch", "-qc", "side")
    culprit = counted.commit(costing(20), "Slow <it> down")
    counted.commit({"notes.md": "side"})
    counted.git("switch", "-q", "main")
    counted.commit({"other.md": "main"})
    counted.git("merge", "-q", "--no-ff", "-m", "Merge", "side")
    said = call(counted, "bisect", f"{start}..HEAD")
    assert f"the culprit is {culprit[:10]}, with +100% of +100%.\n  {culprit[:10]} Slow <it> down" in said


def test_a_change_that_does_not_show_again_is_labelled_noise(counted, tmp_path):
    c = history(counted, {}, 6)
    path = table(tmp_path / "h.csv", {NAME: levels((10, 3), (30, 3))}, c)
    path.write_text(path.read_text().replace(",s,", ",,"))
    call(counted, "history", "import", path)
    assert ask(counted, "bisect", c[3])["outcome"] == "unchanged"
    assert ask(counted, "triage")["events"][0]["label"] == "noise"


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["HEAD..HEAD~1"], "Put the older one first"),
        (["HEAD~1...HEAD"], "not a range"),
        (["nothing"], "is no event"),
        (["HEAD~1..", "--benchmark", "s/b.track_cots"], "Did you mean 's/b.track_cost'"),
    ],
)
def test_bad_requests_get_a_clear_error(counted, args, cause):
    counted.commit({})
    with pytest.raises(PerfgateError, match=cause):
        call(counted, "bisect", *args)
