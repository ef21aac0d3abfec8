"""Files that R, haven and pandas wrote, against the CSV of the same log."""

import io
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from jitai_dash import InputError
from jitai_dash.core.spec import Spec
from jitai_dash.ingest import files
from jitai_dash.ingest.files import Upload
from tests.ingest.logs import rehearse

SPEC = {"columns": {"probability": "prob"}}
SAVED = [
    *["log.sav", "log.zsav", "log.dta", "log.xpt", "log.sas7bdat", "factors.sav", "factors.dta"],
    *["labelled.rds", "factors.rds", "tibble.rds", "table.rds", "text.rds", "log.RData", "old.dta"],
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, needed = tmp_path_factory.mktemp("packages"), "library(haven); library(data.table)"
    ready = shutil.which("Rscript") and not subprocess.run(["Rscript", "-e", needed]).returncode
    if not ready and not os.environ.get("CI"):
        pytest.skip("needs R with haven and data.table")
    script, unicode = Path(__file__).with_name("packages.R"), os.environ | {"LC_ALL": "C.UTF-8"}
    subprocess.run(["Rscript", script], cwd=folder, env=unicode, check=True)
    return folder


def cells(source, **spec):
    (table,) = files.read(source, Spec.model_validate(spec))
    return {name: column.to_pylist() for name, column in table.columns.items()}


@pytest.mark.parametrize("name", SAVED)
def test_each_gives_the_log_that_its_csv_gives(folder, name):
    expected = pd.read_csv(folder / "log.csv", parse_dates=["time"])
    log = rehearse(folder / name, SPEC).log
    assert list(log.participant.labels()) == list(expected.participant)
    for role in ("decision", "available", "action", "outcome"):
        assert_array_equal(getattr(log, role), expected[role])
    assert_array_equal(log.logged_probability, expected.prob)
    assert_array_equal(log.column("place"), expected.place)
    assert_array_equal(log.time, (expected.time - pd.Timestamp(0)).dt.total_seconds())
    assert cells(folder / name)["date"] == list(expected.date)


@pytest.mark.parametrize("name", ["log.sav", "log.dta", "labelled.rds"])
def test_labels_are_read_where_the_study_file_asks_for_them(folder, name):
    expected = pd.read_csv(folder / "log.csv")
    design, effects = {"actions": ["control", "prompt"]}, {"controls": ["place.label"]}
    log = rehearse(folder / name, SPEC | {"design": design, "effects": effects}).log
    assert_array_equal(log.action, expected.action)
    places = np.array(["home", "work", "out"])[expected.place - 1]
    assert list(log.column("place.label").labels()) == list(places)
    assert files.read(folder / name, Spec())[0].parts[0].coded == ("action", "outcome", "place")


@pytest.mark.parametrize("name", SAVED)
def test_a_file_that_was_cut_short_is_refused(folder, name):
    data = (folder / name).read_bytes()
    for share in (0.3, 0.7):
        with pytest.raises(InputError, match="cut short"):
            cells(Upload(name, data[: int(share * len(data)) // 80 * 80]))


def test_the_kinds_of_column_that_r_has(folder):
    assert cells(folder / "odd.rds") == {
        "a": ["", "NA"],
        "flag": ["true", ""],
        "level": ["", "b"],
        "long": ["9007199254740993", ""],
        "clock": ["14:05:00", ""],
        "day": ["", "2026-01-31"],
        "boxes": ["1,3", ""],
        "z": ["-1", "1"],
    }


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("two.RData", "plain, coded"),
        ("vector.rds", "data frames: none"),
        ("nested.rds", 'column "inner"'),
        ("sequence.rds", "more than 20,000,000"),
        ("repeated.rds", "once unpacked"),
    ],
)
def test_an_r_file_that_is_no_log_is_refused(folder, name, message):
    with pytest.raises(InputError, match=message):
        cells(folder / name)


def test_text_that_r_took_in_undecoded_needs_its_encoding(folder):
    with pytest.raises(InputError, match=r"encoding under \[file\]"):
        cells(folder / "windows.rds")
    assert cells(folder / "windows.rds", file={"encoding": "cp1252"}) == {"id": ["José"]}


def test_a_workspace_gives_the_data_frame_that_is_named(folder):
    assert len(cells(folder / "two.RData", file={"sheet": "coded"})["place"]) == 60


@pytest.mark.parametrize("version", [114, 117, 118, 119])
def test_statas_floats_keep_the_digits_that_were_typed(version):
    frame, data = (
        pd.DataFrame({"p": np.float32([0.1, 0.35, np.nan]), "id": list("abé")}),
        io.BytesIO(),
    )
    frame.to_stata(data, version=version, write_index=False)
    assert cells(Upload("log", data.getvalue())) == {"p": ["0.1", "0.35", ""], "id": list("abé")}
