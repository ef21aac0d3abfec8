"""Whether something is wrong now, since when, and for whom."""

from datetime import UTC, date, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jitai_dash.monitoring.checks import check_health
from jitai_dash.monitoring.surges import worst_surge
from jitai_dash.monitoring.trial import Trial
from jitai_dash.study import Study
from tests.monitoring.logs import DAY, START, columns, found, only, study_of
from tests.support import case

CASES = Path(__file__).parent / "cases"


def rows_of(name):
    return pd.read_csv(CASES / name / "log.csv")


def example(name, rows=None):
    return Study.from_frame(rows_of(name) if rows is None else rows, CASES / name / "study.toml")


def test_targeting_behind_a_constant_probability_is_urgent_and_names_its_column():
    study = example("constant-probability-hides-targeting")
    [finding] = study.urgent_findings("effects")
    assert (finding.code, finding.part) == ("imbalance", "x")
    rows = rows_of("constant-probability-hides-targeting")
    assert finding.facts["high_share"] == pytest.approx(rows.action[rows.x > rows.x.mean()].mean())
    assert "measured after the decision" in finding.message


def test_targeting_of_one_level_of_a_text_column():
    rows, random = rows_of("constant-probability-hides-targeting"), np.random.default_rng(0)
    rows["x"] = random.choice(["car", "home", "work"], len(rows))
    rows["action"] = (random.random(len(rows)) < 0.5).astype(int)
    assert found(example("constant-probability-hides-targeting", rows)) == []
    chance = rows.x.map({"car": 0.4, "home": 0.95, "work": 0.15})
    rows["action"] = (random.random(len(rows)) < chance).astype(int)
    finding = only(example("constant-probability-hides-targeting", rows), "imbalance")
    assert 'where that value was "home"' in finding.message


def test_an_imbalance_never_spells_out_an_id():
    rows = rows_of("constant-probability-hides-targeting")
    rows["action"] = (rows.participant < "p4").astype(int)
    study = Study.from_frame(rows, {"effects": {"controls": ["participant"]}})
    assert {finding.code for finding in study.check().urgent} == {"miscalibrated"}


def test_targeting_of_one_participant_is_theirs():
    table = columns(40, chance=0.5)
    chance = np.where(table["stress"][3] > 0, 0.9, 0.1)
    table["action"][3] = np.random.default_rng(0).random(150) < chance
    assert found(study_of(table), "imbalance") == [("imbalance", "urgent", "P3")]


def test_targeting_that_begins_late_is_dated_and_a_logged_dependence_is_no_fault():
    table, random = columns(12, days=200), np.random.default_rng(5)
    chance = table["logged_probability"] = np.where(table["stress"] > 0, 0.8, 0.2)
    table["action"] = (random.random(chance.shape) < chance).astype(np.int8)
    assert found(study_of(table), "imbalance") == []
    table["logged_probability"][:, -50:] = 0.5
    since = only(study_of(table), "imbalance").since.timestamp()
    assert abs(since - table["time"][0, -50]) <= DAY


@pytest.mark.parametrize(("controls", "severity"), [([], "watch"), (["@mean_outcome"], "urgent")])
def test_shifted_outcomes_are_urgent_only_where_a_history_control_uses_them(controls, severity):
    table = columns(12)
    table["outcome"] = np.roll(table["outcome"] + table["action"], -1, axis=1)
    findings = study_of(table, effects={"controls": controls}).check().findings
    assert [f.severity for f in findings if f.kind == "outcome_imbalance"] == [severity]


@pytest.mark.parametrize("days", [90, 900])
def test_five_days_without_outcomes_are_one_urgent_finding_from_their_first_day(days):
    table = columns(12, days)
    table["outcome"][:, -25:] = np.nan
    [finding] = study_of(table).check().findings
    assert (finding.kind, finding.severity, finding.participant) == ("outage", "urgent", None)
    assert finding.since.timestamp() == table["time"][0, -25]


