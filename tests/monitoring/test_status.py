"""Participants' status: how its sources combine, what respects it, and who needs a call."""

import csv
import io
from contextlib import nullcontext
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from jitai_dash import make_report
from jitai_dash.api.store import Store
from jitai_dash.core.errors import JitaiError
from jitai_dash.core.snapshot import StatusEntry, StatusSpan
from jitai_dash.monitoring.status import Away, combined
from tests.dashboard import control, open_page, shown
from tests.monitoring.logs import DAY, START, columns, found, log_of, only, study_of
from tests.support import case, run, run_json


def day(number):
    """Day 1 is the first of `columns`."""
    return date(2026, 3, 1) + timedelta(days=number)


def span(status, start, end=None, reason="", source="entered"):
    return StatusSpan(status, day(start), end and day(end), reason, source)


def entered(*statuses):
    written = datetime(2026, 3, 1, tzinfo=UTC)
    entries = (StatusEntry(who, span(*said), 0, written, "") for who, *said in statuses)
    return {"statuses": tuple(entries)}


def morning(number):
    return f"{day(number)} 07:00"


@pytest.mark.parametrize(
    ("table", "entries", "stands"),
    [
        ([("left", 20)], [("paused", 5)], [("paused", 5, 19), ("left", 20, None)]),
        ([("left", 20)], [("active", 5)], [("left", 20, None)]),
        ([("left", 20)], [("active", 20)], []),
        ([("left", 20)], [("active", 25)], [("left", 20, 24)]),
        ([("left", 20)], [("completed", 10)], [("completed", 10, None)]),
        ([("paused", 10, 15)], [("left", 5)], [("left", 5, None)]),
        ([("paused", 10, 15)], [("active", 13)], [("paused", 10, 12)]),
        ([("paused", 10, 15)], [("paused", 14, 18)], [("paused", 10, 18)]),
        ([("paused", 10, 30), ("left", 20)], [], [("paused", 10, 19), ("left", 20, None)]),
        ([("paused", 15, 10)], [], []),
        ([], [("left", 9), ("paused", 5, 12)], [("paused", 5, 8), ("left", 9, None)]),
        ([], [("left", 9), ("active", 1), ("left", 12)], [("left", 12, None)]),
    ],
)
def test_how_the_table_and_the_entries_combine(table, entries, stands):
    table = [replace(span(*each), source="table") for each in table]
    result = combined(table, [span(*each) for each in entries])
    assert [(s.status, s.start, s.end) for s in result] == [
        (status, day(start), end and day(end)) for status, start, end in stands
    ]


def test_days_away_are_counted_as_by_going_through_the_calendar():
    random, log = np.random.default_rng(0), log_of(columns(5, days=1))
    for _ in range(30):
        spans = {
            name: combined(
                [],
                [
                    span(("paused", "active", "left")[kind], start, None if kind else start + days)
                    for kind, start, days in random.integers([0, 1, 0], [3, 40, 9], (3, 3)).tolist()
                ],
            )
            for name in log.participants[::2]
        }
        first, last = sorted(random.integers(0, 50, 2).tolist())
        dates = [day(number) for number in range(first, last + 1)]
        expected = [
            sum(any(each.covers(on) for each in spans.get(name, ())) for on in dates)
            for name in log.participants
        ]
        ends = (START / DAY - 1 + end for end in (first, last))
        assert Away.of(log, spans).days(np.arange(5), *ends).tolist() == expected


def stopping(**after):
    table = columns(8)
    keep = np.ones_like(table["available"])
    for name, days in after.items():
        keep[int(name[1:]), 5 * days :] = False
    return table, keep


def test_nobody_is_silent_while_away_and_the_wait_starts_again_after_a_pause():
    table, keep = stopping(P1=20, P2=19, P3=18)
    statuses = entered(("P1", "paused", 21, 29), ("P2", "left", 25))
    design = {"days_per_participant": 60}
    study = study_of(table, keep, statuses, design=design)

    def silent(number):
        return [who for _, _, who in found(study, "silent_participant", morning(number))]

    assert silent(24) == ["P2", "P3"]
    assert silent(31) == ["P3"]
    assert study.enrolment(morning(31)).active == 5
    study = study_of(table, keep, entered(("P1", "paused", 21, 26)), design=design)
    assert (silent(29), silent(30)) == (["P2", "P3"], ["P1", "P2", "P3"])


