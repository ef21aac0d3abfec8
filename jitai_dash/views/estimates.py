"""Words for estimators, scales and single estimates, which the views of effects share."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from jitai_dash import charts
from jitai_dash.core.analysis import Analysis
from jitai_dash.core.features import INTERCEPT
from jitai_dash.core.labels import SCALE_NAMES, action_name, as_percentage, column_name, term_name
from jitai_dash.core.results import Estimate, Row
from jitai_dash.core.spec import Design, Spec
from jitai_dash.core.text import counted, interval, number, percent
from jitai_dash.inference.contrasts import Contrast
from jitai_dash.inference.effects import Effects
from jitai_dash.inference.excursions import is_distal
from jitai_dash.inference.result import AnalysisResult
from jitai_dash.views.blocks import Figure, interval_rows

if TYPE_CHECKING:
    from jitai_dash.charts.effects import Point
    from jitai_dash.charts.theme import Chart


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
    "dcee": About("Distal causal excursion effect", _ROBUST),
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
_ROWS_A_FOREST, _MOST_FORESTS, _LABEL_WIDTH = 36, 8, 48


def listed(names: Sequence[str]) -> str:
    """'a, b and c'."""
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def spoken(design: Design, action: str) -> str:
    """An action within a sentence. The log's own word for it stands in quotes."""
    name = action_name(design, action)
    return f"“{name}”" if name == action else name


def term_labels(estimates: Sequence[Estimate], spec: Spec) -> list[str]:
    """Coefficients' names, with the action where there are several."""
    moderated = any(each.term != INTERCEPT for each in estimates)
    plain = "effect with moderators at zero" if moderated else "average effect"
    terms = (
        plain if e.term == INTERCEPT else f"change with {term_name(spec, e.term)}"
        for e in estimates
    )
    pairs, design = zip(estimates, terms, strict=True), spec.design
    if len(design.actions) > 2:
        return [f"{action_name(design, each.action)}: {term}" for each, term in pairs]
    return [term[0].upper() + term[1:] for term in terms]


def named(result: AnalysisResult, estimates: Sequence[Estimate]) -> list[tuple[str, Estimate]]:
    """Each coefficient after its name."""
    return [*zip(term_labels(estimates, result.spec), estimates, strict=True)]


def contrast_label(contrast: Contrast, spec: Spec) -> str:
    """'Effect where day is 15', or 'tip against reminder'."""
    action, versus = (action_name(spec.design, each) for each in (contrast.action, contrast.versus))
    what = f"{action} against {versus}" if len(spec.design.actions) > 2 else "Effect"
    values = [f"{column_name(spec, name)} is {value}" for name, value in contrast.at.items()]
    return what + f" where {listed(values)}" * bool(values)


def outcome_of(result: AnalysisResult) -> str:
    """A result's outcome within a sentence."""
    name = column_name(result.spec, result.outcome)
    return "the outcome" if name == "outcome" else name


def scale_of(result: AnalysisResult, estimate: Estimate) -> str:
    return SCALE_NAMES[estimate.scale] + " in logarithms" * result.is_logged(estimate)


def scope(result: AnalysisResult) -> Iterator[str]:
    """What sets an analysis's effect apart from the usual one, a sentence each."""
    analysis = result.analysis
    if analysis.probability is not None:
        yield f"The randomised component is {column_name(result.spec, analysis.action or '')}."
    if analysis.where:
        yield f"It uses the decisions where {analysis.where}."
    if analysis.lag:
        yield (
            f"The outcome is taken {counted(analysis.lag, 'decision')} later, and what happens in "
            "between follows the policy that ran."
        )
    if analysis.span > 1:
        rest = "decision" if analysis.span == 2 else f"{analysis.span - 1} decisions"
        yield f"It is the effect of treating now and then not at the next {rest}."
    if is_distal(result.spec, analysis):
        yield "It is the effect of a single treatment on an outcome that is measured at the end."


def ratio(estimate: Estimate) -> tuple[float, float, float] | None:
    """A log ratio and its limits as ratios, unless it is a difference or too large to read."""
    if estimate.scale == "difference" or estimate.upper > 20:
        return None
    return math.exp(estimate.estimate), math.exp(estimate.lower), math.exp(estimate.upper)


def p_text(p_value: float | None) -> str | None:
    return None if p_value is None else "< 0.001" if p_value < 0.001 else f"{p_value:.3f}"


def p_equals(p_value: float) -> str:
    return f"p {'= ' * (p_value >= 0.001)}{p_text(p_value)}"


def _interval_name(estimate: Estimate, level: float) -> str:
    return f"{percent(level)} {'anytime ' * (estimate.p_value is None)}interval"


