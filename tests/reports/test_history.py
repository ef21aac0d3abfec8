"""What a report says of the study's past, and reports that are made again."""

import shlex
import time
from datetime import UTC, datetime, timedelta

import pytest

from jitai_dash import Store, issue_report
from jitai_dash.pages import downloads
from jitai_dash.views.plan import audit
from tests.dashboard import open_page
from tests.reports.trials import SPEC, adaptive_trial, csv_rows, text_of
from tests.support import run


@pytest.fixture
def store(store_path):
    made = Store(store_path)
    made.load("trial", adaptive_trial().query("decision <= 40"), SPEC)
    return made


@pytest.fixture
def report(store, tmp_path):
    def written(**options):
        issue_report(store, "trial", tmp_path / "report.csv", **options)
        return (tmp_path / "report.csv").read_bytes()

    return written


def test_every_report_lists_every_amendment(store, report):
    assert b"has not been amended" in report(sections=["effects"])
    held = f"{adaptive_trial().query('decision <= 40')['outcome'].count()} outcomes"
    store.set_spec("trial", store.spec("trial").changed("effects", moderators=["place"]))
    report(sections=[])
    store.set_spec("trial", store.spec("trial").changed("effects", level=0.875))
    store.set_finished("trial", True)
    for options in ({}, {"sections": ["health"]}, {"blinded": True}):
        content = report(**options)
        rows = [row for row in csv_rows(content) if row["table"] == "amendments"]
        said = {key: [r["text"] for r in rows if r["measure"] == key] for key in ("Change", "By")}
        assert [r["text"] for r in rows if r["measure"] == "The study held"] == [held, held]
        assert said["By"] == [each.by for each in store.study("trial").snapshot.amendments[1:]]
        assert said["Change"] == (
            ["In the primary analysis: moderators", "In the primary analysis: level"]
            if "blinded" in options
            else [
                "In the primary analysis: moderators set to “place”",
                "In the primary analysis: level set to 0.875",
            ]
        )
        assert (b"amended after outcomes had arrived: twice" in content) != ("sections" in options)
        assert (b"Changed 2 times" in content) == (not options)
    assert b"place" not in content


def test_the_audit_trail_shows_a_change_that_all_analyses_rest_on(store):
    store.set_spec("trial", store.spec("trial").changed("design", missing=["-9"]))
    study = store.study("trial")
    trail, _ = audit(study.plan())
    last = trail.rows[-1]
    assert (last["Analysis"], last["Revision"]) == ("All, through the design", study.revision)


def test_a_withdrawal_is_counted(store, report):
    store.withdraw("trial", "person-705")
    for options in ({"sections": ["summary"]}, {"blinded": True}):
        assert b"14 participants enrolled, one of whom withdrew" in report(**options)
    assert b"1, whose data are erased" in report(sections=[])


def test_the_flags_in_a_report_make_it_again(store, store_path, report, tmp_path):
    options = {"moderators": ["place"], "where": "stress > -1", "at": [{"place": "out"}], "lag": 1}
    first = report(sections=["effects"], ids=True, **options)
    (told,) = (row["text"] for row in csv_rows(first) if row["item"] == "To make it again")
    store.load("trial", adaptive_trial())
    flags = shlex.split(told.removeprefix("Add ").removesuffix(" to the report command"))
    assert "is a copy" in run(store_path, "report", "trial", "-o", tmp_path / "again.csv", *flags)
    assert (tmp_path / "again.csv").read_bytes() == first


def download(page, label):
    button = next(each for each in page.get("link_button") if each.proto.label == label)
    return downloads.offered(button.proto.url).make()


@pytest.mark.parametrize("kind", ["interval", "blinded"])
def test_an_old_revision_downloaded_later_is_the_original(store_path, tmp_path, monkeypatch, kind):
    frame, store, path = adaptive_trial(), Store(store_path), tmp_path / "first.csv"
    frame["time"] += datetime.now(UTC).replace(tzinfo=None, microsecond=0) - frame["time"].max()
    month, clock = timedelta(days=30), time.time
    frame["time"] -= month + timedelta(hours=1)
    with monkeypatch.context() as past:
        past.setattr(time, "time", lambda: clock() - month.total_seconds())
        store.load("trial", frame.iloc[:-1], SPEC)
        assert store.study("trial").snapshot.running
        issue_report(store, "trial", path, blinded=kind == "blinded")
    store.load("trial", frame)
    issued = store.documents("trial", "report")
    copy = download(open_page(store, "reports", "trial", revision="1", kind=kind), "CSV")
    today, then = (f"Issued {each:%Y-%m-%d}" for each in (datetime.now(UTC), issued[0].made))
    assert today != then
    assert text_of(copy, "csv") == text_of(path.read_bytes(), "csv").replace(today, then)
    assert store.documents("trial", "report") == issued


def test_a_download_is_listed_at_once(store):
    page = open_page(store, "reports", "trial", kind="blinded")
    assert download(page, "Word").startswith(b"PK")
    assert any(getattr(each, "outdated", False) for each in page.session_state.values())
    assert list(page.run().dataframe[-1].value["Format"]) == ["docx"]
