"""A policy under other settings: what it would do, what it would gain, and whether it is noise."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from jitai_dash import charts
from jitai_dash.api.runs import SavedRun, SavedRuns
from jitai_dash.core.labels import column_name, term_name
from jitai_dash.core.learner import NO_LIMITS, LearnerSettings
from jitai_dash.core.results import Row
from jitai_dash.core.spec import Design, Spec
from jitai_dash.core.text import counted, interval, number, percent
from jitai_dash.learner.actor_critic.penalty import SHARE_INSIDE, Floor, PenaltyPath
from jitai_dash.learner.actor_critic.surface import Surface
from jitai_dash.learner.gain import Gain
from jitai_dash.learner.model import parameter_title
from jitai_dash.learner.nulls import NullTest
from jitai_dash.learner.policies import Coefficient
from jitai_dash.learner.refit import TreatmentChance
from jitai_dash.learner.rerun import Rerun
from jitai_dash.learner.settings import KINDS
from jitai_dash.views import posterior, shows
from jitai_dash.views.blocks import Block, Details, Figure, Metric, Metrics, Table, Text
from jitai_dash.views.findings import urgent
from jitai_dash.views.policy import axis_title, basis, certainty, parameter_table, sentences

NEW, CURRENT = "New policy", "Current settings"
_CONTOUR_STEP = 10
_MOST_NAMED, _MOST_DESCRIBED = 5, 200
_SCALES = {"standard": "standardised", "none": "as logged"}
_RERUNS = {
    "learner": "In each rerun the deployed learner drew its actions again, in the logged contexts.",
    "fixed probabilities": "In each rerun the actions were drawn again, in the logged contexts.",
    "weighted residuals": "Probabilities that adapt would exaggerate the plain refit, so the test "
    "weights the critic by them, and each rerun randomises the weighted residuals again.",
}


@shows(Rerun)
def rerun_view(run: Rerun, names: Callable[[str], str] = str) -> Iterator[Block]:
    yield from urgent(run.findings, names)
    yield from basis(run.policies)
    yield chances_table(run)
    yield from theta_blocks(run)


def theta_blocks(run: Rerun) -> Iterator[Block]:
    if run.policies.prior:
        yield posterior.beliefs_table(run.policies)
        yield Text(posterior.credibility(run.policies), "note")
        return
    yield parameter_table(run.policies, "theta")
    yield Text(certainty([one.certified for one in run.policies.learned]), "note")


def chances_table(run: Rerun) -> Table:
    shown = {NEW: run.new, CURRENT: run.current, "Logged in the trial": run.logged}
    caption = "Over the logged contexts in which someone was available."
    caption += " Prompts a day are for one participant." * (run.new.prompts_per_day is not None)
    rows = [{"Policy": name, **_cells(chance)} for name, chance in shown.items() if chance]
    return Table("chances", caption, rows, run.rows())


def _cells(chance: TreatmentChance, gain: Gain | None = None) -> Row:
    ends = dict.fromkeys(f"{end:.1%}" for end in (chance.low, chance.high) if end is not None)
    daily = chance.prompts_per_day
    return {
        "Mean chance of treatment": f"{chance.mean:.1%}",
        "Middle 90% of contexts": " to ".join(ends),
        "Prompts a day": None if daily is None else f"{daily:.2f}",
        "Gain over the log": _gain_cell(gain),
    }


def _gain_cell(gain: Gain | None) -> str | None:
    return interval(gain.estimate, gain.lower, gain.upper) if gain else None


def _theta_cells(spec: Spec, settings: LearnerSettings, theta: tuple[Coefficient, ...]) -> Row:
    name = "Advantage:" if settings.kind == "posterior" else "θ"
    return {f"{name} {parameter_title(spec, one.action, one.term)}": one.value for one in theta}


@shows(Gain)
def gain_view(gain: Gain) -> Iterator[Block]:
    ends = abs(gain.estimate), gain.lower, gain.upper
    size, low, high = (number(value, gain.upper - gain.lower) for value in ends)
    current = gain.compared_with == "current settings"
    rival = "the current settings" if current else "the logged one"
    verdict = "too uncertain to call it better or worse"
    if gain.lower > 0 or gain.upper < 0:
        verdict = "better" if (gain.lower > 0) == (gain.better == "higher") else "worse"
    yield Text(
        f"Under this policy, {gain.label or gain.outcome} would have been {size} "
        f"{'higher' if gain.estimate > 0 else 'lower'} on average than under {rival} "
        f"({percent(gain.level)} interval for the change: {low} to {high}). That is {verdict}."
    )
    caption = f"The estimate and its {percent(gain.level)} interval. The dashed line is no change."
    name = "gain over current" if current else "gain"
    yield _gains_figure(name, caption, {NEW: gain})
    change = Metric(
        "Gain over the current settings" if current else "Gain over the logged policy",
        interval(gain.estimate, gain.lower, gain.upper),
        f"The change in the mean outcome, in its own units; {gain.better} is better.",
    )
    evidence = Metric(
        "Effective sample size",
        f"{gain.effective_sample_size:,.0f} of {gain.rows_scored:,}",
        "The scored decisions' worth of evidence. It falls as the policy departs from the log.",
    )
    yield Metrics(name, [change, evidence])
    notes = {
        "The log lacks the other actions' probabilities, so the comparison is with the mean logged "
        "outcome.": gain.compared_with == "logged outcomes",
        "The interval speaks of these participants only.": gain.df is None,
        "Each stretch of the log is scored by a policy fitted on the stretches before it, so this "
        "is the average gain of four interim policies, not of the final one.": gain.scoring
        == "blocks",
        "After the first fifth of the log, each decision is scored by the policy that the "
        "learner's updates would have made by then of the logged actions.": gain.scoring
        != "blocks",
        "It assumes that an action does not change later contexts. Trying many settings and "
        "keeping the best overstates it.": True,
    }
    yield Text(sentences(notes), "note")


def _gains_figure(name: str, caption: str, gains: Mapping[str, Gain]) -> Figure:
    rows = [(label, "", gain.estimate, gain.lower, gain.upper) for label, gain in gains.items()]
    first = next(iter(gains.values()))
    title = f"Change in {first.label or first.outcome} ({first.better} is better)"
    return Figure(name, caption, lambda: charts.policy.interval_chart(rows, title))


@shows(Floor)
def floor_view(floor: Floor) -> Iterator[Block]:
    lower, upper = floor.limits
    goal = f"the probability from {lower:g} to {upper:g} in at least {SHARE_INSIDE:.0%} of contexts"
    if floor.binding:
        yield Text(f"The smallest penalty that keeps {goal} is {floor.penalty:g}.")
    else:
        yield Text(f"Every penalty down to {floor.penalty:g} keeps {goal}.")


@shows(PenaltyPath)
def path_view(path: PenaltyPath) -> Iterator[Block]:
    def figure(name: str, caption: str, title: str, rows: Sequence[tuple[object, ...]]) -> Figure:
        chance = name == "probability"
        return Figure(
            f"path {name}", caption, lambda: charts.what_if.path_chart(path, rows, title, chance)
        )

    chances = [(at.penalty, "", at.chance.mean, at.chance.low, at.chance.high) for at in path.fits]
    caption = "The mean chance, and the middle 90% of contexts. Upright dashes mark this penalty."
    yield figure("probability", caption, "Chance of treatment", chances)
    if gains := {at.penalty: at.gain for at in path.fits if at.gain}:
        first = gains[min(gains)]
        caption = f"The gain over the logged policy, with its {percent(first.level)} interval."
        rows = [(at, "", gain.estimate, gain.lower, gain.upper) for at, gain in gains.items()]
        yield figure("gain", caption, f"Change in {first.label or first.outcome}", rows)
    theta = [
        (at.penalty, parameter_title(path.spec, one.action, one.term), *[one.value] * 3)
        for at in path.fits
        for one in at.theta[: posterior.MOST_LINES]
    ]
    caption = "The policy's parameters; with many learners, their medians."
    yield figure("theta", caption, axis_title("theta", path.settings), theta)
    table = [
        {"Penalty": f"{at.penalty:g}", "Certified": at.certified}
        | _cells(at.chance, at.gain)
        | _theta_cells(path.spec, path.settings, at.theta)
        for at in path.fits
    ]
    yield Table(
        "penalty path", f"The path over the penalty. {path.no_gain or ''}", table, path.rows()
    )


@shows(NullTest)
def null_view(test: NullTest) -> Iterator[Block]:
    size, own = f"{100 * test.observed:.1f} percentage points", "policy"
    far = f"is {size} away from equal chances"
    if test.measure == "advantage":
        size, own = number(test.observed), "advantage"
        far = f"is {size} away from zero, on the learner's scale"
    subject = f"the reweighted {own}" if test.method == "weighted residuals" else f"the {own}"
    if test.question == "learning":
        yield Text("Has it learned anything?", "heading")
        seen, null = f"On average {subject} {far}.", "treatment had no effect"
    else:
        feature = test.feature and column_name(test.spec, test.feature)
        yield Text(f"Is the personalisation{f' by {feature}' * bool(feature)} real?", "heading")
        seen = f"Across contexts {subject} varies with an SD of {size}."
        null = f"the effect did not depend on {feature or 'the context'}"
    as_far = round(test.p_value * (1 + len(test.resampled))) - 1
    verdict = "That is more than noise" if test.p_value <= 0.05 else "Noise alone could do that"
    yield Text(
        f"{seen} {verdict}: {as_far:,} of {len(test.resampled):,} reruns in which {null} went as "
        f"far (p = {number(test.p_value)})."
    )
    yield Figure(test.question, "", lambda: charts.what_if.null_chart(test))
    limit = "The test is for one look, and speaks of these participants only."
    yield Text(f"{_RERUNS[test.method]} {limit}", "note")


@shows(Surface)
def surface_view(surface: Surface) -> Iterator[Block]:
    caption = (
        f"Lighter is higher. Averaged over {counted(surface.contexts, 'context')}; any other "
        "parameter is held at the maximum."
    )
    title, axes = axis_title("theta", surface.settings), surface.titles
    yield Figure("objective", caption, lambda: charts.what_if.surface_chart(surface, axes, title))
    yield Text(certainty([surface.certified]), "note")
    every = slice(None, None, _CONTOUR_STEP)
    headings = [f"{value:z.3g}" for value in surface.across_values[every]]
    rows = [
        {axes[1]: number(up), **dict(zip(headings, row, strict=True))}
        for up, row in zip(surface.up_values[every], surface.objective[every, every].T, strict=True)
    ]
    caption = f"The objective, with {axes[0]} across and {axes[1]} up."
    yield Details("The objective in numbers", [Table("objective", caption, rows[::-1])])


@shows(SavedRuns)
def runs_view(
    saved: SavedRuns, names: Callable[[str], str] = str, spec: Spec | None = None
) -> Iterator[Block]:
    """Has a column for each run, as there are more facts than runs. `spec` gives the labels."""
    spec = spec or Spec()
    facts = {
        run.name: _cells(run.outline, run.gain)
        | {"Gain over the current settings": _gain_cell(run.gain_over_current)}
        | _settings_cells(spec, run.settings, names)
        | {"Rows": run.rows_used, "Revision": run.revision, "Saved": f"{run.saved:%Y-%m-%d}"}
        | _theta_cells(_with_actions(spec, run.actions), run.settings, run.theta)
        for run in saved.runs
    }
    known = dict.fromkeys(fact for own in facts.values() for fact in own if own[fact] is not None)
    rows = [{" ": fact} | {name: own.get(fact) for name, own in facts.items()} for fact in known]
    yield (
        Table("saved runs", "Saved runs.", rows, saved.rows()) if rows else Text("No run is saved.")
    )
    if gains := saved.comparable_gains():
        caption = "Each run's gain over the logged policy, on the data as they were when saved."
        yield _gains_figure("saved gains", caption, gains)


def run_description(
    run: SavedRun, spec: Spec, names: Callable[[str], str] = str
) -> Iterator[Block]:
    """A saved run's settings in full, which a table of several runs has to cut short."""
    cells = _settings_cells(spec, run.settings, names, _MOST_DESCRIBED)
    yield Text(
        f"Saved on {run.saved:%Y-%m-%d} at revision {run.revision:,}, having learned from "
        f"{counted(run.rows_used, 'row')}."
    )
    yield Text(" ".join(f"{fact}: {said}." for fact, said in cells.items() if said), "note")


