"""Markup in ids, titles, notes and column names stays text on every page."""

from urllib.parse import quote

import pandas as pd
import pytest
from playwright.sync_api import expect

from jitai_dash import Store
from jitai_dash.core.snapshot import Exclusion
from jitai_dash.pages.main import PAGES
from tests.browser.support import settle
from tests.dashboard import open_page, open_tab, serving
from tests.support import case

MARKUP = "![x](/planted) <img src=/planted> [x](/planted) **planted**"
NAME = f"study {MARKUP}"
READ_AS_TEXT = {
    "Code.code_text",
    "MultiSelect.options",
    "MultiSelect.raw_values",
    "Selectbox.options",
    "Selectbox.raw_value",
    "Text.body",
    "TextArea.default",
    "TextInput.default",
    "VegaLiteChart.spec",
}
"""The fields in which Streamlit reads no Markdown."""


@pytest.fixture(scope="module")
def log():
    frame = pd.read_csv(case("three_actions") / "log.csv")
    frame = frame.assign(
        participant=MARKUP + frame.participant,
        action=MARKUP + frame.action,
        probability=frame.probability.mask(frame.index == 0, 2.0),
        place=[f"{MARKUP} {row % 2}" for row in frame.index],
    )
    return frame.rename(
        columns={name: f"{name} {MARKUP}" for name in ("stress", "place", "outcome")}
    )


@pytest.fixture(scope="module")
def store(tmp_path_factory, log):
    store, who = Store(tmp_path_factory.mktemp("text") / "studies.duckdb"), log.participant[0]
    features = [f"stress {MARKUP}", f"place {MARKUP}"]
    spec = {
        "title": MARKUP,
        "columns": {"available": False, "outcome": f"outcome {MARKUP}"},
        "design": {"actions": sorted(set(log.action)), "probability_of": "action_taken"},
        "effects": {"moderators": features},
        "learner": {"reward_features": features, "policy_features": features, "pooling": "study"},
    }
    store.load(NAME, log, spec)
    store.exclude(NAME, Exclusion(who, MARKUP, 5, 6))
    store.add_note(NAME, "invalid_probability", who, "acknowledged", MARKUP, {})
    return store


def unescaped(message):
    for field, value in message.ListFields():
        for item in value if field.is_repeated else [value]:
            if hasattr(item, "ListFields"):
                yield from unescaped(item)
            elif (
                isinstance(item, str) and "[x](/planted)" in item and not field.name.endswith("id")
            ):
                yield field.full_name


def markup_in(app):
    assert not app.exception
    protos = [node.proto for node in [*app.main, *app.sidebar] if getattr(node, "proto", None)]
    tables = {"Table"} if any(MARKUP in str(table.value.values) for table in app.table) else set()
    return tables | {name for proto in protos for name in unescaped(proto)} - READ_AS_TEXT


@pytest.mark.parametrize("name", [name for name in PAGES if name != "simulate"])
def test_no_label_tooltip_or_sentence_on_any_tab_holds_live_markup(store, name):
    app = open_page(store, name, NAME, "blinded" if name == "blinded" else "editor")
    assert markup_in(app) == set()
    for label in [tab.label for tab in app.tabs][1:]:
        assert markup_in(open_tab(app, label)) == set(), label
        assert next(tab for tab in app.tabs if tab.label == label).children


def test_nor_does_an_upload(store_path, log):
    app = open_page(store_path, "data")
    app.file_uploader[0].upload("log.csv", log.to_csv(index=False).encode()).run()
    assert app.radio
    assert markup_in(app) == set()


def test_the_browser_draws_it_as_text(page, store):
    requested = []
    page.on("request", lambda request: requested.append(request.url.partition("?")[0]))
    with serving(store.path) as server:
        page.goto(f"{server.link}&study={quote(NAME)}")
        for name, (title, *_) in PAGES.items():
            if name != "blinded":
                page.get_by_test_id("stSidebar").get_by_role("link", name=title).click()
                settle(page)
                expect(page.get_by_text(MARKUP).first).to_be_visible()
                assert page.locator("[src='/planted'], [href='/planted']").count() == 0, name
                assert page.locator("strong:text-is('planted')").count() == 0, name
    assert not [url for url in requested if url.endswith("/planted")]
