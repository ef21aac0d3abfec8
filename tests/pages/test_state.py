"""A page is a function of its address."""

import sys
from datetime import date

import pandas as pd
import pytest

from jitai_dash import Store
from tests.dashboard import control, open_page, reopen, shown
from tests.pages import toy
from tests.support import case


@pytest.fixture
def store(store_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "jitai_dash.pages.policy", toy)
    store = Store(store_path)
    store.load("trial", case("adaptive_24") / "log.csv", case("adaptive_24") / "study.toml")
    return store


def state(app):
    assert not app.exception
    return app.main.text[0].value


def grow(store):
    rows = pd.read_csv(case("adaptive_24") / "log.csv", dtype=str)[:5]
    store.load("trial", rows.assign(**{store.study("trial").spec.columns.participant: "new"}))


def test_every_control_reaches_the_address_and_a_second_reader(store):
    study, app = store.study("trial"), open_page(store, "policy", "trial")
    first, who = state(app), study.log.participants[3]
    changes = {
        "Controls": [],
        "Confidence level": 0.9,
        "Participant": who,
        "Size": 7,
        "Penalty": 0.0,
        "Limits": (0.2, 0.5),
        "Until": date(2026, 1, 2),
        "By row": True,
        "Kind": "b",
        "Note": "a & b=c",
    }
    for label, value in changes.items():
        before = state(app)
        control(app, label).set_value(value).run()
        assert state(app) != before, label
    assert app.query_params["participant"].startswith("P-")
    assert f"participant={who!r}" in state(app)
    second = reopen(app, store, "policy", "viewer")
    assert state(second) == state(app) != first
    assert {label: control(second, label).value for label in changes} == changes


def test_what_was_not_chosen_follows_the_study_file(store):
    app = open_page(store, "policy", "trial")
    planned = control(app, "Controls").value
    control(app, "Controls").set_value([]).run()
    control(app, "Controls").set_value(planned).run()
    assert planned
    assert "controls" not in app.query_params
    spec = store.spec("trial").model_dump(exclude_unset=True)
    store.set_spec("trial", spec | {"effects": {"controls": []}})
    assert control(app.run(), "Controls").value == []
    assert "controls" not in app.query_params


@pytest.mark.parametrize(
    "query",
    [
        {"controls": "nothing"},
        {"participant": "P-NOBODY"},
        {"level": "high"},
        {"size": "101"},
        {"tab": "three"},
        {"revision": "9"},
        {"revision": "-1"},
        {"study": "other"},
    ],
)
def test_what_the_study_lacks_is_said_and_nothing_else_is_shown(store, query):
    app = open_page(store, "policy", **{"study": "trial"} | query)
    assert next(iter(query.values())) in app.warning[0].value.replace("\\", "")
    assert not app.main.text
    assert state(control(app, "Go on without it").click().run())


def test_a_choice_that_the_reader_rules_out_is_dropped(store):
    app = open_page(store, "policy", "trial")
    control(app, "Along").set_value(control(app, "Controls").value[0]).run()
    control(app, "Controls").set_value([]).run()
    assert not app.warning
    assert "along=None" in state(app)


def test_an_address_says_when_the_study_has_moved_on_and_can_hold_it(store):
    app = open_page(store, "policy")
    grow(store)
    second = reopen(app, store, "policy")
    assert "changed since this address was made, at revision 1" in shown(second)
    control(second, "Show revision 1").click().run()
    assert "as it stood at revision 1, of 2" in shown(second)
    assert "new" not in control(second, "Participant").options
    control(second, "Follow new data").set_value(True).run()
    assert "new" in control(second, "Participant").options


def test_a_form_keeps_its_values_and_its_target_and_confirms(store):
    toy.ACTED.clear()
    app = open_page(store, "policy", "trial")
    control(app, "Reason").set_value("no")
    control(app, "Do it").click().run()
    grow(store)
    assert "Say more." in shown(app.run())
    assert control(app, "Reason").value == "no"
    control(app, "Reason").set_value("enough")
    control(app, "Do it").click().run()
    assert toy.ACTED == [(1440, "enough")]
    assert "Done for 1440 rows." in shown(app)
    assert control(app, "Reason").value == ""