def test_those_who_send_data_are_counted_among_the_active():
    table, keep = stopping(P1=20, P2=28, P3=28)
    study = study_of(table, keep, entered(("P3", "left", 29)), design={"days_per_participant": 30})
    everyone, now = study.participation(morning(30)), study.enrolment(morning(30))
    assert everyone.counts["active"] == now.expected == 7
    # The next day five have completed, though their rows are fresh. P2's last is under 3 days old.
    later = study.enrolment(morning(31))
    assert (now.active, later.active, later.expected) == (6, 1, 2)


def test_data_are_not_stale_while_everyone_is_away():
    everyone = [(f"P{number}", "paused", 31, 40) for number in range(6)]
    study = study_of(columns(), None, entered(*everyone))
    assert found(study, "stale_data", morning(38)) == found(study, "stale_data", morning(42)) == []
    assert found(study, "stale_data", morning(43))
    assert found(study_of(columns(), None, entered(*everyone[1:])), "stale_data", morning(38))


@pytest.mark.parametrize(
    ("column", "value", "code"),
    [
        ("outcome", np.nan, "missing_outcomes"),
        ("outcome", 0.0, "flat_outcome"),
        ("stress", 1.0, "stuck_context"),
        ("available", False, "low_availability"),
    ],
)
def test_a_tracker_left_at_home_is_no_fault_and_changes_no_effect(column, value, code):
    table = columns()
    table[column][2, 100:] = value
    table["action"][~table["available"]] = 0
    plain, paused = study_of(table), study_of(table, None, entered(("P2", "paused", 21)))
    assert "P2" in [who for *_, who in found(plain, code)]
    assert found(paused) == [("randomised_while_away", "watch", "P2")] * (column != "available")
    assert paused.effects().estimates == plain.effects().estimates


@pytest.mark.parametrize("numbered", [True, False])
def test_only_the_gaps_inside_a_pause_are_excused(numbered):
    table = {name: each for name, each in columns().items() if numbered or name != "decision"}
    keep = np.ones((6, 150), dtype=bool)
    keep[1:3, 50:75] = keep[1, 102:104] = False
    statuses = entered(("P1", "paused", 11, 15), ("P2", "paused", 11, 15))
    study = study_of(table, keep, statuses, design={"decisions_per_day": 5})
    finding = only(study, "missing_decisions")
    assert (finding.participant, finding.facts["lost"]) == ("P1", 2)


def test_completeness_and_dose_leave_out_the_days_away_and_count_them():
    table = columns()
    table["outcome"][0, 50:75] = np.nan
    study = study_of(table, None, entered(("P0", "paused", 11, 15)))
    complete, dose, away = study.completeness(), study.dose(), table["action"][0, 50:75].sum()
    assert (complete.decisions, complete.away, complete.missing) == (875, 25, 0)
    assert (dose.treatments, dose.while_away) == (table["action"].sum(), away)
    assert dose.mean == pytest.approx((table["action"].sum() - away) / 175)
    assert study.dose("P0").mean == pytest.approx((table["action"][0].sum() - away) / 25)
    assert sum(study.missing_by_action().missing) == 25
    finding = only(study, "randomised_while_away")
    assert (finding.first_decision, finding.last_decision) == (56, 70)


def test_heartsteps_calls_nobody_silent_and_adds_up_after_a_withdrawal(store_path):
    folder, store = case("heartsteps"), Store(store_path)
    store.load("hs", folder / "log.csv", folder / "plan.toml")
    assert "24" in [who for *_, who in found(store.study("hs"), "silent_participant")]
    store.load("hs", folder / "participants.csv", table="participants")
    study = store.study("hs")
    assert found(study, "silent_participant") == []
    for now in ("2015-08-20", "2015-10-20", "2015-11-10", "2016-01-05", "2016-01-25"):
        assert not {"1", "6", "13", "14", "24", "31"} & {
            w for *_, w in found(study, "silent_participant", now)
        }
    assert [who for *_, who in found(study, "stuck_context")] == ["1", "13", "29"]
    assert study.participation().counts == {"active": 33, "paused": 0, "left": 4, "completed": 0}
    store.withdraw("hs", "22")
    after = store.study("hs").participation()
    assert (len(after.people), after.withdrawn, after.counts["left"]) == (36, 1, 3)


