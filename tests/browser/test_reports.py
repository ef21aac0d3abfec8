"""The Reports page, on a slow computer while the feed runs."""

import pandas as pd
import pytest
from playwright.sync_api import expect

from jitai_dash import Store
from tests.browser.support import MARKS, choose, settle, throttle
from tests.dashboard import feeding, serving
from tests.reports.trials import SPEC, adaptive_trial, pdf_text


def download(page, label):
    with page.expect_download() as started:
        page.get_by_role("link", name=label).first.click()
    return started.value.path()


def test_an_old_revision_is_exported_with_its_own_study_file_and_listed_at_once(page, store_path):
    store, rows = Store(store_path), adaptive_trial().sort_values("decision")
    store.load("trial", rows[:500], SPEC)
    (then,) = store.study("trial").effects().estimates
    store.set_spec("trial", store.spec("trial").changed("effects", controls=[]))
    assert str(store.study("trial").effects().estimates[0]) != str(then)
    with serving(store_path) as server, feeding(store_path, "trial", rows[500:], seconds=2):
        page.goto(server.link)
        settle(page)
        page.goto(f"{server.url}/reports?study=trial&sections=summary&sections=effects")
        throttle(page)
        page.get_by_role("spinbutton", name="Revision").fill("1")
        page.keyboard.press("Enter")
        expect(page.get_by_text("as it stood at revision 1,")).to_be_visible()
        choose(page, "Section", "Effects")
        expect(page.locator(MARKS).nth(2)).to_be_attached()
        text = pdf_text(download(page, "PDF").read_bytes())
        assert str(then) in text
        assert "Exploratory analysis" not in text
        assert "Sensitivity" not in text
        expect(page.get_by_text("A report cannot be reproduced once")).to_be_visible()
        assert pd.read_csv(download(page, "CSV")).loc[0, "lower"] == pytest.approx(then.lower)
        assert "Blinded report" in pdf_text(download(page, "Open-session report").read_bytes())
    issued = store.documents("trial", "report")
    assert [(each.content["format"], each.revision) for each in issued] == [("pdf", 1)] * 2
