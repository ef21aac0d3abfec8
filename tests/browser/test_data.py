"""The Data page in a slow browser, while the feed runs and other editors work."""

import re
from itertools import count

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from jitai_dash import Store
from tests.browser.support import choose, next_revision, settle, throttle
from tests.dashboard import feeding, serving
from tests.support import case

LOG, SPEC = pd.read_csv(case("adaptive_24") / "log.csv"), case("adaptive_24") / "study.toml"
CONFIRM = "Confirm and load"
NUMBERS = count()


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("data") / "studies.duckdb")
    store.load("first", LOG, SPEC)
    with serving(store.path) as server:
        yield store, server


@pytest.fixture
def store(site):
    return site[0]


@pytest.fixture
def name(store):
    """A study of the test's own, with the rows from 1,000 on still to come."""
    name = f"trial-{next(NUMBERS)}"
    store.load(name, LOG[:1000], SPEC)
    return name


@pytest.fixture
def visit(site, page):
    def visit(query):
        page.goto(f"{site[1].url}/data?{query}&token={site[1].secret}")
        settle(page)

    yield visit
    assert page.get_by_test_id("stException").count() == 0


def upload(page, name, frame):
    content = frame.to_csv(index=False).encode()
    file = {"name": f"{name}.csv", "mimeType": "text/csv", "buffer": content}
    page.locator("input[type=file]").set_input_files(file)


def button(page, label):
    return page.get_by_role("button", name=re.compile(f"{label}$"))


def click_twice(page, label):
    button(page, label).evaluate("it => { it.click(); setTimeout(() => it.click(), 60) }")


def confirmed(page, text):
    expect(page.get_by_test_id("stAlertContentSuccess")).to_contain_text(text)
    settle(page)
    expect(page.get_by_test_id("stAlertContentError")).to_have_count(0)


def test_every_proposed_role_is_in_sight_and_a_double_click_loads_once(page, store, visit):
    random = np.random.default_rng(1)
    daily = pd.DataFrame(
        {
            "user": np.repeat(list("abcdef"), 30),
            "after_9pm_day_before": random.integers(2, size=180),
            "days_since_download": np.tile(np.arange(30), 6),
            "available": 1,
            "sent": (sent := random.integers(2, size=180)),
            "delivered": sent,
            "probability": 0.5,
            "outcome": random.normal(size=180),
        }
    )
    visit("study=first")
    upload(page, "daily", daily)  # another trial's file, while a study is open
    expect(page.get_by_text("so it starts a new study")).to_be_visible()
    for label, column in {"Day in study": "days_since_download", "Delivered": "delivered"}.items():
        expect(page.get_by_role("combobox", name=label)).to_have_value(column)
        expect(page.get_by_role("combobox", name=label)).to_be_visible()
    page.get_by_text("A higher outcome").click()
    throttle(page)
    click_twice(page, CONFIRM)
    confirmed(page, "180 added")
    assert "study=daily" in page.url
    expect(page.get_by_text("The log has 180 rows")).to_be_visible()
    assert [change.by for change in store.history("daily")] == ["the secret link"]


def test_a_log_with_no_key_is_said_to_have_none_and_is_not_doubled(page, store, visit):
    keyless = LOG.drop(columns=["decision", "time", "day"])
    visit("study=first&purpose=new")
    upload(page, "keyless", keyless[:300])
    page.get_by_text("A higher outcome").click()
    expect(page.get_by_text("Nothing tells these rows apart")).to_be_visible()
    button(page, CONFIRM).click()
    confirmed(page, "300 added")

    upload(page, "keyless", keyless[:400])
    expect(page.get_by_text("This study's rows have no key")).to_be_visible()
    settle(page)
    expect(button(page, CONFIRM)).to_have_count(0)
    assert "--" not in page.get_by_test_id("stMain").inner_text()
    page.get_by_text("these files hold the earlier rows too").click()
    button(page, CONFIRM).click()
    confirmed(page, "Read 400 rows")
    assert store.info("keyless").rows == 400


