"""Checks that rows arrive, once each and in order."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from jitai_dash.core.arrays import Bools, Floats, Ints
from jitai_dash.core.days import DAY, as_day, has_days, local_dates
from jitai_dash.monitoring.runs import changes
from jitai_dash.monitoring.trial import CannotCheck, Signal, Trial

_REPEAT_SECONDS = 5
_FEW = 3


def stale_data(trial: Trial) -> Iterator[Signal]:
    now, newest = _times(trial)
    if not trial.running:
        raise CannotCheck("not_running")
    if _is_stale(trial):
        facts = {"days": (now - newest) / DAY, "newest": trial.moment(newest)}
        yield Signal(facts=facts, marks={"newest": newest})


def future_time(trial: Trial) -> Iterator[Signal]:
    _times(trial)
    times, misdated = trial.log.time, trial.misdated
    assert times is not None
    for participant, rows in trial.by_participant(misdated[trial.trusted[misdated]]):
        yield Signal(participant, rows, {"latest": trial.moment(times[rows].max())})


def silent_participant(trial: Trial) -> Iterator[Signal]:
    patience, stays = trial.thresholds.silent_days, trial.days_in_study
    quiet, planned = _quiet(trial), trial.log.spec.design.days_per_participant
    # While they can still be called, a pause is taken not to have used up their planned days.
    reached = stays if planned and trial.running else stays + _paused_days(trial)
    early = quiet & (reached + patience <= (planned or _usual_end(stays, quiet | _done(trial))))
    ended, known = np.sort(stays[quiet | _done(trial)]), np.sort(stays[~np.isnan(stays)])
    if not planned:
        # A stay that a quarter of the participants share is one of the study's lengths.
        alike = np.searchsorted(ended, stays + patience)
        alike -= np.searchsorted(ended, stays - patience, "right")
        early &= alike < max(_FEW, len(known) / 4)
    for together in _stopped_together(trial):
        early[together.who] = False
    for participant in np.flatnonzero(early).tolist():
        longer = len(known) - np.searchsorted(known, stays[participant] + patience)
        others = {"longer": int(longer), "others": len(known) - 1, "margin": patience}
        yield Signal(
            participant,
            trial.log.bounds[participant + 1 : participant + 2] - 1,
            {"days": trial.silence[participant], "stay": stays[participant]}
            | ({"planned": planned} if planned else others),
            "silent_participant" if trial.running else "stopped_early",
            marks={"newest": trial.expected_since[participant]},
        )


def _skipped_days(trial: Trial) -> Floats:
    """For each participant, the dates from their first row to their last that count as no day."""
    first, last = trial.dates
    return np.asarray(np.fmax(last - first + 1 - trial.days_in_study, 0))


def _paused_days(trial: Trial) -> Floats:
    """For each participant, their days away so far that their days in study do not count."""
    (first, last), away = trial.dates, partial(trial.absent.days, trial.everyone)
    between = np.minimum(away(first, last), _skipped_days(trial))
    return np.asarray(between + away(last + 1, as_day(trial.today)))


def _done(trial: Trial) -> Bools:
    """For each participant, whether they are on record as having completed the study."""
    done = {
        name
        for name, spans in trial.spans.items()
        if spans[-1].status == "completed" and spans[-1].covers(trial.today)
    }
    return np.array([name in done for name in trial.log.participants])


def randomised_while_away(trial: Trial) -> Iterator[Signal]:
    """The first and last day of a span are passed over, since a part of each is in the study."""
    if not len(trial.absent):
        return iter(())
    _times(trial)
    rows, dates = np.flatnonzero(trial.away & trial.available), local_dates(trial.log)
    assert dates is not None
    around = trial.absent.days(trial.log.participant.codes[rows], dates[rows] - 1, dates[rows] + 1)
    return (Signal(who, own) for who, own in trial.by_participant(rows[around == 3]))


def stopped_together(trial: Trial) -> Iterator[Signal]:
    _times(trial)
    if len(trial.log.participants) <= _FEW:
        raise CannotCheck("few_participants")
    return _stopped_together(trial)


def _stopped_together(trial: Trial) -> Iterator[Signal]:
    """A signal for each date on which a quarter or more of those taking part stopped early."""
    log, stays, patience = trial.log, trial.days_in_study, trial.thresholds.silent_days
    if np.count_nonzero(quiet := _quiet(trial)) < _FEW:
        return
    end = log.spec.design.days_per_participant or np.nanquantile(stays, 0.9, method="higher")
    early = quiet & (stays + patience <= end)
    joined, left = trial.dates
    for date, stopped in zip(*np.unique(left[early], return_counts=True), strict=True):
        active = (joined <= date) & (left >= date) & trial.followed
        if stopped < max(_FEW, active.sum() / 4) or not (left[active] >= date + patience).any():
            continue
        who = np.flatnonzero(early & (left == date))
        yield Signal(
            rows=log.bounds[who + 1] - 1,
            facts={"stopped": len(who), "active": int(active.sum())},
            severity="urgent" if trial.running and stopped >= active.sum() / 2 else "watch",
            who=who,
            part=str(np.datetime64(int(date), "D")),
            marks={"participants": len(who)},
        )


def _quiet(trial: Trial) -> Bools:
    """For each participant, whether they have been active with no row for `silent_days`."""
    _, newest = _times(trial)
    quiet = _awaited(trial, trial.thresholds.silent_days) & trial.followed
    # Those who fell silent with everyone else are the one finding about stale data.
    return quiet & (trial.last_seen < newest - DAY) if _is_stale(trial) else quiet


def _awaited(trial: Trial, days: float) -> Bools:
    now, _ = _times(trial)
    return trial.active & (now - trial.expected_since >= days * DAY)


def _times(trial: Trial) -> tuple[float, float]:
    """Now, and the newest row's time."""
    if trial.now is None or trial.newest is None:
        raise CannotCheck("no_times")
    return trial.now, trial.newest


