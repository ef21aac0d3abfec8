"""What each visitor can reach through the pages."""

import pandas as pd
import pytest

from jitai_dash import Store
from jitai_dash.api import snapshots
from jitai_dash.api.simulation import add_demos
from jitai_dash.core.access import Access, AccessError
from jitai_dash.pages.main import PAGES
from jitai_dash.pages.session import Visit
from tests.dashboard import ROLES, control, open_page
from tests.support import case

LOG, SPEC = case("adaptive_24") / "log.csv", case("adaptive_24") / "study.toml"


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("visits") / "studies.duckdb")
    add_demos(store)
    for name in ("blind", "real"):
        store.load(name, LOG, SPEC)
    store.set_blinded("blind")
    return store


WAYS = {
    "study": lambda visit: visit.study,
    "past": lambda visit: visit.study_at(revision=1),
    "runs": lambda visit: visit.documents("run"),
    "file": lambda visit: visit.study_file(),
    "history": lambda visit: visit.changes(),
    "view": lambda visit: visit.blinded_view(),
    "export": lambda visit: visit.export("csv"),
    "store": lambda visit: visit.store,
}
READING = {"study", "past", "runs", "file", "history", "view"}


def reach(visit):
    reached = set()
    for name, way in WAYS.items():
        try:
            way(visit)
            reached.add(name)
        except AccessError:
            pass
    return reached


@pytest.mark.parametrize(
    ("access", "study", "expected"),
    [
        (ROLES["editor"], "real", set(WAYS)),
        (ROLES["editor"], "blind", {"file", "history", "view", "store"}),
        (ROLES["viewer"], "real", READING),
        (ROLES["viewer"], "blind", {"view"}),
        (ROLES["blinded"], "real", {"view"}),
        (ROLES["guest"], "demo-activity", READING),
        (ROLES["guest"], "real", set()),
        (Access("viewer", study="blind"), "real", set()),
        (Access("feed"), "real", set()),
        (None, "real", set()),
    ],
)
def test_a_visit_reaches_only_what_its_role_allows(store, access, study, expected):
    assert reach(Visit(store, lambda: access, store.info(study), {})) == expected


def offered(app):
    titles = {title: name for name, (title, *_) in PAGES.items()}
    return [titles[link.proto.label] for link in app.sidebar.get("page_link")]


@pytest.mark.parametrize(
    ("role", "study", "pages"),
    [
        ("blinded", "real", ["blinded"]),
        ("viewer", "blind", ["blinded"]),
        ("editor", "blind", ["blinded", "data"]),
    ],
)
def test_a_blinded_visitor_who_asks_for_effects_gets_the_blinded_view(store, role, study, pages):
    app = open_page(store, "effects", study, role)
    assert not app.exception
    assert not app.error
    assert offered(app) == pages
    assert "Effects" not in [title.value for title in app.title]


def test_a_guest_sees_the_demos_and_is_told_where_the_link_is(store):
    app = open_page(store, "data", role="guest")
    assert control(app, "Study").options == ["demo-activity", "demo-smoking"]
    assert control(app, "Study").value == "demo-activity"
    assert "secret link" in app.info[0].value
    assert any("simulated" in each.value for each in app.markdown)
    assert not app.file_uploader


def test_a_revoked_visitor_is_left_with_nothing(store):
    access = [ROLES["viewer"]]
    app = open_page(store, "data", "real", lambda: access[0], data_tab="Rows")
    assert app.dataframe
    access[0] = None
    app.run()
    assert [title.value for title in app.title] == ["Your access has ended"]
    assert not app.dataframe
    assert not app.selectbox


def test_opening_another_study_drops_the_first_ones_state(store):
    app = open_page(store, "data", "real")
    app.session_state["a result"] = 1
    assert "a result" in app.run().session_state
    control(app, "Study").select("demo-activity").run()
    assert "a result" not in app.session_state


def test_visitors_share_one_copy_which_is_renewed_at_a_calm_pace(store_path):
    frame, store = pd.read_csv(LOG), Store(store_path)
    store.load("trial", frame[:100], SPEC)
    held = Store(store.path).snapshots
    first = held.study(held.studies(0)["trial"])
    Store(store_path).load("trial", frame[:150])
    assert held.study(held.studies(3600)["trial"]) is first
    assert len(held.study(held.studies(0)["trial"]).log) == 150
    assert first not in [study for study, _ in held._held.values()]


def test_the_store_lets_go_of_the_least_recent_study(store, monkeypatch):
    monkeypatch.setattr(snapshots, "ROWS_HELD", 2 * store.info("real").rows - 1)
    held = Store(store.path).snapshots
    for name in ("blind", "real"):
        held.study(held.studies(0)[name])
    assert [study.name for study, _ in held._held.values()] == ["real"]
