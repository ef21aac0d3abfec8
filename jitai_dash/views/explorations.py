"""Curves, subgroups, participants' own effects and sensitivity analyses, in words and charts."""

from collections.abc import Iterator
from dataclasses import replace
from heapq import nsmallest
from typing import TypeAlias

from jitai_dash import charts
from jitai_dash.core.labels import action_name, effect_title, term_name
from jitai_dash.core.results import Estimate, Row
from jitai_dash.core.text import counted, number, percent
from jitai_dash.inference.lags import Lags
from jitai_dash.inference.sensitivity import Sensitivity, SensitivityCase
from jitai_dash.inference.stacks import MIN_ROWS_AN_ACTION
from jitai_dash.inference.variation import Variation
from jitai_dash.views import estimates as words
from jitai_dash.views import shows
from jitai_dash.views.blocks import Block, Details, Figure, Table, Text
from jitai_dash.views.findings import Naming, urgent

Explored: TypeAlias = Variation | Sensitivity | Lags

_MOST_SIDE_BY_SIDE, _MOST_TIPPING = 4, 3
_DEPARTURES = {
    "as_analysed": "As analysed",
    "without_fallback": "Without fallback rows",
    "missing_drop": "Missing outcomes dropped",
    "missing_weighted": "Missing outcomes weighted for",
}
_WHY_NOT = {
    "too_few_rows": f"too few rows (each action needs {MIN_ROWS_AN_ACTION})",
    "no_events": "no event after some action",
    "separation": "too few events for the controls",
    "constant_outcome": "an outcome that never changes",
    "collinear": "controls that repeat each other",
    "rarely_observed": "too few outcomes in some context",
}


@shows(Variation)
@shows(Sensitivity)
@shows(Lags)
def exploration(result: Explored, names: Naming = str) -> list[Block]:
    return [*urgent(result.findings, names), *explored(result, names)]


def explored(result: Explored, names: Naming = str) -> list[Block]:
    """An exploration under its heading, for where the findings have been given already."""
    if isinstance(result, Variation):
        return [*variation(result, names)]
    if isinstance(result, Lags):
        return [*lags(result)]
    return [Text("Sensitivity", "heading"), *sensitivity(result, names)]


def lags(result: Lags) -> Iterator[Block]:
    """The average effect on the outcome at each later decision."""
    level, found = result.level, result.effects
    yield Text("By lag (exploratory)", "heading")
    clear = sorted({each.lag for each in found if each.estimate.excludes_zero})
    at = f"{'lags' if len(clear) > 1 else 'lag'} {words.listed([*map(str, clear)])}"
    told = f"an interval excludes zero at {at}" if clear else "every interval includes zero"
    yield Text(
        f"From lag 0 to lag {found[-1].lag}, {told}. What happens between a decision and its "
        "later outcome follows the policy that ran."
        + f" The next lag has no estimate. {result.stopped}"
        * bool(result.stopped)
    )
    estimates = [each.estimate for each in found]
    names, some = words.drawn_actions(result.design, estimates)
    drawn = [(e, at.lag, names[e.action]) for at in found if (e := at.estimate).action in names]
    title = effect_title(result.spec, estimates[0].scale)
    caption = f"Each lag has a fit of its own, and a {percent(level)} interval for it alone.{some}"
    yield Figure("lags", caption, lambda: charts.effects.lag_chart(drawn, title))
    rows = [
        {"Lag": str(each.lag), **_cells(result, each.estimate, each.rows_used)} for each in found
    ]
    exact = words.exact(estimates, result.analysis, "exploratory")
    exact = [own | row for own, row in zip(exact, result.rows(), strict=True)]
    yield Table("lags", f"{title}, on average.", rows, exact)


def _cells(result: Variation | Lags, each: Estimate, rows: int | None) -> Row:
    several = len(result.design.actions) > 2
    return {
        "Action": action_name(result.design, each.action) if several else None,
        "Rows used": rows,
        **words.cells(result, each),
    }


