"""The policy and its critic, how they developed, and the probabilities that the trial logged."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from jitai_dash import charts
from jitai_dash.core.account import REASONS
from jitai_dash.core.labels import action_name, column_name, term_name
from jitai_dash.core.learner import NO_LIMITS, LearnerSettings
from jitai_dash.core.results import Row
from jitai_dash.core.text import counted, number, percent
from jitai_dash.learner.curves import Curves
from jitai_dash.learner.history import PolicyHistory
from jitai_dash.learner.model import ParameterName, parameter_title
from jitai_dash.learner.policies import Policies
from jitai_dash.learner.propensities import Propensities
from jitai_dash.learner.settings import KINDS
from jitai_dash.learner.training import NOT_SELECTED
from jitai_dash.study import Study
from jitai_dash.views import posterior, shows
from jitai_dash.views.blocks import Block, Figure, Table, Text, interval_rows
from jitai_dash.views.estimates import listed, spoken
from jitai_dash.views.findings import urgent
from jitai_dash.views.posterior import MOST_LINES, later

MEANINGS: dict[ParameterName, str] = {
    "theta": "The policy's parameters θ: how much each term raises the log odds of treatment.",
    "mu": "The critic's coefficients μ: the outcome at baseline, and the advantage, which is what "
    "the critic believes that treatment adds to it.",
}
_MOST_CURVES = 4
_POSTERIORS = "posterior mean (SD) of the advantage"


def origin(settings: LearnerSettings | None) -> str:
    """Whether a policy is the one that the trial ran. None stands for what the trial logged."""
    if settings is None:
        return "Deployed policy"
    return "Deployed learner" if settings.deployed else "Offline refit"


def axis_title(parameter: ParameterName, settings: LearnerSettings | None) -> str:
    """The name of θ or μ, with its units."""
    if settings is None:
        return "θ (as logged)"
    if settings.kind == "posterior":
        return posterior.advantage_title(settings)
    if isinstance(settings.scaling, dict):
        return f"{'θ' if parameter == 'theta' else 'Advantage μ'} (on a fixed scale)"
    return {
        ("theta", "standard"): "θ (log odds per SD)",
        ("theta", "none"): "θ (log odds per unit)",
        ("mu", "standard"): "Advantage μ (SDs of the outcome)",
        ("mu", "none"): "Advantage μ (outcome's units)",
    }[parameter, settings.scaling]


def sentences(parts: Mapping[str, object]) -> str:
    """The sentences whose condition holds."""
    return " ".join(filter(parts.get, parts))


def summary(curves: Curves, names: Callable[[str], str] = str) -> str:
    """What a policy does, and the column that moves it most."""
    chance, ran, chosen = curves.treatment, curves.settings.deployed, curves.settings.participants
    subject = "The policy now gives" if ran else "An offline refit of the policy would give"
    if curves.learners > 1:
        many = counted(curves.learners, "participant")
        subject = (
            f"The policies of {many} now give" if ran else f"Offline refits for {many} would give"
        )
    elif chosen and len(chosen) == 1:
        who = f"participant {names(chosen[0])}"
        subject = (
            f"The policy of {who} now gives" if ran else f"An offline refit for {who} would give"
        )
    what = (
        "a treatment" if len(curves.actions) > 2 else spoken(curves.spec.design, curves.actions[1])
    )
    text = f"{subject} {what} at {chance.mean:.0%} of available decisions"
    if chance.low is not None and f"{chance.low:.0%}" != f"{chance.high:.0%}":
        text += f", mostly with a chance of {chance.low:.0%} to {chance.high:.0%}"
    return f"{text}. {_steepest(curves)}"


def _steepest(curves: Curves) -> str:
    slope = curves.steepest
    if slope.column is None:
        return "The context plays no part, as the policy has no features."
    if not slope.rising + slope.falling:
        return "The chance hardly changes with the context."
    of = f" of {spoken(curves.spec.design, slope.action)}" if len(curves.actions) > 2 else ""
    column = column_name(curves.spec, slope.column)
    first, second = (
        at if isinstance(at, str) else f"{at:,.0f}" if abs(at) >= 100 else f"{at:.3g}"
        for at in slope.values
    )
    if curves.learners == 1:
        return (
            f"The chance{of} is {slope.probabilities[0]:.0%} when {column} is {first}, and "
            f"{slope.probabilities[1]:.0%} when it is {second}."
        )
    sides = [(slope.rising, "rises", slope.rise), (slope.falling, "falls", slope.fall)]
    moves = [
        f"{verb} for {count:,} (typically by {100 * size:.0f} points)"
        for count, verb, size in sorted(sides, reverse=True)
        if size
    ]
    if flat := curves.learners - slope.rising - slope.falling:
        moves.append(f"hardly moves for {flat:,}")
    return f"As {column} goes from {first} to {second}, the chance{of} {listed(moves)}."


@shows(Curves)
def curves_view(curves: Curves, names: Callable[[str], str] = str) -> Iterator[Block]:
    yield Text(summary(curves, names), "lead")
    yield from (curve_figure(curves, column) for column in curves.columns[:_MOST_CURVES])


def curve_figure(
    curves: Curves, column: str | None, compare: Mapping[str, Curves] | None = None
) -> Figure:
    """The policy along one column. `compare` names several policies to draw instead."""
    caption = {
        f"The policy along {column_name(curves.spec, column or '')}.": column,
        "Other features are at typical values.": curves.others_held,
        "At each value: the median over participants, and the middle 80%.": curves.learners > 1,
        "Grey dashes are the limits.": curves.settings.limits != NO_LIMITS,
        "Hollow marks are averages of the log.": curves.logged,
    }
    drawn = compare or {origin(curves.settings): curves}
    name = f"policy along {column}" if column else "policy"
    return Figure(name, sentences(caption), lambda: charts.policy.curves_chart(drawn, column))


def basis(result: Policies) -> Iterator[Text]:
    """What a refit rests on and leaves out, after a warning of features that it cannot use."""
    if idle := ", ".join(term_name(result.spec, name) for name in result.not_in_reward):
        yield Text(
            f"In the policy features, but not in the reward features: {idle}. The critic cannot "
            "see the effect vary with such a feature, so the policy learns nothing about it. Add "
            "it to the reward features too.",
            "warning",
        )
    settings, reasons = result.settings, REASONS | {NOT_SELECTED: "after the cut-off"}
    one = len(settings.participants or ()) == 1
    if settings.participants and not one:
        reasons[NOT_SELECTED] += ", or of other participants"
    left_out = "; ".join(f"{reasons[why].lower()}: {n:,}" for why, n in result.excluded.items())
    rows = "their " * one + counted(result.rows_used + sum(result.excluded.values()), "row")
    waiting = len(result.policies) - len(result.learned)
    pooled = ", pooled" * (settings.pooling == "study")
    tuned = f"with a penalty of {settings.penalty:g}"
    if settings.kind == "posterior":
        tuned = posterior.described(settings)
    parts = {
        f"{origin(settings)}, {tuned}.": True,
        f"This is what the {KINDS[settings.kind]} makes of the log afterwards, and not what the "
        "trial ran.": not settings.deployed,
        f"Its reward is {column_name(result.spec, result.outcome)}.": settings.reward,
        f"It updates {posterior.schedule(settings)}; shown here as if it had just taken in every "
        "row.": settings.scheduled,
        f"Learned from {result.rows_used:,} of {rows}{pooled}.": True,
        f"With nothing to learn from yet: {counted(waiting, 'participant')}.": waiting,
        f"Rows left out, {left_out}.": left_out,
    }
    yield Text(sentences(parts), "note")


@shows(Policies)
def policies_view(result: Policies, names: Callable[[str], str] = str) -> Iterator[Block]:
    yield from urgent(result.findings, names)
    yield from basis(result)
    yield from parameters(result)
    yield learners_table(result, names)


def parameters(result: Policies) -> Iterator[Block]:
    """θ and μ, or the prior and the posterior, as tables and charts, and how to read them."""
    if result.prior:
        yield parameter_figure("advantage", "theta", {"Posterior": result})
        yield from posterior.confidence(result)
        yield posterior.beliefs_table(result)
        yield Text(f"{_units(result)} {posterior.credibility(result)}", "note")
        return
    tables = {parameter: parameter_table(result, parameter) for parameter in MEANINGS}
    yield from (parameter_figure(table.name, key, {"": result}) for key, table in tables.items())
    yield from tables.values()
    yield Text(f"{_units(result)} {certainty([one.certified for one in result.learned])}", "note")
    made = [one.intervals[0] for one in result.policies if one.intervals]
    limits = {
        "Intervals are centred on a fresh estimate without the critic's ridge, which would bias "
        "them. So their centres differ from the learner's own values. They are for one planned "
        "look, and take the scale of the features as given.": True,
        "An interval speaks only of the participants whose decisions it rests on.": any(
            one.df is None for one in made
        ),
        "Where the maximum is not certified, an interval describes the peak that was found; other "
        "data could favour another peak.": not result.intervals_certified,
    }
    if made:
        yield Text(sentences(limits), "note")


def intervals(study: Study, level: float, **changes: Any) -> Iterator[Block]:
    """The intervals of one learner: a participant's own or, among several, a pooled one."""
    pool = len(study.policy(**changes).learned) > 1
    result = study.policy(pooling="study" if pool else None, intervals=True, level=level, **changes)
    if pool:
        yield Text(
            "Each participant has a learner of their own. These intervals are for one learner, "
            "refitted offline to all participants together."
        )
    yield from parameters(result)


