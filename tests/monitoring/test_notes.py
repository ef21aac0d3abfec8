from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest

from jitai_dash import Store
from jitai_dash.core.errors import JitaiError
from jitai_dash.core.results import plain
from jitai_dash.core.snapshot import Note
from jitai_dash.monitoring.checks import CHECKS
from tests.monitoring.logs import DAY, columns, only, study_of

WRITTEN = datetime(2026, 3, 20, tzinfo=UTC)


def note_on(finding, status="resolved", text="Dealt with."):
    return Note(finding.code, finding.participant, status, text, WRITTEN, plain(finding.evidence))


def status_later(table, code, noted_at, **sections):
    """The finding's status at the end, when it was resolved after some decisions."""
    early = only(study_of(table, table["decision"] <= noted_at, **sections), code)
    study = study_of(table, snapshot={"notes": (note_on(early),)}, **sections)
    return only(study, code).status


def test_a_note_stays_until_the_fault_happens_again():
    table = columns()
    table["logged_probability"][1, 10] = np.nan
    assert status_later(table, "invalid_probability", 50) == "resolved"
    table["logged_probability"][1, 120] = np.nan
    assert status_later(table, "invalid_probability", 50) == "reopened"


def test_the_usual_trickle_of_missing_outcomes_is_not_new_evidence():
    table = columns(30, days=60)
    table["outcome"][0, 10:50] = table["outcome"][0, 100::40] = np.nan
    assert status_later(table, "missing_outcomes", 80) == "resolved"
    table["outcome"][0, 200:230] = np.nan
    assert status_later(table, "missing_outcomes", 80) == "reopened"


def released(note):
    """The note as the first release stored it, dated the day after decision 100."""
    evidence = {key: value for key, value in note.evidence.items() if key != "judged"}
    return replace(
        note, written=datetime(2026, 3, 22, tzinfo=UTC), evidence=evidence | {"slack": 2}
    )


@pytest.mark.parametrize("stored", [lambda note: note, released])
@pytest.mark.parametrize(("backlog", "days"), [(True, 12), (False, 3)])
def test_a_new_outage_reopens_and_is_what_the_finding_describes(backlog, days, stored):
    table = columns(20, days=120)
    healthy = table["outcome"].copy()
    table["outcome"][0, 10:90] = np.nan
    early = only(study_of(table, table["decision"] <= 100), "missing_outcomes")
    noted = {"notes": (stored(note_on(early)),)}
    assert not study_of(table, snapshot=noted).check().urgent
    table["outcome"] = healthy if backlog else table["outcome"]
    table["outcome"][0, -5 * days :] = np.nan
    finding = only(study_of(table, snapshot=noted), "missing_outcomes")
    assert (finding.status, finding.first_decision) == ("reopened", 601 - 5 * days)
    noted["notes"] += (replace(note_on(finding), written=datetime(2026, 7, 1, tzinfo=UTC)),)
    assert only(study_of(table, snapshot=noted), "missing_outcomes").status == "resolved"


@pytest.mark.parametrize("lacking", [(), ("time",)])
def test_a_second_override_reopens_however_strong_the_first_was(lacking):
    table = {k: v for k, v in columns(days=130, chance=0.4).items() if k not in lacking}
    table["action"][0, :250] = 1
    assert status_later(table, "miscalibrated", 250) == "resolved"
    table["action"][0, 550:] = 1
    assert status_later(table, "miscalibrated", 250) == "reopened"


@pytest.mark.parametrize("lacking", [[], ["time"]])
def test_a_first_release_note_on_an_old_export_reopens_by_the_rows_loaded_since(
    store_path, lacking
):
    table, store = columns(20, days=120), Store(store_path)
    names = ["participant", "decision", "time", "available", "action", "outcome"]
    rows = pd.DataFrame({name: table[name].ravel() for name in names})
    rows["time"] = pd.to_datetime(rows.time - 900 * DAY, unit="s")
    rows = rows.drop(columns=lacking)

    def load(last, lost):
        outcome = rows.outcome.mask((rows.participant == 0) & rows.decision.between(*lost))
        store.load("trial", rows.assign(outcome=outcome)[rows.decision <= last], {})
        return only(store.study("trial"), "missing_outcomes")

    note = released(note_on(load(100, (10, 90))))
    store.add_note("trial", note.code, note.participant, "resolved", "Synced.", note.evidence)
    assert load(400, (10, 90)).status == "resolved"
    assert load(600, (541, 600)).status == "reopened"


