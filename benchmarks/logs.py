"""The simulated logs that are timed."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from jitai_dash import Store
from jitai_dash.simulation.engine import simulate_trial

STUDY = "trial"
SHORT = 150
"""Decisions of a short participant."""
FEW = 20
"""Participants of a log with long ones."""


@dataclass(frozen=True)
class Shape:
    rows: int
    long: bool
    folder: Path
    seed: int

    def __str__(self) -> str:
        return f"{self.rows:,} {'long' if self.long else 'short'}"

    @cached_property
    def csv(self) -> Path:
        """Its study file is beside it."""
        participants = FEW if self.long else round(self.rows / SHORT)
        trial = simulate_trial(
            "trial",
            seed=self.seed,
            participants=participants,
            decisions=self.rows // participants,
            dropout=0,
        )
        path = self.folder / f"{self.rows}-{self.long}.csv"
        trial.frame().to_csv(path, index=False, float_format="%.6g")
        spec = trial.spec.changed("learner", kind=None, model=None, updates=None, scale=None)
        path.with_suffix(".toml").write_text(spec.to_toml())
        return path

    @property
    def spec(self) -> Path:
        return self.csv.with_suffix(".toml")

    @cached_property
    def store(self) -> Path:
        path = self.csv.with_suffix(".duckdb")
        Store(path).load(STUDY, self.csv, self.spec)
        return path