def test_an_outage_shows_without_times_too():
    table = columns(12, 200)
    table["outcome"][:, -25:] = np.nan
    del table["time"]
    finding = only(study_of(table), "missing_outcomes")
    assert (finding.severity, finding.first_decision) == ("urgent", 976)


def test_an_outage_that_has_ended_is_no_longer_urgent():
    table = columns(12, 200)
    table["outcome"][:, 500:525] = np.nan
    finding = only(study_of(table), "missing_outcomes")
    assert (finding.severity, finding.first_decision, finding.last_decision) == ("watch", 501, 525)


def test_an_outage_of_a_few_is_theirs():
    table = columns(12, 200)
    table["outcome"][:4, -25:] = np.nan
    assert found(study_of(table)) == [("missing_outcomes", "urgent", f"P{i}") for i in range(4)]


def test_a_share_that_was_always_high_is_no_outage():
    table = columns(12, 60)
    table["outcome"][np.random.default_rng(0).random((12, 300)) < 0.3] = np.nan
    assert {f.kind for f in study_of(table).check().findings} == {"missing_outcomes"}


@given(st.lists(st.booleans(), min_size=1, max_size=30))
def test_the_worst_surge_is_the_best_of_all_stretches(events):
    scores = np.where(events, np.log(0.9 / 0.05), np.log(0.1 / 0.95))
    best = max(scores[a:b].sum() for b in range(len(events) + 1) for a in range(b + 1))
    surge = worst_surge(np.array(events), 0.05, [0.9], 0)
    assert (scores[surge].sum() if surge else 0) == pytest.approx(best)


@pytest.mark.parametrize("unavailable", [0, np.nan])
def test_nobody_available_for_two_weeks(unavailable):
    rows = rows_of("availability-collapse")
    rows["available"] = rows.available.where(rows.available == 1, unavailable)
    finding = only(example("availability-collapse", rows), "low_availability")
    assert (finding.severity, finding.participant) == ("urgent", None)
    assert finding.since.date() == date(2024, 4, 8)


@pytest.mark.parametrize("start", [0, 100])
def test_one_person_unavailable(start):
    table = columns()
    table["available"][2, start:], table["action"][2, start:] = False, 0
    assert found(study_of(table)) == [("low_availability", "watch", "P2")]
    assert only(study_of(table), "low_availability").first_decision == start + 1


def test_weekends_off_are_no_collapse():
    table = columns(20, days=28)
    table["available"] = (table["decision"] - 1) // 5 % 7 < 5
    table["action"] *= table["available"]
    assert found(study_of(table)) == []


def test_a_control_that_was_never_logged_names_its_participant():
    finding = only(example("context-never-logged"), "missing_context")
    assert (finding.participant, finding.part, finding.facts["rows"]) == ("p2", "x", 42)


def test_a_control_that_nobody_has_is_one_finding():
    table = columns()
    table["stress"][:] = np.nan
    assert found(study_of(table)) == [("missing_context", "watch", None)]


@pytest.mark.parametrize(("now", "severity"), [(None, "watch"), ("2024-04-21 12:00", "urgent")])
def test_five_of_eight_stop_on_one_date(now, severity):
    [finding] = example("most-stop-on-one-day").check(now).findings
    assert (finding.code, finding.severity) == ("stopped_together", severity)
    assert (finding.who, finding.since.day) == (("p1", "p2", "p3", "p4", "p5"), 10)


def test_a_cohort_that_finishes_together_has_not_stopped_early():
    table = columns(10)
    table["time"][5:] += 20 * DAY
    assert found(study_of(table, table["time"] < START + 40 * DAY), now="2026-04-11") == []


@pytest.mark.parametrize("now", [None, "2024-04-30 12:00"])
def test_those_who_finished_a_shorter_stay_are_not_silent(now):
    assert found(example("finished-called-silent"), now=now) == []


def test_what_is_said_of_the_others_stays_is_true_and_nobody_is_contacted_after_the_end():
    table = columns(8)
    keep = table["decision"] <= np.array([[50], [55], *[[150]] * 6])
    ended, running = (study_of(table, keep).check(now).findings[0] for now in (None, "2026-04-01"))
    assert "after 10 days in the study, and 6 of the 7 others stayed at least 3" in ended.message
    assert ("Contact" in ended.advice, "Contact" in running.advice) == (False, True)


