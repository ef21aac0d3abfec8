"""Treatment effects, and their course over the trial, in words, tables and charts."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import astuple
from typing import TYPE_CHECKING

from jitai_dash import charts
from jitai_dash.core.account import REASONS
from jitai_dash.core.analysis import ROBUST
from jitai_dash.core.features import INTERCEPT
from jitai_dash.core.labels import action_name, column_name, effect_title, term_name
from jitai_dash.core.results import Estimate, Row, plain
from jitai_dash.core.text import counted, number, percent
from jitai_dash.inference.band import Band
from jitai_dash.inference.effects import Effects, JointTest
from jitai_dash.views import estimates as words
from jitai_dash.views import shows
from jitai_dash.views.blocks import Block, Details, Figure, Table, Text, attempt
from jitai_dash.views.estimates import ABOUT, cells
from jitai_dash.views.findings import urgent

if TYPE_CHECKING:
    from jitai_dash.study import Study

_MOST_CONTRASTS = 60
_QUESTIONS = {
    "effect": "Is there any effect?",
    "moderation": "Does the effect vary with the moderators?",
    "all": "Is any coefficient, the controls' included, not zero?",
}


@shows(Effects)
def effects(result: Effects, planned: Iterable[Block] = ()) -> Iterator[Block]:
    """`planned` is what the plan adds to the headline."""
    yield from urgent(result.findings)
    if result.title:
        yield Text(result.title, "heading")
    yield from headline(result)
    yield from planned
    yield from estimates(result)
    yield Details("Notes", [Text("\n".join(f"- {note}" for note in result.notes), "note")])


def standing(result: Effects) -> str:
    return f"{result.role.capitalize()} analysis"


def _running(result: Effects) -> bool:
    return result.method in (*ROBUST, "dcee") and not result.finished


def proviso(result: Effects) -> str:
    """What must follow a claim of an effect that the anytime interval does not bear out."""
    confirmed = {each.action for each in result.anytime if each.excludes_zero}
    claimed = {each.action for each in result.estimates if each.excludes_zero or result.one_sided}
    unconfirmed = _running(result) and bool(claimed - confirmed)
    return ", if this is the one planned look at the data" * unconfirmed


def headline(result: Effects) -> Iterator[Text]:
    """The answer in plain words, what it is while the trial runs, and the rows behind it."""
    design = result.design
    if result.moderators:
        said = [*_moderation(result)]
    else:
        said = words.verdicts(result.estimates, result, proviso(result))
        if result.one_sided and result.p_value is not None:
            claim = words.claim(result) + proviso(result) * (result.p_value < 1 - result.level)
            said.append(words.evidence(result.p_value, claim, result.level))
        elif len(result.estimates) > 1 and result.p_value is not None:
            claim = "of any effect, when the actions are tested together"
            said.append(words.evidence(result.p_value, claim, result.level))
    yield Text(" ".join(said), "lead")
    if scope := " ".join(words.scope(result)):
        yield Text(scope)
    if _running(result):
        yield Text(f"If you look more than once, go by the anytime interval. {_anytime(result)}")
    for action, why in result.actions_left_out.items():
        yield Text(f"The effect of {words.spoken(design, action)} has no estimate. {why}")
    weighted = result.rows_weighted_for
    reasons = _reasons(result.excluded, result.rows_awaited)
    left_out = "; ".join(f"{count:,} {why.lower()}" for why, count in reasons)
    yield Text(
        f"From {result.rows_used:,} of {counted(result.rows_logged, 'row')} and "
        f"{counted(result.participants, 'participant')}."
        + f" Left out: {left_out}." * bool(left_out)
        + f" Weighting makes up for {counted(weighted, 'missing outcome')}." * bool(weighted),
        "note",
    )


def _reasons(excluded: Mapping[str, int], awaited: int) -> Iterator[tuple[str, int]]:
    for reason, count in excluded.items():
        if reason == "missing_outcome" and awaited:
            yield "Outcome not due yet", awaited
            count -= awaited
        if count:
            yield REASONS[reason], count


def _twins(result: Effects) -> dict[tuple[str, str], Estimate]:
    """The anytime intervals that stand beside the planned ones, by action and term."""
    beside = not result.finished and result.method != "anytime"
    return {(each.action, each.term): each for each in result.anytime if beside}


def _anytime(result: Effects) -> str:
    if not result.anytime:
        return "There are too few data for it yet."
    if len(result.estimates) == 1:
        (only,) = result.anytime
        return f"That interval, {words.limits(only, result.is_logged(only))}."
    named = words.named(result, result.anytime)
    clear = words.listed([f"“{name}”" for name, each in named if each.excludes_zero])
    return f"It excludes zero for {clear}." if clear else "It includes zero for every term."


def _moderation(result: Effects) -> Iterator[str]:
    tests, level = {test.target: test for test in result.tests}, result.level
    spec, outcome = result.spec, words.outcome_of(result)
    claims = {
        "moderation": words.claim(result) + ", by a one-sided test" * result.one_sided,
        "effect": f"of an effect on {outcome}",
    }
    if result.p_value is not None:
        yield words.evidence(result.p_value, claims["moderation"], level)
    if "effect" in tests:
        somewhere = f"{claims['effect']} at some value of the moderators"
        yield words.evidence(tests["effect"].p_value, somewhere, level)
    if untested := [claim for target, claim in claims.items() if target not in tests]:
        why = "that holds at any look" if result.method == "anytime" else "on so few participants"
        yield f"There is no joint test {' or '.join(untested)} {why}."
    if result.p_value is not None and result.p_value >= 1 - level:
        return
    for each in result.estimates:
        if each.term != INTERCEPT and each.excludes_zero:
            column, _, value = each.term.partition("=")
            where = f"for each unit of {term_name(spec, each.term)}"
            if column in result.reference_levels and ":" not in each.term:
                first = result.reference_levels[column]
                where = f"where {column_name(spec, column)} is {value}, against {first}"
            yield (
                f"We estimate that the effect of {words.spoken(result.design, each.action)} on "
                f"{outcome}, as a {words.scale_of(result, each)}, changes by {each} {where}."
            )


def estimates(result: Effects) -> Iterator[Block]:
    """The chart, and then the table."""
    twins = _twins(result)
    series = {"For one planned look": result.estimates, "Anytime": [*twins.values()]}
    drawn = [(e, term, name) for name in series for term, e in words.named(result, series[name])]
    caption = (
        f"Estimates with their {percent(result.level)} intervals. The dashed line is no effect."
    )
    title = effect_title(result.spec, result.fit.scale)
    yield from words.forests("effects", caption, drawn, title)
    yield table(result, "estimates")
    if result.moderators:
        levels = [
            f"{column_name(result.spec, name)} is {first}"
            for name, first in result.reference_levels.items()
            if any(f"{name}=" in each.term for each in result.estimates)
        ]
        yield Text(
            "The first term is the effect where each moderator is zero"
            + f", and {words.listed(levels)}" * bool(levels)
            + ". A change is what one more unit of a moderator, or another level, adds to it.",
            "note",
        )
    yield contrasts(result)
    if result.analysis.show_controls:
        yield controls(result)


def contrasts(result: Effects) -> Table:
    """The effects at the chosen points and between actions, which the estimates do not give."""
    found = [each for each in result.contrasts if each.at or each.versus != result.reference]
    caption = "Contrasts. Their intervals and p-values are two-sided, and not adjusted."
    if (size := len(found)) > _MOST_CONTRASTS:
        clearest = sorted(found, key=lambda each: -abs(each.estimate) / (each.std_error or 1))
        found = clearest[:_MOST_CONTRASTS]
        caption += f" These are the {len(found)} clearest of {size:,}; the JSON has all."
    rows = [{"Contrast": words.contrast_label(e, result.spec), **cells(result, e)} for e in found]
    return Table("contrasts", caption, rows, words.exact(found, result.analysis, result.role))


def controls(result: Effects) -> Table | Text:
    """The controls' coefficients."""
    if not (found := result.control_estimates):
        return Text("This analysis has no single set of coefficients for its controls.", "note")
    rows = [
        {"Control": term_name(result.spec, e.term), **cells(result, e, whole=False)} for e in found
    ]
    caption = "The controls' coefficients. They describe the outcome, and are not effects."
    return Table("controls", caption, rows, words.exact(found, result.analysis, result.role))


