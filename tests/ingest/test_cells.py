from datetime import UTC, datetime

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from jitai_dash import InputError, SpecError
from jitai_dash.core import arrow
from jitai_dash.ingest import cells
from tests.ingest.logs import HEADER, column, csv, rehearse

CONTEXT = {"columns": {"context": ["x"]}}


def utc(*parts):
    return datetime(*parts, tzinfo=UTC).timestamp()


def test_numbers_in_their_usual_spellings():
    cells = ["1", " 2.50 ", "+3", "−4", "1e-3", ".5", "60%", "7.3 %", "TRUE", "no", "１２"]
    assert_array_equal(column(cells).column("x"), [1, 2.5, 3, -4, 1e-3, 0.5, 0.6, 0.073, 1, 0, 12])


def test_missing_in_its_usual_spellings_and_the_studys_own():
    cells = ["", "NA", "n/a", "NaN", "null", "None", ".", "#N/A", "-1024.0", "Refused", "5"]
    values = column(cells, spec={"design": {"missing": [-1024, "refused"]}}).column("x")
    assert_array_equal(values, [np.nan] * 10 + [5])


def test_a_fraction_after_many_whole_numbers_is_kept():
    assert column(["1"] * 30_000 + ["0.6"]).column("x")[-1] == 0.6


@pytest.mark.parametrize("cell", ["about 5", "inf", "-Infinity", "1e999", "#DIV/0!", "0x10", "1_0"])
def test_an_unreadable_number_is_refused_with_its_place(cell):
    with pytest.raises(InputError, match='line 3, column "x"') as refusal:
        column(["1", cell, "2"], spec=CONTEXT)
    assert [(p.line, p.column, p.value) for p in refusal.value.problems] == [(3, "x", cell)]


def test_a_spoiled_column_that_no_analysis_names_is_stored_but_cannot_be_used():
    result = rehearse(
        csv("A,1,1,.5,1,1,3", "A,2,1,.5,0,1,oops", "A,3,1,.5,0,1,4", header=HEADER + ",x")
    )
    assert '"oops" (log.csv, line 3)' in result.notices[0]
    with pytest.raises(InputError, match="oops"):
        result.log.column("x")


def test_a_number_column_is_not_taken_for_text_when_most_of_it_is_spoiled():
    with pytest.raises(InputError, match="30 problems"):
        column([f"({value})" if value < 30 else value for value in range(50)], spec=CONTEXT)


def test_numbers_can_be_declared_categories():
    log = column(["1", "2", "3+"], spec={"columns": {"context": ["x"], "categories": ["x"]}})
    assert list(log.column("x").labels()) == ["1", "2", "3+"]


def test_levels_ignore_case_and_spaces_and_none_is_one():
    labels = column(["Home", " home", "Home ", "none", "NA", "F"]).column("x").labels()
    assert list(labels) == ["Home", "Home", "Home", "none", None, "F"]


def test_an_accented_letter_is_one_level_however_it_is_encoded():
    assert column(["Caf\u00e9", "Cafe\u0301", "caf\u00e9\u00a0"]).column("x").levels == ("Café",)


def test_problems_of_all_columns_are_listed_with_true_lines():
    text = f'Title\n\n{HEADER},note\nA,1,1,.5,1,1,"two\nlines"\n\nA,2,maybe,.5,1,x,\n'
    with pytest.raises(InputError) as refusal:
        rehearse(text)
    assert [(p.line, p.column) for p in refusal.value.problems] == [
        (7, "available"),
        (7, "outcome"),
    ]


def test_ids_stay_text():
    log = rehearse(csv(*(f"{name},1,1,.5,1,1" for name in ["007", "7", "NA", "1.1", "1.10"]))).log
    assert set(log.participants) == {"007", "7", "NA", "1.1", "1.10"}


def test_actions_match_by_value():
    cells = ["TRUE", "no", "1.0", "0", "", "2"]
    result = rehearse(csv(*(f"A,{i},1,.5,{cell},1" for i, cell in enumerate(cells))))
    assert list(result.log.action) == [1, 0, 1, 0, -1, -1]
    assert result.excluded == {"invalid_action": 2}
    assert 'also holds "2"' in result.notices[0]
    named = rehearse(
        csv("A,1,1,.5, Tip,1", "A,2,1,.5,NONE,1"), {"design": {"actions": ["none", "tip"]}}
    )
    assert list(named.log.action) == [1, 0]


@pytest.mark.parametrize(
    ("kind", "value"), [("binary", 2), ("binary", 0.5), ("count", -1), ("count", 1.5)]
)
def test_an_outcome_must_fit_its_type(kind, value):
    with pytest.raises(InputError, match="outcome_type"):
        rehearse(csv("A,1,1,.5,1,", f"A,2,1,.5,1,{value}"), {"design": {"outcome_type": kind}})


@pytest.mark.parametrize("row", ["A,1.5,1,.5,1,1", "A,,1,.5,1,1", ",1,1,.5,1,1", "Total,55,9,,,40"])
def test_every_row_needs_its_key(row):
    with pytest.raises(InputError, match="line 2"):
        rehearse(csv(row))


@pytest.mark.parametrize(
    "cell",
    [
        "2026-01-31 14:05:00",
        "2026-01-31T14:05Z",
        "2026-01-31T09:05:00-05:00",
        "2026-01-31 19:35:00 +0530",
        "2026-01-31 15:05:00+01",
        "2026-01-31 14:05:00 UTC",
        "2026/1/31 2:05 PM",
        "31/01/2026 14:05",
        "1/31/26 2:05:00 pm",
        "31.01.2026 14:05",
        "31 Jan 2026 14:05",
        "31JAN2026:14:05:00",
        '"Saturday, January 31st, 2026 2:05 p.m."',
        "1769868300",
        "1769868300000",
        "46053.5868055556",
    ],
)
def test_times_in_their_usual_spellings(cell):
    assert_array_equal(column([cell, "NA"], "time").time, [utc(2026, 1, 31, 14, 5), np.nan])
    assert column([cell], "time").time[0] == utc(2026, 1, 31, 14, 5)


