"""The health checks' false alarms and detections, as the tables of docs/validation.md."""

import argparse
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import product
from typing import TypeVar

import numpy as np

from jitai_dash.core.days import DAY
from jitai_dash.core.results import plain
from jitai_dash.core.snapshot import Note
from jitai_dash.monitoring.checks import CHECKS, check_health
from jitai_dash.monitoring.findings import Health
from jitai_dash.monitoring.trial import Trial
from jitai_dash.simulation.engine import simulate_trial
from jitai_dash.simulation.faults import FAULTS, plant
from jitai_dash.simulation.simulated import Simulated

_HEALTHY = {"participants": 50, "decisions": 210, "enrolment_days": 14, "dropout": 0}
_BARE = {"decimals": 2, "declare_limits": False, "log_policy": False}

KINDS: dict[str, Mapping[str, object]] = {
    **{
        f"{updates}, {'context' if context else 'no context'}{', bare log' * bare}": {
            "updates": updates,
            "use_context": context,
            **(_BARE if bare else {}),
        }
        for bare, updates, context in product(
            (False, True), ("step", "nightly", "weekly"), (True, False)
        )
    },
    "actor-critic": {"sampler": "actor-critic", "updates": "step", "late": 0},
    "fixed probability": {"sampler": "fixed"},
    "pooled, with habituation, rest and drop-out": {
        "pooling": "study",
        "habituation": 0.5,
        "rest": 1,
        "dropout": 0.2,
    },
    "8 people, once a day, with drop-out": {
        "participants": 8,
        "decisions": 90,
        "decisions_per_day": 1,
        "dropout": 0.2,
    },
}
"""A bare log has probabilities rounded to two decimals, no declared limits and no policy id."""
SAMPLERS = list(KINDS)[:-2]
RECURRENCES = ("backlog, then 12 days", "no backlog, then 3 days", "overridden draw")
T = TypeVar("T")


@dataclass(frozen=True)
class FalseAlarms:
    kind: str
    trials: int
    alarmed: int
    """Trials that showed an urgent finding on any day."""
    causes: dict[str, int]
    typical_watch: float
    """The median, over all days of all trials, of the number of findings to watch."""
    most_watch: int


@dataclass(frozen=True)
class Detection:
    code: str
    trials: int
    found: int
    missed: dict[str, int]
    """By kind of trial."""


def healthy_trial(kind: str, seed: int, **changes: object) -> Simulated:
    return simulate_trial(
        "trial", seed=seed, progress=None, **{**_HEALTHY, **KINDS[kind], **changes}
    )


def check_at(trial: Simulated, now: float, notes: Sequence[Note] = ()) -> Health:
    """What the checks say at a moment, from the rows and outcomes known by then."""
    return check_health(Trial(trial.until(now).log(), now, running=True), notes)