def table(result: Effects, name: str, role: str = "") -> Table:
    """The estimates. `role` is for a result that is neither primary nor exploratory."""
    twins = {} if role else _twins(result)
    rows = []
    for term, each in words.named(result, result.estimates):
        own = cells(result, each, twins.get((each.action, each.term)), each.term == INTERCEPT)
        rows.append({"Term": term, **own, "df": each.df})
    method, kind = result.fit.method, role or result.role
    named_controls = ", ".join(term_name(result.spec, each) for each in result.controls)
    return Table(
        name,
        f"{role.capitalize() or standing(result)}: the effect on {words.outcome_of(result)} "
        f"against {words.spoken(result.design, result.reference)}, as a "
        f"{words.scale_of(result, result.estimates[0])}. {ABOUT[method].name} ({method}). "
        f"Controls: {named_controls or 'none'}." + " Here p is two-sided." * result.one_sided,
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
    elif result.fit.method == "dcee" and "missing_outcome" in result.excluded:
        yield (
            "Participants without the outcome are left out, which biases the effect if treatment "
            "decides who has it."
        )
    elif (
        result.missing == "drop" and result.excluded.get("missing_outcome", 0) > result.rows_awaited
    ):
        yield (
            "Rows without an outcome are dropped, which biases the effect if answering depends on "
            "the action and the context."
        )
    if result.cluster == "row" and result.method != "unweighted":
        who = "this participant" if result.participants == 1 else "these participants"
        yield f"The interval speaks of {who} only, not of a wider population."
    if result.cluster == "row" and (result.analysis.lag or result.analysis.span > 1):
        yield "By row, this interval ignores that neighbouring decisions share their outcomes."
    if result.fit.method == "dcee" and result.participants < 30:
        yield "With under 30 participants, a distal effect's interval can be a little too narrow."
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
        f"How often each action was taken, and {words.outcome_of(result)} after it. These plain "
        "means are not weighted for the policy, so their difference is not the effect."
    )
    yield Table("by action", caption, rows)
    if result.fit.method not in ("adaptive", "dcee"):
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


