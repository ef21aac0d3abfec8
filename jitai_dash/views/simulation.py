"""Simulated trials and the experiments that repeat them, in words, tables and charts."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from math import exp
from typing import Any

from jitai_dash import charts
from jitai_dash.core.errors import NotEstimable
from jitai_dash.core.labels import action_name, column_name, effect_title
from jitai_dash.core.results import Row
from jitai_dash.core.text import counted, interval, number, percent
from jitai_dash.simulation.coverage import Coverage, Covered
from jitai_dash.simulation.learning import LANDMARKS, Learning
from jitai_dash.simulation.power import ENOUGH, Power
from jitai_dash.simulation.sample_size import SampleSize
from jitai_dash.study import Study
from jitai_dash.views import shows
from jitai_dash.views.blocks import Block, Details, Figure, Table, Text, attempt
from jitai_dash.views.estimates import ABOUT
from jitai_dash.views.posterior import later

POLICIES = {
    "actor-critic": "the actor-critic",
    "posterior": "posterior sampling",
    "fixed": "a fixed probability",
}
_MEASURES = {
    "critic_error": ("‖μ − μ*‖", "The critic's error", "How far its μ is from the true one."),
    "policy_error": ("‖θ − θ*‖", "The policy's error", "How far its θ is from the best one."),
    "objective": (
        "regularised outcome",
        "How good the policy is",
        "The mean outcome, made worse by the penalty. The dashed line is the best policy's.",
    ),
    "scaled_policy_error": (
        "t‖θ − θ*‖²",
        "The rate of learning",
        "This stays bounded if the policy's error shrinks like 1/√t, as theory says.",
    ),
    "regret": ("regret", "What learning cost", "The outcome lost by not knowing the best policy."),
}
_TARGETS = {"effect": "the effect's coefficients", "all": "all coefficients"}


def truth_sentence(truth: Mapping[str, Any]) -> str:
    if truth["effect"] is None:
        return "This trial has no available decision."
    said = [_effect(effect, truth["scale"]) for effect in truth["effects"]]
    if len(said) > 1:
        return (
            f"The treatments' true average effects in this trial are, in order, {'; '.join(said)}."
        )
    return f"The true average effect in this trial is {said[0]}."


def simulated_trial(study: Study, truth: Mapping[str, Any]) -> Iterator[Block]:
    """One trial's truth, beside what each estimator makes of it."""
    yield Text(truth_sentence(truth), "lead")
    people = counted(len(study.log.participants), "participant")
    yield Text(f"{people}, {counted(len(study.log), 'decision')}.")
    yield from attempt("An estimate", partial(_estimates, study, truth))


@shows(Learning)
def learning(result: Learning) -> Iterator[Block]:
    yield Text(_learned(result), "lead")
    if not result.exact:
        yield Text(
            "The critic's model is not the whole truth in this scenario. The targets are its best "
            "fit to all participants together, so the errors need not fall to zero."
        )
    spread = "Medians of the runs, and their middle 95%." * (result.runs > 1)
    for measure, (label, title, about) in _MEASURES.items():
        chart = later("simulation.learning_chart", result, measure, label, title)
        yield Figure(measure, about, chart)
    rows: dict[int, Row] = {}
    for point in result.points:
        if point.decisions in (*LANDMARKS, result.decisions):
            row = rows.setdefault(point.decisions, {"decisions": point.decisions})
            cell = interval(point.median, point.lower, point.upper) if spread else point.median
            row[_MEASURES[point.measure][0]] = cell
    yield Table("learning", spread, list(rows.values()), result.rows())
    shown = partial(number, beside=float(abs(result.best_mu).max()))
    targets = [
        {"term": term, "μ*, baseline": shown(b), "μ*, effect": shown(e), "θ*": shown(theta)}
        for term, b, e, theta in zip(
            result.terms, *result.best_mu.reshape(2, -1), result.best_theta, strict=True
        )
    ]
    caption = "The true critic and the best policy, on the learner's scale."
    yield Details("What there is to learn", [Table("targets", caption, targets)])


