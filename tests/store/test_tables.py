"""Other tables have the log's guarantees."""

import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from jitai_dash import InputError, JitaiError, SpecError, Store, Study
from jitai_dash.api.store import Upload
from jitai_dash.store import other_tables
from tests.ingest.logs import csv
from tests.store.test_privacy import everything
from tests.support import CASES, run, run_json

FOLDER = CASES / "tables"
TABLES = ("participants", "steps", "evenings")
SPEC = {
    "columns": {"available": False, "outcome": "y"},
    "design": {"probability": 0.5},
    "tables": {"steps": {"participant": "user", "time": "minute"}},
    "derive": {
        "n": {"table": "steps", "sum": "count", "from": "0min", "to": "30min"},
        "y": "coalesce(n, 0)",
    },
}


def steps(*rows, header="user,minute,count"):
    return csv(
        *(row.replace(",", ",2026-01-01 ", 1) for row in rows), header=header, name="steps.csv"
    )


@pytest.fixture
def store(store):
    rows = ("Ann,2026-01-01 08:00,1", "Ann,2026-01-01 12:00,0", "Bea,2026-01-01 08:00,1")
    store.load("trial", csv(*rows, header="participant,time,action"), SPEC)
    return store


def outcomes(store, **when):
    return store.study("trial", **when).log.outcome


def test_an_outcome_is_awaited_until_the_sensor_has_caught_up(store):
    assert store.study("trial").log.awaited.all()
    result = store.load("trial", steps("Ann,08:10,5", "Ann,08:30,7", "Cyd,08:00,1"), table="steps")
    assert_array_equal(outcomes(store), [5, np.nan, np.nan])
    assert result.excluded == {"missing_outcome": 2}
    told = " ".join(result.notices)
    for words in ('but not in the log: "Cyd"', 'not in "steps": "Bea"', "is pending at 2 of 3"):
        assert words in told
    store.feed("trial", steps("Ann,13:00,1").data, table="steps")
    assert_array_equal(outcomes(store), [5, 0, np.nan])
    assert store.study("trial").log.awaited.tolist() == [False, False, True]


def test_values_merge_as_outcomes_do_and_every_load_can_be_undone(store):
    first = steps("Ann,08:10,5", "Ann,13:00,0")
    store.load("trial", first, table="steps")
    assert store.load("trial", steps("Ann,08:10,6"), table="steps").updated == 1
    assert store.load("trial", first, table="steps").passed_over == {"older_file": 1}
    assert store.load("trial", steps("Ann,08:10,9"), table="steps", dry_run=True).updated == 1
    assert (outcomes(store)[0], outcomes(store, revision=2)[0]) == (6, 5)
    store.undo("trial", 3)
    assert outcomes(store)[0] == 5
    store.load("trial", steps("Ann,14:00,1"), table="steps", mode="replace")
    assert (outcomes(store)[0], store.info("trial").rows) == (0, 3)
    store.undo("trial")
    assert outcomes(store)[0] == outcomes(Store(store.path))[0] == 5


def test_two_different_rows_with_one_key_are_refused_until_the_key_tells_them_apart(store):
    both = steps(
        "Ann,08:10,5,watch",
        "Ann,08:10,7,phone",
        "Ann,09:00,0,phone",
        header="user,minute,count,device",
    )
    with pytest.raises(InputError, match=r"as key under \[tables.steps\]"):
        store.load("trial", both, table="steps")
    assert store.info("trial").revision == 1
    keyed = SPEC | {"tables": {"steps": SPEC["tables"]["steps"] | {"key": ["device"]}}}
    store.load("trial", both, keyed, table="steps")
    assert outcomes(store)[0] == 12
    with pytest.raises(InputError, match="share a key"):
        store.set_spec("trial", SPEC)


def test_a_row_with_no_time_is_passed_over_and_a_wrong_one_refused(store):
    rows = ("Ann,,3", "Ann,NA,3", "Ann,2026-01-01 09:00,1")
    result = store.load("trial", csv(*rows, header="user,minute,count"), table="steps")
    assert (result.added, "Passed over 2 rows with no time" in result.notices[0]) == (1, True)
    with pytest.raises(InputError, match="line 2"):
        store.load("trial", csv("Ann,soon,3", header="user,minute,count"), table="steps")


def test_a_definition_must_fit_the_first_load_and_a_post_cannot_give_a_wrong_number(store):
    with pytest.raises(SpecError, match=r'has no column "count"\. Did you mean "counts"'):
        store.load("trial", steps("Ann,08:10,5", header="user,minute,counts"), table="steps")
    store.set_spec("trial", SPEC | {"derive": SPEC["derive"] | {"y": "ln(n)"}})
    store.feed("trial", steps("Ann,08:10,0", "Ann,13:00,4").data, table="steps")
    with pytest.raises(SpecError, match="before a logarithm"):
        store.study("trial").effects()
    with pytest.raises(SpecError, match='no table "stesp"'):
        store.feed("trial", steps("Ann,08:10,0").data, table="stesp")


