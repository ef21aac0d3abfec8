"""Previews, the formulas that pickers build, and the roles that are proposed for a table."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from jitai_dash import JitaiError, Study
from jitai_dash.core.definitions import Participants, TableRoles, Window
from jitai_dash.derive.preview import preview_column, preview_rule
from jitai_dash.derive.recipes import TESTS, Condition, Rescaled, YesNoRule
from jitai_dash.ingest.table_proposal import propose_table
from tests.support import case

ODD = ["x", "user", "select", "true", 'a "b" c', "it's.5", "größe"]


def read(name, folder="tables"):
    return pd.read_csv(case(folder) / f"{name}.csv", dtype=str)


def bare(frame, **columns):
    spec = {"columns": {"available": False, **columns}, "design": {"probability": 0.5}}
    return Study.from_frame(frame, spec).log


@pytest.fixture(scope="module")
def log():
    tables = {name: read(name) for name in ("participants", "steps", "evenings")}
    return Study.from_frame(read("log"), case("tables") / "study.toml", tables=tables).log


def test_a_window_is_previewed_with_the_values_that_went_in(log):
    window = Window.model_validate({"table": "steps", "sum": "count", "from": "0s", "to": "5min"})
    found, steps = preview_column(log, "new", window), read("steps")
    at = pd.to_datetime(steps["minute"])
    for row in found.worked:
        since = (at - pd.Timestamp(row.time)).dt.total_seconds()
        inside = steps["count"][(steps["user"] == row.participant) & since.between(0, 299)]
        assert list(row.inputs["count"]) == inside.astype(float).tolist()
        assert row.value in (inside.astype(float).sum() or None, "pending")
    assert len(found.worked) > 4
    assert sum(each.decisions for each in found.bins) + found.missing + found.pending == 559
    assert (found.lies, "new" in log.spec.derive) == ("after", False)


def test_a_preview_says_why_its_timing_is_open_and_refuses_what_a_save_would(log):
    today = preview_column(log, "new", Window(table="evenings", value="plan", days=0))
    assert (today.lies, "same day" in today.why[0]) == ("unknown", True)
    assert preview_rule(log, "day > 1").bins[1].decisions == 48
    for name, formula, said in [("sent", "1", "already"), ("steps_after", "log_steps", "circle")]:
        with pytest.raises(JitaiError, match=said):
            preview_column(log, name, formula)
    with pytest.raises(JitaiError, match="bias"):
        preview_rule(log, "sent")


@pytest.mark.parametrize("name", ODD)
def test_a_recipe_reads_back_and_works_whatever_the_column_is_called(name):
    frame = pd.DataFrame({"participant": 1, "decision": range(4), "action": 0, "outcome": 0})
    log = bare(frame.assign(**{name: [0, 3, 3, np.nan], "t": ["o'k", "a, b", "c", "c"]}))
    recipe = Rescaled(name, True, 1.0)
    assert Rescaled.read(recipe.formula) == recipe
    assert {each.value for each in preview_column(log, "new", recipe.formula).worked} == {
        0,
        np.log(4),
    }
    for test, form in TESTS.items():
        texts, values = "(" in form, (-2.5,) * ("{values}" in form)
        condition = (
            Condition("t", test, ("o'k", "a, b")) if texts else Condition(name, test, values)
        )
        rule = YesNoRule((condition, Condition(name, "is no")), True, True)
        assert YesNoRule.read(rule.formula) == rule
    rule = YesNoRule(
        (Condition(name, "is more than", (1.0,)), Condition("t", "is none of", ("o'k", "c")))
    )
    assert [each.decisions for each in preview_column(log, "new", rule.formula).bins] == [1, 3]


def test_heartsteps_tables_get_the_roles_of_its_analysis():
    log = bare(read("log", "heartsteps"), participant="user", action="send", outcome="jbsteps30")
    people, evenings = (
        propose_table(read(n, "heartsteps"), log) for n in ("participants", "evenings")
    )
    assert (people.name, people.belongs, evenings.name, evenings.belongs) == (
        "participants",
        True,
        None,
        True,
    )
    assert dict(evenings.keys) == dict(TableRoles(participant="user.index", day="study.day.nogap"))
    wanted = Participants(
        id="user.index",
        baseline=("age", "gender", "selfeff.intake", "metmins.intake"),
        distal_outcomes=("selfeff.exit",),
        enrolled="intake.survey.utime",
        left="dropout.date",
        paused=("travel.start", "travel.end"),
    )
    assert dict(people.people) == dict(wanted)


def test_a_device_is_proposed_as_key_and_another_trials_log_is_no_table(log):
    steps = read("steps").rename(columns={"user": "who", "count": "pulse"})
    both = pd.concat([steps.assign(device="watch"), steps.assign(device="ring")])
    keys = propose_table(both, log).keys
    assert (keys.participant, keys.time, keys.key) == ("who", "minute", ("device",))
    assert not propose_table(read("log").rename(columns={"user": "id"}), log).belongs


def test_the_examples_participants_and_adverse_events_are_told_from_daily_tables():
    data = Path(__file__).parents[2] / "data"
    log = Study.from_frame(pd.read_csv(data / "example.csv"), data / "example.toml").log
    assert propose_table(data / "example-participants.csv", log).name == "participants"
    events = propose_table(data / "example-events.csv", log)
    assert (events.name, events.keys.count_by) == (None, ("severity", "related"))
