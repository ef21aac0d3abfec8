"""What the trial did, whatever it ran: what moved its probabilities, and whether they replay."""

from collections import Counter
from collections.abc import Callable, Iterator

from jitai_dash import charts
from jitai_dash.core.finding_text import CAUSES, day_and_time
from jitai_dash.core.labels import term_name
from jitai_dash.core.text import counted
from jitai_dash.learner.drivers import NOTICEABLE_MOVE, Driver, Drivers
from jitai_dash.learner.model import parameter_title
from jitai_dash.monitoring.mismatch import Divergence, ReplayAudit
from jitai_dash.views import shows
from jitai_dash.views.blocks import Block, Details, Figure, Table, Text
from jitai_dash.views.estimates import listed, spoken
from jitai_dash.views.posterior import schedule

_MOST_LINES = 6
_MOST_NAMED = 3
_MOST_LISTED = 200
_AGREEMENT = 0.7
"""Where the mean change is less than this share of its size, people or weeks go opposite ways."""


def trial_summary(result: Drivers, names: Callable[[str], str] = str) -> str:
    """What chance the trial gave, and the contexts that moved it."""
    design = result.spec.design
    what = "a treatment" if len(design.actions) > 2 else spoken(design, design.actions[1])
    whom = f" for participant {names(result.participant)}" if result.participant else ""
    if result.constant:
        return f"The chance of {what}{whom} was {result.mean:.0%} at every available decision."
    text = (
        f"In the trial, the chance of {what}{whom} averaged {result.mean:.0%}, and was mostly "
        f"{result.low:.0%} to {result.high:.0%}."
    )
    moving = [one for one in result.drivers if one.moves]
    if not moving:
        return text + " No logged context clearly moved it." * bool(result.drivers)
    text += f" {_moved(result, moving[0])}"
    others = dict.fromkeys(f"“{term_name(result.spec, one.term)}”" for one in moving)
    _, *rest = others
    more = [f"{len(rest) - _MOST_NAMED} more"] * (len(rest) > _MOST_NAMED)
    return text + f" It also moved with {listed(rest[:_MOST_NAMED] + more)}." * bool(rest)


def _moved(result: Drivers, one: Driver) -> str:
    design, term = result.spec.design, term_name(result.spec, one.term)
    it = f"The chance of {spoken(design, one.action)}" if len(design.actions) > 2 else "It"
    step = "for each SD" if one.per == "sd" else "from no to yes"
    if abs(one.change) < _AGREEMENT * one.size:
        how = f"by about {_points(one.size)} {step}, not always in the same direction"
    else:
        how = f"{_points(one.change)} {'higher' if one.change > 0 else 'lower'} {step}"
    text = f"{it} moved most with “{term}”: {how}."
    if len(one.weeks) > 1 and abs(one.weeks[-1].size - one.weeks[0].size) >= 2 * NOTICEABLE_MOVE:
        first, last = (_points(one.weeks[at].size) for at in (0, -1))
        unit = "week" if (result.unit, result.width) == ("week", 1) else "period"
        text += f" The size of that went from {first} in the first {unit} to {last} in the last."
    return text


def _points(change: float) -> str:
    return counted(round(100 * abs(change)), "point")


@shows(Drivers)
def drivers_view(result: Drivers, names: Callable[[str], str] = str) -> Iterator[Block]:
    yield Text(trial_summary(result, names), "lead")
    yield from weekly(result)


