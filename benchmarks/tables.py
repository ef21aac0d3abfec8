"""From data frames to the effect through a sensor table, beside DuckDB's range join alone.

python -m benchmarks.tables [EVENTS]           in memory
python -m benchmarks.tables EVENTS --store     through a store, in loads of 5,000,000 events
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd

from jitai_dash import Store, Study

DECISIONS = 300
"""Of each participant, over 60 days."""
EVENTS = 10_000
A_LOAD = 5_000_000
SPEC = {
    "columns": {"available": False, "outcome": "log_steps"},
    "design": {"probability": 0.5},
    "tables": {"steps": {"time": "time"}},
    "derive": {
        "steps_after": {"table": "steps", "sum": "steps", "from": "0min", "to": "30min"},
        "log_steps": "ln(coalesce(steps_after, 0) + 0.5)",
    },
}
RANGE_JOIN = """
SELECT log.participant, log.time, sum(steps) FROM log LEFT JOIN steps
ON log.participant = steps.participant
AND steps.time >= log.time AND steps.time < log.time + INTERVAL 30 MINUTE GROUP BY ALL
"""


def frames(first, participants):
    rng = np.random.default_rng(first)

    def rows(each):
        minutes = np.cumsum(rng.integers(1, 2 * 86_400 // each, (participants, each)), axis=1)
        ids = pd.array([f"P{first + n}" for n in range(participants)], dtype="str").repeat(each)
        moments = np.datetime64("2026-01-05", "us") + minutes.ravel().astype("timedelta64[m]")
        return pd.DataFrame({"participant": ids, "time": moments})

    log, steps = rows(DECISIONS), rows(EVENTS)
    return log.assign(action=rng.integers(2, size=len(log))), steps.assign(
        steps=rng.poisson(9, len(steps))
    )


def timed(job):
    wall, cpu = time.perf_counter(), time.process_time()
    job()
    return time.perf_counter() - wall, time.process_time() - cpu


def in_memory(events):
    log, steps = frames(0, events // EVENTS)

    def peer():
        with duckdb.connect() as connection:
            connection.register("log", log)
            connection.register("steps", steps)
            connection.sql(RANGE_JOIN).to_arrow_table()

    def ours():
        Study.from_frame(log, SPEC, tables={"steps": steps}).effects()

    mine, theirs = (min(timed(job) for _ in range(3)) for job in (ours, peer))
    print(f"ours {mine[0]:.2f} s, DuckDB's join {theirs[0]:.2f} s: {theirs[0] / mine[0]:.1f} times")
    print(f"in CPU time, {mine[1]:.2f} s and {theirs[1]:.2f} s")


def through_a_store(events):
    with tempfile.TemporaryDirectory() as folder:
        store, file = Store(Path(folder) / "studies.duckdb"), Path(folder) / "rows.csv"
        store.set_spec("trial", SPEC)

        def command(*words):
            whole = [sys.executable, "-m", "jitai_dash", *words, "--store", store.path]
            seconds, _ = timed(lambda: subprocess.run(whole, check=True, stdout=subprocess.DEVNULL))
            peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6
            print(f"{words[0]}: {seconds:.1f} s, at most {peak:.1f} GB so far", flush=True)

        logs = []
        for first in range(0, events // EVENTS, A_LOAD // EVENTS):
            log, steps = frames(first, min(A_LOAD, events) // EVENTS)
            logs.append(log)
            duckdb.from_df(steps).write_csv(str(file))
            command("load", "trial", file, "--table", "steps")
        pd.concat(logs).to_csv(file, index=False)
        command("load", "trial", file)
        command("effects", "trial")


if __name__ == "__main__":
    size = int(sys.argv[1]) if sys.argv[1:] else 10_000_000
    (through_a_store if "--store" in sys.argv else in_memory)(size)
