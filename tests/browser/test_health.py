"""Overview, Health and Participants, in a slowed browser while rows arrive."""

from contextlib import contextmanager

import numpy as np
import pytest
from playwright.sync_api import expect

from jitai_dash.api.store import Store
from jitai_dash.simulation.engine import simulate_trial
from tests.browser.support import MARKS, choose, next_revision, settle, throttle
from tests.dashboard import feeding, serving

LOADED = 420


@pytest.fixture(scope="module")
def trial():
    size = {"participants": 6, "decisions": 700, "enrolment_days": 1}
    return simulate_trial("trial", sampler="fixed", dropout=0, missing=0, availability=1, **size)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("health") / "studies.duckdb")
    store.studies()
    with serving(store.path) as running:
        yield running, store


class Visit:
    """A study of its own, in which P005's probability is blank from decision 400 on."""

    def __init__(self, page, server, trial, name):
        (self.server, self.store), self.page, self.name = server, page, name
        rows = self.rows = trial.frame()
        rows.loc[(rows.participant == "P005") & (rows.decision >= 400), "probability"] = np.nan
        self.store.load(name, rows[rows.decision <= LOADED], trial.spec)
        page.goto(self.server.link)
        throttle(page)

    def open(self, path, query=""):
        self.page.goto(f"{self.server.url}/{path}?study={self.name}&{query}")
        settle(self.page)

    @contextmanager
    def fed(self):
        later = self.rows[(self.rows.participant == "P005") & (self.rows.decision > LOADED)]
        with feeding(self.store.path, self.name, later, seconds=1):
            yield

    def post_fault(self, participant):
        row = self.rows[(self.rows.participant == participant) & (self.rows.decision == LOADED + 1)]
        self.store.load(self.name, row.assign(probability=np.nan))

    def press(self, label):
        self.page.get_by_role("button", name=label).last.click()

    def sees(self, text):
        expect(self.page.get_by_text(text).first).to_be_visible()

    @property
    def snapshot(self):
        return self.store.study(self.name).snapshot


@pytest.fixture
def visit(page, server, trial, request):
    return Visit(page, server, trial, request.node.name[5:40].strip("_"))


def test_from_the_overview_to_a_finding_and_its_participant_and_a_reload(page, visit):
    visit.open("overview")
    visit.sees("1 urgent finding needs attention")
    page.get_by_role("link", name="Evidence").first.click()
    visit.sees("Invalid probability · Participant P005")
    settle(page)
    assert page.locator(MARKS).count() > 400

    page.get_by_role("link", name="Open participant").click()
    visit.sees("420 decisions over 84 days")
    page.reload()
    expect(page.get_by_role("combobox", name="Participant")).to_have_value("P005")
    assert "P005" not in page.url

    page.get_by_role("radio", name="Everyone").click()
    table = page.get_by_test_id("stDataFrame")
    expect(table).to_be_visible()
    settle(page)
    table.click(position={"x": 300, "y": 35 * 3 + 18})
    expect(page.get_by_role("combobox", name="Participant")).to_have_value("P002")
    assert "P00" not in page.url


def test_a_note_stays_with_its_finding_when_another_arrives(page, visit):
    visit.open("health")
    with visit.fed():
        visit.press("Add a note")
        page.get_by_role("textbox").press_sequentially("Asked the")
        visit.post_fault("P001")
        visit.sees("2 urgent findings need attention")
        settle(page)
        page.keyboard.type(" vendor.")
        expect(page.get_by_role("textbox")).to_have_value("Asked the vendor.")
        visit.press("Acknowledge")
        visit.sees("1 finding acknowledged, for participant P005.")
    assert [(n.participant, n.text) for n in visit.snapshot.notes] == [
        ("P005", "Asked the vendor.")
    ]


def test_resolving_all_leaves_out_one_that_came_later(page, visit):
    visit.post_fault("P002")
    visit.open("health")
    with visit.fed():
        visit.press("Add a note")
        page.get_by_role("textbox").fill("Recovered.")
        page.get_by_text("For all 2 findings, of participants P002 and P005").click()
        visit.post_fault("P001")
        visit.sees("3 urgent findings need attention")
        visit.press("Resolve")
        visit.sees("2 findings resolved")
    assert [note.participant for note in visit.snapshot.notes] == ["P002", "P005"]