def _is_stale(trial: Trial) -> bool:
    """No row has come, though some were expected."""
    (now, newest), days = _times(trial), trial.thresholds.stale_days
    return trial.running and now - newest >= days * DAY and bool(_awaited(trial, days).any())


def _usual_end(lengths: Floats, stopped: Bools) -> float:
    """The low end of the usual stay. Those still taking part are censored (Kaplan-Meier)."""
    known = ~np.isnan(lengths)
    if known.sum() < 2:
        raise CannotCheck("no_planned_end")
    order = np.lexsort((stopped[known], lengths[known]))
    lengths, stopped = lengths[known][order], stopped[known][order]
    staying = np.cumprod(1 - stopped / np.arange(len(lengths), 0, -1))
    median = lengths[np.argmax(staying < 0.499) if staying[-1] < 0.499 else -1]
    # Drop-outs distort the spread below the median, so the spread above stands in for it.
    return float(2 * median - np.quantile(lengths[lengths >= median], 0.9, method="lower"))


def conflicting_duplicate(trial: Trial) -> Iterator[Signal]:
    return trial.signals(trial.log.conflicting & ~trial.log.excluded)


def repeated_decision(trial: Trial) -> Iterator[Signal]:
    """Rows seconds apart, in a study whose decisions are otherwise many minutes apart."""
    log = trial.log
    if log.time is None:
        raise CannotCheck("no_times")
    gap = np.diff(log.time, prepend=np.nan)
    gap[changes(log.participant.codes)] = np.nan
    close = (gap > 0) & (gap <= _REPEAT_SECONDS)
    repeats = np.flatnonzero(close & trial.trusted & np.roll(trial.trusted, 1))
    if len(repeats) == 0:
        return
    near, far = (np.count_nonzero(gap > seconds) for seconds in (_REPEAT_SECONDS, 500))
    # Decisions that events trigger are sometimes close, but then far more are nearly as close.
    if far < len(repeats) / 5 or near - far > 2 * len(repeats):
        return
    yield from trial.gathered(repeats, lambda rows: {"seconds": _REPEAT_SECONDS})


def stuck_day(trial: Trial) -> Iterator[Signal]:
    if trial.log.day is None or trial.log.time is None:
        raise CannotCheck("no_day_column")
    stuck = trial.stuck_days
    return trial.gathered(stuck[trial.trusted[stuck]], lambda rows: {"days": trial.days_over(rows)})


def missing_decisions(trial: Trial) -> Iterator[Signal]:
    log = trial.log
    if log.numbered:
        order = _by_number(trial)
        step = np.diff(log.decision[order], prepend=0) * ~changes(log.participant.codes)
        # Numbers that seldom rise by one are ids, or count the whole study's decisions.
        if np.count_nonzero(step == 1) >= 0.2 * np.count_nonzero(step):
            return _gaps(trial, order, step)
    return _short_days(trial)


