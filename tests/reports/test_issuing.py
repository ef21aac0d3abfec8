"""Issuing reports from a store: making them again, listing them, and whom they name."""

import re
from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest

from jitai_dash import JitaiError, Store, Study, issue_report, make_report
from jitai_dash.core.findings import by_code
from jitai_dash.core.snapshot import Exclusion
from jitai_dash.reports.model import FORMATS
from jitai_dash.views.pseudonyms import Pseudonyms
from tests.reports.trials import SPEC, adaptive_trial, csv_rows, text_of
from tests.support import run, run_json


@pytest.fixture
def report(store_path, tmp_path):
    def written(*flags):
        run(store_path, "report", "trial", "-o", tmp_path / "report.csv", *flags)
        return (tmp_path / "report.csv").read_bytes()

    return written


@pytest.fixture
def store(store_path):
    made = Store(store_path)
    made.load("trial", adaptive_trial().query("decision <= 40"), SPEC)
    return made


def load_the_rest_and_revise(store):
    frame = adaptive_trial()
    frame.loc[frame["action"] == 1, "outcome"] += 0.25
    assert store.load("trial", frame).updated > 100


def test_an_earlier_report_can_be_made_again_exactly(store, report):
    first, then = report(), datetime.now(UTC)
    load_the_rest_and_revise(store)
    store.exclude("trial", Exclusion("person-702", "Moved away"))
    store.set_spec("trial", store.spec("trial").changed("effects", controls=[]))
    assert csv_rows(report())[0]["estimate"] != csv_rows(first)[0]["estimate"]
    assert report("--revision", 1) == first
    assert report("--as-of", then.isoformat()) == first
    assert store.study("trial", 1).snapshot.data_hash.encode() in first


def test_a_running_trial_is_judged_again_at_the_same_moment(store_path, report):
    frame, store = adaptive_trial(), Store(store_path)
    now = datetime.now(UTC).replace(tzinfo=None, microsecond=0)
    frame["time"] += now - timedelta(hours=1) - frame["time"].max()
    store.load("trial", frame.iloc[:-1], SPEC)
    assert b"No new row" not in report("--section", "health", "--draft")
    late = report("--section", "health", "--now", (now + timedelta(days=3)).isoformat())
    assert b"No new row for 3." in late
    store.load("trial", frame)
    assert report("--section", "health", "--revision", 1) == late
    assert b"No new row" not in report("--section", "health", "--as-of", "2999-01-01")


def test_a_report_says_what_changed_since_the_last(store, report):
    before = store.study("trial").effects().estimates[0]
    assert b"No report of this kind" in report("--section", "changes")
    load_the_rest_and_revise(store)
    report("--section", "changes", "--level", 0.8)
    second = report("--section", "changes")
    cells = {(r["item"], r["measure"]): r["value"] or r["text"] for r in csv_rows(second)}
    assert [cells["Decision points logged", when] for when in ("Then", "Now")] == ["560", "840"]
    assert cells["Average effect", "Then"] == str(before)
    assert cells["Average effect", "Now"] == str(store.study("trial").effects().estimates[0])
    assert b"the data have changed, and the study file has not changed" in second
    assert report("--section", "changes") == second


def test_a_report_made_again_after_a_withdrawal_says_that_it_differs(store, report):
    assert b"no longer be reproduced" not in report("--section", "effects")
    store.withdraw("trial", "person-705")
    again = report("--section", "effects", "--revision", 1)
    assert b"and 13 participants" in again
    assert b"no longer be reproduced" in again


def test_issued_reports_are_listed_but_not_drafts_or_failures(store, store_path, report, tmp_path):
    assert "No report" in run(store_path, "reports", "trial")
    report("--blinded")
    report("--blinded", "--draft")
    with pytest.raises(JitaiError, match="Cannot write"):
        run(store_path, "report", "trial", "-o", tmp_path / "absent" / "a.csv", "--blinded")
    store.withdraw("trial", "person-705")
    run(store_path, "report", "trial", "-o", tmp_path / "a.zip", "--moderator", "stress")
    listed = run_json(store_path, "reports", "trial")["reports"]
    assert [(row["report"], row["revision"], row["reproducible"]) for row in listed] == [
        ("Exploratory bundle", 2, True),
        ("Blinded report", 1, False),
    ]
    assert (tmp_path / "a.zip").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--section", "efects"], 'Did you mean "effects"'),
        (["--moderator", "stres"], 'Did you mean "stress"'),
        (["--moderator", "outcome"], "not known before the decision"),
        (["--level", 95], "must be from 0.5"),
        (["--level", 0], "must be from 0.5"),
        (["--blinded", "--section", "effects"], "fixed contents"),
        (["--as-of", "2001-01-01"], "first loaded"),
    ],
)
def test_a_slip_is_refused(store, report, flags, message):
    with pytest.raises(JitaiError, match=message):
        report(*flags)
    assert store.documents("trial", "report") == []