def cells(
    result: AnalysisResult, estimate: Estimate, anytime: Estimate | None = None, whole: bool = True
) -> Row:
    """An estimate as the cells of a table's row, perhaps beside its anytime interval.

    `whole` says that it is an effect itself, and neither a change in one nor a control's.
    """
    row: Row = {f"Estimate ({_interval_name(estimate, result.level)})": str(estimate)}
    row["Anytime interval"] = anytime and str(anytime).partition(" ")[2]
    if ends := ratio(estimate):
        row[_RATIO_HEADINGS[estimate.scale]] = interval(*ends)
    if whole and result.is_logged(estimate):
        change, ends_of = as_percentage(estimate.estimate, estimate.lower, estimate.upper)
        row["As a percentage"] = f"{change} ({ends_of})"
    return row | {
        "Std. error": None if estimate.std_error is None else number(estimate.std_error),
        "p": p_text(estimate.p_value),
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


def limits(estimate: Estimate, logged: bool = False) -> str:
    """'-0.006 to 0.268, includes zero', or the like for a ratio."""
    ends = ratio(estimate)
    _, low, high = ends or (0, estimate.lower, estimate.upper)
    side = "excludes" if estimate.excludes_zero else "includes"
    span = f"{number(low, high - low)} to {number(high, high - low)}"
    if logged:
        span = as_percentage(estimate.estimate, low, high)[1]
    return f"{span}, {side} {'one' if ends else 'zero'}"


def verdicts(estimates: Sequence[Estimate], result: AnalysisResult, proviso: str = "") -> list[str]:
    """Average effects in plain words. Among many, each clear one is given, and the rest counted.

    `proviso` follows any claim of an effect.
    """
    design, outcome, level = result.design, outcome_of(result), result.level
    if len(estimates) <= _MOST_VERDICTS:
        return [_verdict(each, result, proviso) for each in estimates]
    clear = [each for each in estimates if each.excludes_zero]
    sentences = [_verdict(each, result, proviso) for each in clear]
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


def _verdict(estimate: Estimate, result: AnalysisResult, proviso: str) -> str:
    design, what, logged = result.design, outcome_of(result), result.is_logged(estimate)
    action, reference = (spoken(design, each) for each in (estimate.action, design.actions[0]))
    lag = result.analysis.lag
    after = f"{counted(lag, 'decision')} after {action}" if lag else f"after {action}"
    said = "We estimate that, on average,"
    if logged:
        change = as_percentage(estimate.estimate, estimate.lower, estimate.upper)[0]
        if result.spec.label(result.outcome).name:  # which names what the logarithm is of
            said = f"On average, participants had an estimated {change} {what}"
        else:
            said += f" {what}, taken back from its logarithm, is {change}"
        said += f"{',' * bool(lag)} {after} than"
    elif ends := ratio(estimate):
        subject = f"the odds of {what} are" if estimate.scale == "log_odds_ratio" else f"{what} is"
        said += f" {subject} {number(ends[0], ends[2] - ends[1])} times as high {after} as"
    else:
        plain, unit = estimate.scale == "difference", result.spec.label(result.outcome).unit
        size = number(abs(estimate.estimate), estimate.upper - estimate.lower)
        size += f" {unit}" * bool(plain and unit)
        way = "higher" if estimate.estimate > 0 else "lower"
        said += f" {'the logarithm for ' * (not plain)}{what} is {size} {way} {after} than"
    found = f": that is evidence of an effect{proviso}"
    reading = found if estimate.excludes_zero else ", so there may be no effect"
    if isinstance(result, Effects) and result.one_sided:  # Its test gives the reading.
        reading = ""
    return (
        f"{said} after {reference}. The {_interval_name(estimate, result.level)}, "
        f"{limits(estimate, logged)}{reading}."
    )


def claim(result: Effects) -> str:
    """What an analysis's p-value is evidence of."""
    up, outcome = result.analysis.alternative == "greater", outcome_of(result)
    if result.moderators:
        way = ("rises" if up else "falls") if result.one_sided else "varies"
        terms = [result.estimates[-1].term] if result.one_sided else result.moderators
        return f"that the effect {way} with {listed([term_name(result.spec, t) for t in terms])}"
    if not result.one_sided:
        return f"of an effect on {outcome}"
    action = spoken(result.design, result.estimates[0].action)
    return f"that {action} {'raises' if up else 'lowers'} {outcome}, by a one-sided test"


def evidence(p_value: float, claim: str, level: float) -> str:
    """A test in plain words."""
    found = "evidence" if p_value < 1 - level else "no clear evidence"
    return f"There is {found} {claim} ({p_equals(p_value)})."


def forests(name: str, caption: str, rows: Iterable["Point"], title: str) -> Iterator[Figure]:
    """A forest plot, continued in others so that every row keeps its label and fits a page."""
    rows = list(rows)
    distinct = list(dict.fromkeys(label for _, label, _ in rows))
    legend = list(dict.fromkeys(series for *_, series in rows))
    # A label that wraps takes the room of several rows.
    lines = math.ceil(max(len(str(label)) for label in distinct) / _LABEL_WIDTH)
    parts = math.ceil(len(rows) * lines / _ROWS_A_FOREST)
    size = math.ceil(len(distinct) / parts)
    starts = range(0, len(distinct), size)
    for part, start in enumerate(starts[:_MOST_FORESTS], start=1):
        own = set(distinct[start : start + size])
        told = caption + f" Part {part} of {min(len(starts), _MOST_FORESTS)}." * (len(starts) > 1)
        if part == _MOST_FORESTS and (rest := distinct[start + size :]):
            told += f" The table has {len(rest):,} more, which are not drawn."
        draw = partial(_forest, [row for row in rows if row[1] in own], title, legend)
        yield Figure(name + f" {part}" * (part > 1), told, draw)


def _forest(rows: Sequence["Point"], title: str, legend: Sequence[str]) -> "Chart":
    return charts.effects.forest(rows, title, legend)


def drawn_actions(design: Design, estimates: Iterable[Estimate]) -> tuple[dict[str, str], str]:
    """The names of the actions that fit in one chart and, if not all do, a sentence to say so."""
    ranked = sorted(estimates, key=lambda each: -abs(each.estimate) / (each.std_error or 1))
    actions = list(dict.fromkeys(each.action for each in ranked))
    some = f" Of {len(actions)} actions, the {_MOST_SERIES} with the clearest effects are drawn."
    names = {action: action_name(design, action) for action in actions[:_MOST_SERIES]}
    return names, some * (len(actions) > _MOST_SERIES)
