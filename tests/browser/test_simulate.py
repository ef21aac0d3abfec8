import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from jitai_dash import Store, simulate
from tests.browser.support import MARKS, choose, next_revision, settle, throttle
from tests.dashboard import feeding, serving
from tests.support import case


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """A dashboard whose real study receives a row every second."""
    store = tmp_path_factory.mktemp("simulate") / "studies.duckdb"
    rows = pd.read_csv(case("adaptive_24") / "log.csv", dtype=str, keep_default_na=False)
    Store(store).load("real", rows[:-600], case("adaptive_24") / "study.toml")
    with serving(store) as running, feeding(store, "real", rows[-600:], seconds=1):
        yield running


def open_simulate(page, server, query=""):
    page.goto(server.link)
    page.goto(f"{server.url}/simulate?study=real&{query}")
    expect(page.get_by_role("tab", name="Power")).to_be_visible()
    settle(page)


def fill(page, label, text):
    box = page.get_by_label(label, exact=True)
    box.fill(text)
    box.press("Enter")
    settle(page)


def test_coverage_is_drawn_and_a_long_run_can_be_cancelled(page, store_path):
    with serving(store_path) as server:
        page.goto(server.link)
        page.get_by_role("link", name="Simulate").click()
        page.get_by_role("tab", name="Coverage").click()
        run = page.get_by_role("button", name="Count the coverage")
        run.click()
        expect(page.get_by_text("Without weights")).to_be_visible()
        settle(page)
        assert page.locator(MARKS).count() > 60

        page.get_by_role("radio", name="Trial-like").click()
        run.click()
        page.get_by_role("button", name="Cancel").click()
        expect(run).to_be_visible(timeout=20_000)
        expect(page.get_by_text("held the truth")).to_have_count(0)


def test_save_and_open_shows_the_saved_study_on_every_page(page, server):
    throttle(page)
    for name in ("first", "second", "third"):
        open_simulate(page, server, "participants=6&decisions=30")
        page.get_by_label("Study name", exact=True).fill(name)
        page.get_by_role("button", name="Save and open").dblclick()
        expect(page).to_have_url(re.compile(f"overview.*study={name}"))
        expect(page.get_by_text("The open study is simulated").first).to_be_visible()
        page.get_by_test_id("stSidebar").get_by_role("link", name="Effects").click()
        expect(page).to_have_url(re.compile(f"effects.*study={name}"))
        expect(page.get_by_test_id("stSidebar")).to_contain_text("Walking suggestions")


def test_power_keeps_its_inputs_and_result_through_coverage_and_new_rows(page, server):
    open_simulate(page, server, "tab=power&scenario=smoking&sampler=posterior&decisions=10")
    throttle(page)
    typed = {"Improvement to detect": "0.1", "Numbers of participants": "1,100", "Repetitions": "2"}
    for label, text in typed.items():
        fill(page, label, text)
    page.get_by_role("button", name="Work out the power").click()
    result = page.get_by_text("effect of -0.100 with 80% power takes 1,100 participants")
    expect(result).to_be_visible()
    page.get_by_role("tab", name="Coverage").click()
    expect(page.get_by_role("button", name="Count the coverage")).to_be_visible()
    page.get_by_role("tab", name="Power").click()
    next_revision(page)
    expect(result).to_be_visible()
    expect(page.get_by_text(re.compile(r"mean outcome improves by 0\.0"))).to_be_visible()
    for label, text in typed.items():
        expect(page.get_by_label(label, exact=True)).to_have_value(text)


def test_a_reload_keeps_the_sampler_the_settings_and_the_coefficients(page, server):
    open_simulate(page, server)
    choose(page, "Policy", "A fixed probability")
    page.get_by_text("Change the truth").click()
    fill(page, "Habituation", "0.5")
    grid = page.get_by_test_id("stDataFrame").first
    grid.scroll_into_view_if_needed()
    grid.dblclick(position={"x": grid.bounding_box()["width"] - 60, "y": 52})
    page.locator("#portal input").fill("1")
    page.keyboard.press("Enter")
    made = simulate(sampler="fixed", habituation=0.5, effect=[1, 0, 0.25, -0.15])
    truth = page.get_by_text(f"in this trial is {made.snapshot.truth['effect']:.3f}")
    expect(truth).to_be_visible()
    page.reload()
    expect(truth).to_be_visible()
    expect(page.get_by_role("combobox", name="Policy")).to_have_value("A fixed probability")
