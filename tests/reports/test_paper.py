"""The paper's tables: who took part, what the randomisation gave, and the whole plan."""

import re

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.multitest import multipletests

from jitai_dash import Study, make_report
from jitai_dash.views.blocks import Table
from tests.reports.trials import (
    SPEC,
    adaptive_trial,
    csv_rows,
    many_actions,
    sheets,
    text_of,
    with_participants,
    word_tables,
)


def cells(report, table):
    rows = report.to_frame().query("table == @table")
    return rows.pivot(index="row", columns="measure", values="value").assign(
        item=rows.groupby("row")["item"].first()
    )


def tables(report):
    return {b.name: b for each in report.sections for b in each.blocks if isinstance(b, Table)}


def text(report):
    return text_of(report.render("csv"), "csv")


@pytest.fixture(scope="module")
def planned():
    return make_report(with_participants("plan", "study.toml"))


def test_the_baseline_table_describes_those_in_the_log():
    people = pd.DataFrame(
        {
            "id": ["a", "b", "c", "d", "never started"],
            "age": [20, 30, 70, None, 99],
            "sex": ["F", "F", "M", "F", "M"],
            "smokes": ["yes", "no", "no", "no", "yes"],
            "name": ["Ann", "Bea", "Cy", "Di", "Ed"],
        }
    )
    log = pd.DataFrame({"participant": [*"abcd"], "available": 1, "action": 0, "outcome": 1.0})
    spec = {
        "participants": {"id": "id", "baseline": ["age", "sex", "smokes", "name"]},
        "labels": {"age": {"name": "Age", "unit": "years"}},
    }
    study = Study.from_frame(log, spec, tables={"participants": people})
    table = tables(make_report(study, sections=["baseline"]))["baseline"]
    assert table.headings[-1] == "All participants (n = 4)"
    assert table.cells == [
        ["Age (years)", "mean (SD)", "40.0 (26.5)"],
        ["", "median (quartiles)", "30.0 (25.0, 50.0)"],
        ["", "missing, n", "1"],
        ["sex", "F, n (%)", "3 (75.0%)"],
        ["", "M, n (%)", "1 (25.0%)"],
        ["smokes", "yes (1), n (%)", "1 (25.0%)"],
        ["name", "different values, n", "4"],
    ]
    assert "leaves out 1 person" in table.caption


def test_treatments_and_outcomes_are_counted_by_action():
    frame = adaptive_trial()
    report = make_report(Study.from_frame(frame, SPEC), sections=["actions"])
    free = frame[frame["available"] == 1]
    treatments, outcomes = cells(report, "treatments"), cells(report, "outcome by action")
    assert list(treatments["Times taken"]) == list(free.groupby("action").size())
    assert treatments["Expected"].iloc[1] == pytest.approx(free["probability"].sum())
    by_action = free.groupby("action")["outcome"]
    assert list(outcomes["Observed"]) == list(by_action.count())
    np.testing.assert_allclose(outcomes[["Mean", "SD"]], by_action.agg(["mean", "std"]))
    treated = free[free["action"] == 1].dropna()
    weighted = np.average(treated["outcome"], weights=1 / treated["probability"])
    assert outcomes["Weighted mean"].iloc[1] == pytest.approx(weighted)


def targeted(seed, logged):
    """The policy treats more under stress, and 60 other covariates are noise."""
    random, size = np.random.default_rng(seed), 2000
    noise = {f"z{n}": random.normal(size=size) for n in range(60)}
    stress = random.normal(size=size)
    chance = np.where(stress > 0, 0.8, 0.2)
    frame = pd.DataFrame({"stress": stress, **noise}).assign(
        participant=np.arange(size) // 100,
        available=1,
        action=1 * (random.random(size) < chance),
        probability=chance if logged else 0.5,
        outcome=random.normal(size=size),
    )
    study = Study.from_frame(frame, {"columns": {"context": ["stress", *noise]}})
    return frame, cells(make_report(study, sections=["balance"]), "balance")


def test_balance_allows_for_a_policy_that_targets_and_shows_one_that_hides_it():
    found = [targeted(seed, logged=True) for seed in range(5)]
    frame, table = found[0]
    weight = 1 / np.where(frame["action"] == 1, frame["probability"], 1 - frame["probability"])
    means = [np.average(frame["stress"], weights=weight * (frame["action"] == k)) for k in (0, 1)]
    difference = (means[1] - means[0]) / frame["stress"].std(ddof=0)
    assert table["Standardised difference"].iloc[0] == pytest.approx(difference)
    every = pd.concat(table for _, table in found)
    assert 0.015 < (every["Standardised difference"].abs() > every["Chance allows"]).mean() < 0.09
    hidden = targeted(0, logged=False)[1].iloc[0]
    assert hidden["Standardised difference"] > 5 * hidden["Chance allows"]