def _gaps(trial: Trial, order: Ints, step: Ints) -> Iterator[Signal]:
    log, decision = trial.log, trial.log.decision
    places = np.flatnonzero((step > 1) & ~log.excluded[order])
    if len(trial.absent) and (dates := local_dates(log)) is not None:
        away = partial(trial.absent.days, log.participant.codes[places])
        first, last = dates[order[places - 1]], dates[order[places]]
        places = places[(away(first, last) == 0) | (away(first + 1, last - 1) < last - first - 1)]
    for participant, after in trial.by_participant(places):
        lows, highs = decision[order[after - 1]] + 1, decision[order[after]] - 1
        gaps = tuple(zip(lows[:5].tolist(), highs.tolist(), strict=False))
        lost = int(step[after].sum()) - len(after)
        yield Signal(
            participant,
            order[after - 1],
            {"lost": lost, "gaps": gaps, "more": len(after) - len(gaps) or None},
            marks={"lost": lost, "last": highs[-1]},
            span=(int(lows[0]), int(highs[-1])),
        )


def _short_days(trial: Trial) -> Iterator[Signal]:
    log, back = trial.log, trial.days_back
    per_day = log.spec.design.decisions_per_day
    if per_day is None or back is None or not has_days(log):
        raise CannotCheck("no_schedule")
    # The first and last days may be partial. Counting the days between them together lets a
    # decision just after midnight make up for the day before.
    between = trial.days_in_study - 2
    inner = (back > 0) & (back <= trial.spread(between))
    lost = between * per_day - trial.count(inner | np.isnan(back))
    for participant in np.flatnonzero((between > 0) & (lost > 0) & trial.followed):
        rows = np.arange(*log.bounds[participant : participant + 2])
        rows = rows[~np.isnan(back[rows])]
        days, counts = np.unique(back[rows], return_counts=True)
        full = days[(counts >= per_day) & (days > 0) & (days <= between[participant])]
        short = np.setdiff1d(np.arange(1, between[participant] + 1), full)
        excused = np.intersect1d(short, _days_away(trial, int(participant), rows))
        lost[participant] -= len(excused) * per_day - counts[np.isin(days, excused)].sum()
        if lost[participant] <= 0:
            continue
        short = np.setdiff1d(short, excused)
        latest = trial.days_in_study[participant] - short.min(initial=between[participant])
        yield Signal(
            int(participant),
            rows[back[rows] <= short.max(initial=0) + 1],
            {"lost": lost[participant], "days": len(short), "planned": per_day},
            "short_days",
            marks={"lost": lost[participant], "day": latest},
        )


def _days_away(trial: Trial, participant: int, rows: Ints) -> Floats:
    """On which of a participant's days, counted back from their last, they were away."""
    assert trial.days_back is not None
    (first, last), own = (each[participant] for each in trial.dates), trial.away[rows]
    if last - first + 1 != trial.days_in_study[participant]:  # the day column skips some dates
        return trial.days_back[rows[own]]
    back = np.arange(last - first + 1)
    return np.asarray(back[trial.absent.on(np.full(len(back), participant), last - back)])


def time_order(trial: Trial) -> Iterator[Signal]:
    log = trial.log
    _times(trial)
    counter, name = (log.decision, "decision") if log.numbered else (log.day, "day")
    if counter is None or log.time is None:
        raise CannotCheck("no_numbers")
    # Rows are held in order of time, so the fault shows as a counter that falls.
    rows = np.flatnonzero(trial.trusted & ~np.isnan(log.time))
    falls = (np.diff(counter[rows]) < 0) & (np.diff(log.participant.codes[rows]) == 0)
    falls = np.flatnonzero(falls & (np.diff(log.time[rows]) > 0))
    for participant, pairs in trial.by_participant(
        np.column_stack([rows[falls], rows[falls + 1]]).ravel()
    ):
        early, late = pairs[:2]
        facts = {"counter": name, "early": counter[early], "late": counter[late]}
        facts["hours"] = (log.time[late] - log.time[early]) / 3600
        facts["places"] = len(pairs) // 2 if len(pairs) > 2 else None
        yield Signal(participant, pairs, facts)


def _by_number(trial: Trial) -> Ints:
    """All rows, each participant's by decision number. Only those out of order are sorted."""
    log, order = trial.log, np.arange(len(trial.log))
    falls = (np.diff(log.decision, prepend=0) < 0) & ~changes(log.participant.codes)
    rows = np.flatnonzero(trial.spread(trial.count(falls)))
    order[rows] = rows[np.lexsort((log.decision[rows], log.participant.codes[rows]))]
    return order