def test_a_new_short_day_reopens_after_the_old_ones_were_filled():
    table = {k: v for k, v in columns().items() if k != "decision"}
    design, keep = {"decisions_per_day": 5}, np.ones((6, 150), dtype=bool)
    keep[0, 20:30] = False
    noted = {"notes": (note_on(only(study_of(table, keep, design=design), "missing_decisions")),)}
    keep[0, 20:30], keep[0, 100] = True, False
    assert only(study_of(table, keep, noted, design=design), "missing_decisions").is_open


def test_a_longer_silence_is_not_new_evidence_but_a_second_one_is():
    table, design = columns(days=40), {"days_per_participant": 60}
    gone = (table["participant"] == 2) & (table["decision"] > 50)
    early = study_of(table, ~gone & (table["decision"] <= 80), design=design)
    noted = {"notes": (note_on(only(early, "silent_participant"), "acknowledged"),)}
    assert only(study_of(table, ~gone, noted, design=design), "silent_participant").is_open is False
    gone[2, 100:110] = False
    assert only(study_of(table, ~gone, noted, design=design), "silent_participant").is_open


def test_a_mended_randomiser_stays_resolved():
    table = columns(days=60, chance=0.3)
    table["action"][0, :60] = 1
    assert status_later(table, "miscalibrated", 70) == "resolved"
    table["action"][0, :130] = 1
    assert status_later(table, "miscalibrated", 70) == "reopened"


def test_a_note_is_about_one_participants_finding():
    table = columns()
    table["logged_probability"][:2, 10] = np.nan
    notes = (note_on(study_of(table).check().findings[0], "acknowledged"),)
    health = study_of(table, snapshot={"notes": notes}).check()
    assert [(f.participant, f.status) for f in health.findings] == [
        ("P1", "open"),
        ("P0", "acknowledged"),
    ]
    assert (len(health.urgent), len(health.unresolved)) == (1, 2)


@pytest.fixture
def troubled():
    table = columns(20)
    table["outcome"][:, ::3] = np.where(table["action"][:, ::3] == 1, np.nan, 0)
    table["logged_probability"][3, 5], table["time"][4, 50] = 2, table["time"][4, 10]
    table["policy"] = table["decision"] // 5
    table["conflicting"] = table["decision"] == 100 + table["participant"] * 100
    return table


def test_the_blinded_check_is_the_same_whatever_the_actions_probabilities_and_values(troubled):
    other = {**columns(20, seed=9), **{k: troubled[k] for k in ("time", "policy", "conflicting")}}
    other["outcome"][np.isnan(troubled["outcome"])] = np.nan
    studies = [study_of(t, design={"fallback_policies": ["v2"]}) for t in (troubled, other)]
    assert studies[0].check().to_dict() != studies[1].check().to_dict()
    for view in (
        lambda s: s.check(blinded=True),
        lambda s: s.enrolment(),
        lambda s: s.completeness(),
    ):
        assert view(studies[0]).to_dict() == view(studies[1]).to_dict()
    codes = {finding.code for finding in studies[0].check(blinded=True).findings}
    assert codes == {"missing_outcomes", "time_order", "conflicting_duplicate", "fallback_policy"}
    assert all(CHECKS[code].blind_safe for code in codes)


def test_a_blinded_study_gives_only_the_blind_safe_results(troubled):
    study = study_of(troubled, snapshot={"blinded": True})
    assert study.check() == study_of(troubled).check(blinded=True)
    assert study.completeness().decisions + 1 == study.enrolment().decisions
    for ask in (study.dose, study.audit, study.roster, study.missing_by_action):
        with pytest.raises(JitaiError, match="blinded"):
            ask()
    for ask in (lambda: study.timeline("P0"), lambda: study.participant_days("outcome", ["P0"])):
        with pytest.raises(JitaiError, match="blinded"):
            ask()


def test_a_blinded_reader_sees_that_there_is_a_note_but_not_its_words(troubled):
    notes = (note_on(only(study_of(troubled), "time_order"), text="The effect is 0.3"),)
    health = study_of(troubled, snapshot={"notes": notes}).check(blinded=True)
    assert "resolved" in str(health.to_dict())
    assert "The effect is" not in str(health.to_dict())
