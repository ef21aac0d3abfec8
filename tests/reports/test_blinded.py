"""Nothing in the blinded report may depend on the effect."""

import io
import re
from dataclasses import replace

import numpy as np
import pytest
from pypdf import PdfReader

from jitai_dash import JitaiError, Store, Study, issue_report, make_report
from jitai_dash.core.findings import by_code
from jitai_dash.core.snapshot import Exclusion
from jitai_dash.reports.model import FORMATS
from tests.reports.trials import SPEC, adaptive_trial, csv_rows, text_of
from tests.support import run, run_json


def without_hash(content, study):
    return content.replace(study.snapshot.data_hash.encode(), b"")


@pytest.fixture(scope="module")
def opposites(tmp_path_factory):
    studies = []
    for effect in (0.6, -0.6):
        store = Store(tmp_path_factory.mktemp("opposite") / "studies.duckdb")
        store.load(f"trial {effect}", adaptive_trial(effect), SPEC)
        studies.append(store.study(f"trial {effect}"))
    return studies


def test_the_two_trials_are_healthy_and_unlike(opposites):
    helps, harms = opposites
    assert helps.effects().estimates[0].lower > 0 > harms.effects().estimates[0].upper
    assert helps.log.action.mean() > 2 * harms.log.action.mean()
    assert not helps.check().urgent
    assert not harms.check().urgent


@pytest.mark.parametrize("ending", FORMATS)
def test_opposite_effects_give_the_same_blinded_report(opposites, ending):
    files = [make_report(study, blinded=True).render(ending) for study in opposites]
    hashes = [study.snapshot.data_hash for study in opposites]
    texts = [text_of(content, ending) for content in files]
    assert "840 decisions for 14 participants" in texts[0]
    assert not re.search("probabilit|dose|θ|μ", texts[0], re.IGNORECASE)
    assert texts[0].replace(*hashes) == texts[1] != texts[0]
    if ending == "pdf":
        one, other = (PdfReader(io.BytesIO(content)).metadata for content in files)
        assert one == other
    elif ending in ("html", "csv"):  # These two can be compared byte by byte, drawings included.
        assert without_hash(files[0], opposites[0]) == without_hash(files[1], opposites[1])


@pytest.mark.parametrize("seed", range(3))
def test_no_action_probability_outcome_or_context_can_change_it(seed):
    """Even values that set off every check of them, or that cost rows their use."""
    frame = adaptive_trial().query("decision != 7 or participant != 'person-704'")
    random, size = np.random.default_rng(seed), len(frame)
    other = frame.assign(
        action=random.random(size) < random.random(),
        probability=random.choice([0, 0.05, 0.5, 1, np.nan], size),
        outcome=frame["outcome"] * 0
        + np.where(frame["decision"] > 30, 0, random.normal(size=size)),
        stress=np.where(random.random(size) < 0.3, np.nan, frame["decision"].clip(0, 20)),
    ).astype({"action": int})
    studies = [Study.from_frame(each, SPEC) for each in (frame, other)]
    assert len({finding.code for finding in studies[1].check().findings}) > 4
    one, two = (without_hash(make_report(s, blinded=True).render("csv"), s) for s in studies)
    assert b"Missing decisions" in one
    assert one == two


def test_it_does_not_say_under_which_action_outcomes_go_missing():
    frame = adaptive_trial()
    frame.loc[(frame["action"] == 1) & (frame.index % 2 == 0), "outcome"] = np.nan
    study = Study.from_frame(frame, SPEC)
    assert b"after treatment" in make_report(study, sections=["health"]).render("csv")
    blinded = make_report(study, blinded=True).render("csv")
    assert b"Missing outcomes" in blinded
    assert b"after treatment" not in blinded


def test_it_holds_no_words_of_investigators_and_no_study_file(store_path):
    store = Store(store_path)
    spec = {**SPEC, "learner": {**SPEC["learner"], "initial_policy": [0.4321, 0]}}
    store.load("trial", adaptive_trial().drop(index=70), spec)
    (finding,) = by_code(store.study("trial").check().findings)["missing_decisions"]
    note = (finding.code, finding.participant, "acknowledged", "It works!", finding.evidence)
    store.add_note("trial", *note)
    store.exclude("trial", Exclusion("person-709", "It harms her"))
    secrets = (b"It works!", b"It harms her", b"0.4321")
    whole = make_report(store.study("trial"), sections=["flow", "health"], notes=True).render("csv")
    assert all(secret in whole for secret in secrets)
    usual = make_report(store.study("trial"), sections=["flow", "health"]).render("csv")
    assert b"It works!" not in usual
    assert b"It harms her" not in usual
    for ids in (False, True):
        blinded = make_report(store.study("trial"), blinded=True, ids=ids).render("csv")
        assert not any(secret in blinded for secret in secrets)
        assert (b"person-702" in blinded) == ids


def test_it_is_compared_only_with_earlier_blinded_reports(store_path, tmp_path):
    store, frame, path = Store(store_path), adaptive_trial(), tmp_path / "report.csv"
    for last, blinded in ((20, True), (40, False), (60, True)):
        store.load("trial", frame[frame["decision"] <= last], SPEC)
        issue_report(store, "trial", path, blinded=blinded, sections=None if blinded else [])
    rows = [row for row in csv_rows(path.read_bytes()) if row["section"] == "changes"]
    logged = [row["value"] for row in rows if row["item"] == "Decision points logged"]
    assert logged == ["280", "840", "560"]
    assert "Rows analysed" not in {row["item"] for row in rows}


def test_a_blinded_study_gives_nothing_else(store_path, tmp_path):
    store = Store(store_path)
    store.load("trial", adaptive_trial(), SPEC)
    issue_report(store, "trial", tmp_path / "before.csv", sections=["effects"])
    store.set_blinded("trial", True)
    for name, *flags in (["a.csv"], ["a.pdf", "--revision", 1], ["a.zip"], ["a.zip", "--blinded"]):
        with pytest.raises(JitaiError, match="blinded"):
            run(store_path, "report", "trial", "-o", tmp_path / name, *flags)
        assert not (tmp_path / name).exists()
    kept = run_json(store_path, "report", "trial", "-o", tmp_path / "open.csv", "--blinded")
    assert "estimate" not in str([kept, run_json(store_path, "reports", "trial")])


def test_a_blinded_study_in_memory_is_refused_too():
    snapshot = Study.from_frame(adaptive_trial(), SPEC).snapshot
    with pytest.raises(JitaiError, match="is blinded"):
        make_report(Study(replace(snapshot, blinded=True)))