@shows(Power)
def power(result: Power) -> Iterator[Block]:
    settings = result.settings
    design, several = settings.spec.design, settings.actions > 2
    if any(effect * design.sign < 0 for effect in result.effects):
        yield Text(
            f"{'An' if several else 'This'} effect is a harm: it "
            f"{'lowers' if design.sign > 0 else 'raises'} "
            f"{column_name(settings.spec, settings.outcome)}, where {settings.better} is better.",
            "warning",
        )
    yield from _needs(result)
    if result.closed_form:
        yield Text(" ".join(_formula(result.closed_form)), "note")
    level = percent(result.level)
    caption = f"How often the {level} interval excludes zero. Bars show the simulation's own error."
    series = [
        POLICIES[plan.sampler].capitalize() + f", {action_name(design, plan.action)}" * several
        for plan in result.plans
    ]
    yield Figure("power", caption, lambda: charts.simulation.power_chart(result, series))
    caption = "Over no treatment, at an available decision."
    yield Figure("gain", caption, lambda: charts.simulation.gain_chart(result, POLICIES))
    rows = [
        {
            "policy": POLICIES[plan.sampler],
            "participants": plan.participants,
            "treatment": action_name(design, plan.action) if several else None,
            "power": f"{plan.power:.3f}",
            "Monte Carlo error": f"{plan.mc_error:.3f}",
            "share treated": plan.treated,
            "gain in outcome": plan.gain,
            "effect left": plan.effect if settings.habituation else None,
            "no interval": plan.refused or None,
        }
        for plan in result.plans
    ]
    each = counted(result.repetitions, "simulated trial")
    caption = f"Each row is {each}, with {counted(result.decisions, 'decision')} a participant."
    yield Table("power", caption, rows, result.rows())


@shows(SampleSize)
def sample_size(result: SampleSize) -> Iterator[Block]:
    lead, *assumed = _formula(result)
    yield Text(lead, "lead")
    yield Text(" ".join(assumed))


@shows(Coverage)
def coverage(result: Coverage) -> Iterator[Block]:
    yield Text(
        f"How often the {percent(result.level)} intervals held the truth, in "
        f"{counted(result.repetitions, 'simulated trial')}:",
        "lead",
    )
    if result.effects and result.settings[0].actions > 2:
        yield Text("These are the intervals for the first treatment.", "note")
    yield from _shortfalls(result)
    yield from _coverage_figures(result)
    rows = [
        {
            "scenario": row.scenario if len(result.titles) > 1 else None,
            "method": method_label(row),
            "target": None if result.effects else row.target,
            "decisions": None if result.effects else row.decisions,
            "true effect": result.effects.get(row.scenario),
            "coverage": f"{row.coverage:.3f}",
            "Monte Carlo error": f"{row.mc_error:.3f}",
            "half-width": row.size,
            "no interval": row.refused or None,
        }
        for row in result.covered
    ]
    yield Table("coverage", "", rows, result.rows())


def method_label(row: Covered) -> str:
    """The method, with what sets this use of it apart from the usual one."""
    if row.method in ("wcls", "emee") and row.missing == "drop":
        return f"{row.method}, dropping rows"
    return f"{row.method}, daily looks" if row.looks == "daily" else row.method


def _effect(effect: float, scale: str) -> str:
    ratio = f" on the log scale, a ratio of {exp(min(effect, 700)):.3g}"
    return number(round(effect, 9)) + (ratio if scale == "log_ratio" else "")


def _estimates(study: Study, truth: Mapping[str, Any]) -> Iterator[Block]:
    results = [study.effects()]
    for method in ("adaptive", "unweighted"):
        with suppress(NotEstimable):
            results.append(study.effects(method=method))
    title, design = effect_title(study.spec, truth["scale"]), study.spec.design
    for action, effect in zip(design.actions[1:], truth["effects"], strict=True):
        estimates = {
            ABOUT[result.method].name + " (not valid)" * (result.method == "unweighted"): each
            for result in results
            for each in result.estimates
            if (each.action, each.scale) == (action, truth["scale"])
        }
        caption = f"95% intervals for {action_name(design, action)}. The first is the default's."
        if estimates:
            yield Figure(
                f"effect-{action}",
                caption,
                later("simulation.truth_forest", estimates, effect, title),
            )


def _learned(result: Learning) -> str:
    last = {point.measure: point.median for point in result.points}
    possible = result.best_objective - result.uniform_objective
    who = "the actor-critic" if result.runs == 1 else "the typical actor-critic"
    after = f"After {counted(result.decisions, 'decision')}, {who}"
    if abs(possible) < 1e-9:
        return (
            f"Treatment makes no difference here, so the best policy is a coin toss. {after}'s "
            f"parameters are {number(last['policy_error'])} away from it."
        )
    share = (last["objective"] - result.uniform_objective) / possible
    won = f"has won {share:.1%} of what the best policy gains over"
    return f"{after} {won if share > 0 else 'does no better than'} a coin toss."