def test_a_column_that_feeds_only_the_outcome_is_revised_and_any_other_conflicts(store):
    spec = {
        "design": {"probability": 0.5},
        "derive": {"outcome": "ln(raw)", "available": "not busy"},
    }
    header = "participant,decision,busy,action,raw"
    store.load("other", csv("A,1,0,1,", "A,2,0,1,5", header=header), spec)
    store.feed("other", b'{"participant": "A", "decision": 1, "raw": 1}')
    assert store.load("other", csv("A,2,0,1,1", header=header)).updated == 1
    assert store.study("other").log.outcome.tolist() == [0, 0]
    assert store.load("other", csv("A,2,1,1,1", header=header)).conflicting == 2


def test_a_table_that_the_study_file_lacks_is_added_to_it(store):
    people = csv("Ann,41,13/02/2026", "Bea,37,", header="record,age,left")
    assert "under [participants]" in store.load("trial", people, table="participants").notices[0]
    days = csv("Ann,31/12/2025,4", "Bea,01/01/2026,2", header="participant,date,mood")
    store.load("trial", days, table="diary")
    spec = store.spec("trial").changed("participants", baseline=["age"], left="left")
    store.set_spec(
        "trial", spec.changed("derive", m={"table": "diary", "value": "mood", "days": -1})
    )
    log = store.study("trial").log
    assert_array_equal([log.column("age"), log.column("m")], [[41, 41, 37], [4, 4, np.nan]])
    assert (
        log.derived.tables["participants"].dates["left"][0]
        == pd.Timestamp("2026-02-13").timestamp()
    )


def test_withdrawal_goes_over_every_table(store):
    store.load(
        "trial",
        steps("Ann,08:10,5,", "Bea,08:10,5,with Ann", header="user,minute,count,note"),
        table="steps",
    )
    people = csv("Ann,ann@example.org", "Bea,bea@example.org", header="participant,mail")
    store.load("trial", people, table="participants")
    store.add_note("trial", "silent_participant", None, "resolved", "Mail ann@example.org", {})
    assert store.withdraw("trial", "Ann").rows_removed == 2 + 1 + 1
    assert store.load("trial", people, table="participants").withdrawn == 1
    assert store.feed("trial", steps("Ann,09:00,1").data, table="steps").withdrawn == 1
    assert re.findall(r"\bann\b", everything(store.path).lower()) == []
    assert "bea@example.org" in everything(store.path)


def test_a_blinded_study_keeps_its_definitions(store):
    store.set_blinded("trial")
    store.load("trial", steps("Ann,08:10,5"), table="steps")
    with pytest.raises(JitaiError, match="is blinded"):
        store.set_spec("trial", SPEC | {"derive": SPEC["derive"] | {"y": "action"}})


def test_any_order_an_export_a_backup_and_data_frames_give_one_result(
    store_path, tmp_path, monkeypatch
):
    monkeypatch.setattr(other_tables, "SHARE", 2_000)
    run(store_path, "spec", "trial", "--set", FOLDER / "study.toml")
    for table in (*TABLES, "log"):
        run(store_path, "load", "trial", FOLDER / f"{table}.csv", "--table", table)
    for table in ("log", *TABLES):
        run(store_path, "export", "trial", "--table", table, "-o", tmp_path / f"{table}.parquet")
        flags = ["--table", table, "--spec", FOLDER / "study.toml"]
        run(store_path, "load", "copy", tmp_path / f"{table}.parquet", *flags)
    run(store_path, "backup", "-o", tmp_path / "backup.duckdb")
    frames = {name: pd.read_csv(FOLDER / f"{name}.csv") for name in ("log", *TABLES)}
    frames["steps"]["minute"] = pd.to_datetime(frames["steps"].minute)
    in_memory = Study.from_frame(frames.pop("log"), FOLDER / "study.toml", tables=frames)
    for path, name in (
        (store_path, "trial"),
        (store_path, "copy"),
        (tmp_path / "backup.duckdb", "trial"),
    ):
        [found] = run_json(path, "effects", name)["estimates"]
        assert found["estimate"] == pytest.approx(0.11547993335905435)
        assert Store(path).study(name).snapshot.data_hash == in_memory.snapshot.data_hash


def test_a_table_is_read_again_only_when_it_has_changed(store):
    def table():
        return store.study("trial").log.derived.tables["steps"]

    store.load("trial", steps("Ann,08:10,5"), table="steps")
    before = table()
    store.feed("trial", Upload("", b"participant,time,action\nBea,2026-01-02,1").data)
    assert table() is before
    store.feed("trial", steps("Ann,08:11,5").data, table="steps")
    assert len(table()) == 2


def test_events_with_no_date_are_counted_until_a_whole_export_dates_them(store, frame):
    spec = {"tables": {"events": {"time": "onset", "count_by": ["grade"]}}}
    who = frame.participant[0]

    def events(*onsets):
        return pd.DataFrame({"participant": who, "onset": onsets, "grade": "mild"})

    def passed_over(*onsets):
        result = store.load("trial", events(*onsets), table="events")
        assert not any("In the log but not" in notice for notice in result.notices)
        return store.study("trial").log.derived.tables["events"].passed_over

    store.load("trial", frame, spec)
    assert passed_over("2026-01-01", "") == 1
    assert passed_over("2026-01-08", "NA") == 2
    assert passed_over("2026-01-01", "2026-01-02", "2026-01-08", "") == 1
    store.undo("trial")
    assert store.study("trial").log.derived.tables["events"].passed_over == 2
    study = Study.from_frame(frame, spec, tables={"events": events("2026-01-01", None)})
    assert study.log.derived.tables["events"].passed_over == 1
