"""The learner's results as sentences and as tables for readers."""

from jitai_dash.core.account import REASONS
from jitai_dash.core.features import INTERCEPT
from jitai_dash.core.learner import LearnerSettings
from jitai_dash.core.results import Row
from jitai_dash.core.spec import Design
from jitai_dash.core.text import counted, number, percent
from jitai_dash.inference.wording import action_name
from jitai_dash.learner.actor_critic.penalty import SHARE_INSIDE, Floor, PenaltyPath
from jitai_dash.learner.curves import ANY_CONTEXT, Curves
from jitai_dash.learner.gain import Gain
from jitai_dash.learner.nulls import NullTest
from jitai_dash.learner.refit import DEPLOYED, Policies, parameter_label
from jitai_dash.learner.rerun import Outline, Rerun, parameters
from jitai_dash.learner.training import NOT_SELECTED

GAIN_NOTE = (
    "Each stretch of the log is scored by a policy fitted on the stretches before it, so this is "
    "the average gain of four interim policies, not of the final one. It assumes that an action "
    "does not change later contexts. Trying many settings and keeping the best overstates it."
)
_NOTICEABLE = 0.02
_UNITS = {
    "per SD": "per SD, a standard deviation of the feature",
    "original units": "in the units in which the features and the outcome were logged",
}
_RERUNS = {
    "learner": "In each rerun the learner drew its actions again, in the logged contexts.",
    "fixed probabilities": "In each rerun the actions were drawn again, in the logged contexts.",
    "weighted residuals": "Probabilities that adapt would exaggerate the plain refit, so the test "
    "weights the critic by them, and each rerun randomises the weighted residuals again.",
}


def treatment_name(design: Design) -> str:
    return "a treatment" if len(design.actions) > 2 else action_name(design, design.actions[1])


def summary(outline: Outline, curves: Curves, design: Design) -> str:
    """What a policy does, and the column that moves it most."""
    ran = curves.label == DEPLOYED
    subject = "The policy now gives" if ran else "An offline refit of the policy would give"
    if curves.learners > 1:
        many = counted(curves.learners, "participant")
        subject = (
            f"The policies of {many} now give" if ran else f"Offline refits for {many} would give"
        )
    text = f"{subject} {treatment_name(design)} at {outline.mean:.0%} of available decisions"
    if outline.low is not None and f"{outline.low:.0%}" != f"{outline.high:.0%}":
        text += f", mostly with a chance of {outline.low:.0%} to {outline.high:.0%}"
    return f"{text}. {_steepest(curves, design)}"


def _steepest(curves: Curves, design: Design) -> str:
    if curves.columns == (ANY_CONTEXT,):
        return "The context plays no part, as the policy has no features."
    ends = []
    for action in curves.actions[1:]:
        own = [at for at in curves.points if (at.column, at.action) == (curves.columns[0], action)]
        own.sort(key=lambda point: point.probability)
        ends.append((own[0], own[-1]))
    low, high = max(ends, key=lambda pair: pair[1].probability - pair[0].probability)
    typical = "For the typical participant, the" if curves.learners > 1 else "The"
    if high.probability - low.probability < _NOTICEABLE:
        return f"{typical} chance hardly changes with the context."
    of = f" of {action_name(design, high.action)}" if len(design.actions) > 2 else ""
    return (
        f"{typical} chance{of} is {high.probability:.0%} when {high.column} is "
        f"{_value(high.value)}, and {low.probability:.0%} when it is {_value(low.value)}."
    )


def _value(value: float | str) -> str:
    if isinstance(value, str):
        return value
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def basis(policies: Policies) -> str:
    """What a refit rests on, and what it leaves out."""
    reasons = REASONS | {NOT_SELECTED: "After the cut-off, or of other participants"}
    left_out = "; ".join(f"{reasons[why].lower()}: {n:,}" for why, n in policies.excluded.items())
    total = policies.rows_used + sum(policies.excluded.values())
    text = f"Learned from {policies.rows_used:,} of {counted(total, 'row')}"
    text += ", pooled." if policies.settings.pooling == "study" else "."
    if waiting := len(policies.policies) - len(policies.learned):
        text += f" With nothing to learn from yet: {counted(waiting, 'participant')}."
    return text + (f" Rows left out, {left_out}." if left_out else "")


def certainty(certified: int, learners: int) -> str:
    if certified == learners:
        whose = "The maximum is" if learners == 1 else "Every learner's maximum is"
        return f"{whose} certified: no other policy scores higher on the actor's objective."
    whose = "The" if learners == 1 else f"For {learners - certified:,} of {learners:,} learners the"
    return f"{whose} objective may have several peaks, so the maximum is the best of many starts."


def parameter_table(policies: Policies, parameter: str) -> list[Row]:
    """One learner's values, with any intervals; or their spread over many learners."""
    learned, rows = policies.learned, []
    first = (learned or policies.policies)[0]
    intervals = first.intervals if parameter == "theta" else first.advantage_intervals
    found = {(one.action, one.term): str(one) for one in intervals or ()}
    for one in parameters(policies, parameter):
        part = "advantage: " * (parameter == "mu" and one.action != policies.actions[0])
        row: Row = {"Term": part + parameter_label(policies.actions, one.action, one.term)}
        if len(learned) > 1:
            row["Median"] = number(one.value, 1)
            row["Middle 80% of participants"] = f"{number(one.low, 1)} to {number(one.high, 1)}"
        else:
            row[f"Learner's value ({policies.units})"] = number(one.value)
            if policies.level and found:
                heading = f"Estimate ({percent(policies.level)} interval)"
                row[heading] = found.get((one.action, one.term))
        rows.append(row)
    return rows