def test_no_format_names_a_participant_unless_asked(store_path):
    frame, store = adaptive_trial(), Store(store_path)
    frame.loc[frame["participant"] == "person-706", "probability"] = 0.85
    spec = {**SPEC, "learner": {**SPEC["learner"], "pooling": "participant"}}
    store.load("trial", frame.drop(index=70), spec)
    (gap,) = by_code(store.study("trial").check().findings)["missing_decisions"]
    note = "PERSON-702 lent her phone to person-703."
    store.add_note("trial", gap.code, gap.participant, "resolved", note, gap.evidence)
    store.exclude("trial", Exclusion("person-704", "Twin of person-705", 3, 9))
    study = store.study("trial")
    private, name = make_report(study, notes=True), Pseudonyms(study)
    for ending in FORMATS:
        content = private.render(ending)
        text = text_of(content, ending)
        assert "person-" not in text.lower()
        assert b"person-" not in content.lower()
        assert f"{name('person-702')} lent her phone to {name('person-703')}." in text
        assert f"Twin of {name('person-705')}" in text
    named = make_report(study, ids=True, notes=True).render("csv").decode()
    assert b"lent her" not in make_report(study, ids=True, sections=["health"]).render("csv")
    assert note in named
    assert "Without person-7" in named
    assert not re.search("P-[A-Z2-7]{8}", named)


def test_pseudonyms_last_through_loads_and_differ_between_studies(store, store_path):
    key = run_json(store_path, "pseudonyms", "trial")["pseudonyms"]
    store.load("trial", adaptive_trial(participants=20), mode="replace")
    store.withdraw("trial", "person-720")
    store.load("other", adaptive_trial(), SPEC)
    later, other = (run_json(store_path, "pseudonyms", n)["pseudonyms"] for n in ("trial", "other"))
    assert later[:14] == key
    assert len({row["pseudonym"] for row in key + other}) == 28


@pytest.mark.parametrize(
    ("text", "scrubbed"),
    [
        ("Shares a phone with 12.", "Shares a phone with […]."),
        ("#12, 7 and id7", "#[…], […] and id[…]"),
        ("On 2024-12-07 at 12:30, 7.5 km, 12% and 120 steps", None),
        ("7,061 rows of 7,12 and 12,345", "7,061 rows of […],[…] and […],[…]"),
        ("P1, p10 and P100", "{P1}, {P10} and P100"),
        ("参加者P1の電話", "参加者{P1}の電話"),
        ("a.b+c, not aXb+c", "{a}, not aXb+c"),
    ],
)
def test_ids_are_taken_out_of_free_text(text, scrubbed):
    ids = ["7", "12", "345", "P1", "P10", "a.b+c"]
    frame = pd.DataFrame({"participant": ids, "available": 1, "action": 0, "outcome": 1.0})
    name = Pseudonyms(Study.from_frame(frame))
    expected = (scrubbed or text).format(P1=name("P1"), P10=name("P10"), a=name("a.b+c"))
    assert name.scrub(text) == expected


def test_a_revision_reported_under_the_first_defaults_says_that_the_method_has_changed(
    store_path, tmp_path
):
    store, path = Store(store_path), tmp_path / "again.csv"
    store.load("trial", adaptive_trial()[:500], SPEC)

    def warned(*sections, **options):
        issue_report(store, "trial", path, sections=sections, draft=True, **options)
        return "The method has changed" in path.read_text()

    kept = issue_report(store, "trial", path, sections=[])
    assert not warned()
    del kept["methods"]  # as the first release recorded it
    store.save_document("trial", "report", "first", kept | {"format": "pdf"}, revision=1)
    store.load("trial", adaptive_trial())
    assert warned(revision=1)
    assert warned("changes")
    assert not warned("effects")
