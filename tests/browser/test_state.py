"""The address, the controls and the forms, on a slow computer while the feed runs."""

import re
import sys
from urllib.parse import parse_qs, urlsplit

import pandas as pd
import pytest
from playwright.sync_api import expect

from jitai_dash import Store
from tests.browser.support import choose, new_page, next_revision, settle, throttle
from tests.dashboard import SERVE, feeding, serving
from tests.support import ROOT, case

ROWS = pd.read_csv(case("adaptive_24") / "log.csv", dtype=str)
WITH_TOY = (
    "import sys; from tests.pages import toy; sys.modules['jitai_dash.pages.policy'] = toy\n"
    "from jitai_dash.cli import main; main()"
)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("state") / "studies.duckdb")
    for name in ("other", "trial"):
        store.load(name, ROWS[:600], case("adaptive_24") / "study.toml")
    command = (sys.executable, "-c", WITH_TOY, *SERVE[3:])
    with (
        serving(store.path, command, PYTHONPATH=str(ROOT)) as running,
        feeding(store.path, "trial", ROWS[600:], seconds=1),
    ):
        yield running


@pytest.fixture
def toy(page, server):
    page.goto(server.link)
    page.get_by_role("link", name="Policy").click()
    expect(state(page)).to_be_visible()
    throttle(page)
    return page


def state(page):
    return page.get_by_text("Choices(")


def query(page):
    return parse_qs(urlsplit(page.url).query, keep_blank_values=True)


def test_quick_changes_reload_back_and_a_second_reader_agree(toy, server, browser):
    first = state(toy).inner_text()
    toy.get_by_text("By row").click()
    toy.get_by_role("radio", name="Second").click()
    toy.get_by_role("tab", name="Two").click()
    expect(state(toy)).to_have_text(re.compile("^two .*by_row=True, kind='b'"))
    before = state(toy).inner_text()
    choose(toy, "Participant", who := ROWS.iloc[100, 0])
    expect(state(toy)).to_contain_text(f"participant='{who}'")
    after = state(toy).inner_text()
    next_revision(toy)
    assert state(toy).inner_text() == after
    assert query(toy)["participant"] != [who]

    second = new_page(browser)
    second.goto(server.link)
    settle(second)
    second.goto(toy.url)
    expect(state(second)).to_have_text(after)
    expect(second.get_by_role("combobox", name="Participant")).to_have_value(who)
    expect(second.get_by_text("The study has changed since this address")).to_be_visible()
    second.context.close()

    toy.go_back()
    expect(state(toy)).to_have_text(before)
    expect(toy.get_by_role("combobox", name="Participant")).to_have_value("")
    next_revision(toy)
    assert state(toy).inner_text() == before
    toy.go_forward()
    expect(state(toy)).to_have_text(after)
    toy.reload()
    expect(state(toy)).to_have_text(after)
    toy.get_by_role("link", name="Policy").click()
    expect(state(toy)).to_have_text(first)


def test_new_rows_leave_typing_alone_and_a_double_click_acts_once(toy):
    size, reason = toy.get_by_label("Size"), toy.get_by_label("Reason")
    size.click()
    toy.keyboard.type("4")
    next_revision(toy)
    toy.keyboard.type("2\n")
    expect(state(toy)).to_contain_text("size=42")
    reason.fill("no")
    toy.get_by_role("button", name="Do it").click()
    expect(toy.get_by_text("Say more.")).to_be_visible()
    reason.press("End")
    next_revision(toy)
    toy.keyboard.type("t now")
    expect(reason).to_have_value("not now")
    toy.get_by_role("button", name="Do it").dblclick()
    expect(toy.get_by_text("Done for")).to_be_visible()
    next_revision(toy)
    expect(toy.get_by_text("Done for")).to_be_visible()
    expect(toy.get_by_text("Acted 1 times")).to_be_visible()
    expect(reason).to_have_value("")


def test_the_address_and_the_page_name_the_same_study(toy):
    for _ in range(2):
        for name in ("other", "trial"):
            toy.get_by_text("By row").click()
            choose(toy, "Study", name)
            expect(toy.get_by_text(f"Showing {name}")).to_be_visible()
            expect(state(toy)).to_contain_text("by_row=False")
            assert query(toy)["study"] == [name]
        toy.get_by_role("button", name="Open the other").dblclick()
        expect(toy.get_by_role("heading", name="Reports", exact=True)).to_be_visible()
        toy.wait_for_timeout(1500)
        assert (urlsplit(toy.url).path, query(toy)["study"]) == ("/reports", ["other"])
        expect(toy.get_by_role("combobox", name="Study")).to_have_value("other")
        choose(toy, "Study", "trial")
        toy.get_by_role("link", name="Policy").click()


def test_holding_a_revision_holds_it_on_every_page(toy):
    toy.get_by_text("Follow new data").click()
    expect(toy).to_have_url(re.compile("revision="))
    held = query(toy)["revision"]
    toy.wait_for_timeout(1500)
    toy.get_by_role("link", name="Reports").click()
    expect(toy.get_by_role("heading", name="Reports", exact=True)).to_be_visible()
    assert query(toy)["revision"] == held
    toy.reload()
    expect(toy.get_by_text(f"as it stood at revision {held[0]},")).to_be_visible()
    toy.get_by_role("button", name="Show the newest").click()
    next_revision(toy)
    assert "revision" not in query(toy)