def variation(result: Variation, names: Naming = str, action: str = "") -> Iterator[Block]:
    """A curve, subgroups or participants. Of participants, the chart has one action's effects."""
    by, design, level = term_name(result.spec, result.by), result.design, result.level
    estimates, scale = result.estimates, result.estimates[0].scale
    name, title = f"{result.kind} of {by}", effect_title(result.spec, scale)
    yield Text(f"By {by} (exploratory)", "heading")
    if result.test:
        yield Text(words.evidence(result.test.p_value, f"that the effect varies with {by}", level))
    if result.kind == "curve":
        lines, some = words.drawn_actions(design, estimates)
        points = zip(estimates, result.values, strict=True)
        drawn = [(each, x, lines[each.action]) for each, x in points if each.action in lines]
        caption = f"The band is a {percent(level)} interval at each point, not for the whole line."
        yield Figure(name, caption + some, lambda: charts.effects.curve(drawn, by, title))
    elif result.kind == "subgroups":
        groups = [(e, f"{by}: {e.term}", action_name(design, e.action)) for e in estimates]
        if len({series for *_, series in groups}) > _MOST_SIDE_BY_SIDE:
            groups = [(each, f"{series}, {label}", "") for each, label, series in groups]
        caption = f"The effect in each subgroup, with {percent(level)} intervals."
        yield from words.forests(name, caption, groups, title)
    else:
        if names is not str:
            estimates = tuple(replace(each, term=names(each.term)) for each in estimates)
        own = [each for each in estimates if each.action == (action or estimates[0].action)]
        yield Text(_participants(result, own))
        caption = (
            "Each interval uses that participant's rows alone. A very wide one runs off the chart, "
            "and of very many, evenly spaced ranks are drawn; the table has all."
        )
        yield Figure(name, caption, lambda: charts.effects.ranked_forest(own, title))
    sizes = [None if result.kind == "curve" else int(value) for value in result.values]
    rows = [
        {f"By {by}": each.term, **_cells(result, each, size)}
        for each, size in zip(estimates, sizes, strict=True)
    ]
    exact = words.exact(estimates, result.analysis, "exploratory")
    exact = [row | {"rows_used": size} for row, size in zip(exact, sizes, strict=True)]
    table = Table(name, f"{title}.", rows, exact)
    yield Details("Points of the curve", [table]) if result.kind == "curve" else table


def _participants(result: Variation, own: list[Estimate]) -> str:
    clear = sum(each.excludes_zero for each in own)
    of = f" of {words.spoken(result.design, own[0].action)}" * (len(result.design.actions) > 2)
    why = "; ".join(
        f"{count:,} with {_WHY_NOT.get(reason, 'rows that cannot be fitted')}"
        for reason, count in result.reasons.items()
    )
    return (
        f"The interval for the effect{of} excludes zero for {clear:,} of "
        f"{counted(len(own), 'participant')}. With no effect in anyone, chance alone would give "
        f"about {(1 - result.level) * len(own):,.1f}."
        + f" {counted(result.left_out, 'other has', 'others have')} no estimate: {why}."
        * bool(why)
    )