def weekly(result: Drivers) -> Iterator[Block]:
    """How each context moved the probability, period by period."""
    if not result.drivers:
        if not result.constant:
            yield Text(
                "No context varies within a participant's week here. To see what moves the "
                "probability, name the columns known before the decision on the Data page.",
                "note",
            )
        return
    label = {one: parameter_title(result.spec, one.action, one.term) for one in result.drivers}
    drawn = [one for one in result.drivers if one.weeks][:_MOST_LINES]
    across = "Week in study" if result.unit == "week" else "Decision"
    across += f" (first of {result.width})" * (result.width > 1)
    changes = [(label[one], at.start, at.change) for one in drawn for at in one.weeks]
    sizes = [(label[one], at.start, at.size) for one in drawn for at in one.weeks]
    if drawn:
        yield Figure(
            "drivers by week",
            "The change in the logged chance for one SD of a context, or from no to yes, with the "
            "others held. It is an average over participants, in which opposite changes cancel.",
            lambda: charts.trial_policy.weekly_chart(changes, across, "Average change (points)"),
        )
    if drawn and result.participant is None:
        yield Figure(
            "driver sizes by week",
            "The typical size of that change for one participant, whichever way it goes.",
            lambda: charts.trial_policy.weekly_chart(sizes, across, "Typical size (points)"),
        )
    rows = [
        {
            "Context": label[one],
            "Step": "one SD" if one.per == "sd" else "no to yes",
            "Average change (points)": f"{100 * one.change:+z.1f}",
            "Typical size (points)": f"{100 * one.size:.1f}",
            "Clearly moves it": one.moves,
        }
        for one in result.drivers
    ]
    caption = (
        "Compared within each participant's week"
        + ", on a sample of weeks" * result.sampled
        + ". This describes the log: the algorithm may read something else that goes with a "
        "context, and a straight line can miss a curve."
    )
    exact = [{key: at for key, at in vars(one).items() if key != "weeks"} for one in result.drivers]
    yield Details("Each context in numbers", [Table("drivers", caption, rows, exact)])


@shows(ReplayAudit)
def replay_view(audit: ReplayAudit, names: Callable[[str], str] = str) -> Iterator[Block]:
    replayed, found = counted(audit.replayed, "replayed decision"), audit.divergences
    if not found:
        yield Text(
            f"The log is what the deployed learner should have done: over {replayed}, the "
            f"probabilities are at most {audit.largest:.2g} apart.",
            "lead",
        )
    else:
        yield Text(
            f"The log differs from the deployed learner at {audit.differing:,} of {replayed}, by "
            f"up to {100 * audit.largest:.2g} points. {_why(found, names)}",
            "lead",
        )
    sample = " Up to 1,000 of each kind are drawn." * (len(audit.points) < audit.replayed)
    yield Figure(
        "replayed against logged",
        f"A decision that agrees lies on the dashed line.{sample}",
        lambda: charts.trial_policy.replay_chart(audit),
    )
    yield Figure(
        "replay over time",
        f"The dashed lines are the tolerance, {audit.tolerance:g}.",
        lambda: charts.trial_policy.gap_chart(audit),
    )
    rows = [
        {
            "Participant": names(one.participant),
            "From decision": one.decision,
            "From": one.time and day_and_time(one.time),
            "Decisions that differ": one.differing,
            "Largest gap": one.largest,
            "Cause that fits": CAUSES.get(
                one.cause or "", "none" if one.searched else "not sought"
            ),
        }
        for one in found[:_MOST_LISTED] * (len(found) > 1)
    ]
    caption = "Each learner that differs, the earliest first."
    yield Table(
        "divergences", caption + f" The first {len(rows)}." * (len(found) > _MOST_LISTED), rows
    )
    yield Text(
        f"The replay updates {schedule(audit.spec.learner)}, as the study file says. A cause fits "
        "if replaying with that one fault gives every logged probability. Confirm it in the "
        "service's own records.",
        "note",
    )


def _why(found: tuple[Divergence, ...], names: Callable[[str], str]) -> str:
    first = found[0]
    where = f"decision {first.decision} of participant {names(first.participant)}"
    since = f"{day_and_time(first.time)} ({where})" if first.time else where
    causes = Counter(one.cause for one in found if one.cause)
    if not causes:
        return (
            f"This dates from {since}. No one simple cause fits, so compare the service's settings "
            "with the study file."
        )
    if len(found) == 1:
        return f"This dates from {since}. One cause fits: {CAUSES[next(iter(causes))]}."
    (cause, count), *_ = causes.most_common()
    return (
        f"This dates from {since}. For {count:,} of the {len(found):,} learners that differ, one "
        f"cause fits: {CAUSES[cause]}."
    )
