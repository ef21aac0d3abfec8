"""Coverage of lagged, spanned and distal intervals, Holm's error, and a long plan's time.

The trials are drawn here, apart from the product's simulator. A treatment changes what the policy
learns and who is available next, so each true effect is found by plain inverse weighting over many
other trials.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, product
from pathlib import Path

import numpy as np
from scipy.special import expit, ndtr

from jitai_dash import Store, Study
from jitai_dash.core.arrays import Categories, Floats
from jitai_dash.core.log import Log
from jitai_dash.core.snapshot import Snapshot
from jitai_dash.core.spec import Spec

DECISIONS, SPAN, BATCH = 60, 3, 500
COVERED = {
    "lagged": {"lag": 1},
    "spanned": {"outcome": "soon", "span": SPAN},
    "distal": {"outcome": "final", "method": "dcee"},
}
OTHERS = {
    "moderated": {"moderators": ["x"]},
    "some_rows": {"where": "x > 0"},
    "one_sided": {"outcome": "event", "alternative": "greater"},
}


@dataclass
class Trials:
    """Each array is trials by participants by decisions."""

    available: Floats
    chance: Floats
    action: Floats
    outcome: Floats
    columns: dict[str, Floats]

    def study(self, trial: int, spec: Spec) -> Study:
        people = self.action.shape[1]
        ids = Categories(np.repeat(np.arange(people), DECISIONS), tuple(map(str, range(people))))
        log = Log.build(
            spec,
            participant=ids,
            available=self.available[trial].ravel() > 0,
            action=self.action[trial].ravel().astype(int),
            outcome=self.outcome[trial].ravel(),
            logged_probability=self.chance[trial].ravel(),
            columns={name: values[trial].ravel() for name, values in self.columns.items()},
        )
        return Study(Snapshot(log))


def draw(rng: np.random.Generator, trials: int, people: int, pooled: bool, size: float) -> Trials:
    """A clipped posterior sampler treats. With `size` 0, treatment changes only the policy."""
    shape = (trials, people)
    baseline, own = rng.normal(size=shape), size * (1 + 0.5 * rng.normal(size=shape))
    available, chance, action, outcome, x, event = np.zeros((6, DECISIONS, *shape))
    score, information, last = np.zeros((3, *shape))
    for t in range(DECISIONS):
        x[t] = 0.5 * x[t - 1] + rng.normal(size=shape)
        available[t] = rng.random(shape) < 0.85 - 0.15 * size * last
        s, i = (
            each.sum(axis=1, keepdims=True) if pooled else each for each in (score, information)
        )
        chance[t] = ndtr(s / np.sqrt(1 + i)).clip(0.2, 0.8)
        action[t] = available[t] * (rng.random(shape) < chance[t])
        effect = own * (0.3 * action[t] + 0.15 * last)
        outcome[t] = 0.5 * baseline + 0.4 * x[t] + effect + rng.normal(size=shape)
        event[t] = rng.random(shape) < expit(-2 + 0.3 * baseline + 0.3 * x[t] + 2 * effect)
        centred = available[t] * (action[t] - chance[t])
        score += centred * outcome[t]
        information += centred**2
        last = action[t]
    soon = np.full_like(event, np.nan)
    soon[: 1 - SPAN] = np.lib.stride_tricks.sliding_window_view(event, SPAN, axis=0).max(axis=-1)
    final = baseline + 0.05 * own * action.sum(axis=0) + rng.normal(size=shape)
    columns = {"x": x, "event": event, "soon": soon, "final": np.broadcast_to(final, x.shape)}
    roles = (each.transpose(1, 2, 0) for each in (available, chance, action, outcome))
    return Trials(*roles, {name: each.transpose(1, 2, 0) for name, each in columns.items()})


def truths(rng: np.random.Generator, batches: int, people: int, pooled: bool) -> dict[str, float]:
    found = []
    for _ in range(batches):
        d = draw(rng, BATCH, people, pooled, 1)
        treated = d.available * d.action / d.chance
        untreated = d.available * (1 - d.action) / (1 - d.chance)
        contrast, rest = treated - untreated, untreated + 1 - d.available
        lagged = (contrast[..., :-1] * d.outcome[..., 1:]).sum() / d.available[..., :-1].sum()
        soon = d.columns["soon"][..., :-2] * rest[..., 1:-1] * rest[..., 2:]
        spanned = np.log((treated[..., :-2] * soon).sum() / (untreated[..., :-2] * soon).sum())
        final = d.columns["final"]
        found.append([lagged, spanned, (contrast * (final - final.mean())).mean()])
    return dict(zip(COVERED, np.mean(found, axis=0).tolist(), strict=True))


def studies(
    rng: np.random.Generator, count: int, people: int, pooled: bool, size: float, spec: Spec
) -> Iterator[Study]:
    for start in range(0, count, BATCH):
        trials = draw(rng, min(BATCH, count - start), people, pooled, size)
        yield from (trials.study(each, spec) for each in range(len(trials.action)))


def coverage(count: int, people: int, pooled: bool, seed: int) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    true = truths(rng, max(1, count // 250), people, pooled)
    spec = Spec.read({"effects": {"controls": ["x"]}, "analyses": COVERED})
    covered = dict.fromkeys(COVERED, 0)
    for study in studies(rng, count, people, pooled, 1, spec):
        for name in COVERED:
            (found,) = study.effects(name).estimates
            covered[name] += found.lower <= true[name] <= found.upper
    return {name: hits / count for name, hits in covered.items()}


def family_wise_error(count: int, people: int, pooled: bool, seed: int) -> dict[str, float]:
    """The share of trials with any false rejection among six secondary analyses."""
    spec = Spec.read({"effects": {"controls": ["x"]}, "analyses": COVERED | OTHERS})
    errors = {"unadjusted": 0, "Holm": 0}
    for study in studies(np.random.default_rng(seed), count, people, pooled, 0, spec):
        family = study.plan().analyses[1:]
        assert not any(each.refusal for each in family)
        errors["unadjusted"] += any((each.p_value or 1) < 0.05 for each in family)
        errors["Holm"] += any((each.adjusted_p_value or 1) < 0.05 for each in family)
    return {name: errors[name] / count for name in errors}


def long_plan(folder: Path) -> None:
    """Times the whole `plan` command on HeartSteps, with 100 different analyses."""
    spec = Spec.read(folder / "plan.toml")
    moderators = [[], *([name] for name in ("day", "planned", "age", "gender", "log_steps_before"))]
    kinds = [{}, {"lag": 1}, {"lag": 2}, {"span": 2}, {"outcome": "selfeff.exit"}]
    grid = product(("", "day < 21", "day >= 21", "age > 25"), kinds, moderators)
    analyses = {
        f"a{place}": {"where": where, "moderators": names, **kind}
        for place, (where, kind, names) in enumerate(islice(grid, 1, 97))
    }
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # It is timed as users run it.
    with tempfile.TemporaryDirectory() as scratch:
        store = Store(Path(scratch) / "studies.duckdb")
        store.load("trial", folder / "log.csv", spec.changed("analyses", **analyses))
        for table in spec.table_names:
            store.load("trial", folder / f"{table}.csv", table=table)
        found = store.study("trial").plan().analyses
        print(
            f"{len(found)} analyses, of which {sum(bool(each.refusal) for each in found)} refused"
        )
        for name, flags in (("effects", ["--json"]), ("plan", ["--json"]), ("plan", [])):
            command = [sys.executable, "-m", "jitai_dash", name, "trial", "--store", store.path]
            times = []
            for _ in range(4):
                start, used = time.perf_counter(), sum(os.times()[2:4])
                subprocess.run([*command, *flags], check=True, stdout=subprocess.DEVNULL)
                times.append((time.perf_counter() - start, sum(os.times()[2:4]) - used))
            print(name, *flags, "{:.2f} s, and {:.2f} s of CPU".format(*np.min(times, axis=0)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2000)
    parser.add_argument("--participants", type=int, default=40)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--heartsteps", type=Path, help="Only time a plan, on this folder's tables."
    )
    asked = parser.parse_args()
    if asked.heartsteps:
        long_plan(asked.heartsteps)
        return
    for measure, pooled in product((coverage, family_wise_error), (False, True)):
        found = measure(asked.trials, asked.participants, pooled, asked.seed)
        shares = ", ".join(f"{name} {share:.3f}" for name, share in found.items())
        print(f"{measure.__name__}, {'pooled' if pooled else 'separate'}: {shares}", flush=True)


if __name__ == "__main__":
    main()