def sensitivity(result: Sensitivity, names: Naming = str) -> Iterator[Block]:
    yield Text(" ".join(_conclusions(result)))
    cases = [*sensitivity_cases(result, names)]
    estimates = [each for _, each, _ in cases]
    terms = words.term_labels(estimates, result.spec)
    exact = words.exact(estimates, result.analysis, "sensitivity")
    analysed = [case.estimate for case in result.scenarios if case.kind == "as_analysed"]
    actions, some = words.drawn_actions(result.design, analysed)
    heading, drawn, rows = f"Estimate ({percent(result.level)} interval)", [], []
    for term, (case, each, changed), numbers in zip(terms, cases, exact, strict=True):
        reading = "changes" if changed else "holds"
        rows.append({"Term": term, "Scenario": case, heading: str(each), "Conclusion": reading})
        numbers.update(item=case, changes_conclusion=changed)
        if each.action in actions:
            what = term if result.analysis.moderators else actions[each.action]
            label = f"{what}, {case[0].lower()}{case[1:]}" if len(analysed) > 1 else case
            drawn.append((each, label, f"Conclusion {reading}"))
    caption = (
        "Of the participants left out in turn, the two who move the estimate furthest are shown."
    )
    title = effect_title(result.spec, estimates[0].scale)
    yield from words.forests("sensitivity", caption + some, drawn, title)
    caption = "A conclusion is whether the interval lies above zero, below it or across it."
    yield Table("scenarios", caption, rows, exact)


def sensitivity_cases(
    result: Sensitivity, names: Naming = str
) -> Iterator[tuple[str, Estimate, bool]]:
    """Each coefficient's departures, with whether they change the conclusion.

    Of the participants left out, only the two extremes are given.
    """
    by_term: dict[tuple[str, str], list[SensitivityCase]] = {}
    for case in result.scenarios:
        by_term.setdefault((case.estimate.action, case.estimate.term), []).append(case)
    for (action, _), cases in by_term.items():
        for case in cases:
            if case.participant is None:
                yield _DEPARTURES[case.kind], case.estimate, case.changes_conclusion
        omitted = sorted((c for c in cases if c.participant), key=lambda c: c.estimate.estimate)
        for end, case in zip(("lowest", "highest"), omitted[:1] + omitted[-1:], strict=False):
            who = names(case.participant or "")
            who = who if who[:1].isalpha() else f"participant {who}"
            yield f"Without {who} ({end})", case.estimate, case.changes_conclusion
        for point in () if result.analysis.moderators else result.tipping:
            if point.action == action and point.shift is not None and point.estimate:
                yield f"Missing outcomes shifted by {number(point.shift)}", point.estimate, True


def _conclusions(result: Sensitivity) -> Iterator[str]:
    changed = [case for case in result.scenarios if case.changes_conclusion]
    if left_out := result.participants_left_out:
        movers = {case.participant for case in changed} - {None}
        who = "most influential participants" if left_out < result.participants else "participants"
        changes = f"a conclusion for {len(movers)} of them" if movers else "no conclusion"
        yield f"Leaving out each of the {left_out:,} {who} in turn changes {changes}."
    if result.not_estimable:
        yield f"In {counted(result.not_estimable, 'scenario')} some effect has no estimate."
    for kind in {case.kind for case in result.scenarios} & {"missing_drop", "missing_weighted"}:
        tips = any(case.kind == kind for case in changed)
        yield f"With {_DEPARTURES[kind].lower()}, {'a' if tips else 'no'} conclusion changes."
    points = result.tipping
    if len(points) > _MOST_TIPPING:
        yield f"Of {len(points)} actions, these are the most easily tipped by missing outcomes."
        points = tuple(
            nsmallest(_MOST_TIPPING, points, lambda p: (p.shift is None, abs(p.shift or 0)))
        )
    for point in points:
        effect = (
            f"the conclusion on the average effect of {words.spoken(result.design, point.action)}"
        )
        missing = counted(point.missing, "missing outcome")
        if point.shift is None:
            yield f"No values of the {missing} would change {effect}."
        else:
            yield (
                f"To change {effect}, the difference that it makes among the {missing} would have "
                f"to be {number(abs(point.shift))} {'larger' if point.shift > 0 else 'smaller'} "
                "than the other rows predict, in the outcome's units."
            )
    if not result.missing_outcomes:
        yield "No outcome is missing on a row that could otherwise be used."
    elif result.analysis.method == "dcee":
        yield "Participants without the distal outcome are left out of every scenario."
    elif not result.tipping:
        yield "The missing outcomes cannot be predicted from the observed rows."