@pytest.fixture
def store(store_path):
    """A running trial: "=P1" and P2 fell silent, P8 never began, and P9 has not enrolled."""
    table, keep = stopping(P1=20, P2=24)
    frame = pd.DataFrame({name: values[keep] for name, values in table.items()})
    today = datetime.now(UTC).date()
    frame["time"] += (today - day(31)).days * DAY
    ids = [f"P{number}".replace("P1", "=P1") for number in range(10)]
    frame["participant"] = np.array(ids)[frame["participant"]]
    spec = {
        "design": {"days_per_participant": 60},
        "participants": {"enrolled": "joined", "left": "gone", "baseline": ["age"]},
        "tables": {"steps": {"time": "time"}},
    }
    store = Store(store_path)
    store.load("trial", frame.rename(columns={"logged_probability": "probability"}), spec)
    joined = [str(today - timedelta(days=30))] * 8 + [str(today - timedelta(days=4)), ""]
    people = pd.DataFrame({"participant": ids, "joined": joined, "gone": "", "age": range(40, 50)})
    store.load("trial", people, table="participants")
    store.load(
        "trial", frame[["participant", "time"]].assign(count=7, device="mine"), table="steps"
    )
    return store


def calls(store):
    return [(c.participant, c.causes[0].code) for c in store.study("trial").work_list().calls]


def ago(days):
    return str(datetime.now(UTC).date() - timedelta(days=days))


def test_a_status_is_a_revision_that_is_exported_undone_and_erased(store, tmp_path):
    silent = [("=P1", "silent_participant"), ("P2", "silent_participant")]
    assert calls(store) == [*silent, ("P8", "not_started")]
    store.load(
        "trial", pd.DataFrame({"participant": ["P10"], "joined": [ago(2)]}), table="participants"
    )
    later = store.study("trial").work_list(f"{ago(-5)} 09:00")
    assert "P10" not in [call.participant for call in later.calls]
    store.undo("trial")
    listed = list(csv.reader(io.StringIO(run(store.path, "calls", "trial", "--csv"))))
    assert listed[1][:4] == ["'=P1", "active", "Silent participant", ago(11)]
    said = run(store.path, "status", "trial", "P8", "left", "--reason", "=no time", "--by", "Ada")
    assert "P8: left on" in said
    store.set_status("trial", "P2", "paused", start=ago(20))
    assert calls(store) == [("P2", "randomised_while_away"), silent[0]]
    store.undo("trial")
    store.set_blinded("trial")
    assert [c["participant"] for c in run_json(store.path, "calls", "trial")["calls"]] == [
        "=P1",
        "P2",
    ]
    store.export("trial", tmp_path / "statuses.csv", table="statuses")
    assert (
        f'"P8","left","{ago(0)}","","\'=no time","Ada"' in (tmp_path / "statuses.csv").read_text()
    )
    for name in ("P8", "P9"):
        store.withdraw("trial", name)
    everyone = store.study("trial").participation()
    assert (len(everyone.people), everyone.withdrawn, everyone.withdrawn_without_rows) == (8, 1, 1)
    assert store.study("trial", 1).participation().withdrawn == 0
    assert b"no time" not in store.path.read_bytes()


def test_a_status_that_must_be_a_slip_is_refused(store):
    made = store.set_status("trial", "P2", "left")
    for who, status, given, why in [
        ("P9", "left", {}, "no participant"),
        ("P0", "gone", {}, "no status"),
        ("P0", "left", {"end": ago(0)}, "Only a pause"),
        ("P0", "paused", {"end": ago(1)}, "before it starts"),
        ("P0", "paused", {"start": "4 March"}, "not a date"),
        ("P0", "left", {"start": ago(365)}, "enrolled on"),
        ("P0", "left", {"reason": "long " * 20}, "60 characters"),
        ("P2", "paused", {}, "would change nothing"),
    ]:
        with pytest.raises(JitaiError, match=why):
            store.set_status("trial", who, status, **given)
    assert store.info("trial").revision == made


def test_a_later_export_still_counts_and_a_forgotten_pause_comes_up(store):
    store.set_status("trial", "=P1", "paused", start=ago(11))
    assert "=P1" not in dict(calls(store))
    later = store.study("trial").work_list(f"{ago(-3)} 09:00").calls
    assert later[0].causes[0].sentence == "They have been paused for 14 days, with no end date."
    gone = pd.DataFrame({"participant": ["=P1"], "gone": [ago(2)]})
    store.load("trial", gone, table="participants")
    assert store.study("trial").participation().counts["left"] == 1


