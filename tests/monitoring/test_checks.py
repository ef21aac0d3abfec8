import time
from datetime import UTC, datetime

import numpy as np
import pytest

from jitai_dash.core.errors import SpecError
from jitai_dash.core.finding_text import calendar_day
from jitai_dash.core.spec import Spec
from jitai_dash.monitoring.checks import CHECKS
from jitai_dash.views.findings import extent
from tests.monitoring.logs import DAY, columns, found, only, study_of


def without(table, *names):
    return {name: values for name, values in table.items() if name not in names}


def skipped(study, now=None):
    return {each.code for each in study.check(now).not_checked}


def test_every_check_either_passes_finds_or_says_why_it_did_not_run():
    health = study_of(columns()).check()
    assert health.findings == ()
    assert sorted([*health.passed, *(each.code for each in health.not_checked)]) == sorted(CHECKS)
    assert {"code", "severity", "participant", "message"} <= set(health.to_frame().columns)


def test_a_log_of_actions_and_outcomes_alone_gets_the_checks_that_apply():
    study = study_of(without(columns(), "time", "logged_probability"))
    assert {"stale_data", "miscalibrated", "invalid_probability", "time_order"} <= skipped(study)
    assert {"missing_outcomes", "flat_outcome", "missing_decisions"} <= set(study.check().passed)


def test_stale_data_follows_the_clock_only_while_the_study_runs():
    table = columns()
    assert "stale_data" in skipped(study_of(table))
    assert found(study_of(table), now="2026-04-02 19:00") == []
    assert found(study_of(table), now="2026-04-02 21:00") == [("stale_data", "urgent", None)]
    assert found(study_of(table, snapshot={"finished": True}), now="2026-05-01") == []
    table["time"] += time.time() - 3.02 * DAY - table["time"].max()
    assert "3.0 days" in only(study_of(table, snapshot={"running": True}), "stale_data").message


def test_one_row_from_the_future_does_not_hide_a_dead_feed():
    table = columns()
    table["time"][0, -1] += 400 * DAY
    study = study_of(table)
    assert found(study, now="2026-04-05") == [
        ("stale_data", "urgent", None),
        ("future_time", "watch", "P0"),
    ]
    enrolment = study.enrolment("2026-04-05")
    assert enrolment.newest == datetime(2026, 3, 31, 20, tzinfo=UTC)
    assert (enrolment.active, len(enrolment.dates)) == (0, 30)


def test_now_is_read_in_the_studys_time_zone():
    study = study_of(columns(), design={"time_zone": "Asia/Tokyo"})
    assert study.check("2026-04-01 09:00").now == datetime(2026, 4, 1, tzinfo=UTC)
    with pytest.raises(SpecError, match="not a time"):
        study.check("next week")


def test_a_dead_feed_is_not_everyones_silence():
    table = columns()
    keep = (table["participant"] != 2) | (table["decision"] <= 50)
    study = study_of(table, keep, design={"days_per_participant": 60})
    assert found(study, now="2026-04-10") == [
        ("stale_data", "urgent", None),
        ("silent_participant", "watch", "P2"),
    ]


@pytest.mark.parametrize("design", [{}, {"days_per_participant": 30}])
def test_those_who_finished_are_not_silent_under_staggered_entry(design):
    table = columns(10)
    table["time"] += table["participant"] * 6 * DAY
    keep = table["time"] < table["time"].min() + 65 * DAY
    keep[3, 60:] = False
    assert found(study_of(table, keep, design=design)) == [("silent_participant", "watch", "P3")]


def test_invalid_probabilities_count_only_on_available_rows():
    table = columns()
    table["logged_probability"][1, [4, 9, 20]] = np.nan, 0, 1.5
    table["logged_probability"][2, 5], table["available"][2, 5], table["action"][2, 5] = 0, False, 0
    finding = only(study_of(table), "invalid_probability")
    assert (finding.participant, finding.first_decision, finding.last_decision) == ("P1", 5, 21)
    assert finding.facts == {"rows": 3, "blank": 1, "impossible": 2}


def test_invalid_actions_count_only_on_available_rows():
    table = columns()
    table["action"][1, [4, 9]] = -1
    table["action"][2, 5], table["available"][2, 5] = -1, False
    finding = only(study_of(table), "invalid_action")
    assert (finding.participant, finding.first_decision, finding.last_decision) == ("P1", 5, 10)


def test_limits_have_a_tolerance():
    table = columns()
    table["logged_probability"][:3, 7] = 0.801, 0.199, 0.8011
    study = study_of(table, design={"limits": [0.2, 0.8]})
    assert found(study) == [("probability_out_of_limits", "urgent", "P2")]