def test_heartsteps_is_never_urgent_on_any_morning_and_nobody_is_contacted():
    folder = case("heartsteps")
    study = Study.from_frame(pd.read_csv(folder / "log.csv"), folder / "study.toml")
    assert not any("Contact" in finding.advice for finding in study.check().findings)
    log = study.log
    for now in np.arange(np.nanmin(log.time) + DAY, np.nanmax(log.time), DAY):
        health = check_health(Trial(log.take(log.time <= now), now, running=True))
        assert health.urgent == (), datetime.fromtimestamp(now, UTC)


@pytest.mark.parametrize("who", [["p2"], ["p1", "p2", "p3", "p4", "p5", "p6", "p7"]])
def test_decisions_written_twice_with_time_as_the_key(who):
    rows = rows_of("context-never-logged").drop(columns=["decision", "x"])
    rows["time"] = pd.to_datetime(rows.time)
    again = rows[rows.participant.isin(who) & (rows.study_day > 10)]
    twice = pd.concat([rows, again.assign(time=again.time + pd.Timedelta("4ms"))])
    study = Study.from_frame(twice, {"design": {"decisions_per_day": 3}})
    finding = only(study, "repeated_decision")
    assert (list(finding.who or [finding.participant]), finding.facts["rows"]) == (who, len(again))
    assert (finding.severity, finding.since.day) == ("urgent", 11)


@pytest.mark.parametrize("mean_gap", [1, 60, 3600])
def test_decisions_that_events_trigger_may_be_close(mean_gap):
    table = columns(days=200)
    table["time"] = START + np.random.default_rng(1).exponential(mean_gap, (6, 1000)).cumsum(axis=1)
    assert found(study_of(table), "repeated_decision") == []


@pytest.mark.parametrize("frozen", [10, np.nan])
def test_a_day_column_that_stops_is_found_and_does_not_swell_the_dose(frozen):
    table = columns()
    table["day"] = (table["decision"] - 1) // 5 + 1.0
    doses = list(study_of(table).roster().to_frame().dose_7)
    table["day"][1, 45:] = frozen
    assert found(study_of(table)) == [("stuck_day", "watch", "P1")]
    assert list(study_of(table).roster().to_frame().dose_7) == doses


def test_a_day_column_may_skip_a_pause():
    table = columns()
    table["day"] = (table["decision"] - 1) // 5 + 1.0
    table["time"][1, 47:] += 9 * DAY
    assert found(study_of(table), "stuck_day") == []


def test_an_outcome_that_is_constant_within_participants_is_one_finding():
    table = columns(50)
    table["outcome"] = table["participant"] * 1.5
    assert found(study_of(table)) == [("constant_outcome", "urgent", None)]
    assert found(study_of(table, table["decision"] <= 5)) == []


def test_outcomes_that_are_in_count_as_arrived_before_they_are_due():
    table = columns(days=1)
    complete = study_of(table).completeness()
    assert (complete.due, complete.arrived, complete.complete) == (0, 30, 1)
    study = study_of(columns())
    assert study.completeness().arrived == study.effects().rows_used == 900


def test_a_table_that_is_behind_is_said_and_is_no_missing_context():
    rows = rows_of("finished-called-silent").drop(columns="outcome")
    steps = rows[rows.study_day <= 3][["participant", "time"]].assign(count=rows.x)
    window = {"table": "steps", "sum": "count"}
    spec = {
        "columns": {"outcome": "after", "context": ["x", "before"]},
        "tables": {"steps": {"participant": "participant", "time": "time"}},
        "derive": {
            "after": window | {"from": "0min", "to": "30min"},
            "before": window | {"from": "-2d", "to": "0min"},
            "unused": "nullif(x, x)",
        },
    }
    [finding] = Study.from_frame(rows, spec, tables={"steps": steps}).check().findings
    assert finding.facts["awaited"] == finding.facts["missing"]
    assert "has not caught up" in finding.message
