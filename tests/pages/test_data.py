"""The Data page, as an investigator uses it."""

import json
import re
from datetime import date

import pandas as pd
import pytest

from jitai_dash import Store
from jitai_dash.core.features import HISTORY
from jitai_dash.core.spec import Spec
from tests.dashboard import control, open_page, shown
from tests.support import case

LOG, SPEC = case("adaptive_24") / "log.csv", case("adaptive_24") / "study.toml"
CONFIRM = "Confirm and load"


def upload(app, **files):
    for name, content in files.items():
        app.file_uploader[0].upload(name.replace("_", "."), content)
    return run(app)


def run(app):
    assert not app.run().exception
    return app


def press(app, label):
    control(app, label).click()
    return run(app)


def csv(frame, **options):
    return frame.to_csv(index=False, **options).encode()


@pytest.fixture
def store(store_path):
    store = Store(store_path)
    store.load("trial", LOG, SPEC)
    return store


def test_nothing_loads_until_the_questions_without_a_safe_default_are_answered(store_path):
    frame = pd.read_csv(LOG).rename(columns={"participant": "who", "available": "ok"})
    app = upload(open_page(store_path, "data"), trial_csv=csv(frame))
    assert app.info[-1].value.endswith("Participant; Availability; Which is better.")
    assert CONFIRM not in [button.label for button in app.button]

    control(app, "Participant").select("who")
    control(app, "Availability").select("ok")
    control(app, "Which is better").set_value("lower")
    control(app, "Is each outcome complete before that person's next decision?").set_value(HISTORY)
    assert "outcome" not in control(run(app), "Columns known before the decision").options
    assert not store_path.exists()

    assert "added" in press(app, CONFIRM).success[0].value
    spec = Store(store_path).spec("trial")
    assert (spec.columns.participant, spec.columns.available) == ("who", "ok")
    assert (spec.design.better, spec.effects.controls) == ("lower", HISTORY)
    assert not app.file_uploader[0].value


def test_a_study_file_takes_the_place_of_the_questions(store_path):
    app = upload(open_page(store_path, "data"), log_csv=LOG.read_bytes(), a_toml=SPEC.read_bytes())
    assert not app.radio
    press(app, CONFIRM)
    expected = json.loads((case("adaptive_24") / "expected.json").read_text())[0]["expect"]
    assert len(Store(store_path).study("log").account().used) == expected["rows_used"]


def test_probability_columns_follow_their_actions_when_the_reference_changes(store_path):
    rows = [(1, n, "abc"[n % 3], 0.5, 0.3, 0.2, n / 7) for n in range(30)]
    names = ["participant", "decision", "action", "prob_a", "prob_b", "prob_c", "outcome"]
    app = upload(open_page(store_path, "data"), log_csv=csv(pd.DataFrame(rows, columns=names)))
    control(app, "Availability").select(False)
    control(app, "Compare with").select("c")
    control(app, "Which is better").set_value("higher")
    press(run(app), CONFIRM)
    log = Store(store_path).study("log").log
    assert log.spec.design.actions == ("c", "a", "b")
    assert log.probability[:3].tolist() == [0.5, 0.3, 0.2]


def test_a_file_in_another_encoding_is_read_once_that_is_set(store_path):
    text = pd.read_csv(LOG).assign(place="café").to_csv(index=False)
    app = upload(open_page(store_path, "data"), log_csv=text.encode("cp1252"))
    assert "“Encoding” under “File settings”" in app.error[0].value
    control(app, "Encoding").select("cp1252")
    assert run(app).dataframe[0].value["place"][0] == "café"


def test_unreadable_cells_are_listed_and_nothing_is_stored(store):
    frame = pd.read_csv(LOG).astype({"outcome": object})
    frame.loc[3, "outcome"] = "12 steps"
    app = upload(open_page(store, "data"), log_csv=csv(frame))
    [problem] = app.dataframe[0].value.to_dict("records")
    assert (problem["line"], problem["column"], problem["value"]) == (5, "outcome", "12 steps")
    assert app.get("link_button")
    assert store.info("trial").revision == 1


