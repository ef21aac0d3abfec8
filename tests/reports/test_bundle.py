"""The bundle's scripts, run as a statistician would run them."""

import io
import json
import re
import runpy
import shutil
import subprocess
import sys
from dataclasses import replace
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest

from jitai_dash import JitaiError, Study
from jitai_dash.core.analysis import Analysis
from jitai_dash.reports.issuing import as_file
from jitai_dash.reports.request import Request
from jitai_dash.views.pseudonyms import Pseudonyms
from tests.inference.trials import closed_from, columns, study_of, with_gaps
from tests.reports.trials import SPEC, adaptive_trial, reference, with_participants
from tests.support import case, missing

CODE = 'x"); stop("ran") #\n`a`\\ __import__("os") 歩数'


def awkward(binary):
    """A name that is code, a feature in Unix time, and a level that only one person has."""
    frame = adaptive_trial().rename(columns={"stress": CODE})
    frame["moment"] = 1.7e9 + 3600 * frame["decision"]
    frame["site"] = np.where(frame["participant"] == "person-703", "NA site", "=main")
    if binary:
        frame["outcome"] = (frame["outcome"] > 2.5).astype(int)
    return Study.from_frame(
        frame, {"design": {"outcome_type": "binary" if binary else "continuous"}}
    )


def three_actions(outcome_type):
    random = np.random.default_rng(1)
    action, x = random.choice(3, 1500, p=[0.5, 0.3, 0.2]), random.normal(size=1500)
    frame = pd.DataFrame(
        {
            "participant": np.arange(1500) // 100,
            "available": 1,
            "action": np.array(["none", "NA tip", "007"])[action],
            "outcome": random.poisson(np.exp(0.2 * x + 0.3 * (action == 2))),
            "x": x,
        }
    )
    design = {"actions": ["none", "NA tip", "007"], "probability": [0.5, 0.3, 0.2]}
    return Study.from_frame(frame, {"design": design | {"outcome_type": outcome_type}})


def closing():
    """Three actions, of which the last closes halfway, and a fifth of the outcomes missing."""
    return study_of(with_gaps(closed_from(columns(3, 12, 80, 3), 40)))


AWKWARD = {"moderators": [CODE, "moment"], "controls": ["site", "@previous_outcome"]}
ANALYSES = {
    "wcls, corrected": (lambda: reference("adaptive_24"), {}),
    "wcls, over 50 participants": (lambda: reference("adaptive_60"), {"level": 0.9}),
    "emee": (lambda: reference("adaptive_60", "binary.toml"), {}),
    "wcls, missing": (lambda: reference("missing"), {"moderators": ["stress"]}),
    "emee, missing": (lambda: reference("missing", "binary.toml"), {}),
    "missing, by row, no controls": (
        lambda: reference("missing"),
        {"cluster": "row", "controls": []},
    ),
    "few": (lambda: reference("few"), {}),
    "an action closes": (closing, {"controls": ["x"]}),
    "an action closes, by row": (closing, {"moderators": ["x"], "cluster": "row"}),
    "wcls by row": (lambda: reference("stream_continuous"), {}),
    "emee by row": (lambda: reference("stream_count"), {}),
    "text and history": (
        lambda: Study.from_frame(adaptive_trial(), SPEC),
        {"moderators": ["place"], "controls": ["@mean_outcome", "stress:@decision"]},
    ),
    "three actions": (lambda: three_actions("continuous"), {"moderators": ["x"]}),
    "three actions, emee": (lambda: three_actions("count"), {"moderators": ["x"]}),
    "awkward": (lambda: awkward(binary=False), AWKWARD),
    "awkward, emee": (lambda: awkward(binary=True), AWKWARD),
}


def unpacked(study, options, folder):
    content, _ = as_file(Request(study, Analysis.of(**options), Pseudonyms(study), None), "zip")
    ZipFile(io.BytesIO(content)).extractall(folder)
    return folder


def run_script(language, folder):
    program = sys.executable if language == "py" else shutil.which("Rscript")
    if program is None:
        missing("The R script needs Rscript on the PATH.")
    return subprocess.run(
        [program, folder / f"recompute.{language}"], capture_output=True, text=True
    )


@pytest.mark.parametrize("language", ["py", "R"])
@pytest.mark.parametrize("analysis", ANALYSES)
def test_scripts_recompute_the_main_table(analysis, language, tmp_path):
    make, options = ANALYSES[analysis]
    study = make()
    folder = unpacked(study, options, tmp_path / "a folder")
    if language == "py":  # A new interpreter for each would spend seconds on imports.
        runpy.run_path(folder / "recompute.py")
    else:
        ran = run_script(language, folder)
        assert ran.returncode == 0, ran.stderr
    theirs, ours = pd.read_csv(folder / "recomputed.csv"), study.effects(**options)
    numbers = ["estimate", "std_error", "lower", "upper", "p_value"]
    np.testing.assert_allclose(theirs[numbers], ours.to_frame()[numbers], rtol=1e-5, atol=1e-12)


@pytest.mark.parametrize("language", ["py", "R"])
def test_scripts_notice_a_changed_row(language, tmp_path):
    unpacked(reference("adaptive_24"), {}, tmp_path)
    assert "jitai" not in (tmp_path / f"recompute.{language}").read_text()
    rows = pd.read_csv(tmp_path / "rows.csv")
    rows.loc[0, "outcome"] += 1
    rows.to_csv(tmp_path / "rows.csv", index=False)
    ran = run_script(language, tmp_path)
    assert ran.returncode == 1
    assert "differs from the report" in ran.stderr


