import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from browser import CHROMIUM, chromium
from page_faults import LAPTOP, PHONE, clipped, placeholders, printed, untranslated
from PIL import Image, ImageColor
from sample_pages import PAGES, TYPED, hedges, weekly

from basisline.reports import Investor, returns_tearsheet
from basisline.wording import LANGUAGES, catalogue

pytestmark = pytest.mark.skipif(
    not (CHROMIUM and shutil.which("pdftotext")), reason="chromium or poppler is not on the path"
)
UNFOLD = """() => {
    for (const one of document.querySelectorAll("details")) one.open = true;
    for (const one of document.querySelectorAll(".panel")) one.hidden = false;
    layOut();
}"""


@pytest.fixture(scope="module")
def tab():
    with chromium() as browser:
        yield browser.new_page()


@pytest.fixture
def opened(tab, tmp_path):
    """Shows a report, by default with every tab and fold open. It must log no error."""

    def show(report, is_unfolded=True):
        path = tmp_path / "page.html"
        path.write_text(report.html, "utf-8")
        tab.set_viewport_size(LAPTOP)
        tab.goto(path.as_uri())
        if is_unfolded:
            tab.evaluate(UNFOLD)
        return tab

    def note(error):
        errors.append(error)

    errors = []
    for event in ("pageerror", "console"):
        tab.on(event, note)
    yield show
    for event in ("pageerror", "console"):
        tab.remove_listener(event, note)
    assert errors == []


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("kind", PAGES)
def test_a_page_is_whole_and_in_one_language_on_a_laptop_a_phone_and_a4(
    opened, kind, language, tmp_path
):
    page = opened(PAGES[kind](language))
    faults = {"laptop": clipped(page, LAPTOP), "phone": clipped(page, PHONE)}
    faults["untranslated"] = untranslated(page, language, TYPED.get(kind, ()))
    faults["placeholders"] = placeholders(page)
    sheets, faults["paper"] = printed(page, tmp_path / "page.pdf")
    assert {check: found for check, found in faults.items() if found} == {}
    assert kind != "investor" or len(sheets) == 2
    assert catalogue(language)["say"]["screen_hint"][:8] not in "".join(sheets)


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("kind", ["run", "signal", "enhanced", "universe"])
def test_the_first_screen_has_the_figures_the_curve_and_a_verdict_of_three_sentences(
    opened, kind, language
):
    report = PAGES[kind](language)
    report = replace(report, page=replace(report.page, warnings=[report.page.words("synthetic")]))
    page = opened(report, is_unfolded=False)
    parts = ("h1", ".warning", ".description", ".figures", ".opening .legend", ".answers")
    boxes = [page.locator(part).first.bounding_box() for part in parts]
    assert max(box["y"] + box["height"] for box in boxes) <= LAPTOP["height"]
    assert boxes[1]["y"] < min(box["y"] for box in boxes[2:])
    assert page.locator(".opening .legendtext").count() >= 2
    sentences = re.findall(r"。|\.(?: |$)", " ".join(report.page.verdicts))
    assert len(sentences) == page.locator(".answer").count() == 3
    # Figures count as words, and so do two Chinese characters.
    assert len(re.findall(r"[\u4e00-\u9fff]{1,2}|[!-~]+", page.inner_text("body"))) < 900


def test_a_term_is_defined_on_hover_and_on_tap(opened, tab, tmp_path):
    page = opened(PAGES["signal"]("en"), is_unfolded=False)
    definition = catalogue("en")["glossary"]["sharpe"].partition(": ")[2]
    assert not page.is_visible("#tip")
    page.hover("dt dfn:text('Sharpe')")
    assert page.inner_text("#tip") == definition
    page.hover("h1")
    assert not page.is_visible("#tip")
    phone = tab.context.browser.new_page(viewport=PHONE, has_touch=True)
    phone.goto((tmp_path / "page.html").as_uri())
    phone.tap("dt dfn:text('Sharpe')")
    box = phone.locator("#tip").bounding_box()
    assert phone.inner_text("#tip") == definition and box["x"] + box["width"] <= PHONE["width"]


def test_a_window_too_narrow_to_plot_in_logs_no_error(opened):
    page = opened(PAGES["returns"]("en"))
    clipped(page, {"width": 56, "height": 768})
    assert clipped(page, LAPTOP) == []


