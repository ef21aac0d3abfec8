"""The Effects page shows and exports the analysis that was chosen, on a slow computer."""

import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from jitai_dash import Store
from jitai_dash.core.spec import Spec
from tests.browser.support import choose, new_page, next_revision, settle, throttle
from tests.dashboard import feeding, serving
from tests.support import case

ROWS = pd.read_csv(case("adaptive_24") / "log.csv", dtype=str)
SPEC = Spec.read(case("adaptive_24") / "study.toml")


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("effects") / "studies.duckdb")
    for name in ("amended", "exported", "fed"):
        store.load(name, ROWS[:900], SPEC)
    store.load("three", case("three_actions") / "log.csv", case("three_actions") / "study.toml")
    return store


@pytest.fixture(scope="module")
def server(store):
    with serving(store.path) as running:
        yield running


@pytest.fixture
def visit(page, server):
    def effects(query, page=page):
        page.goto(server.link)
        settle(page)
        page.goto(query if "://" in query else f"{server.url}/effects?{query}")
        throttle(page)
        return page

    return effects


def expect_effect(page, result):
    (estimate,) = result.estimates
    words = f"{abs(estimate.estimate):.3f} .* {estimate.lower:.3f} to {estimate.upper:.3f}"
    expect(page.get_by_text(re.compile(words)).first).to_be_visible()


def test_the_page_follows_a_change_of_the_study_file(visit, store):
    page = visit("study=amended")
    expect_effect(page, store.study("amended").effects())
    page.get_by_role("link", name="Overview").click()
    store.set_spec("amended", SPEC.changed("effects", controls=["home"]))
    page.get_by_role("link", name="Effects", exact=False).first.click()
    expect_effect(page, store.study("amended").effects(controls=["home"]))
    expect(page.get_by_text("Primary analysis", exact=False).first).to_be_visible()
    assert "controls" not in page.url


def test_an_exported_analysis_survives_reload_sharing_and_back(visit, store, browser):
    page, plain = visit("study=exported"), store.study("exported").effects(controls=[])
    expect_effect(page, store.study("exported").effects())
    page.get_by_role("combobox", name="Controls").click()
    for _ in SPEC.effects.controls:
        page.keyboard.press("Backspace")
    page.keyboard.press("Escape")
    expect_effect(page, plain)
    page.get_by_role("link", name="Export this analysis").click()
    expect(page.get_by_role("heading", name="Reports", exact=True)).to_be_visible()
    page.reload()
    expect_effect(page, plain)
    second = visit(page.url, new_page(browser))
    expect_effect(second, plain)
    second.context.close()
    page.go_back()
    expect(page.get_by_role("heading", name="Effects", exact=True)).to_be_visible()
    expect_effect(page, plain)


def test_a_shared_address_says_what_has_changed_and_what_is_unknown(visit, store, server):
    then = store.study("fed")
    page = visit(f"study=fed&seen={then.revision}&controls=stress")
    expect_effect(page, then.effects(controls=["stress"]))
    address = page.url  # As the sidebar's link and a choice of controls make it.
    with feeding(store.path, "fed", ROWS[900:], size=20, seconds=1):
        next_revision(page)
        page.goto(address)
        expect(page.get_by_text("The study has changed since this address")).to_be_visible()
        page.get_by_role("button", name=f"Show revision {then.revision}").click()
        expect_effect(page, then.effects(controls=["stress"]))
    page.goto(f"{server.url}/effects?study=fed&moderators=mood")
    expect(page.get_by_text('"Moderators" has no choice "mood"')).to_be_visible()
    expect(page.get_by_text("We estimate")).to_have_count(0)


def test_the_participants_tab_keeps_its_action_in_the_address(visit, store):
    page, last = visit("study=three&tab=participants"), store.study("three").spec.design.actions[-1]
    choose(page, "Action", last)
    page.reload()
    expect(page.get_by_text(f"The interval for the effect of “{last}”")).to_be_visible()