def test_a_later_upload_shows_what_differs_and_can_be_undone(store):
    frame = pd.read_csv(LOG)
    later = pd.concat([frame, frame[:10].assign(participant="new")]).assign(battery=1)
    app = upload(open_page(store, "data"), log_csv=csv(later))
    assert "New 10" in shown(app)
    assert any("battery" in each.value for each in app.warning)
    press(app, CONFIRM)
    assert store.info("trial").rows == len(frame) + 10

    app = open_page(store, "data", tab="history")
    control(app, "Undo a change").select(2)
    assert "revision 2" in press(app, "Undo").success[0].value
    assert store.info("trial").rows == len(frame)
    assert app.dataframe[0].value["Who"].tolist()[:2] == ["the test", "the test"]


def test_a_new_study_never_merges_into_one_of_the_same_name(store):
    app = open_page(store, "data", purpose="new")
    upload(app, trial_csv=LOG.read_bytes(), a_toml=SPEC.read_bytes())
    assert "already" in app.error[0].value
    assert CONFIRM not in [button.label for button in app.button]


def test_a_blinded_editor_loads_without_seeing_values_and_unblinds_on_record(store):
    store.set_blinded("trial")
    app = upload(
        open_page(store, "data"), log_csv=csv(pd.read_csv(LOG)[:5].assign(participant="n"))
    )
    assert [tab.label for tab in app.tabs] == ["Study file", "History", "Manage"]
    assert not any("outcome" in table.value for table in app.dataframe)
    assert "5 added" in press(app, CONFIRM).success[0].value

    app = open_page(store, "data", tab="manage")
    assert not app.get("link_button")
    control(app, "Show the results to everyone with access").check()
    press(run(app), "Unblind")
    assert not store.info("trial").blinded
    assert store.history("trial")[-1].by == "the test"


def test_the_study_file_can_be_edited_and_a_slip_is_explained(store):
    app = open_page(store, "data", tab="study_file")
    text = app.text_area[0].value
    app.text_area[0].set_value(f'titel = "Walking"\n{text}')
    control(app, "Save").click()
    assert 'Did you mean "title"' in run(app).error[0].value
    app.text_area[0].set_value(
        f"{text}\n[monitoring]\n".replace("[design]", '[design]\nmissing = ["-9"]')
    )
    press(app, "Save")
    assert store.spec("trial").design.missing == ("-9",)


def test_an_exclusion_is_counted_and_can_be_lifted(store):
    app = open_page(store, "data", tab="exclusions")
    control(app, "Exclude a participant, or include them again").select_index(0)
    control(run(app), "From decision").set_value(3)
    control(app, "To decision").set_value(7)
    control(app, "Reason").set_value("A broken phone")
    press(app, "Exclude these decisions")
    assert store.study("trial").account().excluded["excluded_by_user"] == 5
    press(app, "Include again")
    assert "excluded_by_user" not in store.study("trial").account().excluded


def test_finishing_withdrawing_and_deleting(store):
    leaver = store.study("trial").log.participants[0]
    app = press(open_page(store, "data", tab="manage"), "Mark finished")
    assert store.info("trial").finished

    control(app, "Their id").set_value(leaver)
    control(app, "I understand that this cannot be undone").check()
    assert "Erased" in press(app, "Withdraw").success[0].value
    assert leaver not in store.study("trial").log.participants

    app = open_page(store, "data", tab="manage")
    control(app, "Type the study's name to confirm").set_value("trial")
    press(app, "Delete")
    assert store.studies() == []
    assert app.file_uploader


@pytest.mark.parametrize("tab", ["rows", "study_file", "history", "exclusions"])
def test_a_viewer_is_offered_no_change(store, tab):
    app = open_page(store, "data", role="viewer", tab=tab)
    assert [*app.exception, *app.error, *app.button, *app.file_uploader] == []