def _units(result: Policies) -> str:
    if result.settings.scaling == "standard":
        values = "They" if result.prior else "The critic's values"
        outcome = column_name(result.spec, result.outcome)
        return (
            "Each value is for one standard deviation (SD) of its feature, and the intercept is "
            f"where every feature is at its mean. {values} are also in SDs of the outcome: one SD "
            f"of {outcome} is {number(result.outcome_sd)}. Multiply by "
            "that before you set them beside a treatment effect."
        )
    scale = "in the logged units" if result.settings.scaling == "none" else "on the fixed scale"
    return f"Values are {scale}, and the intercept is where every term is zero."


def certainty(certified: list[bool]) -> str:
    """Whether each learner's maximum is proven."""
    learners, unsure = len(certified), certified.count(False)
    if not unsure:
        whose = "The maximum is" if learners == 1 else "Every learner's maximum is"
        return f"{whose} certified: no other policy scores higher on the actor's objective."
    whose = "The" if learners == 1 else f"For {unsure:,} of {learners:,} learners the"
    return f"{whose} objective may have several peaks, so the maximum is the best of many starts."


def parameter_table(result: Policies, parameter: ParameterName) -> Table:
    """One learner's values, with any intervals; or their spread over many learners."""
    many, shown, exact = len(result.learned) > 1, [], []
    found = {} if many else (result.learned or result.policies)[0].estimates(parameter)
    for one in result.coefficients(parameter):
        baseline = one.action == result.actions[0]
        term = parameter_title(result.spec, None if baseline else one.action, one.term)
        part = ("baseline: " if baseline else "advantage: ") * (parameter == "mu")
        row: Row = {
            "Term": part + term,
            "Median" if many else "Learner's value": number(one.value, 1),
        }
        if parameter == "mu" and result.outcome_sd != 1:
            row["The same in the outcome's units"] = (
                None if baseline else one.value * result.outcome_sd
            )
        if many:
            row["Middle 80% of participants"] = f"{number(one.low, 1)} to {number(one.high, 1)}"
            exact.append(
                {"Term": part + term, "Median": one.value, "10%": one.low, "90%": one.high}
            )
        else:
            own = [found[one.action, one.term]] if (one.action, one.term) in found else []
            exact.append({"action": one.action, "term": one.term, "value": one.value})
            for whole in interval_rows(own, analysis="policy", level=result.level):
                row[f"Estimate ({percent(result.level or 0)} interval)"] = str(own[0])
                exact[-1] |= whole
        shown.append(row)
    scaled = parameter == "mu" and result.settings.scaling == "standard"
    caption = {
        MEANINGS[parameter]: True,
        "In SDs of the outcome.": scaled,
        f"Over {len(result.learned):,} participants' learners.": many,
    }
    name = parameter + (" spread" if many else " intervals" if found else "")
    return Table(name, sentences(caption), shown, exact)


