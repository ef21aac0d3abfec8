"""The board's pack: flow, accrual, retention and events, and what the open report keeps back."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.duration.survfunc import SurvfuncRight

from jitai_dash import Store, Study, make_report
from jitai_dash.core.snapshot import Exclusion
from jitai_dash.monitoring.accrual import project
from jitai_dash.monitoring.retention import kaplan_meier
from jitai_dash.views import view
from jitai_dash.views.blocks import Table
from tests.reports.trials import SPEC, adaptive_trial, text_of
from tests.support import case, run_json

START = date(2024, 1, 1)
PEOPLE = {"id": "id", "enrolled": "joined", "left": "left", "reason": "why"}


def day(number):
    return None if number is None else START + timedelta(days=number)


def trial(stays, design=None, **tables):
    """Each stay is an id, the days of joining, of the last row and of leaving, and a reason."""
    rows = [
        {"participant": who, "time": f"{day(n)} 09:00", "action": n % 2, "outcome": n % 5}
        for who, joined, last, *_ in stays
        if last is not None
        for n in range(joined, last + 1)
    ]
    people = [(who, day(joined), day(left), why) for who, joined, _, left, why in stays]
    spec = {"design": {"probability": 0.5, **(design or {})}, "participants": PEOPLE}
    spec["tables"] = {name: {"count_by": [*each.columns[2:]]} for name, each in tables.items()}
    tables["participants"] = pd.DataFrame(people, columns=["id", "joined", "left", "why"])
    return pd.DataFrame(rows).assign(available=1), spec, tables


def study_of(*args, **more):
    log, spec, tables = trial(*args, **more)
    return Study.from_frame(log, spec, tables=tables)


def table_of(result):
    return next(block for block in view(result) if isinstance(block, Table))


STAYS = [
    ("ann", 0, 27, None, ""),
    ("bea", 0, 9, 10, "Moved away"),
    ("cyd", 0, 16, 17, "moved  away"),
    ("dee", 0, 5, None, ""),
    ("eve", 21, 27, None, ""),
    ("fay", 2, None, 3, "fell out with ann"),
    ("gus", 25, None, None, ""),
    ("screened", None, None, None, ""),
]


def test_the_flow_accounts_for_everyone(store_path):
    log, spec, tables = trial(STAYS)
    log.loc[log["participant"] == "eve", "action"] = None
    store = Store(store_path)
    store.load("trial", log, spec)
    store.load("trial", tables["participants"], table="participants")
    store.exclude("trial", Exclusion("dee", "her sister has the phone"))
    store.withdraw("trial", "gus")
    store.withdraw("trial", "cyd")
    study = store.study("trial")
    assert table_of(study.consort()).cells == [
        ["Enrolled", "7"],
        ["Had no decision point", "2"],
        ["\u2003Withdrew, data erased", "1"],
        ["\u2003Left", "1"],
        ["\u2003\u2003Fell out with […]", "1"],
        ["Had a decision point", "5"],
        ["\u2003Did not leave", "3"],
        ["\u2003Withdrew, data erased", "1"],
        ["\u2003Left", "1"],
        ["\u2003\u2003Moved away", "1"],
        ["Not analysed", "3"],
        ["\u2003Withdrew, data erased", "1"],
        ["\u2003Excluded by an investigator", "1"],
        ["\u2003No usable row", "1"],
        ["In the primary analysis", "2"],
    ]
    assert study.effects().participants == 2
    assert make_report(study, sections=[]).record["counts"]["withdrawn"] == 2
    store.set_blinded("trial", True)
    flow = run_json(store_path, "consort", "trial", "--no-blinded")
    assert (flow["with_outcome"], flow["analysed"]) == (3, None)


def test_heartsteps_adds_up_to_37_before_and_after_a_withdrawal(store_path):
    folder, store = case("heartsteps"), Store(store_path)
    store.load("steps", folder / "log.csv", folder / "plan.toml")
    store.load("steps", folder / "participants.csv", table="participants")
    before = store.study("steps").consort()
    assert (before.enrolled, before.analysed) == (37, 37)
    assert before.started.counts == {"active": 33, "left": 4}
    store.withdraw("steps", "22")
    after = store.study("steps").consort()
    assert (after.enrolled, after.withdrawn, after.analysed) == (37, 1, 36)
    assert after.started.counts == {"active": 33, "left": 3}


def test_retention_by_hand():
    """Eve and Gus came late and are no drop-outs. Dee went silent, and nobody recorded it."""
    weeks = study_of(STAYS).retention().to_frame()
    assert list(weeks["at_risk"]) == [7, 4, 3, 2]
    assert list(weeks["left"]) == [1, 1, 1, 0]
    np.testing.assert_allclose(weeks["retained"], np.cumprod([6 / 7, 3 / 4, 2 / 3, 1]))
    assert list(weeks["expected"]) == [5, 3, 2, 2]
    assert list(weeks["logged"]) == [5, 2, 1, 1]
    assert study_of(STAYS).consort().started.reasons == {"Moved away": 2}
    earlier = study_of(STAYS).retention(now=str(day(12)))
    assert (earlier.participants, earlier.left, len(earlier.weeks)) == (5, 2, 2)


@pytest.mark.parametrize("seed", range(3))
def test_kaplan_meier_agrees_with_statsmodels(seed):
    random = np.random.default_rng(seed)
    days, left = random.integers(0, 80, 60), random.random(60) < 0.5
    *_, retained, lower, upper = kaplan_meier(days, left, 9)
    theirs = SurvfuncRight(days, left)
    last = np.searchsorted(theirs.surv_times, 7 * np.arange(2, 10) - 1, side="right") - 1
    share, error = theirs.surv_prob[last], theirs.surv_prob_se[last]
    np.testing.assert_allclose(retained[1:], share)
    reach = stats.norm.ppf(0.975) * error / (share * -np.log(share))
    np.testing.assert_allclose([lower[1:], upper[1:]], share ** np.exp([reach, -reach]))


def test_accrual_counts_to_the_cut_off_and_needs_evidence_to_project():
    design = {"planned_participants": 20, "enrolment_ends": str(day(55))}
    result = study_of(STAYS, design).accrual()
    assert (result.as_of, result.enrolled, result.totals[day(2)]) == (day(27), 7, 5)
    assert result.projection.per_week == pytest.approx(7 * 3 / 27)
    assert result.projection.needed_per_week == pytest.approx(13 / 4)
    assert result.projection.chance_in_time == pytest.approx(stats.nbinom.sf(12, 3.5, 27 / 55))
    early = study_of(STAYS, design).accrual(now=str(day(22)))
    assert (early.enrolled, early.later, early.projection) == (6, 1, None)
    assert study_of(STAYS, {"planned_participants": 7}).accrual().projection is None


@pytest.mark.parametrize(("per_day", "seen"), [(0.3, 30), (0.5, 90)])
def test_the_projected_end_covers_as_promised(per_day, seen):
    random, hits, alarms = np.random.default_rng(1), [], []
    for _ in range(600):
        days = np.ceil(np.cumsum([0, *random.exponential(1 / per_day, 99)])).astype(int).tolist()
        dates = [day(n) for n in days if n <= seen]
        if found := project(dates, day(seen), 100 - len(dates)):
            hits.append(found.earliest <= day(days[-1]) <= (found.latest or date.max))
            alarms.append(found.recent is not None)
    assert 0.86 < np.mean(hits) < 0.94
    assert np.mean(alarms) < 0.07


def test_a_stalled_enrolment_is_said_beside_the_projection():
    stays = [(f"p{n}", 2 * n, 140, None, "") for n in range(20)]
    said = repr(study_of(stays, {"planned_participants": 40}).accrual())
    assert "Warning: Enrolment has slowed: 0 in the last 8 weeks" in " ".join(said.split())


def test_events_are_counted_by_row_and_by_person():
    events = pd.DataFrame(
        {
            "participant": ["ann", "ann", "ann", "bea", "nobody"],
            "time": [f"{day(n)} 12:00" for n in range(5)],
            "severity": ["mild", "Mild", "severe", None, "mild"],
            "related": ["yes", "no", "no", "no", "no"],
        }
    )
    table = table_of(study_of(STAYS, adverse_events=events).events())
    assert table.cells[:7] == [
        ["All", "", "5", "3 (37.5%)"],
        ["severity", "mild", "3", "2 (25.0%)"],
        ["", "severe", "1", "1 (12.5%)"],
        ["", "not recorded", "1", "1 (12.5%)"],
        ["related", "no (0)", "4", "3 (37.5%)"],
        ["", "yes (1)", "1", "1 (12.5%)"],
        ["severity and related", "mild, no (0)", "2", "2 (25.0%)"],
    ]
    assert "1 id that no enrolled person has" in table.caption


def test_an_event_with_no_date_is_not_lost_in_silence(store_path):
    events = pd.DataFrame(
        {"participant": ["ann", "bea"], "time": [f"{day(1)} 12:00", None], "severity": "severe"}
    )
    log, spec, _ = trial(STAYS, harms=events)
    store, said = Store(store_path), "Harms: 1 more row had no time or day"
    store.load("trial", log, spec)
    store.load("trial", events, table="harms")
    for report in (make_report(store.study("trial"), blinded=each) for each in (True, False)):
        assert any(said in b.text for b in report.sections[0].blocks if b.style == "warning")
    store.load("trial", events.fillna(f"{day(2)} 12:00"), table="harms")
    (table,) = store.study("trial").events().tables
    assert (table.undated, table.counts[0].events) == (0, 2)


def leaky(effect, available):
    """Tables that copy actions and outcomes, and a rule for rows that reads earlier outcomes."""
    log = adaptive_trial(effect)
    ids = log["participant"].unique()
    spec = SPEC | {
        "design": {"action_labels": ["nothing", "a prompt"], "planned_participants": 30},
        "participants": {"id": "id", "baseline": ["age"], "left": "left", "reason": "why"},
        "tables": {
            "harms": {"count_by": ["severity", "Action", "sent", "outcome", "score", "lapsed"]},
            "lapses": {"count_by": ["kind"], "complete": True},
        },
        "derive": {
            "recent": {"table": "lapses", "count": "kind", "from": "0h", "to": "2h"},
            "lapsed": "recent > 0",
            "dose": {"sum": "action", "decisions": [-3, -1]},
            "rested": "available and coalesce(dose, 0) < 2",
            "best": {"mean": "outcome", "decisions": [-30, -1]},
        },
        "columns": {
            "context": ["stress"],
            "secondary_outcomes": ["lapsed"],
            "available": available,
        },
        "rows": {"keep": "best > 2.3"},
    }
    some = log.iloc[30::37]
    harms = some[["participant", "time", "action"]].assign(
        severity="mild",
        sent=np.where(some["action"], "a prompt", "nothing"),
        outcome=some["outcome"] > 2,
        score=some["outcome"],
        lapsed=some["outcome"] < 1,
    )
    lapses = log.loc[log["outcome"] < 1, ["participant", "time"]].assign(kind="slip")
    people = pd.DataFrame({"id": ids, "age": range(30, 44), "left": None, "why": "ill"})
    people.loc[0, "left"] = "2024-03-18"
    tables = {"harms": harms, "lapses": lapses, "participants": people}
    return Study.from_frame(log, spec, tables=tables)


@pytest.mark.parametrize("available", ["available", "rested"])
def test_opposite_effects_give_the_same_open_pack(available):
    studies = helps, harms = leaky(0.9, available), leaky(-0.9, available)
    assert helps.consort().analysed != harms.consort().analysed
    for table in range(2):
        assert helps.events().tables[table] != harms.events().tables[table]
    one, other = (make_report(each, blinded=True) for each in studies)
    assert one.record["counts"] == other.record["counts"]
    text, twin = (text_of(each.render("csv"), "csv") for each in (one, other))
    assert text.replace(*(each.snapshot.data_hash for each in studies)) == twin
    assert ("Outcomes that have arrived" in text) == (available == "available")
    assert (helps.completeness() == harms.completeness()) == (available == "available")
    for part in ("Left: Ill", "14 of the 30 planned", "Kaplan–Meier", "mean (SD)", "mild"):
        assert part in text


def test_the_closed_report_has_each_primary_analysis_with_its_anytime_interval():
    others = {"second": {"role": "primary", "moderators": ["stress"]}, "minor": {}}
    study = Study.from_frame(adaptive_trial(), SPEC | {"analyses": others})
    rows = make_report(study, sections=["anytime"]).to_frame()
    rows = rows[rows["table"] == "anytime of the primary analyses"]
    assert list(rows["name"]) == ["primary", "second", "second"]
    found = [study.effects(name, method="anytime").estimates for name in ("primary", "second")]
    np.testing.assert_allclose(rows["lower"], [each.lower for own in found for each in own])
