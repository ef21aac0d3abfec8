"""What the estimators are called and what they assume, for pages, commands and reports alike."""

import math
from dataclasses import dataclass

import numpy as np

from jitai_dash.core.features import INTERCEPT
from jitai_dash.core.log import Log, per_log
from jitai_dash.core.results import EffectScale, Estimate
from jitai_dash.core.spec import Design
from jitai_dash.core.text import interval, number, percent


@dataclass(frozen=True)
class About:
    name: str
    assumes: str


ABOUT = {
    "wcls": About(
        "Weighted and centred least squares",
        "Needs the logged probabilities to be right. Stays valid when the controls describe the "
        "outcome badly.",
    ),
    "emee": About(
        "Marginal excursion effect",
        "Needs the logged probabilities to be right. Stays valid when the controls describe the "
        "outcome badly.",
    ),
    "adaptive": About(
        "Adaptively weighted regression",
        "Needs the logged probabilities and the model for the outcome to be right. It is then the "
        "narrowest valid interval.",
    ),
    "unweighted": About(
        "Ordinary regression",
        "Not valid for adaptively collected data. It shows what ignoring the design does.",
    ),
    "anytime": About(
        "Anytime interval",
        "Stays valid however often you look. It is the analysis's own estimate, with a wider "
        "interval.",
    ),
}

SCALE_NAMES: dict[EffectScale, str] = {
    "difference": "difference",
    "log_ratio": "log ratio of means",
    "log_odds_ratio": "log odds ratio",
}

READINGS = {
    "treatment": "the chance of treatment",
    "action_taken": "the chance of the action taken",
}

TEST_QUESTIONS = {
    "effect": "Is there any effect?",
    "moderation": "Does the effect vary with the moderators?",
    "all": "Is any coefficient, the controls' included, not zero?",
}


def caveats(log: Log, method: str, cluster: str, participants: int) -> tuple[str, ...]:
    """The limits that apply to a result, a sentence each."""
    notes = [ABOUT[method].assumes]
    if method not in ("anytime", "unweighted"):
        notes.append(
            "This interval is for one planned analysis. To look again and again while the trial "
            "runs, use the anytime interval."
        )
    if cluster == "row" and method != "unweighted":
        who = "this participant" if participants == 1 else "these participants"
        notes.append(f"The interval speaks of {who} only, not of a wider population.")
    if method == "adaptive" and cluster == "row" and participants > 1:
        notes.append("By row, this interval is too narrow if participants' baselines differ.")
    notes.append("An effect is an average under the policy that actually ran.")
    learner = log.spec.learner
    separate = learner.deployed and learner.pooling == "participant"
    if participants > 1 and not separate and _adapts(log):
        notes.append(
            "A learner that pools participants makes them dependent, which this interval does "
            "not model."
        )
    return tuple(notes)


@per_log
def _adapts(log: Log) -> bool:
    if log.logged_probability is None:
        return False
    chance = log.probabilities[log.available & log.valid_probability, 0]
    return bool(np.fmax.reduce(chance, initial=0) - np.fmin.reduce(chance, initial=1) > 1e-6)


def action_name(design: Design, action: str) -> str:
    """The log's own word for an action; 0 and 1 are spelled out."""
    if design.actions == ("0", "1"):
        return "treatment" if action == "1" else "no treatment"
    return action


def term_name(term: str, moderated: bool) -> str:
    if term != INTERCEPT:
        return f"Change with {term}"
    return "Effect with moderators at zero" if moderated else "Average effect"


def as_ratio(estimate: Estimate) -> str | None:
    """A log ratio and its interval, as a ratio."""
    if estimate.scale == "difference" or estimate.upper > 20:
        return None
    return interval(*map(math.exp, (estimate.estimate, estimate.lower, estimate.upper)))


def p_text(p_value: float) -> str:
    return "< 0.001" if p_value < 0.001 else f"{p_value:.3f}"


def verdict(design: Design, outcome: str, estimate: Estimate, level: float) -> str:
    """One average effect in plain words."""
    action, reference = (_spoken(design, each) for each in (estimate.action, design.actions[0]))
    what = "the outcome" if outcome == "outcome" else outcome
    ends = (estimate.estimate, estimate.lower, estimate.upper)
    ratio = as_ratio(estimate) is not None
    middle, low, high = map(math.exp, ends) if ratio else ends
    width = high - low
    if not ratio:
        subject = what if estimate.scale == "difference" else f"the logarithm for {what}"
        way = "higher" if middle > 0 else "lower"
        change = f"{subject} was {number(abs(middle), width)} {way} after {action} than"
    else:
        subject = (
            f"the odds of {what} were" if estimate.scale == "log_odds_ratio" else f"{what} was"
        )
        change = f"{subject} {number(middle, width)} times as high after {action} as"
    null = "one" if ratio else "zero"
    reading = (
        f"excludes {null}: that is evidence of an effect"
        if estimate.excludes_zero
        else f"includes {null}, so there may be no effect"
    )
    return (
        f"On average, {change} after {reference}. The {percent(level)} interval, "
        f"{number(low, width)} to {number(high, width)}, {reading}."
    )


def _spoken(design: Design, action: str) -> str:
    name = action_name(design, action)
    return f"“{name}”" if name == action else name
