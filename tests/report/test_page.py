"""The page in a real browser."""

import pytest

from cryptotune.report import report_files
from tests.report.made_up import made_up

DRAWN = """() => [...document.querySelectorAll(".chart")]
    .every((chart) => !chart.clientWidth || chart.drawing)"""
LINE = '[data-chart="007/forecasts"] .mark-line path'


@pytest.fixture
def visit(browser):
    """Open a page, and fail on any console message, error or request that it makes."""
    trouble, context = [], browser.new_context(offline=True)

    def opened(path, width=1200):
        page, url = context.new_page(), f"file://{path}"
        page.set_viewport_size({"width": width, "height": 800})
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("request", lambda sent: sent.url.startswith(url) or trouble.append(sent.url))
        page.goto(url)
        page.wait_for_function(DRAWN)
        return page

    yield opened
    context.close()
    assert trouble == []


def test_every_chart_is_drawn_and_fits_a_phone(rich, visit):
    page = visit(f"{rich.folder.store.url}/report.html", width=375)
    charts = page.locator(".chart:visible").all()
    assert len(charts) == 10
    for chart in charts:
        assert chart.locator(".role-mark path").count() > 0
        assert float(chart.locator("svg").get_attribute("width")) < 375
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_zooming_shows_fewer_bars_and_a_tab_shows_its_coin(rich, visit):
    page = visit(f"{rich.folder.store.url}/report.html")

    def points():
        return page.locator(LINE).first.get_attribute("d").count("L") + 1

    bars = rich.predictions.query("coin == '007'")["timestamp"].nunique()
    assert points() == bars
    page.get_by_label("Zoom").first.fill("2")
    page.wait_for_function(
        f"document.querySelector('{LINE}').getAttribute('d').split('L').length < {bars}"
    )
    assert points() == pytest.approx(bars / 4, abs=1.5)

    page.locator("nav").get_by_text("naïve").click()
    page.locator('[data-chart="naïve/data"] svg').wait_for()
    assert page.locator("section:visible h2").all_inner_texts() == ["naïve"]


def test_markup_in_a_name_or_a_note_stays_text(tmp_path, visit):
    name = "<img src=x onerror=alert(1)>"
    note = "</script><script>console.log(1)</script>"
    results = made_up(tmp_path / name, most=1, models=["gru"])
    page = report_files(results, {"coin": f"coin: {note}"}, [note])["report.html"]
    (tmp_path / "page.html").write_bytes(page)
    shown = visit(tmp_path / "page.html")
    assert name in shown.inner_text("header")
    assert shown.inner_text("aside") == note
