"""What the interval report says of different studies."""

import re

import numpy as np
import pytest

from jitai_dash import JitaiError, Study, make_report, simulate
from jitai_dash.reports.interval import chapter_kinds
from jitai_dash.views.blocks import Figure, Table, Text
from tests.reports.trials import SPEC, adaptive_trial, reference, text_of


def words(report, key):
    (section,) = (each for each in report.sections if each.key == key)
    return " ".join(block.text for block in section.blocks if isinstance(block, Text))


def trial(change=lambda frame: frame, spec=SPEC):
    return Study.from_frame(change(adaptive_trial()), spec)


STUDIES = {
    "binary": lambda: reference("adaptive_24", "binary.toml"),
    "three actions": lambda: reference("three_actions"),
    "one participant": lambda: reference("smoking"),
    "no probabilities": lambda: trial(lambda frame: frame.drop(columns="probability")),
    "three rows": lambda: trial(lambda frame: frame.head(3)),
    "never available": lambda: trial(lambda frame: frame.assign(available=0, action=0)),
    "no outcome yet": lambda: trial(lambda frame: frame.assign(outcome=np.nan)),
}


@pytest.mark.parametrize("kind", STUDIES)
def test_no_section_is_empty_and_no_number_is_missing(kind):
    report = make_report(STUDIES[kind](), sections=list(chapter_kinds()))
    assert [section.key for section in report.sections] == list(chapter_kinds())
    for section in report.sections:
        assert section.blocks
        for block in section.blocks:
            if isinstance(block, Figure):
                block.chart().to_dict()
            elif isinstance(block, Table):
                assert len(block.exact or block.rows) == len(block.rows) > 0
    assert not re.search(r"\b(nan|None|inf)\b", text_of(report.render("csv"), "csv"))


def test_a_section_that_cannot_be_computed_says_why_and_the_rest_stands():
    report = make_report(STUDIES["no probabilities"](), sections=list(chapter_kinds()))
    assert "does not say what chance each action had" in words(report, "effects")
    assert "offline refit" in words(report, "policy").lower()
    assert "No treatment effect could be estimated" in words(report, "methods")
    assert "Waudby" not in words(report, "methods")
    assert report.to_frame()["estimate"].isna().all()


@pytest.mark.parametrize(
    ("study", "said", "unsaid"),
    [
        (
            lambda: reference("adaptive_24"),
            ["centred least squares", "with a small-sample correction", "Biometrics, 57"],
            ["Qian", "HC3"],
        ),
        (lambda: reference("adaptive_60"), ["without a small-sample correction"], ["Mancl"]),
        (
            lambda: reference("adaptive_60", "binary.toml"),
            ["log ratio", "Biometrika, 108", "Mancl", "logistic"],
            ["Boruvka"],
        ),
        (lambda: reference("three_actions"), ["centred at 1/3"], ["1/2"]),
        (lambda: reference("stream_count"), ["HC3", "normal distribution", "Poisson"], ["Mancl"]),
    ],
)
def test_the_methods_describe_what_was_run(study, said, unsaid):
    methods = words(make_report(study(), sections=["effects", "methods"]), "methods")
    assert [text for text in said if text not in methods] == []
    assert [text for text in [*unsaid, "anytime", "actor"] if text in methods] == []


def test_an_exploratory_analysis_is_marked_and_follows_the_primary_one():
    study, options = trial(), {"moderators": ["place"], "controls": ["@mean_outcome"], "level": 0.9}
    report = make_report(study, sections=["flow", "effects", "methods"], **options)
    assert report.marks == ("Exploratory analysis",)
    rows = report.to_frame()
    assert rows.loc[0, "analysis"] == "primary"
    assert rows.loc[0, "lower"] == study.effects().estimates[0].lower
    explored = rows[rows["analysis"] == "exploratory"]
    assert list(explored["upper"]) == [each.upper for each in study.effects(**options).estimates]
    methods = words(report, "methods")
    # 14 participants, less 4 coefficients of the working model and 3 of the effect.
    for text in ("exploratory", "linear in place", "earlier outcomes", "90%", "on 7 degrees"):
        assert text in methods
    assert make_report(study, sections=[], controls=["stress"], level=0.95).marks == ()


def test_the_flow_accounts_for_every_row():
    frame = adaptive_trial()
    rows = make_report(trial(), sections=["flow"]).to_frame().query("table == 'rows'")
    free, seen = frame["available"] == 1, frame["outcome"].notna()
    assert dict(zip(rows["item"], rows["value"], strict=True)) == {
        "Logged": 840,
        "Unavailable": (~free).sum(),
        "Outcome missing": (free & ~seen).sum(),
        "Used": (free & seen).sum(),
    }


def test_urgent_findings_stand_beside_whichever_results_are_chosen():
    study = trial(
        lambda frame: frame.assign(
            action=frame["action"] | (frame.index == 5),
            available=frame["available"] & (frame.index != 5),
        )
    )
    for key in ("summary", "effects", "anytime", "propensities"):
        assert "Treatment while unavailable" in words(make_report(study, sections=[key]), key)
    assert "Urgent" not in words(make_report(trial(), sections=["effects"]), "effects")


def test_every_page_of_a_simulated_study_says_so():
    report = make_report(simulate("smoking", participants=2, decisions=90), sections=["effects"])
    text = text_of(report.render("pdf"), "pdf")
    assert text.count("Simulated data") == text.count("Page ") + 1


def test_terms_made_from_ids_are_withheld():
    study = trial(
        spec={**SPEC, "learner": {"policy_features": ["participant"], "pooling": "study"}}
    )
    report = make_report(
        study, sections=list(chapter_kinds()), moderators=["participant"], cluster="row"
    )
    assert "would name participants" in words(report, "effects")
    assert b"person-" not in report.render("csv")
    assert "person-" not in str(report.record)


def test_a_method_is_refused():
    with pytest.raises(JitaiError, match="takes no method"):
        make_report(trial(), method="unweighted")


def test_naming_the_primary_outcome_as_the_page_does_changes_no_word():
    study = trial()
    named = make_report(study, sections=["summary"], outcome=study.spec.columns.outcome_name)
    assert words(named, "summary") == words(make_report(study, sections=["summary"]), "summary")
    assert "outcome is better" in words(named, "summary")