def test_an_exclusion_keeps_its_span_through_new_rows_and_a_refusal(page, visit):
    visit.open("health")
    with visit.fed():
        visit.press("Exclude")
        page.get_by_label("From decision").fill("20")
        page.get_by_label("To decision").fill("40")
        next_revision(page)
        visit.press("Exclude these decisions")
        visit.sees("Give a reason")
        page.get_by_role("textbox", name="Reason").fill("Travelling")
        next_revision(page)
        visit.press("Exclude these decisions")
        visit.sees("Excluded decisions 20 to 40 of participant P005.")
    [made] = visit.snapshot.exclusions
    assert (made.participant, made.first_decision, made.last_decision) == ("P005", 20, 40)


def test_excluding_a_findings_rows_confirms_and_offers_nobody_elses(page, visit):
    visit.post_fault("P006")
    visit.open("health")
    visit.press("Exclude")
    page.get_by_role("textbox", name="Reason").fill("Lost")
    page.get_by_role("button", name="Exclude these decisions").dblclick()
    visit.sees("Excluded decisions 400 to 420 of participant P005.")
    visit.sees("The checks no longer find this")
    expect(page.get_by_label("From decision")).to_have_count(0)
    assert len(visit.snapshot.exclusions) == 1


def test_decisions_that_do_not_exist_are_not_shown_as_excluded(page, visit):
    visit.open("participants", "view=person")
    expect(page.get_by_role("button", name="Exclude")).to_have_count(0)
    choose(page, "Participant", "P003")
    visit.press("Exclude")
    page.get_by_label("From decision").fill("9000")
    page.get_by_label("To decision").fill("9100")
    page.get_by_role("textbox", name="Reason").fill("A slip")
    visit.press("Exclude these decisions")
    expect(page.get_by_test_id("stAlertContentError")).to_be_visible()
    assert visit.snapshot.exclusions == ()


def test_the_timeline_stays_where_it_was_put(page, visit):
    visit.open("participants", "view=person")
    choose(page, "Participant", "P005")
    start = page.get_by_label("Show 400 decisions from number")
    with visit.fed():
        start.fill("3")
        start.press("Enter")
        next_revision(page)
        next_revision(page)
        page.reload()
        expect(start).to_have_value("3")
    axis = page.locator("[aria-label^=\"X-axis titled 'Decision'\"]").first
    assert "from 2 to 403" in axis.get_attribute("aria-label")


def test_nothing_on_the_overview_is_cut_at_1024_pixels(page, visit):
    page.set_viewport_size({"width": 1024, "height": 900})
    visit.open("overview")
    visit.sees("Outcomes in")
    cut = (
        page.get_by_test_id("stMetric")
        .locator("*")
        .evaluate_all(
            "all => all.filter(e => e.clientWidth && e.scrollWidth > e.clientWidth + 1).length"
        )
    )
    assert cut == 0


def test_a_status_stays_with_its_person_when_a_more_urgent_call_arrives(page, visit):
    rows = visit.rows[visit.rows.decision <= LOADED]
    visit.store.load(
        visit.name, rows[(rows.participant != "P003") | (rows.decision < 300)], mode="replace"
    )
    visit.open("overview")
    visit.sees("1 person needed a call")
    with visit.fed():
        page.get_by_role("button", name="Status").last.press("Enter")
        visit.sees("Active again")
        page.keyboard.press("Tab")
        expect(page.get_by_role("radio", name="Paused")).to_be_focused()
        page.keyboard.press("ArrowRight")
        lost = (rows.participant == "P001") & (rows.decision > 380)
        visit.store.load(visit.name, rows[lost].assign(log_steps=np.nan), mode="correct")
        visit.sees("2 people needed a call")
        page.get_by_label("Or another, in a few words").fill("moved")
        page.get_by_role("button", name="Record the status").dblclick()
        visit.sees("No call needed")
    [made] = visit.snapshot.statuses
    assert (made.participant, made.span.status, made.span.reason) == ("P003", "left", "moved")