def _with_actions(spec: Spec, actions: tuple[str, ...]) -> Spec:
    """The study file may have changed since a run was saved."""
    same = spec.design.actions == actions
    return spec if same else spec.model_copy(update={"design": Design(actions=actions)})


def _settings_cells(
    spec: Spec, settings: LearnerSettings, names: Callable[[str], str], most: int = _MOST_NAMED
) -> Row:
    chosen, last = settings.participants or (), settings.until_decision
    more = f" and {len(chosen) - most:,} more" * (len(chosen) > most)
    cut_offs = [settings.until, last and f"decision {last}"]
    own: Row = {"Penalty": f"{settings.penalty:g}"}
    if settings.kind == "posterior":
        own = {
            "Model": "action-centred" if settings.centred else "one for each action",
            "Prior means": ", ".join(f"{value:.3g}" for value in settings.prior_mean or ()),
            "Prior SDs": ", ".join(f"{value:.3g}" for value in settings.prior_sd or ()),
            "Noise SD": f"{settings.noise_sd:g}",
            "Smoothing": posterior.smoothing(settings),
        }
    policy, reward = (
        ", ".join(term_name(spec, name) for name in features) or "none"
        for features in (settings.policy_features, settings.reward_features)
    )
    return {
        "Learner": KINDS[settings.kind],
        **own,
        "Reward": settings.reward and column_name(spec, settings.reward),
        "Policy features": policy,
        "Reward features": reward,
        "Updates": posterior.schedule(settings),
        "Pooling": "one learner for everyone" if settings.pooling == "study" else "a learner each",
        "Scale": _SCALES.get(str(settings.scale), "fixed"),
        "Limits": "none"
        if settings.limits == NO_LIMITS
        else "{:g} to {:g}".format(*settings.limits),
        "Participants": ", ".join(map(names, chosen[:most])) + more or "all",
        "Cut-off": ", ".join(str(cut) for cut in cut_offs if cut) or "none",
    }
