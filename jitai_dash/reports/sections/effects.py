"""The rows analysed, the effects, how they vary, the anytime band and the sensitivity analyses."""

from collections.abc import Iterable, Iterator
from functools import partial

from jitai_dash.charts import effects as charts
from jitai_dash.core.days import has_days
from jitai_dash.core.features import HISTORY, columns_of
from jitai_dash.core.results import Estimate, Row, plain
from jitai_dash.core.snapshot import Exclusion
from jitai_dash.core.text import counted, fold, percent
from jitai_dash.inference import readable
from jitai_dash.inference.effects import Effects
from jitai_dash.inference.variation import DAYS, Variation
from jitai_dash.inference.wording import ABOUT, SCALE_NAMES, action_name, verdict
from jitai_dash.reports.blocks import Block, Figure, Table, Text, attempt, interval_rows
from jitai_dash.reports.request import Request

_MOST_SUBGROUPINGS = 3


def flow(request: Request) -> Iterator[Block]:
    study = request.study
    account = study.account(request.analysis)
    used = len(account.used)
    yield Text(
        f"The log has {counted(account.rows, 'row')}, one for each decision point, and the "
        f"analysis uses {used:,}. Each of the others is counted under the first reason that "
        "applies to it. Nothing was imputed."
    )
    rows = readable.account_table(used, account.excluded)
    shares = [{"Share": f"{row['Count'] / max(account.rows, 1):.1%}"} for row in rows]
    shown = [row | share for row, share in zip(rows, shares, strict=True)]
    yield Table("rows", "From the rows logged to the rows analysed.", shown, rows)
    if waiting := study.snapshot.waiting_outcomes:
        yield Text(f"Outcomes that arrived before their decision, and wait for it: {waiting:,}.")
    if exclusions := study.snapshot.exclusions:
        listed = [_exclusion(request, each) for each in exclusions]
        yield Table("exclusions", "What investigators have excluded, and why.", listed)


def _exclusion(request: Request, exclusion: Exclusion) -> Row:
    ends = (("from", exclusion.first_decision), ("to", exclusion.last_decision))
    return {
        "Participant": request.names(exclusion.participant),
        "Decisions": " ".join(f"{word} {end}" for word, end in ends if end is not None) or "all",
        "Reason": request.names.scrub(exclusion.reason),
    }


def effects(request: Request) -> Iterator[Block]:
    result, study = request.effects, request.study
    if not result.primary:
        yield Text("The primary analysis", "heading")
        yield from attempt("It", lambda: [_estimates(request, study.effects(), "primary")])
        yield Text("The exploratory analysis", "heading")
    reference = action_name(study.spec.design, result.reference)
    yield Text(
        f"Each effect is on {result.outcome}, compared with {reference}, as a "
        f"{SCALE_NAMES[result.estimates[0].scale]}. {readable.rows_sentence(result)}"
    )
    yield _estimates(request, result, "estimates")
    yield Figure(
        "effects",
        f"Estimates with their {percent(result.level)} intervals. The dashed line is no effect.",
        charts.effects_forest([result], study.spec.design),
    )
    weights = (
        f"The largest weight is {result.weights.largest:.1f} times the average, and the effective "
        f"sample size is {result.weights.effective_rows:,.0f} rows."
    )
    levels = "A term column=level is a contrast with that column's first level in sorted order."
    indicators = any("=" in each.term for each in result.estimates)
    yield Text(" ".join([*[levels] * indicators, *result.notes[1:], weights]), "note")
    yield from attempt(
        "The adaptively weighted estimate, for comparison,", lambda: _adaptive(request)
    )


def _adaptive(request: Request) -> Iterator[Block]:
    result = request.study.effects(request.analysis, method="adaptive")
    yield _estimates(request, result, "comparison", "For comparison")


def _estimates(request: Request, result: Effects, name: str, role: str = "") -> Table:
    request.names.require_anonymous(result.moderators)
    about, scale = ABOUT[result.method], SCALE_NAMES[result.estimates[0].scale]
    return Table(
        name,
        f"{role or readable.standing(result)}: {about.name.lower()} ({result.method}), as a "
        f"{scale}. Controls: {', '.join(result.controls) or 'none'}. {about.assumes}",
        readable.estimates_table(result, request.study.spec.design),
        _exact(
            result, result.estimates, "comparison" if role else None, rows_used=result.rows_used
        ),
    )


def _exact(
    result: Effects, estimates: Iterable[Estimate], analysis: str | None = None, **more: object
) -> list[Row]:
    analysis = analysis or ("primary" if result.primary else "exploratory")
    shared = {"analysis": analysis, "outcome": result.outcome, "method": result.method}
    return interval_rows(estimates, **shared, level=result.level, **more)


