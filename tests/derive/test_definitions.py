"""Formulas, roles, and which side of the decision a column lies on."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from jitai_dash import SpecError, Study
from jitai_dash.core.spec import Spec

NAN = np.nan
SMALL = pd.DataFrame(
    {
        "participant": "A",
        "decision": [1, 2, 3],
        "time": ["2026-07-04 13:30Z", "2026-07-05 02:00Z", "2026-07-12 13:30Z"],
        "action": ["yes", "no", "yes"],
        "outcome": [1, 2, 3],
        "x": [0, 4, None],
        "place.home": ["TRUE", "FALSE", "TRUE"],
        "odd name": ["Free", "it's", None],
    }
)
BASE = {
    "columns": {"available": False},
    "design": {"probability": 0.5, "time_zone": "America/Detroit"},
}


def study(frame=SMALL, tables=None, **sections):
    spec = BASE | {name: BASE.get(name, {}) | keys for name, keys in sections.items()}
    return Study.from_frame(frame, spec, tables=tables)


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("ln(coalesce(x, 0) + 0.5)", np.log([0.5, 4.5, 0.5])),
        ("not place.home", [0, 1, 0]),
        ('(x > 1) + "place.home" + true', [2, 2, NAN]),
        ("coalesce(x > 1, false) = place.home", [0, 0, 0]),
        ("case when place.home and action then -x ^ 2 else x / 8 end", [0, 0.5, NAN]),
        ("""coalesce("odd name" in ('free', 'structured'), false)""", [1, 0, 0]),
        ("""if("odd name" like 'IT''%', 5, 6)""", [6, 5, 6]),
        ("hour(time) + day // 7 * 100", [9, 22, 109]),
        ("isodow(time + interval 3 hour) between 6 and 6", [1, 0, 0]),
        ("x is null or decision = 1 -- a remark", [1, 0, 1]),
        ("greatest(round(X / 3, 1), 1) % 1.2", [1, 0.1, 1]),
        ("1 / nullif(x, 0)", [NAN, 0.25, NAN]),
        ("7", [7, 7, 7]),
    ],
)
def test_formulas_worked_by_hand(formula, expected):
    assert_allclose(study(derive={"y": formula}).log.column("y"), expected)


def test_a_formula_can_give_text():
    log = study(derive={"y": "case when x > 1 then 'high' when x <= 1 then 'low' end"}).log
    assert log.column("y").labels().tolist() == ["low", "high", None]


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("1 + log(x)", r'at character 5 \("log\(x\)"\).*ln or log10'),
        ("ln(x)", "Add a constant before a logarithm"),
        ("1 / x", "not a finite number on 1 row"),
        ("x / x", "not a finite number on 1 row"),
        ("1 + * 2", "syntax error|one row"),
        ("sqr(x)", 'Did you mean "sqrt"'),
        ("avg(x)", "define a window"),
        ("lag(x) over ()", "define a window"),
        ("xx + 1", 'no column "xx". Did you mean "x"'),
        ('"odd name" + 1', "text with numbers"),
        ("y + 1", 'circle: "y" reads "y"'),
        ("(select 1)", "works on one row"),
        ("x from read_csv('log.csv')", "one expression"),
        ("x; select 1", "one expression"),
        ("x, x", "one expression"),
        ("x where x > 1", "one expression"),
        ("getenv('HOME')", "not a function that a formula may use"),
        ("repeat('a', 1000000000)", "not a function that a formula may use"),
        ("[x, x]", "not a function|one row"),
        ("x + " * 600 + "1", "1 to 2,000 characters"),
        ("-(" * 60 + "x" + ")" * 60, "nested over"),
    ],
)
def test_a_formula_is_refused_with_its_name_and_the_cause(formula, message):
    with pytest.raises(SpecError, match=rf"\[derive\].*({message})"):
        study(derive={"y": formula})


@pytest.mark.parametrize(
    ("window", "message"),
    [
        ({"sum": "x"}, "give its extent"),
        ({"sum": "x", "mean": "x", "days": 1}, "under one of"),
        ({"sum": "x", "from": "30", "to": "1h"}, "not a length of time"),
        ({"sum": "x", "from": "1h", "to": "60 minutes"}, "start before it ends"),
        ({"value": "x", "decisions": [-2, -1]}, "value takes one row"),
        ({"sum": "x", "form": "0min"}, 'Did you mean "from"|give its extent'),
        ({"sum": "odd name", "decisions": [-2, -1]}, "is text"),
        ({"table": "stesp", "sum": "x", "days": -1}, "does not list"),
    ],
)
def test_a_window_that_cannot_be_meant_is_refused(window, message):
    with pytest.raises(SpecError, match=rf"\[derive\] y.*({message})"):
        study(derive={"y": window})


def test_a_study_file_keeps_its_definitions_when_it_is_saved():
    derive = {"a": {"sum": "x", "from": "-2d", "to": "0min"}, "b": "a + 1"}
    spec = Spec.read({"derive": derive, "labels": {"a": "dose", "b": {"log": True}}})
    again = Spec.from_toml(spec.changed("derive", c="b").changed("derive", c=None).to_toml())
    assert (again, again.label("A").name, again.label("b").log) == (spec, "dose", True)


@pytest.fixture(scope="module")
def hourly():
    rng, size = np.random.default_rng(1), 60
    times = pd.Timestamp("2026-01-05 08:00") + pd.to_timedelta(np.arange(size) * 4, "h")
    log = pd.DataFrame({"participant": np.repeat(list("ABCD"), size), "time": np.tile(times, 4)})
    log = log.assign(action=rng.integers(2, size=len(log)), opened=rng.integers(2, size=len(log)))
    log = log.assign(stress=rng.normal(size=len(log)), raw=rng.poisson(5, len(log)))
    minutes = pd.date_range("2026-01-04", "2026-01-17", freq="10min")
    steps = pd.DataFrame({"participant": np.repeat(list("ABCD"), len(minutes))})
    steps = steps.assign(time=np.tile(minutes, 4), n=rng.poisson(9, len(steps)))
    days = pd.DataFrame({"participant": "A", "day": range(12), "mood": range(12)})
    people = pd.DataFrame(
        {"participant": list("ABCD"), "age": [20, 30, 40, 55], "final": 1, "x": 2}
    )
    return log, {"steps": steps, "days": days, "participants": people}


def steps(start, end):
    return {"table": "steps", "sum": "n", "from": start, "to": end}


SECTIONS = {
    "columns": {"outcome": "after", "context": ["stress"]},
    "participants": {"baseline": ["age"], "distal_outcomes": ["final"]},
    "derive": {
        "after": steps("0min", "30min"),
        "earlier": steps("-30min", "0min"),
        "straddling": steps("-30min", "1min"),
        "day_after": steps("0min", "24h"),
        "previous": {"value": "after", "decisions": -1},
        "previous_day_after": {"value": "day_after", "decisions": -1},
        "old_day_after": {"value": "day_after", "decisions": -6},
        "week_of_days": {"mean": "day_after", "from": "-7d", "to": "-1d"},
        "recent_dose": {"sum": "action", "from": "-2d", "to": "0min"},
        "dose_today": {"sum": "action", "days": [0, 0]},
        "dose_so_far": {"sum": "action", "decisions": [-3, 0]},
        "opened_soon": {"max": "opened", "decisions": [0, 2]},
        "opened_lag": {"value": "opened_soon", "decisions": -1},
        "opened_long_ago": {"value": "opened_soon", "decisions": -3},
        "next_stress": {"value": "stress", "decisions": 1},
        "yesterday": {"table": "days", "value": "mood", "days": -1},
        "today": {"table": "days", "value": "mood", "days": 0},
        "tomorrow": {"table": "days", "value": "mood", "days": 1},
        "mixed": "stress * age + earlier + day",
        "hidden": "mixed + previous_day_after",
        "from_final": "final + 1",
        "unlisted": {"table": "participants", "value": "x"},
    },
}
BEFORE = {
    "earlier",
    "previous",
    "old_day_after",
    "week_of_days",
    "recent_dose",
    "yesterday",
    "mixed",
}
UNKNOWN = {"opened_long_ago", "today", "unlisted"}


def test_each_column_lies_before_or_after_the_decision_or_is_unknown(hourly):
    joined = study(*hourly, **SECTIONS)
    lies = {name: joined.log.derived.timing(name).lies for name in SECTIONS["derive"]}
    assert lies == {
        name: "before" if name in BEFORE else "unknown" if name in UNKNOWN else "after"
        for name in lies
    }
    assert set(joined.context) == {"stress", "age", *BEFORE}
    assert joined.effects(controls=["opened_long_ago", "previous"]).rows_used == 4 * 57
    chain = '"hidden" is worked out from "previous_day_after"; .* 1 decision earlier; .*0min to 24h'
    with pytest.raises(SpecError, match=chain):
        joined.effects(moderators=["stress:hidden"])


@pytest.mark.parametrize(
    ("section", "keys"),
    [
        ("effects", {"controls": ["opened_lag"]}),
        ("learner", {"policy_features": ["previous_day_after"]}),
        ("rows", {"keep": "after > 0"}),
        ("rows", {"keep": "action = 1"}),
        ("columns", {"outcome": "after", "available": "opened_soon"}),
        ("columns", {"outcome": "after", "context": ["straddling"]}),
    ],
)
def test_what_lies_after_is_refused_wherever_it_would_bias(hourly, section, keys):
    with pytest.raises(SpecError, match="not known before the decision"):
        study(*hourly, **SECTIONS | {section: keys})


def test_the_only_source_of_the_outcome_is_no_control(hourly):
    joined = study(hourly[0], derive={"outcome": "ln(raw + 0.5)"})
    with pytest.raises(SpecError, match="all that the outcome is made from"):
        joined.effects(controls=["raw"])


def test_a_lag_is_missing_on_the_few_rows_that_come_too_soon(hourly):
    log, tables = hourly
    log = log.assign(time=log.time.mask(log.index == 5, log.time[4] + pd.Timedelta("20min")))
    effects = study(log, tables, **SECTIONS).effects(controls=["previous"])
    assert effects.excluded == {"missing_feature": 4 + 1}


def test_derived_columns_take_any_role(hourly):
    log = hourly[0].assign(outcome=hourly[0].stress)
    plain = log.assign(probability=0.4 + 0.1 * (log.raw > 5), available=log.raw > 2)
    derive = {
        "available": "raw > 2",
        "probability": "if(raw > 5, 0.5, 0.4)",
        "action": "said = 'sent'",
    }
    raw = log.assign(said=np.where(log.action, "sent", "held")).drop(columns="action")
    derived = Study.from_frame(raw, {"derive": derive})
    assert derived.effects().rows() == Study.from_frame(plain).effects().rows()
    with pytest.raises(SpecError, match="is the outcome, but gives a value that is not 0 or 1"):
        study(hourly[0], derive={"outcome": "raw + 1"}, design={"outcome_type": "binary"})
    with pytest.raises(SpecError, match="part of the key"):
        study(hourly[0], derive={"decision": "raw", "outcome": "stress"})
    with pytest.raises(SpecError, match="of its own"):
        study(log, derive={"Stress": "raw"})


def test_a_derived_time_orders_the_rows():
    log = study(SMALL.drop(columns="time"), derive={"time": "1780000000 - 60 * decision"}).log
    assert log.outcome.tolist() == [3, 2, 1]


@pytest.mark.parametrize("formula", ["null", "coalesce(earlier, 0) < 50"])
def test_availability_that_is_not_worked_out_yet_raises_no_alarm(hourly, formula):
    derive = {"free": formula, "earlier": steps("-30min", "0min"), "outcome": "stress"}
    spec = BASE | {"columns": {"available": "free"}, "tables": {"steps": {}}, "derive": derive}
    waiting = Study.from_frame(hourly[0], spec)
    assert waiting.account().excluded == {"unavailable": len(hourly[0])}
    assert not [each.code for each in waiting.check().findings if "availab" in each.code]


@pytest.mark.parametrize("control", ["@previous_outcome", "@mean_outcome"])
def test_a_history_control_is_refused_where_outcomes_overlap(hourly, control):
    joined = study(*hourly, **SECTIONS)
    assert joined.effects(controls=[control]).rows_used == len(hourly[0])
    with pytest.raises(SpecError, match='"day_after" reaches past the next one'):
        joined.effects(controls=[control], outcome="day_after")


def test_a_study_with_nothing_known_beforehand_still_gets_its_checks_and_effect(hourly):
    overlapping = study(*hourly, derive={"outcome": steps("0min", "24h")})
    assert "imbalance" not in [each.code for each in overlapping.check().findings]
    assert overlapping.effects().to_dict()["rows_used"] == len(hourly[0])
