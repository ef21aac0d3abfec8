"""Real processes, killed, starved of disk, and racing each other."""

import subprocess
import sys
import time
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest

from jitai_dash import JitaiError, Store
from jitai_dash.api.store import StoreBusy
from jitai_dash.store import database
from tests.ingest.logs import csv

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and resource limits")

SIZE = 3000
WRITER = f"""
import itertools, sys
from jitai_dash.api.store import Store, Upload
store, who, times = Store(sys.argv[1]), sys.argv[2], int(sys.argv[3])
for batch in range(times):
    rows = "".join(f"{{who}}-{{batch}},{{i}},1,.5,1,{{i}}\\n" for i in range({SIZE}))
    data = ("participant,decision,available,probability,action,outcome\\n" + rows).encode()
    store.feed("trial", data) if batch % 2 else store.load("trial", Upload("log.csv", data))
    print(f"{{who}}-{{batch}}", flush=True)
"""
STARVED = """
import resource, signal, sys
from jitai_dash.cli import main
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv.pop(1)),) * 2)
main()
"""


def writer(store, who, times):
    command = [sys.executable, "-c", WRITER, store.path, who, str(times)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def whole_loads(store):
    log = Store(store.path).study("trial").log
    assert set(np.diff(log.bounds)) == {SIZE}
    assert store.info("trial").rows == len(log)
    return set(log.participants)


def test_kill_9_loses_no_acknowledged_load_and_leaves_no_half_one(store):
    acknowledged = set()
    for turn, delay in enumerate([0.005, 0.02, 0.03, 0.045, 0.06, 0.11]):
        with writer(store, f"w{turn}", 1000) as process:
            acknowledged.add(process.stdout.readline().strip())
            time.sleep(delay)
            process.kill()
            acknowledged.update(process.stdout.read().split())
        assert acknowledged <= whole_loads(store)
        assert all(path.stat().st_mode & 0o077 == 0 for path in store.path.parent.iterdir())


def test_writers_at_once_lose_nothing_and_a_backup_meanwhile_is_whole(store, tmp_path):
    processes = [writer(store, who, 6) for who in "abc"]
    processes[0].stdout.readline()
    store.backup(tmp_path / "backup.duckdb")
    store.withdraw("trial", "a-0")
    for process in processes:
        process.communicate()
    assert [process.returncode for process in processes] == [0, 0, 0]
    assert whole_loads(store) == {f"{who}-{i}" for who in "abc" for i in range(6)} - {"a-0"}
    assert "a-0" in whole_loads(Store(tmp_path / "backup.duckdb"))


@pytest.mark.parametrize(
    ("rows", "room", "command"),
    [
        (20_000, 100_000, "load"),
        (20_000, 1_500_000, "load"),
        (300_000, 3_000_000, "load"),
        (1, 100_000, "withdraw"),
    ],
)
def test_a_full_disk_leaves_a_load_whole_or_undone_and_says_which(
    store, tmp_path, rows, room, command
):
    store.load("trial", csv("A,1,1,.5,1,1"))
    noise = np.random.default_rng(1).random(rows)
    more = {
        "participant": "B",
        "decision": range(rows),
        "available": 1,
        "action": 1,
        "outcome": noise,
    }
    pd.DataFrame(more).to_parquet(tmp_path / "more.parquet")
    arguments = [command, "trial", tmp_path / "more.parquet" if command == "load" else "A"]
    starved = [sys.executable, "-c", STARVED, str(room), *arguments, "--store", store.path]
    done = subprocess.run(starved, capture_output=True, text=True)
    assert "Traceback" not in done.stderr
    assert done.returncode == 0 or "space" in done.stderr
    assert done.returncode == 1 or room == 1_500_000
    assert len(store.study("trial").log) == 1 + (done.returncode == 0) * rows
    store.load("trial", tmp_path / "more.parquet")
    assert len(store.study("trial").log) == 1 + rows


def newer(path):
    with duckdb.connect(path) as connection:
        connection.execute("UPDATE store SET format_version = 99")


def foreign(path):
    path.unlink()
    duckdb.connect(path).execute("CREATE TABLE other AS SELECT 1").close()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (newer, "format version 99"),
        (foreign, "not a store"),
        (lambda path: path.write_text("participant,decision\n"), "damaged"),
        (lambda path: path.write_bytes(b""), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:20_000]), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:12_288].ljust(900_000, b"x")), "damaged"),
    ],
)
def test_a_newer_or_damaged_store_is_refused_untouched(store, spoil, message):
    store.load("trial", csv("A,1,1,.5,1,1"))
    spoil(store.path)
    before = store.path.read_bytes()
    for use in (lambda: store.load("trial", csv("B,1,1,.5,1,1")), Store(store.path).studies):
        with pytest.raises(JitaiError, match=message):
            use()
    assert store.path.read_bytes() == before


def test_a_store_that_is_open_elsewhere_is_not_called_damaged(store):
    store.load("trial", csv("A,1,1,.5,1,1"))
    with duckdb.connect(store.path), pytest.raises(StoreBusy, match="Close it there"):
        store.history("trial")
    assert len(store.history("trial")) == 1


def test_windows_words_for_a_file_in_use_are_known():
    words = (
        "IO Error: The process cannot access the file because it is being used by another process."
    )
    assert isinstance(database._explain(Path("a.duckdb"), duckdb.IOException(words)), StoreBusy)


def test_the_draft_of_a_killed_backup_does_not_outlive_a_withdrawal(store, tmp_path):
    store.load("trial", csv("Quokka,1,1,.5,1,1", "B,1,1,.5,1,1"))
    (tmp_path / "backups").mkdir()
    killed = (
        "import os, sys; from jitai_dash import Store; os.fsync = lambda _: os._exit(9); "
        "Store(sys.argv[1]).backup(sys.argv[2])"
    )
    for folder in (tmp_path, tmp_path / "backups"):
        subprocess.run([sys.executable, "-c", killed, store.path, folder / "copy.duckdb"])
        assert [path for path in tmp_path.rglob("draft") if path.is_file()]
        store.withdraw("trial", "Quokka")
        assert not list(tmp_path.rglob("*draft"))