def parameter_figure(name: str, parameter: ParameterName, fits: Mapping[str, Policies]) -> Figure:
    """θ or the advantage of some named fits. Only those of the first's kind and scale count."""
    first, rows = next(iter(fits.values())), []
    alike = {
        key: fit
        for key, fit in fits.items()
        if (fit.settings.scale, fit.settings.kind) == (first.settings.scale, first.settings.kind)
    }
    many = any(len(fit.learned) > 1 for fit in alike.values())
    if first.prior and not many:
        return posterior.beliefs_figure(name, alike)
    for series, fit in alike.items():
        found = fit.learned[0].estimates(parameter) if len(fit.learned) == 1 else {}
        for one in fit.coefficients(parameter):
            at = found.get((one.action, one.term))
            heights = (at.estimate, at.lower, at.upper) if at else (one.value, one.low, one.high)
            if one.action != fit.actions[0]:
                rows.append((parameter_title(fit.spec, one.action, one.term), series, *heights))
    caption = {
        "Medians over participants, and the middle 80%.": many,
        "That is how their posterior means differ, not a credible interval.": first.prior,
        f"Estimates and their {percent(first.level or 0)} intervals.": first.level and not many,
        "The current policy is of another kind or scale, so it is not drawn.": len(alike)
        < len(fits),
    }
    title = axis_title(parameter, first.settings)
    return Figure(name, sentences(caption), lambda: charts.policy.interval_chart(rows, title))


