"""The report in Chromium: on a desk, on a phone, on paper and without scripts."""

import gzip
import io
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from electorate.jobs.report.blocks import Table
from tests import toy as toy_model
from tests.commands import latest
from tests.conftest import unavailable
from tests.toy import write_numbers, write_plan

pytestmark = pytest.mark.usefixtures("toy")

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
DESK, PHONE = {"width": 1280, "height": 720}, {"width": 360, "height": 740}
# A4 less the page's margins.
PAPER = {"width": 687, "height": 1016}
MARKUP = '=1+1 <img src=x onerror="document.title=1"></noscript>&amp; $x$ é'


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        unavailable("chromium is not on the path")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def visit(browser):
    """Open a page. It must raise no error, break no policy and ask the network for nothing."""
    problems, pages = [], []

    def opened(path, viewport=DESK, scripts=True):
        pages.append(page := browser.new_page(viewport=viewport, java_script_enabled=scripts))
        page.on("pageerror", problems.append)
        page.on("console", problems.append)
        page.on("request", lambda request: request.url.startswith("http") and problems.append(request))
        page.goto(path.as_uri())
        if scripts:
            page.wait_for_selector("body[data-ready]")
        return page

    yield opened
    for page in pages:
        page.close()
    assert problems == []


@pytest.fixture
def report(electorate, tmp_path):
    def written(status=0, **fits):
        electorate("fit", write_plan(tmp_path, **fits), "--output", tmp_path / "out", status=status)
        return tmp_path / "out" / latest(tmp_path / "out")["report"]

    return written


def download(page, text):
    with page.expect_download() as waiting:
        page.get_by_text(text).click()
    return waiting.value.suggested_filename, Path(waiting.value.path()).read_bytes()


def column(page, place):
    return page.locator(f"section tbody td:nth-child({place})")


@pytest.mark.parametrize("count", [40, 1200])
def test_every_row_is_found_sorted_and_downloaded_as_text(report, visit, tmp_path, count):
    labels = [*(f"row {place}" for place in range(count - 1)), MARKUP]
    pd.DataFrame({"label": labels, "value": range(1, count + 1)}).to_csv(tmp_path / "a.csv", index=False)
    path = report(a={})
    page = visit(path)
    page.get_by_role("searchbox").fill("onerror")
    expect(column(page, 2)).to_have_text([MARKUP])
    page.get_by_role("searchbox").fill("")
    page.get_by_text("negated").click()
    expect(column(page, 4).nth(1)).to_have_text(f"-{count - 1}")
    page.get_by_text("label", exact=True).click()
    expect(column(page, 2).nth(11)).to_have_text("row 10")
    assert page.title().startswith("Electorate report")

    name, content = download(page, "Download CSV")
    rows = pd.read_csv(io.BytesIO(content))
    assert (name, list(rows["label"])) == ("a_row_0.csv", [*labels[:-1], f"'{MARKUP}"])
    assert list(rows["negated"]) == list(range(-1, -count - 1, -1))

    plain = visit(path, scripts=False)
    assert column(plain, 2).all_text_contents() == labels
    name, saved = download(plain, "Download CSV")
    assert (gzip.decompress(saved) if name.endswith(".gz") else saved) == content


def test_a_figure_names_the_mark_under_the_pointer_and_downloads_as_svg(report, visit, tmp_path):
    write_numbers(tmp_path, "a", 1, 9, 5, label=MARKUP)
    page = visit(report(a={}))
    picture = page.locator("section img")
    picture.scroll_into_view_if_needed()
    _, content = download(page, "Download SVG")
    svg = ElementTree.fromstring(content)
    assert [text.text for text in svg.iterfind(".//{*}text")] == [MARKUP]
    box, width = picture.bounding_box(), float(svg.get("viewBox").split()[2])
    for dot, name in zip(svg.iterfind(".//{*}use"), [MARKUP, "row 1", "row 2"], strict=True):
        page.mouse.move(*(box[axis] + float(dot.get(axis)) * box["width"] / width for axis in "xy"))
        expect(page.locator("output")).to_have_text(name)


def test_the_first_screen_has_a_verdict_on_each_of_fifty_fits(report, visit, tmp_path, monkeypatch):
    monkeypatch.setattr(toy_model, "section", lambda result: [Table("Rows", result["rows"])])
    fits = {f"state-{place}": {} for place in range(46)}
    fits |= {"vague": {"fault": "vague"}, "unmixed": {"fault": "mixing"}, "broken": {}}
    report(**fits, later={"on": "state-0"})
    write_numbers(tmp_path, "state-0", 7)
    write_numbers(tmp_path, "broken", -1)
    path = report(1, **fits)
    for viewport in (DESK, PHONE):
        page = visit(path, viewport)
        expect(page.locator(".overall")).to_have_text(
            "Of 50 fits, 1 failed, 1 cannot be relied on, 1 is out of date, 1 needs caution and 46 passed "
            "their checks."
        )
        links = page.locator(".verdicts a")
        assert links.all_inner_texts()[:5] == ["broken", "unmixed", "later", "vague", "state-0"]
        expect(links.nth(49 if viewport is DESK else 4)).to_be_in_viewport()
        assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"]
        links.nth(40).click()
        expect(page.locator("#fit-state-36 h2")).to_be_in_viewport()


def test_a_wide_table_scrolls_on_a_phone_and_fits_on_paper(report, visit, monkeypatch):
    rows = pd.DataFrame({"District": ["State-House-District-of-Somewhere"] * 30, "low": 0.1, "high": 0.2})
    shares = {f"Expected share {place}": ("low", "high") for place in range(9)}
    wide = Table("Wide", rows.assign(**dict.fromkeys(shares, 0.15)), "", dict.fromkeys(shares, ".1%"), shares)
    monkeypatch.setattr(toy_model, "section", lambda _: [wide])
    page = visit(report(a={}), PHONE)
    assert page.locator("section table").bounding_box()["width"] > PAPER["width"]
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    page.set_viewport_size(PAPER)
    page.emulate_media(media="print")
    table, frame = (page.locator(f"section {part}").bounding_box() for part in ("table", ".scroll"))
    assert table["x"] + table["width"] <= PAPER["width"]
    assert frame["height"] >= table["height"]


def test_figures_that_were_never_in_view_are_ready_to_print(report, visit):
    page = visit(report(**{f"fit-{place}": {} for place in range(8)}))
    expect(page.locator("#fit-fit-7 img")).to_have_js_property("naturalWidth", 614)


def test_the_sections_of_the_first_release_still_show(electorate, visit, tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "format-1.zip", tmp_path / "out")
    electorate("report", tmp_path / "out", "--to", tmp_path / "page.html")
    page = visit(tmp_path / "page.html")
    assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [1024, 1024]
    assert page.locator("section td").count() > 0
