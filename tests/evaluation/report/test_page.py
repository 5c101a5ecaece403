import os
import shutil
from dataclasses import replace

import polars as pl
import pytest
from playwright.sync_api import sync_playwright

from streams import api
from streams.cohort import SCHEMAS
from streams.engine.model import Term
from tests.engine.fakes import CountModel, LevelModel

MARKUP = "</title></text></svg><img src=x onerror=alert(1)>{{7*7}}"
QUIET_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


class WordyModel(CountModel):
    accumulated_names = (MARKUP, "nothing")

    def accumulated(self, state, now):
        return [self._count(state, now), 0]

    def describe(self):
        return [Term("pattern", MARKUP, 1.0)]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if not chromium:
        give_up = pytest.fail if os.environ.get("REQUIRE_BROWSER") == "1" else pytest.skip
        give_up("there is no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET_FLAGS)


@pytest.fixture(scope="module")
def report(ward, few_resamples, tmp_path_factory):
    """Of a ward with markup in its name, and in every id, unit and name of an alarm."""
    ids = {t: getattr(ward, t).with_columns(pl.col("patient_id") + MARKUP) for t in SCHEMAS}
    ids["alarms"] = ids["alarms"].with_columns(pl.col("alarm") + MARKUP)
    ids["stays"] = ids["stays"].with_columns(pl.col("unit") + MARKUP)
    stray = ids["outcomes"].head(1).with_columns(patient_id=pl.lit(f"stray{MARKUP}"))
    ids["outcomes"] = pl.concat([ids["outcomes"], stray])
    evaluation = api.evaluate(replace(ward, name=MARKUP, **ids), [LevelModel(0.3), WordyModel(0.9)])
    folder = tmp_path_factory.mktemp("report")
    evaluation.write(folder, "my models")
    return (folder / "report.html").as_uri(), evaluation.metrics


@pytest.fixture
def page(browser, report):
    """It must load with no complaint, and ask for nothing but itself."""
    page, requests, complaints = browser.new_page(offline=True), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.goto(report[0])
    yield page
    assert (requests, complaints) == ([report[0]], [])
    page.close()


def test_each_verdict_comes_first_with_its_figures_and_names_simulated_data(page, report):
    assert page.locator("section").first.get_attribute("class").startswith("verdict")
    for verdict, metrics in zip(page.locator(".verdict").all(), report[1].values(), strict=True):
        assert verdict.locator("h2").inner_text() == metrics["verdict"]["headline"]
        assert "The patients are simulated" in verdict.inner_text()
        figures = verdict.locator("tbody tr").first.inner_text()
        assert f"{metrics['model']['auroc']:.3f}" in figures
        assert f"{metrics['baseline']['intervals']['auroc'][0]:.3f} to" in figures


def test_curves_the_threshold_table_and_its_command_are_shown(page):
    section = page.locator("#code_blue")
    for style in ("model", "baseline"):
        assert section.locator(f".charts polyline.{style}").first.bounding_box()["width"] > 300
    assert section.locator(".thresholds .current").inner_text().startswith("0.9 in the model")
    command = "icu-streams model 'my models' --predictor code_blue --threshold X"
    assert section.locator("pre").inner_text() == command


def test_timelines_show_pressure_alarms_labs_risk_and_alerts(page):
    for kind in ("caught", "missed", "false"):
        assert page.locator(f".timeline.{kind}").count()
    caught = page.locator("#code_blue .timeline.caught").first
    titles = [panel.get_attribute("aria-label") for panel in caught.locator("svg").all()]
    assert titles == ["Mean arterial pressure", "Alarms", "Labs", "Risk and alerts"]
    assert caught.locator("circle.raised").count()


def test_figure_one_is_darker_for_cases_than_for_controls(page):
    divide = page.locator(".accumulations .event").bounding_box()["x"]
    shades = {True: [], False: []}
    for cell in page.locator(".accumulations .cell").all():
        box = cell.bounding_box()
        shades[box["x"] + box["width"] / 2 < divide].append(float(cell.get_attribute("opacity")))
    cases, controls = (sum(shades[side]) / len(shades[side]) for side in (True, False))
    assert cases > controls


def test_markup_in_names_and_ids_stays_text(page):
    assert page.locator("img, script").count() == 0
    for place in (
        "h1",
        ".timeline figcaption",
        ".timeline title",
        ".terms",
        ".groups",
        ".unmatched",
    ):
        assert any(MARKUP in text for text in page.locator(place).all_text_contents()), place


@pytest.mark.parametrize(("media", "width"), [("screen", 1100), ("screen", 390), ("print", 690)])
def test_nothing_runs_off_the_side_of_a_screen_or_a_sheet(page, media, width):
    page.emulate_media(media=media)
    page.set_viewport_size({"width": width, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    if media == "print":
        clipped = "e => e.filter(box => box.scrollWidth > box.clientWidth).length"
        assert page.locator(".scrolls").evaluate_all(clipped) == 0
