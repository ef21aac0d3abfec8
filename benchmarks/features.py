"""Every feature, through Python and as a whole command."""

import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest.mock import patch

from benchmarks.logs import STUDY, Shape
from benchmarks.measure import Row, command, seconds, shown
from jitai_dash import Store, Study, coverage, learning, make_report, power

ANALYSES: dict[str, Callable[[Study], object]] = {
    "effects": lambda study: study.effects(),
    "anytime band": lambda study: study.anytime_band(),
    "effect curve": lambda study: study.effect_curve(),
    "subgroups": lambda study: study.subgroup_effects("stress"),
    "participants' effects": lambda study: study.participant_effects(),
    "sensitivity": lambda study: study.sensitivity(),
    "policy": lambda study: study.policy(),
    "policy, pooled": lambda study: study.policy(pooling="study"),
    "policy intervals": lambda study: study.policy(intervals=True),
    "policy history": lambda study: study.policy_history(),
    "what if": lambda study: study.what_if(penalty=0.05),
    "gain": lambda study: study.policy_gain(),
    "penalty path": lambda study: study.penalty_path(),
    "all checks": lambda study: study.check(),
    "report": make_report,
}

EXPERIMENTS: dict[str, Callable[[], object]] = {
    **{
        f"contextual coverage, {kind}: 1,000 runs of 1,000 steps": (
            lambda kind=kind: coverage(
                "contextual", outcome_type=kind, repetitions=1000, decisions=1000
            )
        )
        for kind in ("continuous", "binary", "count")
    },
    "200 smoking runs of 1,000 steps": lambda: learning("smoking", runs=200, decisions=1000),
    "power, default settings": power,
}


def through_python(shape: Shape) -> Row:
    """Each analysis gets a study that has remembered nothing, its columns aside."""
    path = shape.store
    times = {"open a study": shown(seconds(lambda: Store(path).study(STUDY), 3))}
    snapshot = Store(path).study(STUDY).snapshot

    def afresh(analysis: Callable[[Study], object]) -> float:
        return seconds(lambda: analysis(Study(replace(snapshot, log=replace(snapshot.log)))), 3)

    return times | {name: shown(afresh(analysis)) for name, analysis in ANALYSES.items()}


def through_commands(shape: Shape) -> Row:
    store, out = shape.store, shape.folder / "out"
    fresh = shape.csv.with_suffix(".fresh.duckdb")
    runs: dict[str, tuple[Path, *tuple[object, ...]]] = {
        "load": (fresh, "load", STUDY, shape.csv, "--spec", shape.spec),
        "load the same again": (fresh, "load", STUDY, shape.csv),
        "effects": (store, "effects", STUDY),
        "policy": (store, "policy", STUDY, "--json"),
        "what-if": (store, "what-if", STUDY, "--penalty", 0.05),
        "check": (store, "check", STUDY),
        "report, PDF": (store, "report", STUDY, "--draft", "-o", out.with_suffix(".pdf")),
        "export": (store, "export", STUDY, "-o", out.with_suffix(".parquet")),
        "backup": (store, "backup", "-o", shape.csv.with_suffix(".backup.duckdb")),
    }
    measured = {name: command(*arguments) for name, arguments in runs.items()}
    return {name: f"{time:.2f} ({memory:,.0f})" for name, (time, memory) in measured.items()}


def first_use(shape: Shape) -> Iterator[Row]:
    """Commands that run the learner: with nothing compiled, as after installing, and later."""
    pdf = shape.folder / "first.pdf"
    for name, arguments in {"policy": [], "report": ["--draft", "-o", pdf]}.items():
        run = partial(command, shape.store, name, STUDY, *arguments)
        with patch.dict(os.environ, NUMBA_CACHE_DIR=str(shape.folder / f"compiled-{name}")):
            yield {"job": f"`{name}` on {shape}, the first time", "seconds": shown(run()[0])}
        yield {"job": f"`{name}` on {shape}, later", "seconds": shown(seconds(run, 3))}


def experiments() -> Iterator[Row]:
    for name, job in EXPERIMENTS.items():
        yield {"job": name, "seconds": shown(seconds(job, 3))}