def false_alarms(kind: str, seeds: Sequence[int]) -> FalseAlarms:
    alarmed, causes, watch = 0, Counter[str](), []
    for seed in seeds:
        trial = healthy_trial(kind, seed)
        dates = np.arange(trial.time.min() // DAY + 1, trial.time.max() // DAY + 2)
        days = [check_at(trial, date * DAY + 6 * 3600) for date in dates.tolist()]
        urgent = {finding.code for health in days for finding in health.urgent}
        alarmed += bool(urgent)
        causes.update(urgent)
        watch += [len(health.open("watch")) for health in days]
    return FalseAlarms(kind, len(seeds), alarmed, dict(causes), float(np.median(watch)), max(watch))


def detection(fault: str, seeds: Sequence[int]) -> Detection:
    """The kinds of trial that can have the fault take turns. Each is checked once, at its end."""
    kinds = [kind for kind in SAMPLERS if kind != "fixed probability" or fault != "stuck_policy"]
    if fault == "policy_mismatch":
        kinds = ["actor-critic"]
    missed = Counter[str]()
    for seed in seeds:
        kind = kinds[seed % len(kinds)]
        planted = plant(healthy_trial(kind, seed), fault, seed)
        trial = Trial(planted.trial.log(), planted.now, running=True)
        health = check_health(trial, checks=[CHECKS[planted.code]])
        if not any(planted.participant in (f.participant, *f.who) for f in health.findings):
            missed[kind] += 1
    return Detection(fault, len(seeds), len(seeds) - missed.total(), dict(missed))


def _fixed(seed: int, people: int, per_day: int, days: int) -> Simulated:
    size = {"participants": people, "decisions_per_day": per_day, "decisions": per_day * days}
    return healthy_trial("fixed probability", seed, enrolment_days=1, **size)


def outage_is_urgent(seed: int, people: int, per_day: int, days: int) -> bool:
    """Whether an outage that starts at any hour is urgent a day after it starts to fall due."""
    trial = _fixed(seed, people, per_day, days + 4)
    start = trial.time.min() + (days + np.random.default_rng(seed).random()) * DAY
    trial = replace(trial, outcome=np.where(trial.time >= start, np.nan, trial.outcome))
    now = trial.time[trial.time >= start].min() + 2 * DAY
    return any(finding.code == "missing_outcomes" for finding in check_at(trial, now).urgent)


def reopens(seed: int, fault: str, again: bool) -> bool | None:
    """Whether a resolved finding is open at the end. None where there was nothing to resolve."""
    trial = _fixed(seed, 12, 5, 120)
    own, day = trial.participant.codes == 0, trial.day
    noted_at = trial.time[day == 22].max()
    if fault == "overridden draw":
        code, faulty = "miscalibrated", own & trial.available & ((day <= 20) | again & (day > 100))
        then = later = replace(trial, action=np.where(faulty, 1, trial.action), delivered=None)
    else:
        code, first = "missing_outcomes", own & (day > 5) & (day <= 20)
        second = own & again & (day > (107 if fault == "backlog, then 12 days" else 116))
        then = replace(trial, outcome=np.where(first, np.nan, trial.outcome))
        lost = second if fault == "backlog, then 12 days" else first | second
        later = replace(trial, outcome=np.where(lost, np.nan, trial.outcome))
    key = (code, trial.participant.levels[0], "")
    seen = [each for each in check_at(then, noted_at).findings if each.key == key]
    if not seen:
        return None
    written = datetime.fromtimestamp(noted_at, UTC)
    note = Note(code, key[1], "resolved", "", written, plain(seen[0].evidence))
    findings = check_at(later, trial.time.max(), [note]).findings
    return any(each.key == key and each.is_open for each in findings)


def listed(counts: Mapping[str, int]) -> str:
    return "; ".join(f"{name} ({count})" for name, count in counts.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=["healthy", "faults", "outages", "notes"])
    parser.add_argument("--trials", type=int, default=100, help="for each line of each table")
    parser.add_argument("--seed", type=int, default=0, help="the first trial's")
    options = parser.parse_args()

    def lines(table: str, heading: str, items: Iterable[T]) -> Iterator[tuple[T, range]]:
        if table in options.tables:
            print(f"\n| {heading} |\n|{'---|' * (heading.count('|') + 1)}")
            for line, item in enumerate(items):
                first = options.seed + line * options.trials
                yield item, range(first, first + options.trials)

    def row(*cells: object) -> None:
        print(
            "|",
            " | ".join(f"{c:.1%}" if isinstance(c, float) else str(c) for c in cells),
            "|",
            flush=True,
        )

    heading = "trial | never urgent | false alarms | watch findings a day: median, most"
    for kind, seeds in lines("healthy", heading, KINDS):
        rates = false_alarms(kind, seeds)
        watch = f"{rates.typical_watch:g}, {rates.most_watch}"
        row(kind, 1 - rates.alarmed / rates.trials, listed(rates.causes), watch)
    for fault, seeds in lines("faults", "fault | found | missed in", FAULTS):
        found = detection(fault, seeds)
        row(f"`{fault}`", found.found / found.trials, listed(found.missed))
    heading = "participants | decisions a day | after 7 days | 90 days | 365 days"
    for size, seeds in lines("outages", heading, [(50, 5), (12, 5), (12, 1), (4, 1), (1, 5)]):
        row(*size, *(np.mean([outage_is_urgent(s, *size, n) for s in seeds]) for n in (7, 90, 365)))
    for fault, seeds in lines("notes", "fault | reopened by a second | without one", RECURRENCES):
        states = ([reopens(seed, fault, again) for seed in seeds] for again in (True, False))
        row(fault, *(np.mean([each for each in some if each is not None]) for some in states))


if __name__ == "__main__":
    main()