def learner_table(policies: Policies, parameter: str) -> list[Row]:
    """A row for each learner."""
    labels = [parameter_label(policies.actions, *at) for at in policies.names(parameter)]
    return [
        {
            "Participant": policy.participant,
            "Decisions": policy.decisions,
            "Certified": policy.certified,
            **dict(zip(labels, getattr(policy, parameter), strict=True)),
        }
        for policy in policies.policies
    ]


def settings_cells(settings: LearnerSettings) -> Row:
    lower, upper = settings.limits
    cut_offs = [settings.until, settings.until_decision and f"decision {settings.until_decision}"]
    return {
        "Penalty": f"{settings.penalty:g}",
        "Policy features": ", ".join(settings.policy_features) or "none",
        "Reward features": ", ".join(settings.reward_features) or "none",
        "Pooling": settings.pooling,
        "Scale": settings.scale if isinstance(settings.scale, str) else "fixed",
        "Limits": "none" if (lower, upper) == (0, 1) else f"{lower:g} to {upper:g}",
        "Participants": "all"
        if settings.participants is None
        else f"{len(settings.participants):,}",
        "Cut-off": ", ".join(str(cut) for cut in cut_offs if cut) or "none",
    }


def outline_cells(outline: Outline) -> Row:
    ends = dict.fromkeys(f"{end:.1%}" for end in (outline.low, outline.high) if end is not None)
    cells = {
        "Mean chance of treatment": f"{outline.mean:.1%}",
        "Middle 90% of contexts": " to ".join(ends) or None,
    }
    daily = outline.prompts_per_day
    return cells if daily is None else cells | {"Prompts a day": f"{daily:.2f}"}


def outline_table(run: Rerun) -> list[Row]:
    shown = (outline for outline in (run.new, run.current, run.logged) if outline)
    blank = dict.fromkeys(outline_cells(run.new))
    return [{"Policy": outline.label, **blank, **outline_cells(outline)} for outline in shown]


def gain_sentence(gain: Gain) -> str:
    width = gain.upper - gain.lower
    size, low, high = (
        number(value, width) for value in (abs(gain.estimate), gain.lower, gain.upper)
    )
    verdict = "That is too uncertain to call it better or worse"
    if gain.lower > 0 or gain.upper < 0:
        verdict = (
            f"That is {'better' if (gain.lower > 0) == (gain.better == 'higher') else 'worse'}"
        )
    return (
        f"Under this policy, {gain.outcome} would have been {size} "
        f"{'higher' if gain.estimate > 0 else 'lower'} on average than under the logged one "
        f"({percent(gain.level)} interval for the change: {low} to {high}). {verdict}."
    )


def gain_basis(gain: Gain) -> str:
    text = (
        f"From {counted(gain.rows_scored, 'scored decision')}, with an effective sample size of "
        f"{gain.effective_sample_size:,.0f}."
    )
    if gain.compared_with == "logged outcomes":
        text += " The log lacks the other actions' probabilities, so the comparison is with the "
        text += "mean logged outcome."
    return text + " The interval speaks of these participants only." * (gain.df is None)


def floor_sentence(floor: Floor) -> str:
    lower, upper = floor.limits
    goal = f"the probability from {lower:g} to {upper:g} in at least {SHARE_INSIDE:.0%} of contexts"
    if not floor.binding:
        return f"Every penalty down to {floor.penalty:g} keeps {goal}."
    return f"The smallest penalty that keeps {goal} is {floor.penalty:g}."


def path_table(path: PenaltyPath) -> list[Row]:
    return [
        {
            "Penalty": f"{stop.penalty:g}",
            **outline_cells(stop.outline),
            "Gain": stop.gain and str(stop.gain),
            "Certified": stop.certified,
            **{
                f"θ {parameter_label(path.actions, one.action, one.term)}": one.value
                for one in stop.theta
            },
        }
        for stop in path.stops
    ]


def null_question(test: NullTest) -> str:
    if test.question == "learning":
        return "Has it learned anything?"
    return f"Is the personalisation{f' by {test.feature}' if test.feature else ''} real?"


def null_sentence(test: NullTest) -> str:
    points = f"{100 * test.observed:.1f} percentage points"
    policy = "the reweighted policy" if test.method == "weighted residuals" else "the policy"
    if test.question == "learning":
        seen = f"On average {policy} is {points} away from equal chances."
        world = "treatment had no effect"
    else:
        seen = f"Across contexts {policy} varies with an SD of {points}."
        world = f"the effect did not depend on {test.feature or 'the context'}"
    as_far = round(test.p_value * (1 + len(test.resampled))) - 1
    verdict = "That is more than noise" if test.p_value <= 0.05 else "Noise alone could do that"
    return (
        f"{seen} {verdict}: {as_far:,} of {len(test.resampled):,} reruns in which {world} went as "
        f"far (p = {number(test.p_value)})."
    )


def null_basis(test: NullTest) -> str:
    return (
        f"{_RERUNS[test.method]} The test is for one look, and speaks of these participants only."
    )


def term_help(units: str) -> str:
    origin = "every feature is at its mean" if units == "per SD" else "every term is zero"
    meaning = _UNITS.get(units, units)
    return f'Values are {meaning}. The "{INTERCEPT}" is the value where {origin}.'
