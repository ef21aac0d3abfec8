"""Policy and What if keep to what was chosen, in a slow browser and while rows arrive."""

import json
import tomllib

import pytest
from playwright.sync_api import expect

from jitai_dash import Store, save_run, saved_runs
from tests.browser.support import MARKS, choose, next_revision, settle, throttle
from tests.dashboard import feeding, serving
from tests.learner.studies import frame, opposed, spec

PREFIX = "michigan-walking-study-2025-cohort-b-participant-"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("policy") / "studies.duckdb")
    rows = opposed()
    store.load("nine", rows.assign(participant=PREFIX + rows.participant), spec(penalty=0.05))
    store.load("live", frame(4), spec() | {"columns": {"context": ["u", "place"]}})
    with serving(store.path) as running:
        yield running, store


def visit(page, server, address):
    running, store = server
    page.goto(running.link)
    page.goto(f"{running.url}/{address}")
    settle(page)
    return store


def arriving(store):
    """More decisions of P4, whose rows alone change while a test runs."""
    last = store.study("live").log.decision.max()
    rows = frame(1, 300, seed=1).assign(participant="P4")
    return feeding(store.path, "live", rows.assign(decision=rows.decision + last), seconds=3)


def open_tab(page, name):
    page.get_by_role("tab", name=name).click()
    expect(page.get_by_role("tab", name=name)).to_have_attribute("aria-selected", "true")
    settle(page)


def test_the_export_is_of_the_person_in_the_box_and_names_them(page, server):
    store, who = visit(page, server, "what_if?study=live&view=save&scale=none"), "P3"
    throttle(page)
    expect(page.get_by_role("link", name="Policy as JSON")).to_have_count(0)
    with arriving(store):
        choose(page, "Whose policy", who)
        open_tab(page, "Would it do better?")
        next_revision(page)
        open_tab(page, "Save and export")
        expect(page.get_by_role("combobox", name="Whose policy")).to_have_value(who)
        with page.expect_download() as started:
            page.get_by_role("link", name="Policy as JSON").click()
        exported = json.loads(started.value.path().read_text())
        (own,) = store.study("live").policy(participant=who, scale="none").policies
        assert exported["source"]["participant"] == who
        assert exported["theta"] == pytest.approx(own.theta)
        assert f"={who}" not in page.url


def test_a_double_click_saves_one_run_and_says_so(page, server):
    store = visit(page, server, "what_if?study=live&view=save&penalty=0.03")
    throttle(page)
    with arriving(store):
        page.get_by_label("Name of the run").fill("bold")
        next_revision(page)
        page.get_by_role("button", name="Save", exact=True).dblclick(delay=60)
        expect(page.get_by_text('Saved the run as "bold"')).to_be_visible()
        next_revision(page)
    expect(page.get_by_test_id("stAlertContentError")).to_have_count(0)
    (run,) = saved_runs(store, "live").runs
    assert (run.name, run.settings.penalty) == ("bold", 0.03)


def test_a_reload_keeps_the_participant_filter(page, server):
    store = visit(page, server, "what_if?study=live")
    throttle(page, 2)
    said = store.study("live").policy_summary(participants=["P1", "P2", "P3"], scale="none")
    with arriving(store):
        page.get_by_text("More settings").click()
        settle(page)  # Its unfolding would close the list.
        choose(page, "Scale", "As logged")
        choose(page, "Participants", "P4")
        page.get_by_text("Everyone but these").click()
        expect(page.get_by_text(said)).to_be_visible()
        page.reload()
        expect(page.get_by_text(said)).to_be_visible()
        expect(page.get_by_text("Everyone but these")).to_be_visible()
    assert "=P4" not in page.url


def test_policy_speaks_of_real_people_in_stated_units(page, server):
    store = visit(page, server, "policy?study=nine&view=parameters")
    expect(page.get_by_text("the chance falls for 5")).to_contain_text("rises for 4")
    sd = store.study("nine").log.outcome.std()
    expect(page.get_by_text(f"one SD of outcome is {sd:.3f}")).to_be_visible()
    expect(page.get_by_text("Advantage μ (SDs of the outcome)", exact=True)).to_be_visible()

    page.set_viewport_size({"width": 1024, "height": 900})
    choose(page, "Participant", f"{PREFIX}P7")
    page.wait_for_url("**participant=P-*")
    page.reload()
    expect(page.get_by_text(f"An offline refit for participant {PREFIX}P7 would")).to_be_visible()
    expect(page.get_by_text("Learned from 300 of their 300 rows")).to_be_visible()
    expect(page.get_by_text("This participant", exact=True)).to_be_visible()
    box = page.get_by_role("combobox", name="Participant")
    assert box.evaluate("box => box.value && box.scrollWidth <= box.clientWidth")
    assert page.locator(MARKS).count() > 20
    assert PREFIX not in page.url


def test_a_saved_run_of_the_other_learner_opens_and_exports_its_prior(page, server):
    store = server[1]
    changes = {"kind": "posterior", "prior_sd": 0.25, "pooling": "study"}
    save_run(store, store.study("nine"), "bayes", **changes)
    visit(page, server, "what_if?study=nine&view=save")
    choose(page, "Saved run", "bayes")
    page.get_by_role("link", name="Open bayes").click()
    expect(page.get_by_label("Prior SDs")).to_have_value("0.25")
    settle(page)
    with page.expect_download() as started:
        page.get_by_role("link", name="Prior as TOML").click()
    written = tomllib.loads(started.value.path().read_text())
    assert written["learner"] == store.study("nine").export_prior(**changes)


def test_a_policy_feature_that_does_nothing_is_warned_of(page, server):
    visit(page, server, "what_if?study=live")
    warning = page.get_by_text("not in the reward features: place")
    choose(page, "Policy features", "place")
    expect(warning).to_be_visible()
    choose(page, "Reward features", "place")
    expect(warning).to_have_count(0)
