import subprocess
import sys

import pytest

from jitai_dash import InputError, JitaiError
from tests.ingest.logs import HEADER
from tests.support import CASES, case, run, run_json

LOG = CASES / "adaptive_24" / "log.csv"


def test_heartsteps_loads_unchanged_with_every_row_accounted_for(store_path):
    folder = case("heartsteps")
    result = run_json(store_path, "load", "hs", folder / "log.csv", "--spec", folder / "study.toml")
    assert (result["rows_read"], result["added"], result["rows_used"]) == (7540, 7540, 6061)
    assert result["excluded"] == {"unavailable": 1479}
    assert run_json(store_path, "load", "hs", folder / "log.csv")["unchanged"] == 7540


def test_a_studys_life(store_path, tmp_path):
    assert "1,440 added" in run(store_path, "load", "trial", LOG)
    run(store_path, "spec", "trial", "--set", LOG.with_name("study.toml"))
    assert "decisions_per_day = 3" in run(store_path, "spec", "trial")
    run(store_path, "exclude", "trial", "P001", "--reason", "Ill", "--from", 3, "--to", 4)
    assert run_json(store_path, "effects", "trial")["excluded"]["excluded_by_user"] == 2
    assert "Undid revision 3" in run(store_path, "undo", "trial")
    for command in ("finish", "blind"):
        run(store_path, command, "trial")
    assert "blinded, finished" in run(store_path, "studies")
    run(store_path, "unblind", "trial", "--by", "the chair")
    assert run_json(store_path, "withdraw", "trial", "P002")["rows_removed"] == 60
    kinds = [change["kind"] for change in run_json(store_path, "history", "trial")["changes"]]
    assert kinds == [
        "load",
        "spec",
        "exclusion",
        "undo",
        "finish",
        "blind",
        "unblind",
        "withdrawal",
    ]
    assert run_json(store_path, "export", "trial", "-o", tmp_path / "log.csv")["rows"] == 1380
    run(store_path, "backup", "-o", tmp_path / "backup.duckdb")
    with pytest.raises(JitaiError, match="--yes"):
        run(store_path, "delete", "trial")
    run(store_path, "delete", "trial", "--yes")
    assert run_json(store_path, "studies") == {"studies": []}
    assert run_json(tmp_path / "backup.duckdb", "studies")["studies"][0]["rows"] == 1380


def test_errors_can_be_saved(store_path, tmp_path):
    (tmp_path / "log.csv").write_text(f"{HEADER}\nA,1,1,.5,1,=oops\n")
    with pytest.raises(InputError):
        run(store_path, "load", "trial", tmp_path / "log.csv", "--errors", tmp_path / "errors.csv")
    assert "log.csv,2,outcome,'=oops" in (tmp_path / "errors.csv").read_text()


@pytest.mark.parametrize(
    "arguments",
    [
        "history trial",
        "export trial -o x.csv",
        "backup -o x",
        "withdraw trial A",
        "undo trial",
        "effects trial",
        "load trial nothing.csv",
    ],
)
def test_a_refused_command_makes_no_store(store_path, arguments):
    assert "no studies" in run(store_path, "studies")
    with pytest.raises(JitaiError, match=r"no store|Cannot read"):
        run(store_path, *arguments.split())
    assert list(store_path.parent.iterdir()) == []


@pytest.mark.parametrize("target", ["studies.duckdb", "absent/copy.duckdb", "."])
def test_a_backup_to_a_bad_place_is_refused(store_path, target):
    run(store_path, "load", "trial", LOG)
    with pytest.raises(JitaiError, match=r"itself|Cannot write"):
        run(store_path, "backup", "-o", store_path.parent / target)


def test_loading_and_reading_do_not_import_pandas(store_path):
    script = f"""
import sys
from jitai_dash import Store
store = Store({str(store_path)!r})
store.load("trial", {str(LOG)!r}, {{"design": {{"time_zone": "Asia/Tokyo"}}}})
store.feed("trial", b'{{"participant": "P001", "decision": 1, "outcome": 2}}')
store.study("trial").effects(controls=["stress"])
sys.exit("pandas" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_finishing_and_reopening_say_what_they_did(store_path):
    run(store_path, "load", "s", CASES / "few/log.csv", "--spec", CASES / "few/study.toml")
    assert run(store_path, "finish", "s").startswith("Marked as finished.")
    assert run(store_path, "finish", "s", "--reopen").startswith("Reopened.")
