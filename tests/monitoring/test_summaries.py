"""The Overview's and the Participants page's numbers, against pandas on the real trial."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

from jitai_dash.charts import health, participants
from jitai_dash.monitoring.timeline import WINDOW
from jitai_dash.study import Study
from tests.monitoring.logs import DAY, columns, study_of
from tests.support import case


@pytest.fixture(scope="module")
def rows():
    return pd.read_csv(case("heartsteps") / "log.csv").rename(columns={"study.day.nogap": "day"})


@pytest.fixture(scope="module")
def heartsteps():
    folder = case("heartsteps")
    return Study.from_frame(pd.read_csv(folder / "log.csv"), folder / "study.toml")


def test_availability_and_dose(heartsteps, rows):
    complete, dose = heartsteps.completeness(), heartsteps.dose()
    assert (complete.decisions, complete.available, complete.missing) == (7540, 6061, 0)
    assert list(complete.to_frame().availability) == pytest.approx(
        list(rows.groupby("day").avail.mean())
    )
    daily = rows.groupby(["day", "user"]).agg(given=("send", "sum"), free=("avail", "sum"))
    assert dose.mean == pytest.approx(daily.given.mean())
    assert list(dose.to_frame().expected) == pytest.approx(
        list(0.6 * daily.free.groupby("day").mean())
    )


def test_the_roster_and_the_heat_map(heartsteps, rows):
    roster = heartsteps.roster().to_frame()
    back = rows.groupby("user").day.transform("max") - rows.day
    for days in (7, 14, 30):
        assert list(roster[f"dose_{days}"]) == list(rows[back < days].groupby("user").send.sum())
    assert list(roster.days) == list(rows.groupby("user").day.max() + 1)
    cells = heartsteps.participant_days("treated", ["12"]).to_frame()
    assert list(cells.value) == pytest.approx(
        list(rows[rows.user == 12].groupby("day").send.mean())
    )


def test_the_audit_of_a_constant_probability(heartsteps):
    [point] = heartsteps.audit().points
    assert (point.decisions, point.observed) == (6061, 3594 / 6061)
    assert point.upper - 0.6 == pytest.approx(1.96 * np.sqrt(0.24 / 6061), rel=0.01)


def test_a_healthy_audit_is_wholly_inside_its_band_19_times_in_20():
    audits = [study_of(columns(seed=seed)).audit().points for seed in range(300)]
    outside = sum(any(p.outside for p in each) for each in audits)
    assert 1 <= outside <= 20


def test_enrolment_by_hand():
    table = columns(3, days=4)
    table["time"] += np.array([[0], [2], [8]]) * DAY
    enrolment = study_of(table).enrolment()
    assert (enrolment.participants, enrolment.active, enrolment.decisions) == (3, 1, 60)
    assert enrolment.dates[0].date == date(2026, 3, 2)
    assert [each.enrolled for each in enrolment.dates] == [1, 1, 2, 2, 2, 2, 2, 2, 3, 3, 3, 3]
    assert [each.active for each in enrolment.dates] == [1, 1, 2, 2, 1, 1, 0, 0, 1, 1, 1, 1]


def test_a_long_timeline_is_a_window_with_its_rows_flagged():
    table = columns(2, days=200)
    table["outcome"][1, 20] = np.nan
    study = study_of(table, table["decision"] != 30)
    assert study.timeline("P1").steps[-1].decision == 1000
    steps = study.timeline("P1", context="stress", start=11).steps
    assert (len(steps), steps[0].decision, steps[0].context) == (WINDOW, 11, table["stress"][1, 10])
    assert {step.decision: step.flags for step in steps if step.flags} == {
        21: ("missing_outcome",),
        31: ("after_gap",),
    }


def test_charts_are_valid_and_small_for_a_long_study():
    study = study_of(columns(50, days=400))
    timeline = study.timeline("P0", context="stress")
    for chart in (
        health.enrolment_chart(study.enrolment()),
        health.arrivals_chart(study.enrolment()),
        health.completeness_chart(study.completeness()),
        health.dose_chart(study.dose()),
        health.missing_by_action_chart(study.missing_by_action()),
        health.audit_chart(study.audit()),
        health.audit_chart(study.audit(by="time")),
        participants.heat_map(study.participant_days("outcome", study.log.participants)),
        participants.timeline_chart(timeline, list(participants._PANELS), (5, 9)),
    ):
        assert 0 < sum(map(len, chart.to_dict()["datasets"].values())) <= 5000
