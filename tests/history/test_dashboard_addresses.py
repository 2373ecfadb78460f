"""What survives a reload, Back and a rebuild, and what a chart shows."""

import re

from playwright.sync_api import expect
from testbed.histories import DAY, START, ask, call, grow, levels, record, row, store, table

from perfgate.model.plan import Since
from perfgate.store.history import Skips


def chart(page, expression):
    page.wait_for_selector(".chart .point")
    return page.evaluate(f"(({{data, layout}}) => {expression})(document.querySelector('.chart'))")


def site_of(project, path, *options):
    return (project.root / ask(project, "dashboard", path, *options)["written"]).as_uri()


def test_a_zoom_a_point_a_search_and_a_place_in_a_list_survive(project, tmp_path, open_page):
    c = grow(project, 120)
    # Every second commit is measured, so the cause may be one that the history does not hold.
    series = {"slow": levels((1, 30), (2, 15), (1.5, 15))} | {f"flat{n:03}": [1] * 6 for n in range(130)}
    call(project, "history", "import", table(tmp_path / "h.csv", series, c[::2]))
    site = (
        project.root / ask(project, "dashboard", "--url", "https://git.example/o/r.git")["written"]
    ).as_uri()
    page = open_page()
    page.goto(site)
    for typed in (c[59], c[59][:7].upper()):
        page.fill("#search", typed)
        assert (page.locator(".event").count(), "regressed" in page.inner_text(".event")) == (1, True)
    page.reload()
    assert (page.input_value("#search"), page.locator(".event").count()) == (c[59][:7].upper(), 1)
    assert page.get_attribute(".event h2 a", "href") == f"https://git.example/o/r/compare/{c[58]}...{c[60]}"
    page.locator(".event .score a").click()
    page.wait_for_url(re.compile(r"#events/\w+$"))
    page.reload()
    page.get_by_role("link", name="slow").click()
    low, high = chart(page, "layout.xaxis.range")
    assert 8 < low < 11 and 49 < high < 52
    expect(page.locator(".picked")).to_contain_text(c[60][:10])

    box = page.locator(".nsewdrag").first.bounding_box()
    page.mouse.move(box["x"] + box["width"] * 0.55, box["y"] + 40)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 0.68, box["y"] + 45, steps=4)
    before = page.url
    page.mouse.up()
    page.wait_for_url(lambda url: url != before)
    zoomed = chart(page, "layout.xaxis.range")
    assert zoomed[1] - zoomed[0] < 10
    assert len(re.findall(r"\d{4}-\d\d-\d\d", page.text_content(".xaxislayer-above"))) >= 3
    shared = open_page()
    shared.goto(page.url)
    assert chart(shared, "layout.xaxis.range") == zoomed
    assert c[60][:10] in shared.inner_text(".picked") and "double-click to reset" in shared.inner_text("main")

    page.get_by_role("link", name="Series", exact=True).click()
    first = page.locator(".series").first
    assert first.locator(".regressed").inner_text() == "1 regression, 1 improvement"
    page.get_by_role("button", name="Show more").click()
    late = page.get_by_role("link", name="flat100")
    late.scroll_into_view_if_needed()
    place = page.evaluate("scrollY")
    late.click()
    page.wait_for_selector(".chart .point")
    page.go_back()
    expect(page.locator(".series")).to_have_count(131)
    assert page.evaluate("scrollY") == place > 1000


def test_units_outliers_failures_and_a_rebuild_on_a_phone(project, tmp_path, open_page):
    def write(*names):
        values = {
            "unit": [(0.002, "s")] * 10 + [(500, "ops/s")] * 10,
            "joules": [(0.00005011588, "J")] * 10,
            "spike": [(each, "s") for each in (*levels((1, 30)), 400, "nan", *levels((1, 30)))],
            "added": [(7, "s")] * 10,
        }
        rows = (f"{name},m,{v},{unit},c{n}\n" for name in names for n, (v, unit) in enumerate(values[name]))
        (tmp_path / "h.csv").write_text("benchmark,metric,value,unit,commit\n" + "".join(rows))
        return site_of(project, tmp_path / "h.csv")

    page, site = open_page(phone=True, missing="series-"), write("joules", "spike", "unit")
    page.goto(f"{site}#series")
    write("added", "joules", "spike", "unit")
    page.get_by_role("link", name="joules").click()
    expect(page.locator(".row.point").first).to_contain_text("50.12 µJ")
    assert chart(page, "layout.yaxis.title.text") == "µJ"

    page.goto(f"{site}#series/unit/m")
    page.get_by_role("button", name="Show more").click()
    shown = page.locator(".row.point").all_inner_texts()
    assert "500 ops/s" in shown[0] and "2 ms" in shown[-1] and "ops/s" not in shown[-1]
    page.get_by_role("link", name="See those in s").click()
    expect(page.locator(".ytitle")).to_have_text("ms")

    page.goto(f"{site}#series/spike/m")
    expect(page.locator(".outliers")).to_contain_text("1 outlier")
    assert chart(page, "layout.yaxis.range[1]") < 2
    assert "A cross marks a run that failed" in page.inner_text("main")
    page.get_by_role("button", name="Change the scale").tap()
    page.wait_for_url(re.compile("outliers="))
    assert chart(page, "layout.yaxis.range[1]") > 400
    page.get_by_role("button", name="Zoom in").tap()
    page.wait_for_url(re.compile("from="))
    low, high = chart(page, "layout.xaxis.range")
    assert high - low < 30 and page.evaluate("document.documentElement.scrollWidth") <= 360
    page.get_by_role("button", name="Reset the zoom").tap()
    page.wait_for_url(lambda url: "from=" not in url)


def test_the_selector_names_its_skips_and_sizes_its_misses(project, open_page):
    c = grow(project, 4)
    skips = [Skips(Since(c[0], 1), {}, ["parse", "dump"], ["it never runs the changed function render"])]
    missed = row(0.25, level=c[0], audited=True, accumulated="regressed", since=Since(c[0], 2))
    store(project, [record(START, c[0], c[1], skips=skips), record(START + DAY, c[1], c[2], missed)])
    site = (project.root / ask(project, "dashboard", "--url", "https://git.example/o/r")["written"]).as_uri()
    page = open_page()
    page.goto(site)
    page.fill("#search", "dump")
    page.get_by_role("link", name="Selector").click()
    expect(page.locator(".miss")).to_contain_text("+25.0%")
    targets = [each.get_attribute("href") for each in page.locator(".miss a").all()]
    assert targets[0].startswith("#series/b/time?point=") and targets[-1].endswith(
        f"/compare/{c[0]}...{c[2]}"
    )
    assert re.search(r"never runs the changed function render\.\s+parse\s+dump", page.inner_text(".skips"))
    page.fill("#search", "dump")
    assert page.locator(".miss").count() == 0
    assert re.search(r"Missed\s+The search hides 1 of these", page.inner_text("main"))
