import csv as csv_module
import stat

import duckdb
import pytest

from jitai_dash import JitaiError, Store
from jitai_dash.api.store import Upload
from jitai_dash.core.snapshot import Exclusion
from tests.ingest.logs import HEADER, csv

ID = "Quokka-4471"


def holding(folder, text):
    return [
        path.name
        for path in folder.rglob("*")
        if path.is_file() and text.encode() in path.read_bytes()
    ]


def everything(path):
    """Compression could hide an id from a search of the bytes."""
    with duckdb.connect(path, read_only=True) as connection:
        tables = connection.execute("SHOW TABLES").fetchall()
        return str([connection.execute(f"FROM {name}").fetchall() for (name,) in tables])


def test_withdrawal_leaves_no_trace_and_holds_against_later_loads(store, frame):
    frame = frame.replace("P002", ID).assign(remark="")
    frame.loc[0, "remark"] = f"lives with {ID}"
    store.load("trial", frame[:60])
    store.save_document("trial", "report", "Before they joined", {}, revision=1)
    store.load("trial", Upload(f"{ID}_export.csv", frame.to_csv().encode()))
    store.load("trial", frame.assign(outcome=1.0))
    store.undo("trial")
    store.load_parameters(
        "trial", csv(f"{ID},1,0.1", "P001,1,0.2", header="participant,decision,theta")
    )
    store.exclude("trial", Exclusion(ID, "Moved away"))
    store.add_note("trial", "silent_participant", ID, "resolved", "Phoned", {})
    store.add_note("trial", "pinned_at_limit", None, "resolved", f"Ask {ID}.", {ID: 3, "who": ID})
    store.save_document("trial", "run", "Theirs", {"who": ID}, revision=2, participants=[ID])
    store.save_document("trial", "run", "Pooled", {"penalty": 0.1}, revision=2)
    store.save_document("trial", "report", "March", {"note": f"see {ID}"}, revision=2)
    store.backup(store.path.with_name(f"{store.path.name}.before-version-2"))
    before = store.study("trial", revision=2)
    assert holding(store.path.parent, ID)

    done = store.withdraw("trial", ID)

    assert (done.removed_runs, done.reports) == (("Theirs",), ("March",))
    assert holding(store.path.parent, ID) == []
    assert ID not in everything(store.path)
    after = store.study("trial", revision=2)
    assert (len(after.log), after.snapshot.id != before.snapshot.id) == (1380, True)
    assert after.snapshot.pseudonym_key == before.snapshot.pseudonym_key
    assert [note.text for note in store.study("trial").snapshot.notes] == ["Ask [withdrawn]."]
    assert [report.reproducible for report in store.documents("trial", "report")] == [True, False]
    frame["remark"] = ""
    again = store.load("trial", frame)
    assert (again.added, again.withdrawn, again.conflicting) == (0, 60, 0)
    assert store.feed("trial", frame[60:61].to_csv().encode()).withdrawn == 1
    with pytest.raises(JitaiError, match="withdrawn"):
        store.add_note("trial", "silent_participant", ID, "resolved", "From an open page", {})
    store.load("trial", [frame, frame[:1].assign(participant="new")])
    assert ID not in everything(store.path)


def test_withdrawing_a_short_id_touches_nobody_else(store):
    store.load("trial", csv("1,1,1,.5,1,1", "10,1,1,.5,1,1", "01,1,1,.5,1,1"))
    store.load("other", csv("1,1,1,.5,1,1"))
    assert store.withdraw("trial", "1").rows_removed == 1
    assert store.study("trial").log.outcome.tolist() == [1, 1]
    assert store.study("other").log.participants == ("1",)


def test_deleting_a_study_leaves_no_trace_and_its_id_is_not_reused(store):
    store.load("trial", csv(f"{ID},1,1,.5,1,1"))
    first, secret = store.info("trial").id, store.create_token("app", "feed", study="trial")
    store.delete("trial")
    assert (store.studies(), holding(store.path.parent, ID)) == ([], [])
    store.load("trial", csv("A,1,1,.5,1,1"))
    assert store.info("trial").id != first
    assert store.find_token(secret) is None


def test_files_are_private_to_their_owner(store, frame, tmp_path):
    store.load("trial", frame)
    store.withdraw("trial", "P001")
    store.backup(tmp_path / "backup.duckdb")
    store.export("trial", tmp_path / "log.csv")
    assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()} == {0o600}


def test_tokens_are_hashed_and_a_revocation_is_seen_at_once(store):
    secret = store.create_token("board", "viewer", blinded=True)
    assert (store.find_token(secret).blinded, store.find_token(secret[:-1])) == (True, None)
    assert secret not in everything(store.path)
    with pytest.raises(JitaiError, match="already"):
        store.create_token("board", "editor")
    Store(store.path).revoke_token("board")
    assert store.find_token(secret) is None


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_an_export_loads_back_to_the_same_results(store, frame, tmp_path, ending):
    spec = {
        "file": {"separator": ";", "decimal": ",", "encoding": "cp1252"},
        "design": {"missing": [-9]},
    }
    frame = frame.replace({"P001": "007", "P002": "=1+1", "P003": "Zoë", "P004": "'-x"})
    frame["=remark"] = ["@home", "+1 a day", 'a "b", c\nd', ""] * 360
    saved = frame.to_csv(sep=";", decimal=",").replace("'-x", "''-x").encode("cp1252")
    store.load("trial", Upload("log.csv", saved), spec)
    store.load("trial", frame[["participant", "decision"]][:50].assign(outcome=[-9, 1.234] * 25))
    store.load("trial", frame[70:75].assign(action=1 - frame.action))
    store.exclude("trial", Exclusion("P005", "=bad", 3, 9))
    assert store.export("trial", tmp_path / f"out.{ending}") == 1445
    store.load("copy", tmp_path / f"out.{ending}", spec)
    original, copy = store.study("trial"), store.study("copy")
    assert copy.snapshot.data_hash == original.snapshot.data_hash
    assert copy.effects().to_dict() == original.effects().to_dict()
    assert copy.effects().excluded["conflicting_duplicate"] == 10


def test_formulas_stay_text_in_an_export(store):
    store.load("trial", csv("=A1,1,1,.5,1,-2.5,@x", header=f"{HEADER},+note"))
    header, row = csv_module.reader(
        store.export_bytes("trial", "csv").decode("utf-8-sig").splitlines()
    )
    assert (header[-1], row[0], row[-2], row[-1]) == ("'+note", "'=A1", "-2.5", "'@x")


@pytest.mark.parametrize("name", ["x'); DROP TABLE studies; --", '../"up"', "<b>**é**</b>", "?"])
def test_names_and_headers_are_only_text(tmp_path, name):
    store = Store(tmp_path / "it's [here]" / "md:store.csv")
    header = name.replace('"', '""')
    store.load(name, csv("A,1,1,.5,1,1,2", header=f'{HEADER},"{header}"'), {"title": name})
    store.withdraw(name, "A")
    assert [(study.name, study.title) for study in store.studies()] == [(name, name)]
    assert name in store.study(name).log.columns


@pytest.mark.parametrize("name", ["", " padded", "two\nlines", "x" * 101, "\udcff"])
def test_a_name_that_cannot_be_shown_is_refused(store, name):
    with pytest.raises(JitaiError, match="printable"):
        store.load(name, csv("A,1,1,.5,1,1"))
