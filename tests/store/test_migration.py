"""A store that the first release wrote opens whole."""

import gzip
import json
import os
from pathlib import Path

import duckdb
import pytest

from jitai_dash import JitaiError, Store, saved_runs
from jitai_dash.store import migrations
from tests.store.version_1.make import contents, upload

FOLDER = Path(os.environ.get("VERSION_1_DIR", Path(__file__).parent / "version_1"))
EXPECTED = json.loads((FOLDER / "expected.json").read_text())


@pytest.fixture
def old(store):
    store.path.write_bytes(gzip.decompress((FOLDER / "store.gz").read_bytes()))
    return store


def version(path):
    with duckdb.connect(path, read_only=True) as connection:
        return connection.execute("SELECT format_version FROM store").fetchone()[0]


def test_every_revision_has_the_same_rows_and_records(old):
    assert [study.name for study in old.studies()] == list(EXPECTED["studies"])
    for name, expected in EXPECTED["studies"].items():
        assert contents(old, name) == expected, name
    assert old.find_token(EXPECTED["token"]).study == "trial"
    assert len(saved_runs(old, "trial").rows()) == 1
    assert (version(old.path), version(f"{old.path}.before-version-2")) == (2, 1)


def test_later_changes_follow_todays_rules_and_leave_old_revisions_alone(old):
    assert old.study("corrected").log.outcome.tolist() == [500, 1]
    rows = ("A,1,,1,.5,1,500,,", "A,3,,1,.5,1,2,,", "007,2,,1,.5,1,1,,", "7,2,,1,.5,1,1,,")
    result = old.load("corrected", upload(*rows))
    assert (result.added, result.updated, result.withdrawn, result.held_back) == (1, 1, 1, 1)
    assert old.study("corrected").log.outcome.tolist() == [5, 1, 2]
    old.load("empty", upload(rows[0]))
    who = old.study("trial").log.participants[0]
    assert (
        old.load_parameters("trial", upload(f"{who},2,0.75", header="participant,decision,theta"))
        == 0
    )
    for name in ("corrected", "trial"):
        before = EXPECTED["studies"][name]["revisions"]
        assert contents(Store(old.path), name)["revisions"][: len(before)] == before
    assert old.withdraw("trial", who).rows_removed > 0
    assert old.study("trial").snapshot.parameters is None


def test_a_migration_is_all_or_nothing(old, monkeypatch):
    def fails(connection):
        migrations._to_version_2(connection)
        connection.execute("SELECT error('no')")

    with monkeypatch.context() as patch:
        patch.setattr(migrations, "STEPS", [migrations.STEPS[0], fails])
        with pytest.raises(JitaiError):
            old.studies()
    assert version(old.path) == 1
    assert contents(old, "corrected") == EXPECTED["studies"]["corrected"]