def learners_table(result: Policies, names: Callable[[str], str] = str) -> Table:
    """Each participant's θ or posterior, or its intervals. It is empty for one learner."""
    labels, rows = [parameter_title(result.spec, *name) for name in result.names("theta")], []
    for one in result.policies * (len(result.policies) > 1):
        values = [posterior.belief(at.mean, at.sd) for at in one.advantage or ()] or one.theta
        cells = map(str, one.estimates("theta").values()) if result.level else values
        row: Row = {"Participant": names(one.participant or ""), "Decisions": one.decisions}
        row |= {} if result.prior else {"Certified": one.certified}
        rows.append(
            row | dict(zip(labels, cells, strict=False)) | {"Why no interval": one.no_intervals}
        )
    level = result.level and percent(result.level)
    what = f"θ, with {level} intervals" if level else "θ"
    if result.prior:
        what = f"advantage, with {level} confidence intervals" if level else _POSTERIORS
    return Table("policies", f"Each participant's {what}.", rows)


@shows(PolicyHistory)
def history_view(history: PolicyHistory) -> Iterator[Block]:
    settings = history.settings
    whom = "a sample of " * (history.drawn < history.learners) + f"{history.drawn:,} participants"
    if settings and history.credible:
        yield from posterior.credible_history(history, settings)
        return
    beliefs = settings and settings.kind == "posterior"
    for parameter in dict.fromkeys(at.parameter for at in history.steps):
        what = "the policy's parameters" if parameter == "theta" else "the critic's advantage"
        what = "the advantage's posterior mean" if beliefs else what
        drawn = {(at.action, at.term) for at in history.steps if at.parameter == parameter}
        terms = sum(action != history.actions[0] for action, _ in drawn)
        caption = {
            f"{origin(settings)}: {what}, as the decisions came in.": settings,
            "The parameters that the trial's own learner logged.": not settings,
            f"Medians of {whom}; any band holds the middle 80%.": history.learners > 1,
            "It is not a credible band: each participant has their own.": beliefs,
            "Retrospective: the SDs are those of the whole log.": settings
            and settings.scale == "standard",
            f"The first {MOST_LINES} terms are drawn.": terms > MOST_LINES,
        }
        name = f"{parameter} history" if settings else "logged parameters"
        chart = later(
            "policy.history_chart", history, parameter, axis_title(parameter, settings), MOST_LINES
        )
        yield Figure(name, sentences(caption), chart)


@shows(Propensities)
def propensities_view(result: Propensities, beside: Propensities | None = None) -> Iterator[Block]:
    """`beside` is one participant's own probabilities, to draw among everyone's."""
    least, most = min(at.least for at in result.spreads), max(at.most for at in result.spreads)
    limited = result.limits != NO_LIMITS
    caption = {
        "The probabilities that the trial logged at available decisions.": True,
        "The bands hold the middle 80% and the whole range.": result.participants > 1
        and least < most,
        "Grey dashes are the design's limits, {:g} and {:g}.".format(*result.limits): limited,
    }
    text = f"The logged probabilities ran from {least:.3g} to {most:.3g}."
    if result.fixed:
        chances = zip(result.actions, result.fixed, strict=True)
        fixed = "; ".join(
            f"{action_name(result.spec.design, action)}, {p:.3g}" for action, p in chances
        )
        text = f"The design fixed the probabilities at every available decision: {fixed}."
    yield Figure(
        "propensities", sentences(caption), lambda: charts.policy.propensity_chart(result, beside)
    )
    yield Text(text)