def test_r_shows_the_matching_mrtanalysis_call(tmp_path):
    study = Study.from_frame(adaptive_trial(), SPEC)
    shown = run_script(
        "R", unpacked(study, {"moderators": ["place"], "missing": "drop"}, tmp_path)
    ).stdout
    assert (
        'wcls(data=rows,id="id",outcome="outcome",treatment="action",'
        'rand_prob="probability_of_treatment",moderator_formula=~x1_place_out+x2_place_work,'
        'control_formula=~x1_place_out+x2_place_work+x3_stress,availability="available",'
        "numerator_prob=0.5)"
    ) in "".join(shown.split())


@pytest.mark.parametrize(
    ("study", "why"),
    [
        (lambda: study_of(columns(outcome_type="count"), "count"), "only outcomes of 0 and 1"),
        (lambda: reference("missing"), "needs every outcome"),
        (lambda: reference("few"), "needs more participants"),
    ],
)
def test_r_prints_no_call_that_would_not_match(study, why, tmp_path):
    shown = run_script("R", unpacked(study(), {}, tmp_path)).stdout
    assert why in shown
    assert "data = rows" not in shown


def test_bundle_holds_the_used_rows_under_pseudonyms(tmp_path):
    frame = adaptive_trial()
    study = Study.from_frame(frame, SPEC)
    unpacked(study, {"missing": "drop"}, tmp_path)
    assert not any(b"person-7" in file.read_bytes() for file in tmp_path.rglob("*.*"))
    rows = pd.read_csv(tmp_path / "rows.csv")
    assert rows["participant"].is_monotonic_increasing
    used = frame[(frame["available"] == 1) & frame["outcome"].notna()]
    both = used.assign(participant=used["participant"].map(Pseudonyms(study))).merge(
        rows, on=["participant", "decision"]
    )
    assert len(both) == len(rows) == len(used)
    np.testing.assert_allclose(both["outcome_x"], both["outcome_y"])
    np.testing.assert_allclose(both["probability_x"], both["probability_of_treatment"])


def test_bundle_refuses_terms_that_would_name_participants(tmp_path):
    study = Study.from_frame(adaptive_trial(), SPEC)
    with pytest.raises(JitaiError, match="would name participants"):
        unpacked(study, {"controls": ["participant"], "cluster": "row"}, tmp_path)


@pytest.mark.parametrize("language", ["py", "R"])
def test_scripts_recompute_the_whole_plan(language, tmp_path):
    study = with_participants("plan", "study.toml")
    ran = run_script(language, unpacked(study, {}, tmp_path))
    assert ran.returncode == 0, ran.stderr
    assert "could not be" not in ran.stdout
    theirs = pd.read_csv(tmp_path / "recomputed_plan.csv")
    expected = json.loads((case("plan") / "expected.json").read_text())[0]["expect"]["analyses"]
    for key in ("p_value", "adjusted_p_value"):
        np.testing.assert_allclose(theirs[key], pd.DataFrame(expected)[key], rtol=1e-4)
    assert len([*tmp_path.rglob("recomputed_contrasts.csv")]) == 2
    if language == "R":
        calls = [
            re.findall(r"^(\w+)\(data = rows", p, re.M) for p in ran.stdout.split("\n== ")[1:-1]
        ]
        assert calls == [["wcls"], ["wcls"], ["wcls"], ["wcls"], [], ["dcee"], []]
    plan = pd.read_csv(tmp_path / "plan.csv")
    plan.loc[2, "adjusted_p_value"] += 0.01
    plan.to_csv(tmp_path / "plan.csv", index=False)
    assert "at_home" in run_script(language, tmp_path).stderr


def test_every_method_is_recomputed_for_every_kind_of_outcome(tmp_path, capsys):
    frame = adaptive_trial().eval("high = 1 * (outcome > 2.5)")
    frame["count"] = frame["outcome"].clip(0).round()
    kinds = {"outcome": "continuous", "high": "binary", "count": "count"}
    shapes = {"outcome": {"span": 2}, "high": {"cluster": "row"}, "count": {}}
    moderated = {"moderators": ["stress"], "at": [{"stress": 1}]}
    analyses = {
        f"{method} {outcome}": {"method": method, "outcome": outcome, "outcome_type": kind}
        | shapes[outcome]
        | moderated
        for method in ("adaptive", "unweighted", "anytime")
        for outcome, kind in kinds.items()
    }
    closed = closing()
    watched = closed.spec.changed("analyses", a={"method": "anytime"}, b={"method": "adaptive"})
    studies = {
        "two": Study.from_frame(frame, SPEC | {"analyses": analyses}),
        "closing": Study(replace(closed.snapshot, log=replace(closed.log, spec=watched))),
    }
    for name, study in studies.items():
        runpy.run_path(unpacked(study, {}, tmp_path / name) / "recompute.py")
        for said in (capsys.readouterr().out, run_script("R", tmp_path / name).stdout):
            assert said.strip().endswith("This agrees with the report.")


def test_a_plan_with_gaps_and_refusals_is_recomputed_as_far_as_it_can_be(tmp_path, capsys):
    analyses = {
        "spanned": {"span": 2, "moderators": ["stress"], "alternative": "less"},
        "refused": {"where": "stress > 100"},
        "another method": {"method": "adaptive"},
        "watched": {"method": "anytime"},
    }
    spec = {**SPEC, "analyses": analyses, "rows": {"keep": "participant != 'person-703'"}}
    unpacked(Study.from_frame(adaptive_trial(), spec), {}, tmp_path)
    assert not any(b"person-7" in file.read_bytes() for file in tmp_path.rglob("*.*"))
    runpy.run_path(tmp_path / "recompute.py")
    for said in (capsys.readouterr().out, run_script("R", tmp_path).stdout):
        assert "This agrees with the report. 1 could not be recomputed." in said
