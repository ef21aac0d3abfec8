"""Whether a column is known before the decision, from how far ahead its definitions read."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from jitai_dash.core.arrays import Bools, Floats, Ints
from jitai_dash.core.definitions import PARTICIPANTS, Axis, Window
from jitai_dash.core.features import after_decision
from jitai_dash.core.other_tables import Timing
from jitai_dash.core.section import Names
from jitai_dash.core.spec import Spec
from jitai_dash.core.text import fold
from jitai_dash.derive import sources
from jitai_dash.derive.windows import Series, ends_after, summarise

FEW = 0.05
"""The share of rows that may be too late, and so missing, in a feature that lies before."""
_STEP, _TIME, _DAY = range(3)
_PLACES: dict[Axis, int] = {"time": _TIME, "day": _DAY}
_KNOWN = ("participant", "decision", "time", "day", "available", "probability", "policy")


@dataclass(frozen=True, eq=False)
class Reach:
    """For each row, the latest step, time and day that a column reads; NaN for none.

    Row r is decided at step 2r, and its action and outcome follow at step 2r + 1.
    """

    latest: Floats
    unknown: bool = False


class Timings:
    def __init__(
        self, spec: Spec, owner: Ints, bounds: Ints, axis: Callable[[Axis], Floats]
    ) -> None:
        """`axis` gives each row's time, day or decision, which is all that the answer needs."""
        self.spec, self.owner, self.bounds, self.axis = spec, owner, bounds, axis
        self.step = 2.0 * np.arange(len(owner))
        self.reach, self.of = cache(self._reach), cache(self._timing)

    @classmethod
    def far_apart(cls, spec: Spec, size: int = 100) -> "Timings":
        """Those of a made-up participant, so that a study with no rows yet can be judged too."""
        steps = {"time": 1e9, "day": 1e4, "decision": 1.0}
        return cls(
            spec,
            np.zeros(size, np.int32),
            np.array([0, size]),
            lambda a: np.arange(size, dtype=np.float64) * steps[a],
        )

    def _timing(self, name: str) -> Timing:
        reach = self.reach(name)
        late = self._late(reach)
        if late.any() and late.mean() > FEW:
            return Timing("after", self._chain(name))
        same_day = not np.isnan(reach.latest[_DAY]).all() and reach.latest[_DAY] == self.axis("day")
        unknown = reach.unknown or np.mean(same_day) > FEW
        return Timing("unknown" if unknown else "before", too_late=late if late.any() else None)

    def overlaps(self, name: str) -> bool:
        """Whether a lag of the column would lie after the decision."""
        lag = Window.model_validate({"value": name, "decisions": -1})
        late = self._late(self._window(lag, np.full((3, len(self.owner)), np.nan)))
        return bool(late.any() and late.mean() > FEW)

    def _late(self, reach: Reach) -> Bools:
        late: Bools = reach.latest[_STEP] > self.step
        for axis, place in _PLACES.items():
            if not np.isnan(reach.latest[place]).all():
                now = self.axis(axis)
                late |= ends_after(reach.latest[place], now) & ~np.isnan(reach.latest[place] + now)
        return late

    def _reach(self, name: str) -> Reach:
        spec, own = self.spec, sources.derived_name(self.spec, name)
        latest = np.full((3, len(self.owner)), np.nan)
        if own is None:
            reach = Reach(latest, unknown=not _role(spec, name) and fold(name) not in _known(spec))
        elif isinstance(definition := spec.derive[own], Window):
            reach = self._window(definition, latest)
        else:
            parts = [self.reach(each) for each in sources.reads(spec, own)]
            latest = np.fmax.reduce([latest, *(part.latest for part in parts)])
            reach = Reach(latest, any(part.unknown for part in parts))
        if fold(name) in map(fold, spec.participants.distal_outcomes):
            reach.latest[_STEP] = np.inf
        elif _role(spec, name):
            reach.latest[_STEP] = np.fmax(reach.latest[_STEP], self.step + 1)
            return replace(reach, unknown=False)
        elif own and fold(name) in map(fold, spec.columns.context or ()):
            return replace(reach, unknown=False)
        return reach

    def _window(self, window: Window, latest: Floats) -> Reach:
        if window.table == PARTICIPANTS:
            listed = fold(window.column) in map(fold, self.spec.participants.columns)
            return Reach(self.reach(window.column).latest.copy()) if listed else Reach(latest, True)
        at, high, unknown = self.axis(window.axis), window.extent[1], False
        if not window.table:
            series = Series.of(self.owner, at, np.arange(len(self.bounds) - 1))
            ranges = series.ranges(window, at, self.bounds)
            read = self.reach(window.column)
            steps = np.fmax(read.latest[_STEP], self.step)  # that a row is there is data too
            for place, values in enumerate([steps, *read.latest[1:]]):
                latest[place] = np.asarray(summarise(values[series.rows], *ranges, "max"))
            unknown = read.unknown
        if window.table or high > 0:
            if window.axis == "decision":
                latest[_STEP] = np.fmax(latest[_STEP], self.step + 2)
            else:
                place = _PLACES[window.axis]
                latest[place] = np.fmax(latest[place], at + high)
        return Reach(latest, unknown)

    def _chain(self, name: str) -> Names:
        spec, own = self.spec, sources.derived_name(self.spec, name)
        late = [each for each in (sources.reads(spec, own) if own else ()) if self.of(each).chain]
        causes, role = self.of(late[0]).chain if late else (), _role(spec, name)
        if own and isinstance(window := spec.derive[own], Window):
            return (f'"{own}" is {described(window)}', *causes)
        if late:
            return (f'"{own}" is worked out from "{late[0]}"', *causes)
        return (f'"{name}" is {role or "not known until later"}',)


def described(window: Window) -> str:
    """A window in words."""
    source = f'"{window.column}"' + (f' in "{window.table}"' if window.table else "")
    what = source if window.summary == "value" else f"the {window.summary} of {source}"
    if window.table == PARTICIPANTS:
        return what
    if window.axis == "time":
        return f"{what} from {window.start} to {window.end}, counted from the decision"
    low, high = window.extent
    if low != high:
        return f"{what} over {window.axis}s {low:+} to {high:+} from this one"
    if not low:
        return f"{what} of the same {window.axis}"
    return (
        f"{what} {abs(low)} {window.axis}{'s' * (abs(low) > 1)} {'later' if low > 0 else 'earlier'}"
    )


def check_before(timings: Timings, names: Names, where: str) -> None:
    """Refuses a use of columns that the action may have caused."""
    for name in names:
        if (timing := timings.of(name)).lies == "after":
            raise timing.refusal(name, f"be used in {where}")


def _role(spec: Spec, name: str) -> str | None:
    """What makes a column follow the decision, if anything does."""
    if role := after_decision(spec, name):
        return role
    outcome = sources.derived_name(spec, spec.columns.outcome_name)
    formula = outcome and isinstance(spec.derive[outcome], str) and sources.reads(spec, outcome)
    only = formula and [fold(each) for each in formula] == [fold(name)]
    return "all that the outcome is made from" if only and fold(name) not in _known(spec) else None


def _known(spec: Spec) -> set[str]:
    named = [getattr(spec.columns, role) or () for role in _KNOWN]
    names = [name for each in named for name in ([each] if isinstance(each, str) else each)]
    declared = (*(spec.columns.context or ()), *spec.participants.baseline)
    return {"day", "decision", "time", *map(fold, (*names, *declared))}
