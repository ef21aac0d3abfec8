"""Simulates example.csv and the demo studies again: python data/regenerate.py"""

from pathlib import Path

import pandas as pd

from jitai_dash.simulation.demos import DEMOS, demo_path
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


def example_csv() -> str:
    trial = simulate_trial("trial", participants=30, decisions=140, enrolment_days=14, seed=1)
    frame = trial.frame().sort_values("time", kind="stable")
    yes_no = {0: "FALSE", 1: "TRUE"}
    frame = frame.assign(
        time=frame["time"].dt.strftime("%Y-%m-%dT%H:%M:%SZ"),
        available=frame["available"].map(yes_no),
        delivered=frame["delivered"].map(yes_no),
    )
    frame = frame.rename(columns=NAMES)
    return frame.to_csv(index=False, float_format="%.4g", lineterminator="\n")


def make_demo(name: str) -> pd.DataFrame:
    """A demo's log, with its truth as `attrs`, which Parquet keeps."""
    trial = simulate_trial(**DEMOS[name])
    frame = trial.frame()
    frame = frame.round(dict.fromkeys(frame.select_dtypes("float"), 6))
    frame.attrs.update(trial.truth.items())
    return frame


if __name__ == "__main__":
    (Path(__file__).parent / "example.csv").write_text(example_csv(), encoding="utf-8")
    for name in DEMOS:
        make_demo(name).to_parquet(demo_path(name), compression="zstd", use_dictionary=False)