def flow_rows(used: int, excluded: Mapping[str, int], awaited: int = 0) -> list[Row]:
    """From the rows logged to the rows used, by reason."""
    return [
        {"Rows": "Logged", "Count": used + sum(excluded.values())},
        *({"Rows": reason, "Count": count} for reason, count in _reasons(excluded, awaited)),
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
    own = words.term_labels(result.estimates, result.spec)
    return [*(f"Control: {term_name(result.spec, term)}" for term in controls), *own]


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
    yield Text(" ".join([*words.verdicts(result.estimates, result), *words.scope(result)]), "lead")
    names, some = words.drawn_actions(result.design, result.estimates)
    looks = [(at, at.rows_used, names[at.action]) for at in result.looks if at.action in names]
    title = effect_title(result.spec, result.estimates[0].scale)
    yield Figure(
        "anytime",
        f"The average effect as the data came in, with its {percent(result.level)} anytime "
        f"interval, which holds at any look. The earliest intervals may run off the chart.{some}",
        lambda: charts.effects.anytime_chart(looks, title),
    )
    rows = [{"Term": t, **cells(result, each)} for t, each in words.named(result, result.estimates)]
    more = {"method": "anytime", "rows_used": result.looks[-1].rows_used}
    exact = words.exact(result.estimates, result.analysis, "monitoring", **more)
    yield Table("anytime", f"{title}, on average, as it stands now.", rows, exact)


def is_watched(study: "Study") -> bool:
    """Whether the primary effect is still followed by its anytime interval."""
    return not study.ended and study.analysis().method != "dcee"


def so_far(study: "Study") -> Iterator[Block]:
    """Sentences and then a chart: the planned analysis once the trial has ended, else the band."""
    if not is_watched(study):
        result = study.effects()
        drawn = (each for each in estimates(result) if isinstance(each, Figure))
        blocks: list[Block] = [*headline(result), *drawn]
    else:
        blocks = [*course(study.anytime_band())][:-1]
    return unstressed(blocks)


def unstressed(blocks: Iterable[Block]) -> Iterator[Block]:
    """The same blocks with no lead, for where they stand beside more important ones."""
    return (Text(b.text) if isinstance(b, Text) and b.style == "lead" else b for b in blocks)