def moderation(request: Request) -> Iterator[Block]:
    result, log = request.effects, request.study.log
    if result.moderators:
        yield Text(" ".join(readable.summary(result, log.spec.design)))
    else:
        yield Text("The analysis names no moderator: it estimates the effect on average.")
    if result.moderators and (tests := [each for each in result.tests if each.target != "all"]):
        caption = f"{readable.standing(result)}: joint tests of the effect's coefficients."
        yield Table("tests", caption, readable.tests_table(tests), plain(tests))
    days = has_days(log)
    over = DAYS if days else "@decision"
    yield Text(
        "What follows is exploratory. It was not planned in the study file, and is not adjusted "
        "for the number of comparisons."
    )
    yield from attempt("The effect over the course of the study", lambda: _curve(request, over))
    covered = {fold(name) for name in (log.spec.columns.day, log.spec.columns.participant) if name}
    offered = columns_of(result.moderators or request.study.context, log.columns)
    columns = [name for name in offered if name not in HISTORY and fold(name) not in covered]
    for column in columns[:_MOST_SUBGROUPINGS]:
        yield from attempt(f"Subgroups of {column}", partial(_subgroups, request, column))
    if others := columns[_MOST_SUBGROUPINGS:]:
        yield Text(f"Subgroups of {', '.join(others)} are not shown.", "note")


def _varies(result: Variation) -> Iterator[Block]:
    yield Text(f"By {result.name} (exploratory)", "heading")
    if result.test:
        yield Text(readable.variation_sentence(result.test, result.name, result.level))


def _curve(request: Request, over: str) -> Iterator[Block]:
    study = request.study
    result = study.effect_curve(over, analysis=request.analysis, smooth=False)
    yield from _varies(result)
    yield Figure(
        "curve",
        f"The effect as a straight line in {result.name}. The band is a {percent(result.level)} "
        "interval at each point, not for the whole line.",
        charts.curve_chart(result, study.spec.design, request.effects.outcome),
    )


def _subgroups(request: Request, column: str) -> Iterator[Block]:
    study, design = request.study, request.study.spec.design
    result = study.subgroup_effects(column, analysis=request.analysis)
    yield from _varies(result)
    name, caption = f"subgroups of {column}", f"The effect in subgroups of {result.name}"
    exact = _exact(request.effects, result.estimates, "exploratory")
    yield Table(
        name,
        f"{caption}, as a {SCALE_NAMES[result.estimates[0].scale]}.",
        readable.variation_table(result, design),
        [row | {"rows_used": int(size)} for row, size in zip(exact, result.values, strict=True)],
    )
    yield Figure(
        name,
        f"{caption}, with {percent(result.level)} intervals.",
        charts.subgroup_forest(result, design, request.effects.outcome),
    )


def anytime(request: Request) -> Iterator[Block]:
    study, design = request.study, request.study.spec.design
    result = study.effects(request.analysis, method="anytime")
    yield Text(
        "An ordinary interval is valid for one look at the data. This one stays valid however "
        "often the trial is looked at, and is wider for it. "
        + " ".join(verdict(design, result.outcome, each, result.level) for each in result.estimates)
    )
    yield Table(
        "anytime",
        "The running average effect, as a difference, in these participants only. Moderators and "
        "controls play no part.",
        readable.estimates_table(result, design),
        _exact(result, result.estimates, "monitoring", rows_used=result.rows_used),
    )
    yield Figure(
        "anytime",
        f"The estimate and its {percent(result.level)} anytime interval as the data came in. The "
        "widest, earliest intervals may run off the chart.",
        charts.anytime_chart(study.anytime_band(request.analysis), design, result.outcome),
    )


def sensitivity(request: Request) -> Iterator[Block]:
    analysed, design = request.effects, request.study.spec.design
    result = request.study.sensitivity(analysis=request.analysis)
    yield Text(" ".join(readable.sensitivity_sentences(result, design)))
    cases = readable.sensitivity_cases(result, request.names)
    if len(cases) == len(analysed.estimates):
        yield Text("There is no participant or fallback decision to leave out.")
        return
    yield Table(
        "scenarios",
        "The analysis under each scenario. A conclusion is whether the interval lies above zero, "
        "below it or across it.",
        readable.sensitivity_table(result, design, request.names),
        [_exact(analysed, [estimate], "sensitivity", item=name)[0] for name, estimate, _ in cases],
    )
    yield Figure(
        "sensitivity",
        f"The scenarios, with {percent(result.level)} intervals. Of the participants left out in "
        "turn, the two who move the estimate furthest each way are shown.",
        charts.sensitivity_forest(result, design, analysed.outcome, request.names),
    )
