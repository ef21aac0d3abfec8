"""Other tables and derived columns on the Data page, with no study file typed."""

import json

import pandas as pd
import pytest

from jitai_dash import Store
from tests.dashboard import control, open_page, shown
from tests.pages.test_data import CONFIRM, csv, press, run, upload
from tests.support import case

FOLDER = case("tables")
EXPECTED = json.loads((FOLDER / "expected.json").read_text())
LATER = "To be derived"


def answer(app, answers):
    for label, value in answers.items():
        control(app, label).set_value(value)
        run(app)
    return app


def add(app, name, content=None):
    return upload(app, **{f"{name}_csv": content or (FOLDER / f"{name}.csv").read_bytes()})


def derive(app, kind, answers):
    assert press(answer(app, {"Kind of column": kind} | answers), "Save the column").success


def loaded(path):
    store = Store(path)
    store.load("log", FOLDER / "log.csv", FOLDER / "study.toml")
    for name in ("participants", "steps", "evenings"):
        store.load("log", FOLDER / f"{name}.csv", table=name)
    return store


@pytest.fixture
def store(store_path):
    return loaded(store_path)


def test_raw_files_reach_the_reference_results(store_path):
    store = Store(store_path)
    app = add(open_page(store, "data"), "log")
    answer(app, {"Availability": LATER, "Outcome": LATER, "Which is better": "higher"})
    answer(app, {"Probability of treatment": "design", "Chance of treatment": 0.6})
    assert "Still to be derived" in shown(press(app, CONFIRM))
    assert not len(store.study("log").account().used)
    for name in ("steps", "evenings", "participants"):
        assert press(add(app, name), CONFIRM).success

    app = open_page(store, "data", tab="derived")
    zero = {"Count a missing value as 0": True}
    derive(app, "time", {"Column": "count"})
    derive(app, "rescaled", {"Column": "steps_30min_after", **zero, "Use it as": "outcome"})
    derive(app, "time", {"Column": "count", "When": "before"})
    derive(app, "rescaled", {"Column": "steps_30min_before", **zero, "Use it as": "controls"})
    rule = {"Column 1": "driving", "Test 1": "is no", "Column 2": "snoozed", "Test 2": "is no"}
    derive(app, "rule", rule | {"Use it as": "available"})
    derive(app, "day", {"Column": "plan", "Name": "last_evening"})
    rule = {"Column 1": "last_evening", "Value 1": ["structured", "free"], "Name": "planned"}
    derive(app, "rule", rule | {"Count a missing answer as no": True})
    app = answer(open_page(store, "data", tab="roles"), {"Column 1": "day", "Value 1": 1.0})
    assert "leaves out 48" in shown(app)
    assert "Still to be derived" not in shown(press(app, "Save the rule"))

    study = store.study("log")
    assert "12% more steps in the 30 minutes after" in " ".join(repr(study.effects()).split())
    for moderators, wanted in zip([[], ["age"], ["planned"]], EXPECTED, strict=False):
        found = study.effects(moderators=moderators).to_dict()
        assert found["rows_used"] == 440
        assert [each["estimate"] for each in found["estimates"]] == pytest.approx(
            [each["estimate"] for each in wanted["expect"]["estimates"]]
        )


def test_each_definition_opens_in_its_picker_and_is_saved_as_it_was(store):
    before = store.study("log")
    for name in ("steps_before", "log_steps", "planned", "previous", "recent_dose"):
        app = open_page(store, "data", tab="derived", column=name)
        assert control(app, "Kind of column").value != "formula"
        assert press(app, "Save the column").success
    assert store.study("log").snapshot.data_hash == before.snapshot.data_hash
    assert store.spec("log").labels == before.spec.labels


def test_what_is_in_use_cannot_be_removed_or_moved_past_the_decision(store):
    def refusal(name, label="Remove this column", **answers):
        app = answer(open_page(store, "data", tab="derived", column=name), answers)
        return press(app, label).error[0].value

    planned = store.spec("log").changed("analyses", later={"where": "recent_dose > 1"})
    revision = store.set_spec("log", planned)
    assert 'the analysis "later"' in refusal("recent_dose")
    assert "is the outcome" in refusal("log_steps")
    assert "is worked out from" in refusal("steps_after")
    assert "bias" in refusal("steps_before", "Save the column", When="after")
    assert store.info("log").revision == revision
    app = press(open_page(store, "data", tab="derived", column="planned"), "Remove this column")
    assert not app.warning
    assert "planned" not in {**store.spec("log").derive, **store.spec("log").labels}


def test_next_weeks_file_finds_its_table_and_a_stray_id_is_named(store):
    steps = pd.read_csv(FOLDER / "steps.csv")
    later = csv(pd.concat([steps[:50], steps[:3].assign(user="P1")]))
    spec, app = store.spec("log"), add(open_page(store, "data"), "fitbit", later)
    assert control(app, "Which table is this?").value == "steps"
    assert "New 3" in shown(app)
    assert ",P1\n" in shown(press(app, CONFIRM))
    assert store.spec("log") == spec

    store.set_blinded("log")
    app = add(open_page(store, "data"), "evenings")
    assert not app.dataframe
    assert "structured" not in shown(app)
    assert press(app, CONFIRM).success


def test_roles_and_labels_are_set_without_typing_a_study_file(store):
    app = open_page(store, "data", tab="roles")
    label = "Controls for the primary analysis"
    assert {"previous", "age"} <= set(control(app, label).options)
    assert not {"steps_after", "log_steps", "sent"} & set(control(app, label).options)
    press(answer(app, {label: ["previous"], "Outcome": "steps_after"}), "Save the roles")
    app = open_page(store, "data", tab="labels")
    control(app, "Label").set_value("steps")
    control(app, "Unit").set_value("a day")
    press(app, "Save the label")
    control(app, "Label for no treatment").set_value("no nudge")
    assert press(app, "Save the actions' labels").error
    control(app, "Label for treatment").set_value("a nudge")
    press(app, "Save the actions' labels")
    spec = store.spec("log")
    assert (spec.columns.outcome, spec.effects.controls) == ("steps_after", ("previous",))
    assert (spec.label("steps_after").name, spec.label("steps_after").unit) == ("steps", "a day")
    assert spec.design.action_labels == ("no nudge", "a nudge")

    for tab in ("tables", "derived", "labels"):
        app = open_page(store, "data", role="viewer", tab=tab)
        assert [*app.exception, *app.error, *app.button] == []
