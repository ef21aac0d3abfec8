"""The asymptotic confidence sequence of Waudby-Smith, Arbour, Sinha, Kennedy and Ramdas (2024)."""

from dataclasses import dataclass

import numpy as np

from jitai_dash.core.arrays import Floats, Ints, run_bounds, sum_before
from jitai_dash.core.errors import NotEstimable
from jitai_dash.core.results import check_level
from jitai_dash.inference.sample import Sample

MIN_ROWS = 100
MIN_EVENTS = 20


@dataclass(frozen=True, eq=False)
class Sequence:
    """The interval after each row, from the first at which there are enough."""

    rows: Ints
    """How many rows each look has seen."""
    estimate: Floats
    """Actions after the reference, by looks."""
    half_width: Floats


def confidence_sequence(
    sample: Sample, order: Ints, planned: int, level: float, looks: int | None = None
) -> Sequence:
    """`order` puts the sample's rows in study order. `looks` thins the result, keeping the last."""
    check_level(level)
    outcome, action = sample.outcome[order], sample.action[order]
    first = _first_look(sample, outcome, action)
    spaced = np.unique(np.linspace(len(order), first, looks).astype(int)) if looks else None
    rows = np.arange(first, len(order) + 1) if spaced is None else spaced

    bounds = run_bounds(sample.participant)
    own_total = sum_before(sample.outcome, bounds)[order][1:]
    own_count = (np.arange(len(order)) - np.repeat(bounds[:-1], np.diff(bounds)))[order][1:]
    earlier_mean = np.cumsum(outcome)[:-1] / np.arange(1, len(order))
    guess = (own_total + earlier_mean) / (own_count + 1)
    surprise = (outcome[1:] - guess) / sample.probability[order][1:]
    treated = action[1:] == np.arange(1, len(sample.actions))[:, None]
    psi = surprise * (treated.astype(np.int8) - (action[1:] == 0))

    count = rows - 1
    mean = np.cumsum(psi, axis=1)[:, count - 1] / count
    squares = np.cumsum(psi * psi, axis=1)[:, count - 1]
    sd = np.sqrt(np.maximum(squares - count * mean**2, 0) / (count - 1))
    alpha = 1 - level
    rho2 = (-2 * np.log(alpha) + np.log(1 - 2 * np.log(alpha))) / planned
    spread = count * rho2 + 1
    factor = np.sqrt(2 * spread / (count**2 * rho2) * np.log(np.sqrt(spread) / alpha))
    return Sequence(rows, mean, sd * factor)


def _first_look(sample: Sample, outcome: Floats, action: Ints) -> int:
    """Enough rows, with events, some variation and every action among them."""
    if len(outcome) < MIN_ROWS:
        raise NotEstimable(
            "too_few_rows",
            f"The anytime interval starts at {MIN_ROWS} used rows, and there are {len(outcome)}. "
            "Wait for more data.",
        )
    needed = [MIN_ROWS]
    if sample.outcome_type == "binary":
        events = np.flatnonzero(outcome)
        if len(events) < MIN_EVENTS:
            raise NotEstimable(
                "no_events",
                f"The anytime interval starts at {MIN_EVENTS} events, and there are "
                f"{len(events)}. Wait for more data.",
            )
        needed.append(int(events[MIN_EVENTS - 1]) + 1)
    needed.append(int(np.argmax(outcome != outcome[0])) + 1)
    needed += [int(np.argmax(action == code)) + 1 for code in range(len(sample.actions))]
    return max(needed)