def test_a_contradicted_probability_points_to_its_own_control(page, visit):
    taken = np.where(LOG.action == 1, LOG.probability, 1 - LOG.probability)
    visit("study=first&purpose=new")
    upload(page, "taken", LOG.assign(probability=taken))
    page.get_by_text("A higher outcome").click()
    expect(button(page, CONFIRM)).to_be_visible()
    page.get_by_text("Treatment", exact=True).click()
    warning = page.get_by_text("The actions do not fit")
    expect(warning).to_contain_text("“The probability is the chance of”")
    assert "[design]" not in page.get_by_test_id("stMain").inner_text()
    page.get_by_text("The action that was taken").click()
    expect(warning).to_have_count(0)


@pytest.mark.parametrize(
    "other",
    [
        LOG.rename(columns={"action": "sent"}),
        LOG.assign(participant="x" + LOG.participant.astype(str)),
    ],
    ids=["other columns", "other people"],
)
def test_another_trials_file_is_offered_a_new_study(page, visit, other):
    visit("study=first")
    upload(page, "other", other[:200])
    button(page, "Start a new study with this file").click()
    expect(page.get_by_text("Which column is which?")).to_be_visible()
    assert "purpose=new" in page.url


def test_new_rows_change_neither_an_upload_nor_what_undo_takes_back(page, store, name, visit):
    visit(f"study={name}&tab=history")
    throttle(page)
    with feeding(store.path, name, LOG[1000:]):
        upload(page, "correction", LOG[:1].assign(outcome=99))
        page.get_by_text("Correct rows").click()
        next_revision(page)
        click_twice(page, CONFIRM)
        confirmed(page, "1 updated")
        [mine] = [each for each in store.history(name) if each.by == "the secret link"]
        choose(page, "Undo a change", f"Revision {mine.revision}: {mine.summary}")
        next_revision(page)
        click_twice(page, "Undo")
        confirmed(page, f"revision {mine.revision}")
    assert [each.revision for each in store.history(name) if each.undone] == [mine.revision]
    assert 99 not in store.study(name).log.outcome


def test_a_draft_outlasts_new_rows_and_another_editors_save(page, store, name, visit):
    visit(f"study={name}&tab=study_file")
    throttle(page)
    box = page.get_by_role("textbox", name="Study file")
    draft = box.input_value().replace("[design]", "[design]\ndays_per_participant = 3")
    with feeding(store.path, name, LOG[1000:]):
        box.fill(draft)
        next_revision(page)
        store.set_spec(name, store.spec(name).changed("design", missing=["-999"]))
        expect(page.get_by_text("has changed since you opened it")).to_be_visible()
        expect(box).to_have_value(draft)
        button(page, "Save").click()
        expect(page.get_by_text("Not saved")).to_be_visible()
        assert store.spec(name).design.missing == ("-999",)
        page.get_by_text("Save over that change", exact=True).click()
        button(page, "Save").click()
        confirmed(page, "is saved")
    assert store.spec(name).design.days_per_participant == 3


def test_deleting_asks_for_the_name_acts_once_and_says_so(page, store, name, visit):
    visit(f"study={name}&tab=manage")
    throttle(page)
    before = {info.name for info in store.studies()}
    button(page, "Delete").click()
    expect(page.get_by_text("Nothing was deleted")).to_be_visible()
    page.get_by_label("Type the study's name").fill(name)
    click_twice(page, "Delete")
    confirmed(page, f'"{name}" is deleted')
    assert {info.name for info in store.studies()} == before - {name}
    expect(page.get_by_text("There is no study")).to_have_count(0)


def test_a_wrong_token_in_a_link_is_said(page, site):
    page.goto(f"{site[1].url}/data?study=first&token=stale")
    expect(page.get_by_text("That token does not open this dashboard")).to_be_visible()
    page.get_by_label("Token").fill(site[1].secret)
    button(page, "Open").click()
    expect(page.get_by_role("heading", name="Data", level=1)).to_be_visible()