def test_the_sample_run_has_events_with_amounts_for_the_checks_to_read():
    assert hedges().events["reason"].str.contains(r"\d,\d{3}").any()


def test_each_check_finds_its_fault(opened, tmp_path):
    page = opened(PAGES["returns"]("zh"))
    page.evaluate("document.querySelector('li').append('the order ends {lead} 现金缺口 n 元 nan')")
    assert untranslated(page, "zh") == ["ends", "lead", "nan", "order", "the"]
    assert "现金缺口" in untranslated(page, "en")
    assert placeholders(page) == ["{lead}", "n 元", "nan"]

    spoilt = ".hint { display: none !important } td { position: static !important }"
    spoilt += ".chart { max-height: 280px } dt { width: 1em; white-space: nowrap }"
    spoilt += "h1 { min-width: 500px }"
    page.add_style_tag(content=spoilt)
    assert {re.split("[:]| from", fault)[0] for fault in clipped(page, PHONE)} == {
        *("the page scrolls sideways", "text leaves its box", "cut off"),
        *("columns are hidden with no sign", "the first column is not pinned"),
    }

    spoilt = "@page { size: letter; @bottom-right { content: none } } li { font-size: 6pt }"
    spoilt += (
        ".scroll { overflow: hidden !important } table { margin-left: 200px; min-width: 690px }"
    )
    page.add_style_tag(content=spoilt)
    faults = " ".join(printed(page, tmp_path / "page.pdf")[1])
    for fault in ("is not A4", "has no number", "too small", "not printed whole"):
        assert fault in faults


@pytest.mark.parametrize(("language", "weeks"), [("en", 40 * 52), ("zh", 40 * 52), ("zh", 3)])
def test_an_investor_gets_two_sheets_however_long_the_history_and_the_names(
    opened, language, weeks, tmp_path
):
    Image.new("RGB", (900, 700), "navy").save(tmp_path / "logo.png")
    names = {
        "FUND": "某某稳健增长市场中性一号私募证券投资基金 A 类份额净值",
        "INDEX": "x" * 50,
    }
    investor = Investor(tmp_path / "logo.png", 2, 20, simulated=True)
    report = returns_tearsheet(
        *weekly(weeks),
        None,
        language,
        names=names,
        audience=investor,
        description="A long description of the fund. " * 30,
    )
    page = opened(report)
    assert page.evaluate("document.querySelector('.logo').naturalWidth") == 900
    sheets, faults = printed(page, tmp_path / "page.pdf")
    assert (len(sheets), faults, clipped(page, PHONE)) == (2, [], [])
    assert all(report.page.stamp in sheet for sheet in sheets) and report.page.stamp


@pytest.mark.parametrize(("language", "is_red"), [("en", False), ("zh", True)])
def test_gains_are_red_in_chinese_and_green_in_english(opened, language, is_red):
    def reddish(colour):
        red, green, *_ = map(float, re.findall(r"[\d.]+", colour))
        return red > green

    page = opened(returns_tearsheet(*weekly(30), language=language))
    cells = page.eval_on_selector_all(
        "td[style]", "all => all.map(one => [one.innerText, getComputedStyle(one).backgroundColor])"
    )
    assert {(float(text) > 0, reddish(colour)) for text, colour in cells} == {
        (True, is_red),
        (False, not is_red),
    }
    scale = opened(PAGES["sweep"](language)).evaluate(
        "[...document.querySelectorAll('.chart')].find(one => one.data[0].z).data[0].colorscale"
    )
    assert reddish(str(ImageColor.getrgb(scale[-1][1]))) == is_red


def test_showing_a_hidden_line_refits_a_zoomed_axis(opened):
    fund, index = weekly()
    page = opened(returns_tearsheet(fund, (index * np.geomspace(1, 4, len(index)))))
    chart = page.locator(".chart").first
    fits = """() => { const chart = document.querySelector('.chart');
        const [low, high] = chart.layout.yaxis.range;
        return chart.data[0].y.slice(-20).every(y => low <= y && y <= high); }"""
    chart.locator(".legendtoggle").nth(1).click()
    page.wait_for_function("document.querySelector('.chart').data[0].visible === 'legendonly'")
    chart.locator(".rangeselector .button").first.click()
    page.wait_for_function(f"!({fits})()")
    chart.locator(".legendtoggle").nth(1).click()
    page.wait_for_function(fits)