def test_a_date_and_a_time_of_day_in_two_columns():
    log = column(["13/01/2026,2:05 PM", "02/03/2026,08:00", "03/03/2026,"], "Date,time")
    assert_array_equal(log.time, [utc(2026, 1, 13, 14, 5), utc(2026, 3, 2, 8), np.nan])


def test_local_times_across_a_clock_change():
    cells = [
        "2026-03-08 01:30",
        "2026-03-08 03:30",
        "2026-11-01 01:30-04:00",
        "2026-11-01 01:30-05:00",
    ]
    log = column(cells, "time", {"design": {"time_zone": "America/Detroit"}})
    hours = [(3, 8, 6), (3, 8, 7), (11, 1, 5), (11, 1, 6)]
    assert list(log.time) == [utc(2026, *hour, 30) for hour in hours]


def test_the_order_of_day_and_month_is_settled_by_the_column_or_asked():
    assert column(["02/03/2026", "13/03/2026"], "time").time[0] == utc(2026, 3, 2)
    assert column(["02/03/2026", "02/13/2026"], "time").time[0] == utc(2026, 2, 3)
    with pytest.raises(InputError, match="date_order"):
        column(["02/03/2026"], "time")
    stated = {"file": {"date_order": "day_first"}}
    assert column(["02/03/2026"], "time", stated).time[0] == utc(2026, 3, 2)
    with pytest.raises(InputError, match=r'line 3, column "time": "02/13/2026"'):
        column(["13/02/2026", "02/13/2026"], "time")


@pytest.mark.parametrize(
    "cell",
    ["2026-02-30", "12", "14:05", "2026-01-31 25:00", "0001-01-01", "May", "2026-01-31 14:05 EST"],
)
def test_what_is_not_a_time_is_refused(cell):
    with pytest.raises(InputError, match="is not a time"):
        column([cell], "time")


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"columns": {"outcome": "outcom"}}, 'Did you mean "outcome"'),
        ({"columns": {"action": "actoin"}}, 'Did you mean "action"'),
        ({"effects": {"controls": ["stres"]}}, 'Did you mean "stress"'),
        ({"learner": {"policy_features": ["stress:outcome"]}}, "not known before the decision"),
        ({"columns": {"outcome": "action", "action": "action"}}, "both action and outcome"),
        ({"design": {"actions": ["a", "b", "c"]}}, "action_taken"),
        ({"design": {"actions": ["none", "tip"]}}, "List them as actions"),
    ],
)
def test_a_study_file_that_does_not_fit_is_refused(spec, message):
    with pytest.raises(SpecError, match=message):
        column(["1"] * 30, "stress", spec)


@pytest.mark.parametrize("role", ["participant", "available"])
def test_an_overlooked_participant_or_availability_is_refused(role):
    log = csv("A,1,1,.5,1,1", header=HEADER.replace(role, "other"))
    with pytest.raises(SpecError, match=f"{role} = false"):
        rehearse(log)
    assert rehearse(log, {"columns": {role: False}}).rows_used == 1


def test_a_role_is_still_found_when_its_column_is_listed_elsewhere():
    spec = {"columns": {"categories": ["participant"], "ignore": ["available"]}}
    result = rehearse(csv("A,1,1,.5,1,1", "B,1,0,.5,0,1"), spec)
    assert (result.participants, result.excluded) == (2, {"unavailable": 1})


def test_enrolment_rows_of_a_repeating_form_are_passed_over():
    result = rehearse(csv("A,,,,,,41", "A,1,1,.5,1,2,", header=f"{HEADER},age"))
    assert (result.rows_read, result.rows_used) == (1, 1)
    assert "Passed over 1 row" in result.notices[0]


def test_a_key_of_a_date_and_a_slot():
    rows = ["A,2026-01-02,1,1,.5,1,3", "A,2026-01-01,2,1,.5,1,2", "A,2026-01-01,1,1,.5,1,1"]
    log = csv(*rows, header=HEADER.replace("decision", "date,slot"))
    found = rehearse(log, {"columns": {"decision": ["date", "slot"]}}).log
    assert (list(found.outcome), list(found.decision), found.numbered) == (
        [1, 2, 3],
        [1, 2, 3],
        False,
    )


def test_the_reading_of_the_probability_is_stated_and_questioned():
    rng = np.random.default_rng(1)
    chance = rng.uniform(0.1, 0.9, 2000)
    action = rng.random(2000) < chance
    taken = np.where(action, chance, 1 - chance)
    result = rehearse(csv(*(f"A,{i},1,{taken[i]},{action[i]},1" for i in range(2000))))
    assert "chance of treatment" in result.probability
    assert 'probability_of = "action_taken"' in result.notices[0]


def test_a_log_without_probabilities_says_what_it_cannot_have():
    result = rehearse(csv("A,1,1,1,1", header=HEADER.replace("probability,", "")))
    assert "no effect interval" in result.probability
    assert result.rows_used == 1


def test_an_action_typed_in_full_width_letters_is_that_action():
    assert cells.choices(arrow.text(["ｔｉｐ", "None", "tap"]), ["none", "tip"]).tolist() == [
        1,
        0,
        -1,
    ]
