"""Treatment effects, and their course over the trial, in words, tables and charts."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import astuple
from typing import TYPE_CHECKING

from jitai_dash import charts
from jitai_dash.core.account import REASONS
from jitai_dash.core.analysis import ROBUST
from jitai_dash.core.features import INTERCEPT
from jitai_dash.core.labels import SCALE_NAMES, action_name, axis_title, feature_name
from jitai_dash.core.results import Estimate, Row, plain
from jitai_dash.core.text import counted, number, percent
from jitai_dash.inference.band import Band
from jitai_dash.inference.effects import Effects, JointTest
from jitai_dash.views import estimates as words
from jitai_dash.views import shows
from jitai_dash.views.blocks import Block, Details, Figure, Table, Text, attempt
from jitai_dash.views.estimates import ABOUT
from jitai_dash.views.findings import urgent

if TYPE_CHECKING:
    from jitai_dash.study import Study

_QUESTIONS = {
    "effect": "Is there any effect?",
    "moderation": "Does the effect vary with the moderators?",
    "all": "Is any coefficient, the controls' included, not zero?",
}


@shows(Effects)
def effects(result: Effects) -> Iterator[Block]:
    yield from urgent(result.findings)
    yield from headline(result)
    yield from estimates(result)
    yield Details("Notes", [Text("\n".join(f"- {note}" for note in result.notes), "note")])


def standing(result: Effects) -> str:
    return "Primary analysis" if result.primary else "Exploratory analysis"


def headline(result: Effects) -> Iterator[Text]:
    """The answer in plain words, what it is while the trial runs, and the rows behind it."""
    design, running = result.design, result.method in ROBUST and not result.finished
    confirmed = {each.action for each in result.anytime if each.excludes_zero}
    unconfirmed = any(e.excludes_zero and e.action not in confirmed for e in result.estimates)
    proviso = ", if this is the one planned look at the data" * (running and unconfirmed)
    average = words.verdicts(result.estimates, design, result.outcome, result.level, proviso)
    yield Text(" ".join(_moderation(result) if result.moderators else average), "lead")
    if running:
        yield Text(f"If you look more than once, go by the anytime interval. {_anytime(result)}")
    for action, why in result.actions_left_out.items():
        yield Text(f"The effect of {words.spoken(design, action)} has no estimate. {why}")
    weighted = result.rows_weighted_for
    left_out = "; ".join(f"{n:,} {REASONS[why].lower()}" for why, n in result.excluded.items())
    yield Text(
        f"From {result.rows_used:,} of {counted(result.rows_logged, 'row')} and "
        f"{counted(result.participants, 'participant')}."
        + f" Left out: {left_out}." * bool(left_out)
        + f" Weighting makes up for {counted(weighted, 'missing outcome')}." * bool(weighted),
        "note",
    )


def _twins(result: Effects) -> dict[tuple[str, str], Estimate]:
    """The anytime intervals that stand beside the planned ones, by action and term."""
    beside = not result.finished and result.method != "anytime"
    return {(each.action, each.term): each for each in result.anytime if beside}


def _anytime(result: Effects) -> str:
    if not result.anytime:
        return "There are too few data for it yet."
    if len(result.estimates) == 1:
        return f"That interval, {words.limits(result.anytime[0])}."
    named = zip(words.labels(result.anytime, result.design), result.anytime, strict=True)
    clear = "; ".join(label for label, each in named if each.excludes_zero)
    return f"It excludes zero for: {clear}." if clear else "It includes zero for every term."


def _moderation(result: Effects) -> Iterator[str]:
    tests, level = {test.target: test for test in result.tests}, result.level
    moderators = words.listed([feature_name(name) for name in result.moderators])
    claims = {
        "effect": f"of an effect on {result.outcome}",
        "moderation": f"that the effect varies with {moderators}",
    }
    yield from (words.evidence(test, claims[k], level) for k, test in tests.items() if k in claims)
    if untested := [claim for target, claim in claims.items() if target not in tests]:
        why = "that holds at any look" if result.method == "anytime" else "on so few participants"
        yield f"There is no joint test {' or '.join(untested)} {why}."
    if "moderation" in tests and tests["moderation"].p_value >= 1 - level:
        return
    for each in result.estimates:
        if each.term != INTERCEPT and each.excludes_zero:
            column = each.term.partition("=")[0]
            where = f"for each unit of {feature_name(each.term)}"
            if column in result.reference_levels and ":" not in each.term:
                where = f"where {each.term}, against {column}={result.reference_levels[column]}"
            yield (
                f"We estimate that the effect of {words.spoken(result.design, each.action)} on "
                f"{result.outcome}, as a {SCALE_NAMES[each.scale]}, changes by {each} {where}."
            )


def estimates(result: Effects) -> Iterator[Block]:
    """The chart, and then the table."""
    twins = _twins(result)
    drawn = [*result.estimates, *twins.values()]
    labels = words.labels(drawn, result.design)
    series = ["For one planned look"] * len(result.estimates) + ["Anytime"] * len(twins)
    title = axis_title(result.outcome, drawn[0].scale)
    yield Figure(
        "effects",
        f"Estimates with their {percent(result.level)} intervals. The dashed line is no effect.",
        lambda: charts.effects.forest(drawn, labels, series, title),
    )
    yield table(result, "estimates")
    if result.moderators:
        levels = [
            f"{name} is {first}"
            for name, first in result.reference_levels.items()
            if any(f"{name}=" in each.term for each in result.estimates)
        ]
        yield Text(
            "The first term is the effect where each moderator is zero"
            + f", and {words.listed(levels)}" * bool(levels)
            + ". A change is what one more unit of a moderator, or another level, adds to it.",
            "note",
        )


def table(result: Effects, name: str, role: str = "") -> Table:
    """The estimates. `role` is for a result that is neither primary nor exploratory."""
    twins = {} if role else _twins(result)
    named = zip(words.labels(result.estimates, result.design), result.estimates, strict=True)
    rows = [
        {"Term": term, **words.cells(e, result.level, twins.get((e.action, e.term))), "df": e.df}
        for term, e in named
    ]
    method = result.fit.method
    kind = role or ("primary" if result.primary else "exploratory")
    return Table(
        name,
        f"{role.capitalize() or standing(result)}: the effect on {result.outcome} against "
        f"{words.spoken(result.design, result.reference)}, as a "
        f"{SCALE_NAMES[result.estimates[0].scale]}. {ABOUT[method].name} ({method}). "
        f"Controls: {', '.join(result.controls) or 'none'}.",
        rows,
        words.exact(result.estimates, result.analysis, kind, rows_used=result.rows_used),
    )


def notes(result: Effects) -> Iterator[str]:
    """The limits that apply to a result, a sentence each."""
    yield ABOUT[result.method].assumes
    if result.method not in ("anytime", "unweighted"):
        yield "The interval is for one planned analysis."
    if result.rows_weighted_for:
        yield (
            "Weighting assumes that, given the action and the controls, whether an outcome is "
            "missing does not depend on its value."
        )
    elif result.missing == "drop" and "missing_outcome" in result.excluded:
        yield (
            "Rows without an outcome are dropped, which biases the effect if answering depends on "
            "the action and the context."
        )
    if result.cluster == "row" and result.method != "unweighted":
        who = "this participant" if result.participants == 1 else "these participants"
        yield f"The interval speaks of {who} only, not of a wider population."
    if result.method == "adaptive" and result.cluster == "row" and result.participants > 1:
        yield "By row, this interval is too narrow if participants' baselines differ."
    if result.outcome_type == "count" and result.cluster == "participant":
        yield "If a few participants have most of the counts, the interval is too narrow."
    if result.fit.apart:
        yield "Some action was closed at times, so each is compared only where it had a chance."
    yield "An effect is an average under the policy that actually ran."
    if result.pooled and result.cluster == "participant":
        yield (
            "A learner that pools participants makes them dependent. In simulated trials with "
            "one, the default 95% interval still covered the effect in 93% to 99%."
        )


def details(study: "Study", result: Effects) -> Iterator[Block]:
    """What lies behind a result, and the adaptively weighted estimate beside it."""
    design, weights = result.design, result.weights
    yield Text(
        " ".join(result.notes)
        + f" The largest weight is {weights.largest:.1f} times the average, and the used rows hold "
        f"as much information as {weights.effective_rows:,.0f} equally weighted ones.",
        "note",
    )
    rows = [
        {"Action": action_name(design, action), "Used rows": used, "Mean outcome": mean}
        for action, used, mean in map(astuple, result.by_action)
    ]
    caption = (
        f"How often each action was taken, and {result.outcome} after it. These plain means are "
        "not weighted for the policy, so their difference is not the effect."
    )
    yield Table("by action", caption, rows)
    if result.method != "adaptive":
        yield from attempt(
            "The adaptively weighted estimate, for comparison,", lambda: _comparison(study, result)
        )


def _comparison(study: "Study", result: Effects) -> Iterator[Block]:
    other = study.effects(result.analysis, method="adaptive")
    yield Text("For comparison", "heading")
    yield table(other, "comparison", "comparison")
    apart = other.estimates[0].scale != result.estimates[0].scale
    scales = " Its scale is not the main estimate's, so their numbers cannot be compared."
    yield Text(ABOUT["adaptive"].assumes + scales * apart, "note")


def flow_rows(used: int, excluded: Mapping[str, int]) -> list[Row]:
    """From the rows logged to the rows used, by reason."""
    return [
        {"Rows": "Logged", "Count": used + sum(excluded.values())},
        *({"Rows": REASONS[reason], "Count": count} for reason, count in excluded.items()),
        {"Rows": "Used", "Count": used},
    ]


def joint_tests(tests: Sequence[JointTest]) -> Table:
    rows = [
        {
            "Question": _QUESTIONS[test.target],
            "Coefficients": test.coefficients,
            "Wald statistic": number(test.statistic),
            "Reference": "χ²" if test.df is None else f"Hotelling, df {test.df}",
            "p": words.p_text(test.p_value),
        }
        for test in tests
    ]
    return Table("tests", "Joint tests, for one planned look.", rows, plain(tests))


def coefficient_names(result: Effects) -> list[str]:
    """In the order of the fit's coefficients: the controls, then the effects."""
    controls = result.fit.terms[: result.fit.effects[0]]
    own = words.labels(result.estimates, result.design)
    return [*(f"Control: {feature_name(term)}" for term in controls), *own]


