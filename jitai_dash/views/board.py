"""What a monitoring board and a funder ask for: flow, accrual, retention, baseline and events."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain

from jitai_dash import charts
from jitai_dash.core.finding_text import calendar_day
from jitai_dash.core.labels import column_name, column_title
from jitai_dash.core.results import Row
from jitai_dash.core.text import counted, percent
from jitai_dash.monitoring import accrual as pace
from jitai_dash.monitoring.accrual import Accrual, Projection
from jitai_dash.monitoring.baseline import Baseline, Characteristic
from jitai_dash.monitoring.consort import Consort, Statuses
from jitai_dash.monitoring.events import Events, EventTable
from jitai_dash.monitoring.retention import Retention, Week
from jitai_dash.views import shows
from jitai_dash.views.blocks import Block, Figure, Table, Text
from jitai_dash.views.estimates import listed
from jitai_dash.views.numbers import count_and_share, rounded

_MOST_WEEKS_LISTED = 26
_ERASED = "Withdrew, data erased"


@dataclass(frozen=True)
class Stage:
    """A count in the flow diagram, and those that it is the sum of."""

    label: str
    count: int
    parts: tuple["Stage", ...] = ()

    def lines(self, depth: int = 0) -> Iterator[tuple[int, str, int]]:
        yield depth, self.label, self.count
        for each in self.parts:
            yield from each.lines(depth + 1) if each.count else ()


def enrolled(result: Consort) -> str:
    """'37 participants enrolled, one of whom withdrew.', and who left."""
    said = f"{counted(result.enrolled, 'participant')} enrolled"
    if withdrawn := result.withdrawn:
        said += (
            f", {'one' if withdrawn == 1 else f'{withdrawn:,}'} of whom withdrew. Their data were "
            "erased, so no analysis includes them"
        )
    kept = f" {result.left:,} left the trial, and their data are kept." * bool(result.left)
    return f"{said}.{kept}"


@shows(Consort)
def consort(result: Consort) -> Iterator[Block]:
    yield Text(enrolled(result))
    stages = _stages(result)
    caption = (
        "The flow of participants. Treatment is randomised at each decision point, so there are no "
        "arms. Those who left stay in the analysis with the data that they gave."
    )
    if result.analysed is None:
        caption += " The number analysed is not given here."
    boxes = [[*stage.lines()] for stage in stages]
    yield Figure("consort", caption, lambda: charts.board.flow_diagram(boxes))
    shown: list[Row] = []
    exact: list[Row] = []
    path: list[str] = []
    for depth, label, count in chain(*boxes):
        path[depth:] = [label]
        shown.append({"Stage": "\N{EM SPACE}" * depth + label, "Participants": count})
        exact.append({"Stage": ": ".join(path), "Participants": count})
    yield Table("participants", "The numbers in the diagram.", shown, exact)


def _stages(result: Consort) -> list[Stage]:
    """The stages, with those who are lost between each two."""
    running, early = result.running, result.withdrawn_before_starting
    erased, blinded = result.withdrawn - early, result.analysed is None
    waiting = _statuses(result.not_started, "Yet to start" if running else "Never started", early)
    statuses = _statuses(result.started, "Taking part" if running else "Did not leave", erased)
    last = result.with_outcome if result.analysed is None else result.analysed
    started, lacking = result.started.total + erased, result.started.total - result.excluded - last
    lost = (
        Stage(_ERASED, erased),
        Stage("Excluded by an investigator", result.excluded),
        Stage("No outcome has arrived" if blinded else "No usable row", lacking),
    )
    return [
        Stage("Enrolled", result.enrolled),
        Stage("Had no decision point", result.enrolled - started, waiting),
        Stage("Had a decision point", started, statuses),
        Stage("Without an outcome" if blinded else "Not analysed", started - last, lost),
        Stage("With an outcome" if blinded else "In the primary analysis", last),
    ]


def _statuses(group: Statuses, active: str, erased: int) -> tuple[Stage, ...]:
    reasons = [Stage(_capital(k or "no reason given"), n) for k, n in group.reasons.items()]
    return (
        Stage(active, group.counts.get("active", 0)),
        Stage("Paused", group.counts.get("paused", 0)),
        Stage("Completed", group.counts.get("completed", 0)),
        Stage(_ERASED, erased),
        Stage("Left", group.counts.get("left", 0), tuple(reasons)),
    )


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def against_target(result: Accrual) -> str:
    """How far enrolment has come, and when it will end."""
    target, ends, found = result.target, result.enrolment_ends, result.projection
    of = f" of the {target:,} planned ({result.enrolled / target:.0%})" if target else ""
    said = f"By {calendar_day(result.as_of)}, {result.enrolled:,}{of} had enrolled."
    if ends:
        said += (
            f" Enrolment {'was' if ends < result.as_of else 'is'} to end on {calendar_day(ends)}."
        )
    if found is None:
        return said
    far = f"over {pace.FURTHEST_YEARS} years later"
    end, earliest, latest = (
        calendar_day(day) if day else far for day in (found.end, found.earliest, found.latest)
    )
    said += (
        f" At the average pace so far, {found.per_week:,.1f} a week, the target would be reached "
    )
    if not found.earliest:
        return f"{said}{far}."
    about = "about " * bool(found.end)
    return f"{said}{about}{end} ({percent(pace.LEVEL)} prediction interval {earliest} to {latest})."


def change_of_pace(found: Projection | None) -> Iterator[Text]:
    if found and found.recent is not None:
        usual = found.per_week * pace.RECENT_DAYS / 7
        way, slip = ("slowed", "early") if found.recent < usual else ("quickened", "late")
        yield Text(
            f"Enrolment has {way}: {found.recent:,} in the last {pace.RECENT_DAYS // 7} weeks, "
            f"where the average pace gives {usual:,.1f}. The projected end is probably too {slip}.",
            "warning",
        )


@shows(Accrual)
def accrual(result: Accrual) -> Iterator[Block]:
    found, short = result.projection, (result.target or 0) > result.enrolled
    yield Text(against_target(result))
    yield from change_of_pace(found)
    if found and found.chance_in_time is not None and found.recent is None:
        chance = found.chance_in_time
        said = "under 1%" if chance < 0.01 else "over 99%" if chance > 0.99 else f"{chance:.0%}"
        yield Text(
            f"At that pace, the chance of reaching the target in time is {said}. It would take "
            f"{found.needed_per_week:,.1f} a week."
        )
    elif result.undated == result.enrolled > 0:
        yield Text("Neither the log nor a table says when anyone enrolled, so there is no pace.")
    elif short and not found and not result.finished:
        yield Text(
            f"No end is projected until enrolment has run for {pace.SHORTEST_DAYS} days, and "
            f"{pace.FEWEST} people have enrolled after its first day."
        )
    if result.totals:
        caption = "Participants enrolled, by date."
        if result.undated:
            caption += (
                f" The line lacks {result.undated:,} who withdrew or have no date of enrolment."
            )
        caption += " The bar is the prediction interval for the end." * bool(found and found.end)
        yield Figure("accrual", caption, lambda: charts.board.accrual_chart(result))
    if result.later:
        yield Text(f"Not counted: {result.later:,} with a later date of enrolment.", "note")
    if found:
        yield Text(
            "The projection takes enrolments since the first day as a Poisson process at a "
            "constant rate, with Jeffreys' prior. Its interval allows for chance and for the rate "
            "being estimated. It does not allow for holidays, new sites, enrolment in waves or a "
            "pool that runs dry, so the end may well fall outside it.",
            "note",
        )
    elif not result.target:
        yield Text("The study has no planned number of participants to compare with.", "note")


@shows(Retention)
def retention(result: Retention) -> Iterator[Block]:
    weeks, everyone = result.weeks, counted(result.participants, "participant")
    said = f"Of {everyone}, none is recorded as having left by {calendar_day(result.as_of)}."
    if result.left:
        said = (
            f"Of {everyone}, {result.left:,} had left by {calendar_day(result.as_of)}. "
            f"Retention in week {weeks[-1].week} is {_retained(weeks[-1])}, with "
            f"{weeks[-1].at_risk:,} at risk."
        )
    if result.undated:
        said += f" That leaves out {result.undated:,} who withdrew or have no date of enrolment."
    yield Text(said)
    if len(weeks) > 1:
        caption = "Retention by week since enrolment, with its 95% interval once someone has left."
        if not result.planned_days and any(each.expected for each in weeks):
            caption += (
                " The planned days a participant are not stated, so the dashed line also falls "
                "where people finish the trial."
            )
        yield Figure("retention", caption, lambda: charts.board.retention_chart(result))
    step = -(-len(weeks) // _MOST_WEEKS_LISTED)
    shown, exact = [], []
    for start in range(0, len(weeks), step):
        *_, week = some = weeks[start : start + step]
        counts = {
            "Week": " to ".join(dict.fromkeys(map(str, (some[0].week, week.week)))),
            "At risk": some[0].at_risk,
            "Left": sum(each.left for each in some),
        }
        logged = week.expected and f"{week.logged:,} of {week.expected:,}"
        shown.append(
            counts | {"Retained": _retained(week), "With a decision point": logged or None}
        )
        numbers = {"Retained": week.retained, "Lower limit": week.lower, "Upper limit": week.upper}
        exact.append(counts | numbers | {"Logged": week.logged, "Expected": week.expected})
    caption = (
        "Retention is the Kaplan–Meier estimate of not having left, with Greenwood's 95% interval. "
        "People count only in the weeks that they have reached, and completing is not leaving."
    )
    if any(each.expected for each in weeks):
        caption += (
            " The last column is of those still in the trial at the week's end. It shows pauses, "
            "and any leaving or completing that nobody has recorded."
        )
    yield Table("retention", caption, shown, exact)


def _retained(week: Week) -> str:
    limits = "" if week.lower is None else f" ({week.lower:.1%} to {week.upper:.1%})"
    return f"{week.retained:.1%}{limits}"


@shows(Baseline)
def baseline(result: Baseline) -> Iterator[Block]:
    heading, rows, exact = f"All participants (n = {result.participants:,})", [], []
    for each in result.characteristics:
        title, lines = column_title(result.spec, each.column), [*_described(each)]
        if lacking := result.participants - each.known:
            lines.append(("missing, n", f"{lacking:,}", {"Count": lacking}))
        for place, (what, shown, numbers) in enumerate(lines):
            rows.append({"Characteristic": title * (place == 0), "Summary": what, heading: shown})
            exact.append({"Characteristic": title, **numbers})
    caption = "The participants at baseline. Percentages are of those with a value."
    if others := result.not_started:
        caption += f" It leaves out {counted(others, 'person', 'people')} with no logged decision."
    yield Table("baseline", caption, rows, exact)


def _described(each: Characteristic) -> Iterator[tuple[str, str, Row]]:
    """Each line's name, its cell, and its numbers at full precision."""
    if each.different:
        yield "different values, n", f"{each.different:,}", {"Count": each.different}
    for level, count in each.levels.items():
        numbers = {"Count": count, "Share": count / each.known}
        yield f"{level}, n (%)", count_and_share(count, each.known), numbers
    if spread := each.spread:
        said = partial(rounded, beside=spread.sd or abs(spread.mean))
        sd = "" if spread.sd is None else f" ({said(spread.sd)})"
        yield "mean (SD)", said(spread.mean) + sd, {"Mean": spread.mean, "SD": spread.sd}
        median, low, high = spread.median, spread.lower_quartile, spread.upper_quartile
        quartiles = {"Median": median, "Lower quartile": low, "Upper quartile": high}
        yield "median (quartiles)", f"{said(median)} ({said(low)}, {said(high)})", quartiles


