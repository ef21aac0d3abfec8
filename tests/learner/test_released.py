"""What release 1219c6e wrote, kept in `released/`, opens whole and goes on as it did there."""

import json
from pathlib import Path

import pytest

from jitai_dash import ActorCritic, saved_runs
from tests.support import run

FOLDER = Path(__file__).parent / "released"
CONTEXT = {"u": 0.7, "place": "out"}


def test_saved_runs(store):
    written = json.loads((FOLDER / "runs.json").read_text())
    for name, content in written.items():
        store.save_document("trial", "run", name, content, revision=1)
    opened = saved_runs(store, "trial").to_dict()["runs"]
    for old, new in zip(written.values(), opened, strict=True):
        assert old["settings"].items() <= new["settings"].items()
        assert new["outline"].items() <= old["outline"].items()
        assert all(new[key] == old[key] for key in ("actions", "rows_used", "theta"))
        assert old["gain"] is None or old["gain"].items() <= new["gain"].items()
    printed = run(store.path, "runs", "trial")
    for fact in ("0.085 (0.019, 0.151)", "2025-03-01, decision 70", "P1, P3", "46.0% to 80.0%"):
        assert fact in printed


def test_a_saved_learner():
    learner = ActorCritic.restore(FOLDER / "learner.json")
    assert learner.state() == json.loads((FOLDER / "learner.json").read_text())
    learner.update(9, 1.5)
    decision = learner.decide(CONTEXT)
    assert (decision.number, decision.label) == (10, "tip")
    assert learner.theta == pytest.approx([2.647697408, 0.138995633, -0.750598392, -0.123347218])


def test_an_exported_policy():
    learner = ActorCritic.from_policy(FOLDER / "policy.json")
    assert learner.probabilities(CONTEXT)[1] == pytest.approx(0.6410950588879806)