def test_excluding_the_rows_settles_a_finding():
    table = columns()
    table["available"][4, 10], table["action"][4, 10] = False, 1
    assert found(study_of(table)) == [("treated_while_unavailable", "urgent", "P4")]
    assert found(study_of({**table, "excluded": ~table["available"]})) == []


def test_a_frozen_probability_is_urgent_while_it_lasts_and_not_on_a_limit():
    table = columns()
    chance = table["logged_probability"]
    chance[0, -30:], chance[1, -29:], chance[2, 50:90], chance[3, :100] = 0.5, 0.5, 0.45, 0.5
    chance[4, -40:] = 0.8
    assert found(study_of(table), "stuck_policy") == [
        ("stuck_policy", "urgent", "P0"),
        ("stuck_policy", "watch", "P2"),
    ]


def test_everyone_freezing_at_once_does_not_pass_for_the_usual():
    table = columns()
    table["logged_probability"][:, 100:] = table["logged_probability"][:, [100]]
    assert len(found(study_of(table), "stuck_policy")) >= 5


def test_a_policy_id_shows_a_freeze_that_changing_contexts_hide():
    table = columns(days=42)
    table["policy"] = (table["decision"] - 1) // 35
    assert found(study_of(table)) == []
    table["policy"][3] = np.minimum(table["policy"][3], 3)
    finding = only(study_of(table), "stuck_policy")
    assert (finding.participant, finding.first_decision) == ("P3", 106)


