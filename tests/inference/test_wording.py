"""What the views say of an effect."""

import numpy as np
import pandas as pd
import pytest

from jitai_dash import SpecError, Study
from jitai_dash.core.analysis import Analysis
from jitai_dash.core.arrays import Categories
from jitai_dash.views import explorations
from jitai_dash.views.effects import headline, table
from tests.inference.trials import columns, study_of, with_gaps


def lead(result):
    return next(headline(result)).text


def test_the_headline_of_many_actions_gives_the_one_that_works():
    data = columns(1, 30, 200, 6)
    noise = np.random.default_rng(1).normal(size=6000)
    text = lead(study_of(data, outcome=noise + (data["action"] == 5)).effects(level=0.999))
    assert "higher after “5”" in text
    assert "For the other 4 actions" in text


def test_a_moderated_effect_names_its_outcome_scale_and_reference_level():
    data = columns(2, 30, 100, outcome_type="count")
    work = data["x"] > 0
    outcome = data["outcome"] * (1 + 2 * work * data["action"])
    study = study_of(data, "count", outcome=outcome, place=Categories(1 * work, ("home", "work")))
    text = lead(study.effects(moderators=["place"]))
    assert "on the outcome, as a log ratio of means, changes by" in text
    assert "where place is work, against home" in text


def test_an_effect_that_only_the_planned_interval_finds_comes_with_its_proviso():
    data = columns(3)
    (found,) = study_of(data).effects().estimates
    for errors, cautious in ((2.5, True), (8, False)):
        outcome = data["outcome"] + data["action"] * (errors * found.std_error - found.estimate)
        text = lead(study_of(data, outcome=outcome).effects())
        assert "evidence of an effect" in text
        assert ("if this is the one planned look" in text) == cautious


def test_files_get_the_ratio_at_full_precision():
    result = study_of(columns(4, outcome_type="binary"), "binary").effects()
    (row,) = table(result, "estimates").exact
    assert row["ratio_upper"] == pytest.approx(np.exp(result.estimates[0].upper))


def test_an_analysis_keeps_only_what_was_chosen_and_says_it_as_flags():
    chosen = Analysis.of(controls=[], moderators="x", outcome_type="count", level=None)
    assert chosen.flags() == ["--moderator", "x", "--no-controls", "--outcome-type", "count"]
    assert Analysis.of(**chosen.stated).stated == chosen.stated
    with pytest.raises(SpecError, match='Did you mean "drop"'):
        chosen.changed(missing="dorp")


def test_a_logarithm_with_no_name_is_not_said_to_be_what_it_is_the_logarithm_of():
    frame = pd.DataFrame({"action": [0, 1] * 100, "log_steps": np.arange(200) % 7 + [0, 1] * 100})
    roles = {"outcome": "log_steps", "participant": False, "available": False}
    spec = {"columns": roles, "design": {"probability": 0.5}}

    def said(**label):
        return lead(Study.from_frame(frame, spec | {"labels": {"log_steps": label}}).effects())

    assert "log_steps, taken back from its logarithm, is 1" in said(log=True)
    assert "% more steps after treatment" in said(log=True, name="steps")


def test_the_sensitivity_of_many_actions_stays_short_and_legible():
    result = study_of(with_gaps(columns(5, 14, 400, 12))).sensitivity()
    text, *figures, scenarios = explorations.sensitivity(result)
    assert len(result.tipping) == 11
    assert text.text.count("missing outcomes would") == 3
    assert all(each.chart().height <= 720 for each in figures)
    legends = {str(each.chart().to_dict()["layer"][1]["encoding"]["color"]) for each in figures}
    assert len(figures) > len(legends) == 1
    assert len({row["Term"] for row in scenarios.rows}) == 11
