"""Windows, lags and joins against a plain implementation that looks at one row at a time."""

import random
from datetime import UTC, datetime, timedelta
from statistics import fmean
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

from jitai_dash import Exclusion, Store, Study
from jitai_dash.core.arrays import Categories

ZONE = ZoneInfo("America/Detroit")
SUMMARIES = {"sum": sum, "mean": fmean, "min": min, "max": max}
SUMMARIES |= {"first": lambda values: values[0], "last": lambda values: values[-1]}
PENDING = object()


def summary(kind, values):
    if any(value is PENDING for value in values):
        return PENDING
    values = [value for value in values if value is not None]
    if kind == "count":
        return len(values)
    return SUMMARIES["first" if kind == "value" else kind](values) if values else None


def trial(rng):
    """Everything lies on a grid of ten minutes, so that many rows are at a window's edge."""
    start = rng.choice([datetime(2026, 3, 7, 20), datetime(2026, 10, 31, 20)]).replace(tzinfo=UTC)
    log, steps, days = [], [], []
    for who in "ABCD":
        ticks = sorted(rng.sample(range(400), 14))
        numbers = sorted(rng.sample(range(1, 19), 14))
        for tick, number in zip(ticks, numbers, strict=True):
            time = start + timedelta(minutes=10 * tick)
            cells = {"action": rng.randrange(2), "outcome": rng.choice([None, 1.5, 2, 7])}
            log.append({"participant": who, "decision": number, "time": time, **cells})
    for who in "ABCE":
        for tick in rng.sample(range(-20, rng.choice([250, 450])), 200):
            time = start + timedelta(minutes=10 * tick)
            steps.append({"participant": who, "time": time, "n": rng.choice([None, 0, 3, 10.25])})
        for day in rng.sample(range(5), 3):
            days.append(
                {"participant": who, "day": day, "plan": rng.choice([None, "none", "free"])}
            )
    return log, steps, days


def definitions(rng):
    found = {}
    for kind in [*SUMMARIES, "count"]:
        low = rng.choice([-1440, -60, -30, 0, 10])
        span = {"from": f"{low}min", "to": f"{low + rng.choice([10, 30, 60, 1440])}min"}
        found[f"steps_{kind}"] = {"table": "steps", kind: "n", **span}
        found[f"own_{kind}"] = {kind: "outcome", **span}
        ends = sorted(rng.choices(range(-3, 3), k=2))
        found[f"near_{kind}"] = {kind: rng.choice(["outcome", f"steps_{kind}"]), "decisions": ends}
        found[f"daily_{kind}"] = {kind: "action", "days": ends}
    found["plans"] = {"table": "days", "count": "plan", "days": [-2, rng.choice([-1, 0, 1])]}
    found["plan_then"] = {"table": "days", "value": "plan", "days": rng.choice([-1, 0, 1])}
    found["lagged"] = {"value": "steps_sum", "decisions": rng.choice([-2, -1, 1])}
    return found


def by_hand(name, row, tables, derive, complete):
    if name not in derive:
        return row[name]
    window = derive[name]
    [kind] = window.keys() - {"table", "from", "to", "days", "decisions"}
    table = window.get("table", "log")
    theirs = [each for each in tables[table] if each["participant"] == row["participant"]]
    if "from" in window:
        low, high = (
            row["time"] + timedelta(minutes=int(window[end][:-3])) for end in ("from", "to")
        )
        axis, inside = "time", [each for each in theirs if low <= each["time"] < high]
    else:
        axis = "day" if "days" in window else "decision"
        low, high = row[axis] + np.broadcast_to(window[f"{axis}s"], 2)
        inside = [each for each in theirs if low <= each[axis] <= high]
        high += axis == "day" and table == "log"
    never = table != "log" and (kind == "value" or (complete and table == "steps"))
    if not never and not any(each[axis] >= high for each in theirs):
        return PENDING
    inside.sort(key=lambda each: (each[axis], each.get("time")))
    return summary(kind, [by_hand(window[kind], each, tables, derive, complete) for each in inside])


@pytest.mark.parametrize("seed", range(10))
def test_windows_agree_with_a_row_by_row_reading(tmp_path, seed):
    rng = random.Random(seed)
    (log, steps, days), derive, complete = trial(rng), definitions(rng), seed % 3 == 0
    spec = {
        "columns": {"available": False},
        "design": {"probability": 0.5, "time_zone": str(ZONE)},
        "tables": {"steps": {"time": "time", "complete": complete}, "days": {"day": "day"}},
        "derive": dict(rng.sample(list(derive.items()), len(derive))),
    }
    frames = {"log": pd.DataFrame(log), "steps": pd.DataFrame(steps), "days": pd.DataFrame(days)}
    frames["steps"]["time"] = frames["steps"].time.dt.tz_convert(ZONE)
    for row in log:
        first = min(each["time"] for each in log if each["participant"] == row["participant"])
        row["day"] = (row["time"].astimezone(ZONE).date() - first.astimezone(ZONE).date()).days + 1
    trusted = log
    if seed % 2:
        study = Study.from_frame(frames.pop("log"), spec, tables=frames)
    else:
        store = Store(tmp_path / "studies.duckdb")
        store.set_spec("trial", spec)
        pieces = [(name, frame[half::2]) for name, frame in frames.items() for half in (0, 1)]
        for name, piece in rng.sample(pieces, len(pieces)):
            if rng.random() < 0.5:
                store.load("trial", piece, table=name)
            else:
                store.feed("trial", piece.to_csv(index=False).encode(), table=name)
            store.study("trial")
        store.exclude("trial", Exclusion("B", "Ill", 5, 10))
        trusted = [
            row for row in log if row["participant"] != "B" or not 5 <= row["decision"] <= 10
        ]
        study = store.study("trial")
    tables = {"log": trusted, "steps": steps, "days": days}
    for name in derive:
        wanted = [
            by_hand(name, row, tables, derive, complete) if row in trusted else None for row in log
        ]
        assert study.log.derived.pending(name).tolist() == [each is PENDING for each in wanted], (
            name
        )
        column, wanted = (
            study.log.column(name),
            [None if each is PENDING else each for each in wanted],
        )
        if isinstance(column, Categories):
            assert column.labels().tolist() == wanted, name
        else:
            np.testing.assert_allclose(column, np.array(wanted, dtype=float), err_msg=name)