def _needs(result: Power) -> Iterator[Block]:
    if not any(result.effects):
        yield Text(
            "The average effect is zero, so the figures are the rate of false alarms.", "lead"
        )
        return
    needs, gains = [], []
    for sampler, most in {plan.sampler: plan for plan in result.plans}.items():
        size = counted((result.needed(sampler) or most).participants, "participant")
        needs.append(
            f"{'' if result.needed(sampler) else 'more than '}{size} under {POLICIES[sampler]}"
        )
        change = "worsens" if most.gain < 0 else "improves"
        gains.append(f"{change} by {number(abs(most.gain))} under {POLICIES[sampler]}")
    sizes = list(dict.fromkeys(_effect(each, result.scale) for each in result.effects if each))
    effect = (
        f"each of the effects {' and '.join(sizes)}" if sizes[1:] else f"an effect of {sizes[0]}"
    )
    effect += ", before habituation," * bool(result.settings.habituation)
    yield Text(
        f"To detect {effect} with {percent(ENOUGH)} "
        f"power takes {', and '.join(needs)}, of the sizes tried.",
        "lead",
    )
    yield Text(f"Compared with no treatment, the mean outcome {', and '.join(gains)}.")
    if any(plan.own_effect for plan in result.plans):
        yield Text(
            "With one participant, the interval speaks of that person only, so its power is not "
            "comparable with that of larger trials."
        )


def _formula(result: SampleSize) -> list[str]:
    given = result.assumptions
    shape = f"a constant effect of {given.effect:.3g} SD"
    if given.peak_day:
        shape = (
            f"an effect that starts at {given.initial_effect:.3g} SD, peaks on day "
            f"{given.peak_day} and averages {given.effect:.3g} SD"
        )
    return [
        f"The formula of Liao, Klasnja, Tewari and Murphy (2016) asks for "
        f"{counted(result.participants, 'participant')}.",
        f"That gives {percent(given.power)} power in a {percent(1 - given.level)} test, for "
        f"{shape}, with {counted(given.decisions, 'decision')} each, {percent(given.availability)} "
        f"of them available, and a {percent(given.probability)} chance of treatment.",
        "It assumes that this chance is fixed, that people's effects do not differ, and that no "
        "outcome is missing, so a real trial may need more.",
    ]


def _shortfalls(result: Coverage) -> Iterator[Block]:
    by_method: dict[str, list[Covered]] = defaultdict(list)
    for row in {(r.scenario, method_label(r), r.target): r for r in result.covered}.values():
        by_method[method_label(row)].append(row)
    for label, rows in by_method.items():
        low, high = (f"{pick(row.coverage for row in rows):.1%}" for pick in (min, max))
        short = sum(r.coverage < result.level - 3 * result.chance_error(r.refused) for r in rows)
        where = f" in {short} of {len(rows)} scenarios" * (len(result.titles) > 1)
        verdict = f"too seldom{where}" if short else "no clear shortfall"
        span = low if low == high else f"{low} to {high}"
        yield Text(f"{ABOUT[rows[0].method].name} ({label}): {span}, {verdict}.")


def _coverage_figures(result: Coverage) -> Iterator[Block]:
    if result.effects:
        labels = list(map(method_label, result.covered))
        caption = "An interval that keeps its promise lies in the grey band, or to its right."
        yield Figure("coverage", caption, lambda: charts.simulation.coverage_chart(result, labels))
    elif len({row.decisions for row in result.covered}) > 1:
        for target, what in _TARGETS.items():
            captions = {
                "coverage": f"How often the region for {what} held the truth.",
                "size": "The radius of a ball with that region's volume. Smaller is more precise.",
            }
            for column, caption in captions.items():
                chart = later("simulation.curve", result, target, column)
                yield Figure(f"{column}-{target}", caption, chart)
    else:
        for row in (row for row in result.covered if row.target == "effect"):
            weights = "With adaptive weights" if row.method == "adaptive" else "Without weights"
            caption = (
                f"{weights}: the estimate's error in standard errors. It should follow the curve."
            )
            yield Figure(f"z-{row.method}", caption, later("simulation.z_histogram", row))