def _title(result: Events, table: EventTable) -> str:
    return _capital(column_name(result.spec, table.table).replace("_", " "))


def recorded(result: Events) -> Iterator[Text]:
    """Each table's total, and a warning where it is too low."""
    totals = (
        f"{_title(result, each)}: {each.counts[0].events:,} recorded, in "
        f"{counted(each.counts[0].participants, 'participant')}."
        if each.counts
        else f"{_title(result, each)}: the table has not been loaded."
        for each in result.tables
    )
    yield from [Text(" ".join(totals))] if result.tables else []
    for each in filter(lambda each: each.undated, result.tables):
        yield Text(
            f"{_title(result, each)}: {counted(each.undated, 'more row')} had no time or day, and "
            f"{'is' if each.undated == 1 else 'are'} in no count here. Fill that in, and load the "
            "whole table again.",
            "warning",
        )


@shows(Events)
def events(result: Events) -> Iterator[Block]:
    yield from recorded(result)
    for each in result.tables:
        yield _counts(result, each)
    if result.withdrawn:
        yield Text(f"Any events of the {result.withdrawn:,} who withdrew were erased.", "note")
    if result.withheld:
        yield Text("Counts that could tell an action or an outcome are left out.", "note")


def _counts(result: Events, table: EventTable) -> Table:
    everyone, name = result.participants + table.unknown_ids, partial(column_name, result.spec)
    shown: list[Row] = []
    exact: list[Row] = []
    for each in table.counts:
        row: Row = {
            "By": listed([*map(name, each.by)]) if each.by else "All",
            "Value": ", ".join(value or "not recorded" for value in each.by.values()),
            "Events": each.events,
        }
        again = {"By": ""} if exact and exact[-1]["By"] == row["By"] else {}
        shown.append(row | again | {"Participants": count_and_share(each.participants, everyone)})
        share = each.participants / max(everyone, 1)
        exact.append(row | {"Participants": each.participants, "Share": share})
    caption = (
        f"{_title(result, table)}, and the participants who had any, of {everyone:,}. One person "
        "can count under several values."
    )
    if table.unknown_ids:
        caption += f" It includes {counted(table.unknown_ids, 'id')} that no enrolled person has."
    if table.too_varied:
        caption += (
            f" There are too many values to count by {listed([*map(name, table.too_varied)])}."
        )
    return Table(table.table, caption, shown, exact)
