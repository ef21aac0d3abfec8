"""An excluded span covers the decisions that the study shows under those numbers."""

import pandas as pd
import pytest

from jitai_dash import Exclusion, JitaiError

DAYS = [5, 1, 4, 2, 2, 6]
ROWS = pd.DataFrame(
    {
        "participant": "P1",
        "n": [50, 10, 40, 20, 30, 60],
        "event": [f"event-{each}" for each in "uvwxyz"],
        "time": [f"2026-03-0{day} 09:00" for day in DAYS],
        "available": 1,
        "action": 1,
        "outcome": [5, 1, 4, 2, 3, 6],  # each row's place in time
    }
)


def excluded(store):
    log = store.study("trial").log
    return log.outcome[log.excluded].tolist()


@pytest.mark.parametrize(
    ("columns", "ends"), [({"key": False}, (3, 5)), ({"key": False, "decision": "n"}, (30, 50))]
)
def test_a_span_of_a_log_with_no_key_is_not_counted_in_the_files_order(store, columns, ends):
    store.load("trial", ROWS, {"columns": columns})
    store.exclude("trial", Exclusion("P1", "Lent the phone", *ends))
    assert excluded(store) == [3, 4, 5]
    store.load("trial", ROWS[:1].assign(n=1, time="2026-02-01 09:00", outcome=0), mode="append")
    assert excluded(store) == [3, 4, 5]
    store.undo("trial", 2)
    store.exclude_dates("trial", "P1", "Lent the phone", start="2026-03-05")
    assert excluded(store) == [5, 6]


def test_a_span_takes_in_a_decision_that_has_no_time(store):
    rows = ROWS.sort_values("outcome").assign(time=lambda rows: rows.time.where(rows.outcome != 3))
    store.load("trial", rows, {"columns": {"decision": "event"}})
    store.exclude("trial", Exclusion("P1", "Lent the phone", 2, 4))
    assert excluded(store) == [2, 3, 4]


def test_a_span_is_refused_where_it_would_take_other_decisions_with_it(store):
    rows = ROWS.assign(week=1, slot=[3, 1, 2, 5, 4, 6])
    store.load("trial", rows, {"columns": {"decision": ["week", "slot"]}})
    with pytest.raises(JitaiError, match="would also cover decision 2"):
        store.exclude("trial", Exclusion("P1", "Lent the phone", 4))
    store.exclude("trial", Exclusion("P1", "Lent the phone", 4, 5))
    assert excluded(store) == [4, 5]


def test_another_time_zone_cannot_move_a_span_that_is_kept_by_its_times(store):
    store.load("trial", ROWS, spec := {"columns": {"decision": "event"}})
    store.exclude("trial", Exclusion("P1", "Lent the phone", 4, 5))
    with pytest.raises(JitaiError, match="Undo it first"):
        store.set_spec("trial", spec | {"design": {"time_zone": "America/Detroit"}})
