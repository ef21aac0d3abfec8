"""Words for estimators, scales and single estimates, which the views of effects share."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from jitai_dash.core.analysis import Analysis
from jitai_dash.core.features import INTERCEPT
from jitai_dash.core.labels import SCALE_NAMES, action_name, feature_name
from jitai_dash.core.results import Estimate, Row
from jitai_dash.core.spec import Design
from jitai_dash.core.text import interval, number, percent
from jitai_dash.inference.effects import JointTest
from jitai_dash.views.blocks import interval_rows


class About(NamedTuple):
    name: str
    assumes: str


_ROBUST = (
    "Needs the logged probabilities to be right. Stays valid when the controls describe the "
    "outcome badly."
)
ABOUT = {
    "wcls": About("Weighted and centred least squares", _ROBUST),
    "emee": About("Marginal excursion effect", _ROBUST),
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
_RATIO_HEADINGS = {"log_ratio": "As a ratio of means", "log_odds_ratio": "As an odds ratio"}
_MOST_VERDICTS = 3
_MOST_SERIES = 8


def listed(names: Sequence[str]) -> str:
    """'a, b and c'."""
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def spoken(design: Design, action: str) -> str:
    """An action within a sentence. The log's own word for it stands in quotes."""
    name = action_name(design, action)
    return f"“{name}”" if name == action else name


def labels(estimates: Sequence[Estimate], design: Design) -> list[str]:
    """Coefficients' names, with the action where there are several."""
    moderated = any(each.term != INTERCEPT for each in estimates)
    plain = "effect with moderators at zero" if moderated else "average effect"
    terms = (
        plain if e.term == INTERCEPT else f"change with {feature_name(e.term)}" for e in estimates
    )
    if len(design.actions) > 2:
        return [f"{each.action}: {term}" for each, term in zip(estimates, terms, strict=True)]
    return [term[0].upper() + term[1:] for term in terms]


def ratio(estimate: Estimate) -> tuple[float, float, float] | None:
    """A log ratio and its limits as ratios, unless it is a difference or too large to read."""
    if estimate.scale == "difference" or estimate.upper > 20:
        return None
    return math.exp(estimate.estimate), math.exp(estimate.lower), math.exp(estimate.upper)


def p_text(p_value: float) -> str:
    return "< 0.001" if p_value < 0.001 else f"{p_value:.3f}"


def _interval_name(estimate: Estimate, level: float) -> str:
    return f"{percent(level)} {'anytime ' * (estimate.p_value is None)}interval"


def cells(estimate: Estimate, level: float, anytime: Estimate | None = None) -> Row:
    """An estimate as the cells of a table's row, perhaps beside its anytime interval."""
    row: Row = {f"Estimate ({_interval_name(estimate, level)})": str(estimate)}
    row["Anytime interval"] = anytime and str(anytime).partition(" ")[2]
    if ends := ratio(estimate):
        row[_RATIO_HEADINGS[estimate.scale]] = interval(*ends)
    return row | {
        "Std. error": None if estimate.std_error is None else number(estimate.std_error),
        "p": None if estimate.p_value is None else p_text(estimate.p_value),
    }


def exact(
    estimates: Sequence[Estimate], analysis: Analysis, role: str, **more: object
) -> list[Row]:
    """Estimates at full precision, for files. `role` is primary, exploratory and so on."""
    shared = {"outcome": analysis.outcome, "method": analysis.method, "level": analysis.level}
    rows = interval_rows(estimates, analysis=role, **shared | more)
    for row, each in zip(rows, estimates, strict=True):
        row.update(zip(("ratio", "ratio_lower", "ratio_upper"), ratio(each) or (), strict=False))
    return rows


def limits(estimate: Estimate) -> str:
    """'-0.006 to 0.268, includes zero', or the like for a ratio."""
    ends = ratio(estimate)
    _, low, high = ends or (0, estimate.lower, estimate.upper)
    side = "excludes" if estimate.excludes_zero else "includes"
    span = f"{number(low, high - low)} to {number(high, high - low)}"
    return f"{span}, {side} {'one' if ends else 'zero'}"


def verdicts(
    estimates: Sequence[Estimate], design: Design, outcome: str, level: float, proviso: str = ""
) -> list[str]:
    """Average effects in plain words. Among many, each clear one is given, and the rest counted.

    `proviso` follows any claim of an effect.
    """
    if len(estimates) <= _MOST_VERDICTS:
        return [_verdict(each, design, outcome, level, proviso) for each in estimates]
    clear = [each for each in estimates if each.excludes_zero]
    sentences = [_verdict(each, design, outcome, level, proviso) for each in clear]
    if len(clear) > _MOST_VERDICTS:
        scale = SCALE_NAMES[clear[0].scale]
        found = "; ".join(f"{spoken(design, each.action)} {each}" for each in clear)
        sentences = [
            f"There is evidence of an effect on {outcome} for {len(clear)} actions{proviso}. "
            f"Against {spoken(design, design.actions[0])}, as a {scale}, we estimate: {found}."
        ]
    if rest := len(estimates) - len(clear):
        which = f"the other {rest} actions" if rest > 1 else "the other action"
        which = which if clear else f"each of the {rest} actions"
        sentences.append(
            f"For {which} the {percent(level)} interval allows that there is no effect."
        )
    if clear:
        expected = (1 - level) * len(estimates)
        sentences.append(
            f"Among {len(estimates)}, chance alone would single out about {expected:.1g}."
        )
    return sentences


def _verdict(estimate: Estimate, design: Design, outcome: str, level: float, proviso: str) -> str:
    action, reference = (spoken(design, each) for each in (estimate.action, design.actions[0]))
    what = "the outcome" if outcome == "outcome" else outcome
    if ends := ratio(estimate):
        subject = f"the odds of {what} are" if estimate.scale == "log_odds_ratio" else f"{what} is"
        change = f"{subject} {number(ends[0], ends[2] - ends[1])} times as high after {action} as"
    else:
        subject = what if estimate.scale == "difference" else f"the logarithm for {what}"
        size = number(abs(estimate.estimate), estimate.upper - estimate.lower)
        way = "higher" if estimate.estimate > 0 else "lower"
        change = f"{subject} is {size} {way} after {action} than"
    found = f": that is evidence of an effect{proviso}"
    reading = found if estimate.excludes_zero else ", so there may be no effect"
    return (
        f"We estimate that, on average, {change} after {reference}. The "
        f"{_interval_name(estimate, level)}, {limits(estimate)}{reading}."
    )


def evidence(test: JointTest, claim: str, level: float) -> str:
    """A joint test in plain words."""
    found = "evidence" if test.p_value < 1 - level else "no clear evidence"
    p = p_text(test.p_value)
    return f"There is {found} {claim} (p {p if '<' in p else '= ' + p})."


def drawn_actions(estimates: Iterable[Estimate]) -> tuple[set[str], str]:
    """The actions whose lines fit in one chart and, if that is not all, a sentence to say so."""
    ranked = sorted(estimates, key=lambda each: -abs(each.estimate) / (each.std_error or 1))
    actions = list(dict.fromkeys(each.action for each in ranked))
    some = f" Of {len(actions)} actions, the {_MOST_SERIES} with the clearest effects are drawn."
    return set(actions[:_MOST_SERIES]), some * (len(actions) > _MOST_SERIES)
