"""Logs whose right answers come from MRTAnalysis, R and SciPy, run through the commands."""

import json

import pytest

from jitai_dash import NotEstimable, Store
from jitai_dash.core.spec import Spec
from tests.support import CASES, case, run, run_json

NAMES = ["heartsteps", *sorted(folder.name for folder in CASES.iterdir())]


def agree(found, expected, path, tolerance=1e-6):
    if isinstance(expected, dict):
        for key, value in expected.items():
            agree(found[key], value, f"{path}.{key}", 1e-5 if key == "theta" else tolerance)
    elif isinstance(expected, list):
        assert len(found) == len(expected), path
        for index, pair in enumerate(zip(found, expected, strict=True)):
            agree(*pair, f"{path}[{index}]", tolerance)
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, rel=tolerance, abs=tolerance), path
    else:
        assert found == expected, path


@pytest.mark.parametrize(
    ("name", "expected"), [*((name, "expected") for name in NAMES), ("heartsteps", "expected_plan")]
)
def test_reference_cases(name, expected, store_path):
    folder = case(name)
    cases = json.loads((folder / f"{expected}.json").read_text())
    assert cases
    for spec in {each["spec"] for each in cases}:
        run(
            store_path,
            "load",
            spec.removesuffix(".toml"),
            folder / "log.csv",
            "--spec",
            folder / spec,
        )
        for table in Spec.read(folder / spec).table_names:
            study = spec.removesuffix(".toml")
            run(store_path, "load", study, folder / f"{table}.csv", "--table", table)
    for each in cases:
        command, *flags = each["command"]
        found = run_json(store_path, command, each["spec"].removesuffix(".toml"), *flags)
        agree(found, each["expect"], " ".join(each["command"]))


def test_heartsteps_as_an_investigator_reads_it(store_path):
    folder = case("heartsteps")
    run(store_path, "load", "trial", folder / "log.csv", "--spec", folder / "study.toml")
    printed = run(store_path, "effects", "trial")
    for words in (
        "Primary analysis",
        "0.131 (-0.006, 0.268)",
        "6,061 of 7,540",
        "1,479 unavailable",
    ):
        assert words in printed


def test_a_role_stands_for_its_column(store_path):
    folder = case("heartsteps")
    spec = Spec.read(folder / "study.toml").changed("effects", moderators=["day"])
    Store(store_path).load("trial", folder / "log.csv", spec)
    _, slope = run_json(store_path, "effects", "trial")["estimates"]
    assert (slope["term"], slope["estimate"]) == ("day", pytest.approx(-0.01850367085))


def test_a_study_whose_only_load_is_undone_has_too_few_rows(store_path):
    store, folder = Store(store_path), case("smoking")
    store.load("trial", folder / "log.csv", folder / "study.toml")
    store.undo("trial")
    with pytest.raises(NotEstimable, match="the log is empty"):
        store.study("trial").effects()