def region(result: Effects, across: str, up: str) -> Figure:
    names = coefficient_names(result)
    edge = result.region(names.index(across), names.index(up))
    caption = f"The pairs of values that the data allow together, at {percent(result.level)}."
    return Figure("joint-region", caption, lambda: charts.effects.region_chart(edge, across, up))


@shows(Band)
def band(result: Band) -> Iterator[Block]:
    yield from urgent(result.findings)
    yield from course(result)


def course(result: Band) -> Iterator[Block]:
    """The anytime interval now, and as the data came in."""
    design, level = result.design, result.level
    yield Text(" ".join(words.verdicts(result.estimates, design, result.outcome, level)), "lead")
    actions, some = words.drawn_actions(result.estimates)
    looks = [look for look in result.looks if look.action in actions]
    series = [action_name(design, look.action) for look in looks]
    title = axis_title(result.outcome, result.estimates[0].scale)
    yield Figure(
        "anytime",
        f"The average effect as the data came in, with its {percent(level)} anytime interval, "
        f"which holds at any look. The earliest intervals may run off the chart.{some}",
        lambda: charts.effects.anytime_chart(looks, series, title),
    )
    named = zip(words.labels(result.estimates, design), result.estimates, strict=True)
    rows = [{"Term": term, **words.cells(each, level)} for term, each in named]
    more = {"method": "anytime", "rows_used": result.looks[-1].rows_used}
    exact = words.exact(result.estimates, result.analysis, "monitoring", **more)
    yield Table("anytime", f"{title}, on average, as it stands now.", rows, exact)


def so_far(study: "Study") -> Iterator[Block]:
    """Sentences and then a chart: the planned analysis once the trial has ended, else the band."""
    if study.ended:
        blocks = [*headline(result := study.effects()), next(estimates(result))]
    else:
        blocks = [*course(study.anytime_band())][:-1]
    return unstressed(blocks)


def unstressed(blocks: Iterable[Block]) -> Iterator[Block]:
    """The same blocks with no lead, for where they stand beside more important ones."""
    return (Text(b.text) if isinstance(b, Text) and b.style == "lead" else b for b in blocks)
