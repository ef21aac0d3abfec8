"""Finding the stretch of a yes-or-no series over which its rate is raised (Page's CUSUM).

Evidence is the log likelihood ratio of a raised rate against the usual one. It depends on the
stretch alone, so a long healthy past does not dilute it.
"""

from collections.abc import Iterable
from math import log as ln

import numpy as np

from jitai_dash.core.arrays import Bools, Floats, Ints

SURE = ln(1e6)


def current_surge(events: Bools, usual: float, raised: Iterable[float]) -> slice | None:
    """The stretch that is still going on at the end of the series, if the evidence is sure."""
    places, best, start = np.flatnonzero(events[::-1]), SURE, None
    for rate in raised:
        peaks, troughs = _walk(places, usual, rate)
        # Looking back stops at a clearly healthy stretch, so that an earlier surge stays apart.
        healthy = np.maximum.accumulate(np.append(0, peaks))[:-1] - troughs > ln(20 * len(events))
        peaks = peaks[: healthy.argmax()] if healthy.any() else peaks
        if peaks.max(initial=0) > best:
            best, start = peaks.max(), len(events) - 1 - int(places[peaks.argmax()])
    return None if start is None else slice(start, None)


def worst_surge(
    events: Bools, usual: float, raised: Iterable[float], needed: float
) -> slice | None:
    """The stretch with the most evidence, wherever it lies, if that is more than `needed`."""
    places, found = np.flatnonzero(events), None
    for rate in raised:
        peaks, troughs = _walk(places, usual, rate)
        rises = peaks - np.minimum.accumulate(troughs)
        if rises.max(initial=0) > needed:
            needed, last = rises.max(), rises.argmax()
            found = slice(int(places[troughs[: last + 1].argmin()]), int(places[last]) + 1)
    return found


def _walk(places: Ints, usual: float, raised: float) -> tuple[Floats, Floats]:
    """The evidence summed up to just after each event, and up to just before it."""
    rise, fall = ln(raised / usual), ln((1 - raised) / (1 - usual))
    earlier = np.arange(len(places))
    before = earlier * rise + (places - earlier) * fall
    return before + rise, before
