"""The dashboard, opened from disk in Chromium with the network off."""

import pytest
from playwright.sync_api import expect
from testbed.histories import START, ask, call, grow, levels, pushes, record, row, store, table

from perfgate.errors import PerfgateError
from perfgate.model.plan import Since
from perfgate.store.history import Skips

NASTY = "</script><img src=x onerror=alert(1)> a/b#c%"


def test_every_view_on_a_phone(project, tmp_path, open_page):
    page = open_page(phone=True)
    c = grow(project, 40)
    project.git("remote", "add", "origin", "https://user:secret@github.example/o/r.git")
    series = {NASTY: [*levels((1, 20), (2, 19)), "nan"]} | {f"flat{n}": [1] * 6 for n in range(200)}
    call(project, "history", "import", table(tmp_path / "h.csv", series, c))
    [push] = pushes(c[30:], [row(0.1)])
    push.skips, push.report.estimated_seconds_saved = [Skips(Since(c[0], 31), {}, ["x", "y", NASTY])], 600
    missed = record(START + 1, c[31], c[38], row(0.1, level=c[30], audited=True, accumulated="regressed"))
    last = record(START + 2, c[38], c[39], skips=[Skips(Since(c[38], 1), {"flux": 12}, ["b"])])
    store(project, [push, missed, last])
    call(project, "triage", "label", c[20], "real", "--note", NASTY)
    page.goto((project.root / ask(project, "dashboard")["written"]).as_uri())

    def is_sound():
        return page.evaluate("document.documentElement.scrollWidth <= 360 && !document.querySelector('img')")

    first = page.locator(".event").first
    assert (page.locator(".event").count(), first.inner_text().count(NASTY), is_sound()) == (2, 2, True)
    assert first.locator("h2 a").get_attribute("href") == f"https://github.example/o/r/commit/{c[20]}"
    assert page.evaluate("typeof Plotly") == "undefined"

    first.get_by_role("link", name=NASTY).click()
    page.wait_for_selector(".chart .point")
    drawn = page.evaluate(
        "(({data, layout}) => ({data, shapes: layout.shapes}))(document.querySelector('.chart'))"
    )
    assert [len(trace["x"]) for trace in drawn["data"]] == [39, 39, 39, 39, 1]
    assert [shape["x0"] for shape in drawn["shapes"] if shape.get("name") == "change"] == [19.5]
    page.locator(".chart .point").nth(25).click(force=True)
    expect(page.locator(".picked")).not_to_contain_text(c[20][:10])
    assert page.locator(".picked a").get_attribute("href").rpartition("/")[2] in c[24:27]
    assert is_sound()

    page.get_by_role("link", name="Series").click()
    page.wait_for_selector(".series")
    assert (page.locator(".series").count(), is_sound()) == (50, True)
    page.fill("#search", "FLAT19 time")
    assert page.locator(".series").count() == 11
    page.fill("#search", "")

    page.get_by_role("link", name="Selector").click()
    page.wait_for_selector(".chart .bars")
    assert page.locator(".tiles strong").all_inner_texts() == ["80.0%", "1", "10 min", "1"]
    assert ("12 lines changed" in page.inner_text("main"), is_sound()) == (True, True)

    def background():
        return page.evaluate("getComputedStyle(document.body).backgroundColor")

    light = background()
    page.emulate_media(color_scheme="dark")
    assert background() != light
    page.click("#theme")
    assert background() == light


def test_a_rebuild_drops_only_its_own_old_files_and_a_strangers_page_is_kept(project, tmp_path):
    path, site = table(tmp_path / "h.csv", {"a": [1]}), tmp_path / "site"
    call(project, "dashboard", path, "-o", site)
    for name in ("perfgate/series-7.js", "CNAME"):
        (site / name).write_text("")
    call(project, "dashboard", "-o", site)
    assert ((site / "perfgate/series-7.js").exists(), (site / "CNAME").exists()) == (False, True)
    (site / "index.html").write_text("mine")
    with pytest.raises(PerfgateError, match="is not perfgate's"):
        call(project, "dashboard", "-o", site)
    with pytest.raises(PerfgateError, match="--url must"):
        call(project, "dashboard", "--url", "javascript:alert(1)")
