"""From a real trial's CSV to its report, with no study file typed."""

import json

import pytest
from playwright.sync_api import expect

from jitai_dash import Store
from tests.browser.support import MARKS, choose, settle
from tests.dashboard import serving
from tests.support import case

EFFECT = "0.131 (-0.006, 0.268)"
THEMED = "rgb(246, 248, 249)"


def answer_the_questions(page):
    page.get_by_text("It was always the same").click()
    page.get_by_label("Chance of treatment").fill("0.6")
    page.keyboard.press("Enter")
    choose(page, "Outcome", "jbsteps30.log")
    page.get_by_text("A higher outcome").click()
    choose(page, "Columns known before the decision", "jbsteps30pre.log")
    choose(page, "Columns known before the decision", "study.day.nogap")
    choose(page, "Controls for the primary analysis", "jbsteps30pre.log")
    page.get_by_text("The policy to fit").click()
    page.wait_for_timeout(1000)  # a list closes if the page moves, as it does while this unfolds
    page.get_by_text("One policy for all participants").click()
    choose(page, "The policy may depend on", "study.day.nogap")
    choose(page, "The outcome may also depend on", "jbsteps30pre.log")


def visit(page, name):
    page.get_by_test_id("stSidebar").get_by_role("link", name=name).click()
    expect(page.get_by_role("heading", name=name, level=1)).to_be_visible()
    settle(page)


def download(page, label):
    with page.expect_download() as started:
        page.get_by_role("link", name=label).first.click()
    return started.value.path().read_text(encoding="utf-8")


def test_upload_then_effects_then_what_if_then_download(page, store_path):
    folder, addresses, blocked = case("heartsteps"), [], []
    cases = json.loads((folder / "expected.json").read_text())
    [policy] = next(each for each in cases if "policies" in each["expect"])["expect"]["policies"]
    page.on("request", lambda request: addresses.append(request.url))
    page.on("websocket", lambda socket: addresses.append(socket.url.replace("ws", "http", 1)))
    page.on("console", lambda said: "Security Policy" in said.text and blocked.append(said.text))

    with serving(store_path) as server:
        page.goto(server.link)
        expect(page.locator(MARKS).first).to_be_attached()
        expect(page.get_by_test_id("stSidebar")).to_have_css("background-color", THEMED)
        visit(page, "Data")
        page.locator("input[type=file]").set_input_files(folder / "log.csv")
        expect(page.get_by_role("combobox", name="Availability")).to_have_value("avail")
        answer_the_questions(page)
        page.get_by_role("button", name="Confirm and load").click()
        expect(page.get_by_text("7,540 added")).to_be_visible()

        visit(page, "Effects")
        expect(page.get_by_text("0.131 higher").first).to_contain_text("-0.006 to 0.268")
        expect(page.get_by_text("6,061 of 7,540").first).to_contain_text("1,479")
        expect(page.locator(MARKS).nth(3)).to_be_attached()

        visit(page, "What if")
        expect(page.locator(MARKS).first).to_be_attached()
        page.get_by_role("tab", name="Save and export").click()
        exported = json.loads(download(page, "Policy as JSON"))
        assert exported["theta"] == pytest.approx(policy["theta"], abs=1e-5)
        page.get_by_role("spinbutton", name="Penalty").fill("0.01")
        page.keyboard.press("Enter")
        page.wait_for_url("**penalty=0.01*")
        settle(page)
        rerun = Store(store_path).study("log").policy(penalty=0.01).policies[0]
        assert json.loads(download(page, "Policy as JSON"))["theta"] == pytest.approx(rerun.theta)

        visit(page, "Reports")
        report = download(page, "HTML")
        assert all(text in report for text in (EFFECT, "6,061", "7,540", "1,479"))

    assert [url for url in addresses if not url.removeprefix("blob:").startswith(server.url)] == []
    assert blocked == []