def test_an_id_with_no_rows_is_withdrawn_only_on_purpose_and_a_lookalike_is_asked_about(store):
    app = open_page(store, "data", tab="manage")
    control(app, "Their id").set_value("007")
    control(app, "I understand that this cannot be undone").check()
    assert "no rows" in press(app, "Withdraw").error[0].value
    assert store.info("trial").revision == 1
    control(app, "They have no rows yet").check()
    assert press(app, "Withdraw").success

    rows = pd.read_csv(LOG)[:4].assign(participant=["007", "7", "07", "0007"])
    app = upload(open_page(store, "data"), log_csv=csv(rows))
    assert "admit" not in shown(app)
    control(app, 'Who is "7", with 1 row?').set_value("other")
    control(app, 'Who is "07", with 1 row?').set_value("same")
    press(run(app), CONFIRM)
    assert set(store.study("trial").log.participants) & set(rows.participant) == {"7"}
    again = store.load("trial", rows, dry_run=True)
    assert (again.withdrawn, list(again.held_back_ids)) == (2, ["0007"])


def test_the_column_that_dates_a_change_is_set_without_typing(store):
    row = pd.read_csv(LOG)[:1]
    newer = csv(row.assign(outcome=7, edited="2025-05-02 10:00"))
    app = upload(open_page(store, "data"), log_csv=newer)
    control(app, "Last updated").select("edited")
    press(run(app), CONFIRM)
    store.load("trial", row.assign(outcome=5, edited="2025-05-01 10:00"))
    assert store.study("trial").log.outcome[0] == 7

    app = open_page(store, "data", tab="study_file")
    control(app, "Last updated").select(False)
    press(run(app), "Apply")
    assert store.spec("trial").to_toml() == Spec.read(SPEC).to_toml()


def test_the_target_of_enrolment_is_set_and_cleared_without_typing(store):
    for planned, ends in ((60, date(2027, 6, 30)), (None, None)):
        app = open_page(store, "data", tab="study_file")
        control(app, "Participants planned").set_value(planned)
        control(app, "Enrolment ends").set_value(ends)
        press(run(app), "Apply")
        design = store.spec("trial").design
        assert (design.planned_participants, design.enrolment_ends) == (planned, ends)


def test_the_feeds_posts_do_not_bury_a_load(store):
    store.feed("trial", csv(pd.read_csv(LOG)[:1].assign(participant="n")), by="phones")
    app = open_page(store, "data", tab="history")
    assert app.dataframe[0].value["Revision"].tolist() == [1]
    control(app, "List the feed's posts too").set_value(True)
    assert run(app).dataframe[0].value["Who"][0] == "phones"


def spoiled(column, value, rows=slice(3, 3)):
    frame = pd.read_csv(LOG).astype({column: object})
    frame.loc[rows, column] = value
    return frame


@pytest.mark.parametrize(
    ("frame", "named"),
    [
        (spoiled("outcome", "refused"), "Codes for a missing value"),
        (spoiled("day", "Tuesday"), "Day in study"),
        (spoiled("time", "03/04/2025 10:00", slice(None)), "Date order"),
        (spoiled("time", "2025-04-03", slice(None)).drop(columns="decision"), "Decision"),
        (pd.read_csv(LOG).drop(columns="probability"), "Probability of treatment"),
    ],
)
def test_advice_names_a_control_of_the_form(store_path, frame, named):
    app = upload(open_page(store_path, "data"), log_csv=csv(frame))
    control(app, "Which is better").set_value("higher")
    if "probability" not in frame:
        control(app, "Probability of treatment").set_value("")
    text = shown(run(app)).replace("\\", "")
    assert f"“{named}”" in text
    assert control(app, named)
    assert not re.search(r"\[(columns|design|file)]|--[a-z]|study file", text)


def test_rows_that_share_a_time_can_all_be_kept(store_path):
    frame = spoiled("time", "2025-04-03", slice(None)).drop(columns=["decision", "day"])
    app = upload(open_page(store_path, "data"), log_csv=csv(frame))
    control(app, "Which is better").set_value("higher")
    control(app, "Several decisions can share a time").check()
    press(run(app), CONFIRM)
    assert Store(store_path).info("log").rows == len(frame)


def test_advice_on_a_later_upload_names_a_control_that_mends_it(store):
    frame = pd.read_csv(LOG)[:5].assign(participant="new", day="Monday")
    store.load("trial", pd.read_csv(LOG).assign(day=1), mode="replace")
    app = upload(open_page(store, "data"), log_csv=csv(frame))
    assert "“Day in study”" in app.error[0].value
    control(app, "Day in study").select(False)
    assert "5 added" in press(run(app), CONFIRM).success[0].value
