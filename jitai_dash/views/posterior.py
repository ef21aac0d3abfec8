"""A posterior sampler's beliefs. Credible and confidence intervals differ in name and look."""

from collections.abc import Callable, Iterator, Mapping
from operator import attrgetter
from statistics import NormalDist, median
from typing import Any

from jitai_dash import charts
from jitai_dash.core.labels import column_name
from jitai_dash.core.learner import LearnerSettings
from jitai_dash.core.results import Row
from jitai_dash.core.text import number, percent
from jitai_dash.learner.history import CREDIBLE, PolicyHistory
from jitai_dash.learner.model import parameter_title
from jitai_dash.learner.policies import Policies
from jitai_dash.views.blocks import Block, Figure, Table, interval_rows

MOST_LINES = 8
_SCHEDULES = {"step": "after each decision", "nightly": "nightly", "weekly": "weekly"}


def later(chart: str, *arguments: object) -> Callable[[], Any]:
    """A chart of a loop's current values, by module and name. It loads only if it is drawn."""
    return lambda: attrgetter(chart)(charts)(*arguments)


def advantage_title(settings: LearnerSettings) -> str:
    units = {"standard": "SDs of the reward", "none": "reward's units"}
    return f"Advantage ({units.get(str(settings.scaling), 'on a fixed scale')})"


def schedule(settings: LearnerSettings) -> str:
    """When a learner updates: "nightly, with decisions at least 12 hours old"."""
    hours = f"{settings.delay_hours:g} hour" + "s" * (settings.delay_hours != 1)
    wait = f", with decisions at least {hours} old" * bool(settings.delay_hours)
    return _SCHEDULES[settings.updates] + wait


def smoothing(settings: LearnerSettings) -> str:
    shape = settings.smoothing
    return f"steepness {shape.steepness:g}, offset {shape.offset:g}" if shape else "none"


def described(settings: LearnerSettings) -> str:
    """The sampler's model and rule, as the end of a sentence."""
    model = "an action-centred model" if settings.centred else "a regression for each action"
    return f"with {model}" + f" and smoothing ({smoothing(settings)})" * bool(settings.smoothing)


def beliefs_figure(name: str, fits: Mapping[str, Policies]) -> Figure:
    """The posteriors of some named learners, under the first one's prior."""
    first = next(iter(fits.values()))
    series = {"Prior": first.prior}
    series |= {key: (fit.learned or fit.policies)[0].advantage for key, fit in fits.items()}
    rows = [
        (parameter_title(first.spec, one.action, one.term), key, one.mean, one.sd)
        for key, beliefs in series.items()
        for one in beliefs or ()
    ]
    caption = "Credible intervals: the pale bar holds 95% of the belief, and the dark one 50%."
    title = advantage_title(first.settings)
    return Figure(name, caption, lambda: charts.posterior.beliefs_chart(rows, title))


def belief(mean: float, sd: float) -> str:
    return f"{number(mean, sd)} ({number(sd)})"


def beliefs_table(result: Policies) -> Table:
    """The prior beside one learner's posterior, or beside the spread of many."""
    learned, rows, exact = result.learned or result.policies, [], []
    for place, (prior, spread) in enumerate(
        zip(result.prior or (), result.coefficients(), strict=True)
    ):
        sd = median(policy.advantage[place].sd for policy in learned if policy.advantage)
        row: Row = {
            "Term": parameter_title(result.spec, prior.action, prior.term),
            "Prior mean (SD)": belief(prior.mean, prior.sd),
            "Posterior mean (SD)": belief(spread.value, sd),
        }
        whole = {"mean": spread.value, "sd": sd}
        if len(learned) > 1:
            row["Middle 80% of means"] = f"{number(spread.low, sd)} to {number(spread.high, sd)}"
            whole |= {"10%": spread.low, "90%": spread.high}
        else:
            low, high = (number(spread.value + side * CREDIBLE * sd, sd) for side in (-1, 1))
            above = NormalDist().cdf(spread.value / sd)
            row["95% credible interval"] = f"{low} to {high}"
            row["Belief that it is above 0"] = (
                "under 1%" if above < 0.01 else "over 99%" if above > 0.99 else f"{above:.0%}"
            )
        rows.append(row)
        given = {"prior_mean": prior.mean, "prior_sd": prior.sd}
        exact.append({"action": prior.action, "term": prior.term, **given, **whole})
    reward = column_name(result.spec, result.outcome)
    caption = f"The advantage: what the sampler believes that treatment adds to {reward}."
    caption += f" Medians over {len(learned):,} participants' learners." * (len(learned) > 1)
    return Table("advantage", caption, rows, exact)


def confidence(result: Policies) -> Iterator[Block]:
    """One learner's confidence intervals, and how they differ from its credible ones."""
    found = result.learned[0].advantage_intervals if len(result.learned) == 1 else None
    if not found:
        return
    level = percent(result.level or 0)
    names = [parameter_title(result.spec, one.action, one.term) for one in found]
    own = list(zip(names, found, strict=True))
    dots = [(name, "", one.estimate, one.lower, one.upper) for name, one in own]
    title = advantage_title(result.settings)
    caption = f"Estimates and their {level} confidence intervals, which use no prior."
    yield Figure("confidence", caption, lambda: charts.policy.interval_chart(dots, title))
    rows = [
        {"Term": name, f"Estimate ({level} confidence interval)": str(one)} for name, one in own
    ]
    exact = interval_rows(found, analysis="policy", level=result.level)
    yield Table("advantage intervals", "The advantage, estimated afresh by WCLS.", rows, exact)


def credibility(result: Policies) -> str:
    text = (
        "A credible interval is the sampler's own belief. It takes the prior, the noise SD and "
        "independent decisions for granted, so it is no test of an effect."
    )
    if result.level:
        text += " A confidence interval assumes none of these, and is the one to report."
    return text


def credible_history(history: PolicyHistory, settings: LearnerSettings) -> Iterator[Figure]:
    """A chart for each term of one learner's advantage."""
    caption = "The posterior mean, within its 95% credible band."
    if settings.scale == "standard":
        caption += " Retrospective: the SDs are those of the whole log."
    for name in list(dict.fromkeys((at.action, at.term) for at in history.steps))[:MOST_LINES]:
        label = parameter_title(history.spec, *name)
        rows = [
            (label, at.at, at.value, at.low, at.high)
            for at in history.steps
            if (at.action, at.term) == name
        ]
        chart = later("posterior.credible_chart", rows, advantage_title(settings))
        yield Figure(f"advantage history {name[0]} {name[1]}", caption, chart)