def test_every_planned_analysis_has_its_role_and_adjusted_p_value(planned):
    rows = planned.to_frame().query("table == 'plan'").groupby("name", sort=False).first()
    assert list(rows["analysis"]) == ["primary", *["secondary"] * 5, "exploratory"]
    family = rows.query("analysis == 'secondary'")
    holm = multipletests(family["analysis_p_value"], method="holm")[1]
    np.testing.assert_allclose(family["adjusted_p_value"], holm)
    primary = rows.loc["primary"]
    assert primary["analysis_p_value"] == pytest.approx(primary["p_value"] / 2)
    assert {f"estimates of {name}" for name in rows.index[1:]} < tables(planned).keys()
    assert {"treatments of message", "balance of message", "contrasts of fading"} < {
        *tables(planned)
    }
    said = text(planned)
    for method in ("Holm, 1979", "Qian, 2025", "one-sided (greater", "lag 1", "span 3", "home = 1"):
        assert method in said
    assert "cannot be given" not in said


def test_every_format_holds_the_same_tables(planned):
    every = [b for each in planned.sections for b in each.blocks if isinstance(b, Table)]
    assert word_tables(planned.render("docx")) == [[t.headings, *t.cells] for t in every]
    lines = [line for sheet in sheets(planned.render("xlsx")).values() for line in sheet]
    for table in every:
        assert any(line[: len(table.headings)] == table.headings for line in lines)
    for ending in ("pdf", "html", "xlsx", "csv"):
        numbers = re.findall(r"Table (\d+)\.", text_of(planned.render(ending), ending))
        assert numbers == [str(n + 1) for n in range(len(every))]


def test_spreadsheets_give_ratios_and_conclusions_in_words():
    frame = adaptive_trial().dropna().assign(outcome=lambda rows: 1 * (rows["outcome"] > 2.5))
    study = Study.from_frame(frame, {"design": {"outcome_type": "binary"}})
    report, ratio = make_report(study), np.exp(study.effects().estimates[0].estimate)
    book = sheets(report.render("xlsx"))
    start = next(n for n, line in enumerate(book["Effects"]) if line[0] == "Term")
    first = dict(zip(*book["Effects"][start : start + 2], strict=True))
    assert first["Ratio"] == pytest.approx(ratio)
    assert first["As a ratio of means"].startswith(f"{ratio:.3f} (")
    assert any("Conclusion" in line for line in book["Sensitivity"])
    assert not re.search("std_error|p_value|intercept'", str(book))
    rows = csv_rows(report.render("csv"))
    assert float(rows[0]["ratio"]) == pytest.approx(ratio)
    assert any("Conclusion: holds" in row["text"] for row in rows)


def test_only_what_was_planned_is_there_unless_asked_for():
    frame = (
        adaptive_trial().drop(columns="probability").assign(mood=lambda rows: rows["stress"] ** 2)
    )
    spec = {
        "columns": {"context": ["place"], "secondary_outcomes": ["mood"]},
        "design": {"probability": 0.5},
        "effects": {"alternative": "greater"},
        "labels": {"mood": "low mood"},
    }
    study = Study.from_frame(frame, spec)
    usual = make_report(study)
    assert {"moderation", "policy", "propensities"}.isdisjoint(each.key for each in usual.sections)
    assert {"effect on mood", "mood by action"} < tables(usual).keys()
    assert "secondary outcome: low mood, by" in text(usual)
    assert not re.search("actor|subgroup", text(usual), re.IGNORECASE)
    assert re.search("actor.*", text(make_report(study, sections=["policy", "methods"])))
    assert "subgroups of place" in tables(make_report(study, sections=["moderation"]))


def test_a_formula_gives_away_no_id():
    rule = "\"participant\" != 'person-703'"
    spec = {**SPEC, "rows": {"keep": rule}, "analyses": {"some": {"where": rule + " and true"}}}
    study = Study.from_frame(adaptive_trial(), spec)
    assert "person-" not in text(make_report(study, where="participant != 'person-704'"))
    assert "person-703" in text(make_report(study, ids=True, sections=[]))


def test_the_one_action_that_works_among_many_is_in_the_summary():
    report = make_report(many_actions(), sections=["summary", "actions", "balance"])
    assert "message_33_about_walking" in report.sections[0].blocks[0].text
    assert len(tables(report)["treatments"].rows) == 34
