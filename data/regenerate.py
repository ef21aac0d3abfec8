"""Simulates the example's files and the demo studies again: python data/regenerate.py"""

from pathlib import Path

import numpy as np
import pandas as pd

from jitai_dash.simulation.demos import DEMOS, FOLDER
from jitai_dash.simulation.engine import simulate_trial

NAMES = {
    "participant": "user_id",
    "decision": "decision_index",
    "time": "decision_time",
    "day": "study_day",
    "available": "is_available",
    "policy": "policy_version",
    "probability": "send_probability",
    "action": "suggestion",
    "delivered": "received",
}
QUARTER = pd.Timedelta("15min")
REASONS = ["too busy", "lost the tracker", "moved away"]
TABLES = """
# The rest is for example-participants.csv, example-steps.csv and example-events.csv.
[participants]
id = "user_id"
baseline = ["age", "gender"]
enrolled = "consented"
left = "left"
reason = "reason"

[tables.steps]
participant = "user_id"
time = "time"

[tables.adverse_events]
participant = "user_id"
time = "onset"
count_by = ["severity", "related"]

[derive]
steps_after = { table = "steps", sum = "count", from = "0min", to = "30min" }

[labels.age]
unit = "years"

[labels.steps_after]
name = "step count in the next 30 minutes"
"""


def participants(log: pd.DataFrame) -> pd.DataFrame:
    """A row for each person. Age and gender play no part in the truth."""
    random, people = np.random.default_rng(1), log.groupby("participant")
    size, early = len(people), people.size() < people.size().max()
    table = {
        "age": random.integers(21, 66, size),
        "gender": random.choice(["woman", "man"], size),
        "consented": people["time"].min().dt.strftime("%Y-%m-%d"),
        "left": (people["time"].max() + pd.Timedelta("1D")).dt.strftime("%Y-%m-%d").where(early),
        "reason": np.where(early, random.choice(REASONS, size), None),
    }
    return pd.DataFrame(table).dropna(axis="columns", how="all").reset_index()


def readings(log: pd.DataFrame, column: str, by_quarter: dict[int, pd.Series]) -> pd.DataFrame:
    """A sensor's rows, some quarters of an hour from each decision."""
    parts = [
        log[["participant"]].assign(time=log["time"].dt.ceil(QUARTER) + n * QUARTER, **{column: v})
        for n, v in by_quarter.items()
    ]
    table = pd.concat(parts).dropna().astype({column: "int32"})
    return table.sort_values(["participant", "time"], ignore_index=True)


def steps(log: pd.DataFrame) -> pd.DataFrame:
    """Counts that add up to the steps before and after each decision, and a last sync."""
    random, counts = np.random.default_rng(1), {}
    for first, column in ((-2, "log_steps_before"), (0, "log_steps")):
        total = (np.exp(log[column]) - 0.5).round()
        counts[first] = (total * random.random(len(log))).round()
        counts[first + 1] = total - counts[first]
    last = ~log["participant"].duplicated(keep="last")
    return readings(log, "count", {**counts, 2: pd.Series(0, log.index[last])})


def pulse(log: pd.DataFrame) -> pd.DataFrame:
    """A reading just before each decision, which rises with the urge, and a last sync."""
    noise = np.random.default_rng(1).normal(0, 6, len(log))
    bpm, last = (68 + 14 * log["urge"] + noise).round(), ~log["participant"].duplicated(keep="last")
    return readings(log, "bpm", {-1: bpm, 0: bpm[last]})


def adverse_events(log: pd.DataFrame) -> pd.DataFrame:
    """A few events, at decision points drawn with no regard to treatment."""
    random = np.random.default_rng(1)
    rows = log.iloc[np.sort(random.choice(len(log), 12, replace=False))]
    return rows[["participant"]].assign(
        onset=rows["time"].dt.floor("1h"),
        event=random.choice(["sore knee", "blister", "fall", "skin rash"], len(rows)),
        severity=random.choice(["mild", "moderate", "serious"], len(rows), p=[0.6, 0.3, 0.1]),
        related=random.choice(["unrelated", "possibly", "probably"], len(rows)),
    )


def example_files() -> dict[str, str]:
    """The text of each of the example's files, by its name."""
    log = simulate_trial("trial", participants=30, decisions=140, enrolment_days=14, seed=1).frame()
    yes_no = {0: "FALSE", 1: "TRUE"}
    exported = log.sort_values("time", kind="stable").assign(
        available=log["available"].map(yes_no), delivered=log["delivered"].map(yes_no)
    )
    frames = {
        "example.csv": exported.rename(columns=NAMES),
        "example-participants.csv": participants(log).rename(columns={"participant": "user_id"}),
        "example-events.csv": adverse_events(log).rename(columns={"participant": "user_id"}),
        "example-steps.csv": steps(log).rename(columns={"participant": "user_id"}),
    }
    style = {"float_format": "%.4g", "date_format": "%Y-%m-%dT%H:%M:%SZ", "lineterminator": "\n"}
    files = {name: frame.to_csv(index=False, **style) for name, frame in frames.items()}
    stated = Path(__file__).with_name("example.toml").read_text(encoding="utf-8")
    return files | {"example-tables.toml": stated + TABLES}


def demo_files(name: str) -> dict[str, pd.DataFrame]:
    """A demo's tables, by their files' names. The log has its truth as `attrs`."""
    activity = name == "demo-activity"
    trial = simulate_trial("trial" if activity else "smoking", participants=40, seed=1)
    log = trial.frame()
    tables = {"steps": steps(log)} if activity else {"pulse": pulse(log)}
    tables["participants"] = participants(log)
    log = log.round(dict.fromkeys(log.select_dtypes("float"), 6))
    log = log.drop(columns="log_steps") if activity else log  # It is derived from the steps.
    log.attrs.update(trial.truth.items())
    return {f"{name}.parquet": log} | {f"{name}.{n}.parquet": t for n, t in tables.items()}


if __name__ == "__main__":
    for file, text in example_files().items():
        Path(__file__).with_name(file).write_text(text, encoding="utf-8")
    for demo in DEMOS:
        for file, frame in demo_files(demo).items():
            frame.to_parquet(FOLDER / file, compression="zstd", use_dictionary=False)