def test_a_warm_up_or_an_arm_that_never_learns_is_not_stuck():
    table = columns(10)
    table["policy"] = np.maximum((table["decision"] - 70) // 5, 0)
    table["policy"][:5] = 0
    assert found(study_of(table)) == []


def test_an_id_that_only_names_one_of_two_policies_is_not_expected_to_advance():
    table = columns(chance=0.5)
    table["policy"] = table["decision"] // 3 % 2
    table["policy"][0, 50:] = 1
    assert "stuck_policy" in skipped(study_of(table))


def test_a_fallback_is_its_own_finding():
    table = columns()
    table["policy"] = table["decision"].copy()
    table["policy"][1, -40:], table["logged_probability"][1, -40:] = 0, 0.5
    study = study_of(table, design={"fallback_policies": ["v0"]})
    assert found(study) == [("fallback_policy", "watch", "P1")]


def test_a_freeze_shows_in_the_chance_of_the_action_taken_of_three():
    table, random = columns(), np.random.default_rng(1)
    table["action"] = random.integers(0, 3, table["action"].shape)
    table["logged_probability"] = random.uniform(0.3, 0.37, table["action"].shape)
    table["logged_probability"][2, 90:] = np.array([0.32, 0.33, 0.35])[table["action"][2, 90:]]
    design = {"actions": ["a", "b", "c"], "probability_of": "action_taken"}
    assert found(study_of(table, design=design)) == [("stuck_policy", "urgent", "P2")]


def test_the_pinned_are_one_finding_that_names_them():
    table = columns(chance=0.5)
    table["logged_probability"][1, -45:], table["logged_probability"][2, -44:] = 0.55, 0.55
    table["logged_probability"][4] = 0.45
    finding = only(study_of(table, design={"limits": [0.45, 0.55]}), "pinned_at_limit")
    assert (finding.severity, finding.participant, finding.who) == ("info", None, ("P1", "P4"))
    assert "P4" in finding.message
    assert "P4" not in finding.sentence


@pytest.mark.parametrize(("every", "severities"), [(25, []), (15, ["watch"]), (6, ["urgent"])])
def test_the_studys_rate_of_missing_outcomes(every, severities):
    table = columns(20)
    table["outcome"][:, 2::every] = np.nan
    findings = found(study_of(table), "missing_outcomes")
    assert [severity for _, severity, who in findings if who is None] == severities


def test_a_participants_rate_must_pass_by_more_than_chance():
    table = columns(40)
    table["outcome"][0, :10], table["outcome"][1, :20], table["outcome"][2, :40] = (np.nan,) * 3
    assert found(study_of(table)) == [
        ("missing_outcomes", "urgent", "P2"),
        ("missing_outcomes", "watch", "P1"),
    ]
    # The last row's own day, and nothing earlier, is not due.
    assert "40 of the 145 outcomes due" in study_of(table).check().findings[0].message


@pytest.mark.parametrize("lacking", [(), ("time",)])
def test_outcomes_are_not_missing_before_they_are_due(lacking):
    table = columns(30, days=3)
    table["outcome"][:, -5:] = np.nan
    study = study_of(without(table, *lacking), design={"decisions_per_day": 5})
    assert found(study) == []
    assert study.completeness().due == 30 * 10


def test_one_blank_on_the_first_morning_is_no_alarm():
    table = columns(1, days=2)
    table["outcome"][0, 0] = np.nan
    assert found(study_of(table)) == []


def test_missingness_by_action_is_not_fooled_by_who_is_treated_more():
    table, random = columns(40), np.random.default_rng(3)
    chance = table["logged_probability"] = np.where(table["participant"] < 20, 0.8, 0.2)
    table["action"] = (random.random(chance.shape) < chance).astype(np.int8)
    lost = random.random(chance.shape) < 0.05
    confounded = {**table, "outcome": np.where(lost & (chance > 0.5), np.nan, table["outcome"])}
    assert "by action" not in [f.part for f in study_of(confounded).check().findings]
    caused = {**table, "outcome": np.where(lost & (table["action"] == 1), np.nan, table["outcome"])}
    assert "0.0% after no treatment" in only(study_of(caused), "missing_outcomes").message


def test_gaps_in_the_numbering_are_named():
    table = columns()
    keep = (table["participant"] != 1) | ~np.isin(table["decision"], [7, 40, 41, 42])
    finding = only(study_of(table, keep), "missing_decisions")
    assert finding.message == "4 decisions are missing from the numbering: 7, 40 to 42."
    assert (finding.participant, finding.first_decision, finding.last_decision) == ("P1", 7, 42)
    assert extent(finding) == f"Their numbering is unbroken until {calendar_day(finding.since)}."


def test_without_numbers_short_days_count_but_not_the_first_and_last():
    table = columns()
    keep = ~np.isin(table["decision"], [1, 2, 150])
    keep[3, 20:27] = False
    design = {"decisions_per_day": 5}
    finding = only(study_of(without(table, "decision"), keep, design=design), "missing_decisions")
    assert finding.participant == "P3"
    assert finding.message.startswith("7 decisions are missing: 2 days have")


def test_numbers_that_count_the_whole_studys_decisions_are_not_gaps():
    table = columns()
    table["decision"] = table["decision"] * 6 + table["participant"]
    assert found(study_of(table)) == []


def test_a_clock_set_back_is_not_also_a_gap():
    table = columns()
    table["time"][5, 60] -= 2 * DAY
    assert found(study_of(table)) == [("time_order", "watch", "P5")]


def test_a_high_dose_is_unusual_only_given_its_probabilities():
    table = columns(chance=0.3)
    table["logged_probability"][0], table["action"][:2, -35:] = 0.95, 1
    assert found(study_of(table), "unusual_dose") == [("unusual_dose", "watch", "P1")]
    limited = study_of(table, monitoring={"max_weekly_dose": 30})
    assert [who for *_, who in found(limited, "unusual_dose")] == ["P0", "P1"]


def test_a_run_of_zeros_is_judged_by_the_participants_own_habit():
    table, random = columns(), np.random.default_rng(4)
    table["outcome"][1, random.random(150) < 0.9] = 0
    table["outcome"][:2, 100:125], table["outcome"][2, :40] = 0, 7
    assert found(study_of(table)) == [("flat_outcome", "watch", who) for who in ("P0", "P2")]


def test_an_outcome_measured_once_a_day_is_not_flat():
    table = columns(30)
    table["outcome"] = np.repeat(np.random.default_rng(0).poisson(2, (30, 30)), 5, axis=1) * 1.0
    assert found(study_of(table)) == []


def test_a_code_for_missing_is_told_from_a_count_that_happens_to_equal_one():
    table = columns()
    steps = table["outcome"] = np.rint(np.exp(table["outcome"] + 6))
    steps[0, 3], steps[1, 3], steps[2, 3], steps[3, 3] = 999, -1024, 9999, 12_000
    assert found(study_of(table)) == [("outcome_out_of_range", "watch", "P1")]
    ranged = study_of(table, monitoring={"outcome_range": [0, 11_000]})
    assert [who for *_, who in found(ranged)] == ["P1", "P3"]


@pytest.mark.parametrize("frozen", [0.3, np.nan])
def test_a_context_that_freezes_or_vanishes(frozen):
    table = columns()
    table["stress"] = np.repeat(table["stress"][:, ::5], 5, axis=1)
    table["stress"][0] = 1
    assert found(study_of(table)) == []
    table["stress"][4, -40:] = frozen
    assert found(study_of(table)) == [("stuck_context", "watch", "P4")]


def test_yes_or_no_delivery_serves_any_number_of_actions():
    table = without(columns(), "logged_probability")
    table["action"] = table["decision"] % 3
    table["delivered"] = np.minimum(table["action"], 1)
    table["delivered"][0, 0], table["delivered"][2, 1] = -1, 0
    study = study_of(table, design={"actions": ["a", "b", "c"]})
    assert found(study) == [("delivery_mismatch", "watch", "P2")]


def test_thresholds_that_contradict_each_other_are_refused():
    with pytest.raises(SpecError, match="missing_watch must not be above"):
        Spec.read({"monitoring": {"missing_watch": 0.3}})