def test_a_silence_that_was_dealt_with_comes_back_after_a_week(store):
    for call in store.study("trial").work_list().calls:
        [cause] = call.causes
        store.add_note("trial", cause.code, call.participant, "resolved", "Spoke.", cause.evidence)
    study = store.study("trial")
    listed = [[c.participant for c in study.work_list(ago(-n)).calls] for n in (0, 6, 7)]
    assert listed == [[], [], ["=P1", "P2", "P8"]]


def test_dates_exclude_the_decisions_that_were_made_on_them(store):
    run(
        store.path, "exclude", "trial", "P0", "--reason", "Lent", "--from", ago(29), "--to", ago(28)
    )
    [made] = store.study("trial").snapshot.exclusions
    assert (made.first_decision, made.last_decision) == (6, 15)
    with pytest.raises(JitaiError, match="no decision on those dates"):
        store.exclude_dates("trial", "P2", "Lent", start=ago(2))


def press(page, label, place=0):
    page = [button for button in page.button if button.label == label][place].click().run()
    assert not page.exception
    return shown(page)


def test_a_coordinator_notes_a_call_and_records_a_status_and_nobody_moves(store):
    page = open_page(store, "overview", "trial")
    assert "3 people need a call today" in shown(page)
    assert 'updated, in the table "steps".' in shown(page)
    page.text_area[0].input("Left a message.")
    assert "2 people need a call today" in press(page, "Try again")
    page.radio[2].set_value("left")
    page.text_input[2].input("illness")
    said = press(page, "Record the status", 2)
    assert "Participant P2\\: left on" in said
    assert said.index("Left a message.") < said.index("No call needed") < said.index("Not started")
    assert calls(store) == [("P8", "not_started"), ("=P1", "silent_participant")]
    assert not open_page(store, "overview", "trial", role="viewer").text_area

    store.set_status("trial", "=P1", "paused")
    page = open_page(store, "participants", "trial", view="person", tab="notes")
    control(page, "Participant").select("=P1").run()
    assert "Cleared" in shown(page)
    assert "Left a message." in shown(page)
    assert "Silent participant.**" in press(page, "Take back")


def test_under_blinding_an_editor_has_the_list_with_only_the_notes_written_blind(store):
    store.add_note("trial", "contact", "P2", "acknowledged", "The prompts help her.", {})
    store.set_blinded("trial")
    page = open_page(store, "blinded", "trial")
    page.text_area[0].input("No answer.")
    said = press(page, "Try again")
    assert "No answer." in said
    assert "A note that blinding hides." in said
    assert "prompts" not in said + run(store.path, "calls", "trial", "--json")
    assert "P2" not in shown(open_page(store, "blinded", "trial", role="blinded"))


@pytest.mark.parametrize(("reads", "tells"), [("action", True), ("stress", False)])
def test_availability_that_follows_the_dose_is_kept_from_blinded_readers(store, reads, tells):
    derive = {"before": {"value": reads, "decisions": -1}, "rested": "coalesce(before, 0) < 1"}
    spec = store.spec("trial").changed("derive", **derive).changed("columns", available="rested")
    store.set_spec("trial", spec)
    store.set_blinded("trial")
    study = store.study("trial")
    withheld = {each.code for each in study.check().not_checked if "effect" in each.reason}
    assert ("low_availability" in withheld, "missing_outcomes" in withheld) == (tells, tells)
    with pytest.raises(JitaiError, match="blinded") if tells else nullcontext():
        study.completeness()


@pytest.mark.parametrize(("role", "free_text"), [("editor", True), ("viewer", False)])
def test_one_persons_rows_and_other_data(store, role, free_text):
    said = {}
    for tab in ("rows", "data"):
        page = open_page(store, "participants", "trial", role, view="person", tab=tab)
        said[tab] = shown(control(page, "Participant").select("P2").run())
    assert f"119,120,{ago(7)} 20:00:00,24,True" in said["rows"]
    assert "age,42,at baseline" in said["data"]
    assert ("mine" in said["data"]) == free_text


def test_every_page_counts_the_same_people(store):
    store.set_status("trial", "P3", "left", start=ago(0))
    study = store.study("trial")
    everyone, roster, flow = study.participation(), study.roster().people, study.consort()
    assert [each.participant for each in roster] == everyone.ids
    assert len(roster) == flow.enrolled == 9
    active = flow.started.counts["active"] + flow.not_started.counts["active"]
    assert sum(each.status == "active" for each in roster) == active == 8
    assert (study.enrolment().active, study.enrolment().expected) == (5, 8)
    assert make_report(study, sections=[]).marks == ("Closed session: shows interim results",)
    assert make_report(study, blinded=True).marks == ()
