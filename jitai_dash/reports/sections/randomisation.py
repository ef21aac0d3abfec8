"""What the randomisation gave: treatments and outcomes by action, and covariate balance."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import numpy as np

from jitai_dash.core.account import account, open_actions
from jitai_dash.core.analysis import Analysis
from jitai_dash.core.arrays import Categories, Floats, Ints
from jitai_dash.core.components import component_of
from jitai_dash.core.errors import JitaiError
from jitai_dash.core.features import feature_column, levels_of
from jitai_dash.core.labels import action_name, column_name, column_title
from jitai_dash.core.log import Log
from jitai_dash.core.results import Row
from jitai_dash.core.text import counted, fold
from jitai_dash.inference.excursions import analysed_log, is_distal, randomised_log
from jitai_dash.inference.intervals import critical_value
from jitai_dash.inference.sample import usable_rows
from jitai_dash.monitoring.baseline import is_binary
from jitai_dash.reports.request import Request
from jitai_dash.views.blocks import Block, Table, Text, attempt
from jitai_dash.views.estimates import spoken
from jitai_dash.views.numbers import count_and_share, mean_and_sd, rounded

_SIDE_BY_SIDE = 4
"""The most actions that get a column each."""


def _components(request: Request) -> list[dict[str, Analysis]]:
    """For each randomised component, an analysis of each of its outcomes at the decision itself."""
    study = request.study
    found: dict[object, dict[str, Analysis]] = {}
    planned = (Analysis(based_on=name) for name in study.spec.planned)
    for chosen in (request.analysis, *planned, *request.secondary.values()):
        with suppress(JitaiError):  # which its own section says
            analysis = study.analysis(chosen).changed(where="", lag=0, span=1)
            if is_distal(study.spec, analysis):  # It follows no one action.
                analysis = analysis.changed(outcome=study.spec.columns.outcome_name)
            outcomes = found.setdefault(component_of(study.spec, analysis), {})
            outcomes.setdefault(fold(str(analysis.outcome)), analysis)
    return list(found.values())


def _named(request: Request, analysis: Analysis) -> Iterator[Text]:
    if component_of(request.study.spec, analysis):
        name = column_name(request.study.spec, str(analysis.action))
        yield Text(f"Another randomised component: {name}", "heading")


def actions(request: Request) -> Iterator[Block]:
    for outcomes in _components(request):
        first = next(iter(outcomes.values()))
        yield from _named(request, first)
        yield from attempt("Its treatments", partial(_treatments, request, first))
        for analysis in outcomes.values():
            name = column_name(request.study.spec, str(analysis.outcome))
            yield from attempt(f"The table of {name}", partial(_outcomes, request, analysis))


def _randomised(log: Log) -> Ints:
    return account(log, need_probability=log.has_probabilities).eligible


def _suffix(log: Log, request: Request) -> str:
    own = log.spec.columns.action
    return f" of {own}" * (own != request.study.spec.columns.action)


def _treatments(request: Request, analysis: Analysis) -> Iterator[Block]:
    log = randomised_log(request.study.log, analysis)
    design, rows = log.spec.design, _randomised(log)
    taken = np.bincount(log.action[rows], minlength=len(design.actions)).tolist()
    treatment = f"anything but {spoken(design, design.actions[0])}"
    yield Text(
        f"{counted(len(rows), 'decision point was', 'decision points were')} randomised, and "
        f"{sum(taken[1:]):,} of them got "
        f"{treatment if len(taken) > 2 else spoken(design, design.actions[1])}."
    )
    expected = log.probabilities[rows].sum(axis=0).tolist()
    pairs = np.unique(log.participant.codes[rows] * np.int64(len(taken)) + log.action[rows])
    people = np.bincount(pairs % len(taken), minlength=len(taken)).tolist()
    exact: list[Row] = [
        {
            "Action": action_name(design, action),
            "Times taken": count,
            "Share": count / len(rows),
            "Expected": None if np.isnan(promised) else promised,
            "Participants": reached,
        }
        for action, count, promised, reached in zip(
            design.actions, taken, expected, people, strict=True
        )
        if len(rows)
    ]
    shown = [
        row
        | {
            "Share": f"{row['Share']:.1%}",
            "Expected": row["Expected"] and f"{row['Expected']:,.1f}",
        }
        for row in exact
    ]
    caption = (
        "The actions at randomised decision points, how many their probabilities lead one to "
        "expect, and how many participants had each at least once."
    )
    yield Table("treatments" + _suffix(log, request), caption, shown, exact)


def _outcomes(request: Request, analysis: Analysis) -> Iterator[Block]:
    log = analysed_log(request.study.log, analysis)
    design, rows = log.spec.design, _randomised(log)
    weighted = log.has_probabilities and len(rows) and _varies(log, rows)
    shown, exact = [], []
    for code, action in enumerate(design.actions if len(rows) else ()):
        own = rows[log.action[rows] == code]
        seen = own[~np.isnan(log.outcome[own])]
        values = log.outcome[seen]
        row: Row = {"Action": action_name(design, action), "Observed": len(seen)}
        row["Not observed"] = len(own) - len(seen)
        numbers: Row = {}
        if len(seen) and design.outcome_type == "binary":
            row["Events (%)"] = count_and_share(int(values.sum()), len(seen))
            numbers = {"Events": int(values.sum()), "Mean": values.mean()}
        elif len(seen):
            row["Mean (SD)"] = mean_and_sd(values)
            numbers = {"Mean": values.mean(), "SD": values.std(ddof=1) if len(seen) > 1 else None}
        if len(seen) and weighted:
            mean = numbers["Weighted mean"] = np.average(values, weights=1 / log.probability[seen])
            binary = design.outcome_type == "binary"
            row["Weighted mean"] = f"{mean:.1%}" if binary else rounded(mean, values.std())
        shown.append(row)
        exact.append({"Action": row["Action"], **numbers})
    title = column_title(log.spec, str(analysis.outcome))
    weights = " The weights are the inverse of the action's probability." * bool(weighted)
    caption = (
        f"{title[0].upper()}{title[1:]} after each action, at randomised decision points.{weights} "
        "No control or missing outcome is allowed for, so a difference here is not the estimate."
    )
    yield Table(f"{analysis.outcome} by action{_suffix(log, request)}", caption, shown, exact)


def _varies(log: Log, rows: Ints) -> bool:
    """Whether some action had different chances at the times that it was taken."""
    action, chance = log.action[rows], log.probability[rows]
    last = np.zeros(len(log.spec.design.actions))
    last[action] = chance
    return bool((chance != last[action]).any())


def balance(request: Request) -> Iterator[Block]:
    study = request.study
    roles = study.spec.columns
    clocks = {fold(name) for name in (roles.participant, roles.time) if name}
    names = [name for name in study.context if fold(name) not in clocks]
    if not names:
        yield Text("The study file names no column as known before the decision.")
        return
    for outcomes in _components(request):
        first = next(iter(outcomes.values()))
        yield from _named(request, first)
        yield from attempt("The balance", partial(_balance, request, first, names))


def _balance(request: Request, analysis: Analysis, names: list[str]) -> Iterator[Block]:
    log = randomised_log(request.study.log, analysis)
    design, rows = log.spec.design, _randomised(log)
    if not (log.has_probabilities and len(rows) and np.isnan(log.outcome[rows]).all()):
        usable_rows(log)  # It refuses probabilities that are absent or misread.
    labels = [action_name(design, each) for each in design.actions]
    shown: list[Row] = []
    exact: list[Row] = []
    for title, values in _covariates(log, names, rows):
        known = ~np.isnan(values)
        if not known.any() or not (spread := float(values[known].std())):
            continue
        means, differences, chance = _compared(log, rows[known], values[known])
        if np.isnan(differences).all():
            continue
        worst, share = int(np.nanargmax(np.abs(differences) / chance)), is_binary(values[known])
        by_action = {
            f"With {label}": mean
            for label, mean in zip(labels, means.tolist(), strict=True)
            if len(labels) <= _SIDE_BY_SIDE and not np.isnan(mean)
        } or {"Mean": values[known].mean()}
        apart = {
            "Standardised difference": differences[worst] / spread,
            "Chance allows": chance[worst],
        }
        first: Row = {"Covariate": title, "Missing": int((~known).sum()) or None}
        last = {"Furthest action": labels[worst + 1] if len(labels) > 2 else None}
        exact.append(first | by_action | last | apart)
        shown.append(
            first
            | {k: f"{v:.1%}" if share else rounded(v, spread) for k, v in by_action.items()}
            | last
            | {k: f"{v:z.3f}" for k, v in apart.items()}
        )
    if not shown:
        yield Text("No covariate varies among the decision points that can be compared.")
        return
    beyond = sum(abs(row["Standardised difference"]) > row["Chance allows"] for row in exact)
    yield Text(
        f"Of {counted(len(shown), 'covariate')}, {beyond or 'none'} "
        f"{'differ' if beyond > 1 else 'differs'} between the actions by more than chance allows. "
        "A sound randomisation does that to about one in twenty."
    )
    caption = (
        "What was known before each decision, by the action taken. Means are weighted by the "
        "inverse of that action's probability, so a policy that favours some contexts leaves them "
        f"equal. The difference is from {spoken(design, design.actions[0])}, in standard "
        "deviations, and chance stays within the last column about 95% of the time."
    )
    yield Table("balance" + _suffix(log, request), caption, shown, exact)


def _covariates(log: Log, names: list[str], rows: Ints) -> Iterator[tuple[str, Floats]]:
    """Each column that an analysis could use, and text by level."""
    for name in names:
        with suppress(JitaiError):
            column, title = feature_column(log, name)[rows], column_title(log.spec, name)
            if not isinstance(column, Categories):
                yield title, column
                continue
            levels = levels_of(name, column)
            for level in levels[len(levels) == 2 :] if set(levels) - {*log.participants} else ():
                own = column.codes == column.levels.index(level)
                yield f"{title}: {level}", np.where(column.codes < 0, np.nan, own)


def _compared(log: Log, rows: Ints, values: Floats) -> tuple[Floats, Floats, Floats]:
    """Each action's weighted mean; its difference from the reference's; and what chance allows.

    An action is compared with the reference where both were open. The bound is in standard
    deviations, and holds for all the actions at once.
    """
    size, action, weight = len(log.spec.design.actions), log.action[rows], 1 / log.probability[rows]
    centred = values - values.mean()
    moments = (weight, weight * centred, (weight * centred) ** 2)
    own = np.array([np.bincount(action, each, size) for each in moments])
    reference = np.repeat(own[:, :1], size, axis=1)
    if (opened := open_actions(log)) is not None:
        reference = np.array([each[action == 0] @ opened[rows[action == 0]] for each in moments])
    with np.errstate(invalid="ignore", divide="ignore"):
        means, against = own[1] / own[0], reference[1] / reference[0]
        seen = own[2] / own[0] ** 2 + reference[2] / reference[0] ** 2
        # A rare action may by chance have had values that hardly vary.
        squares = np.bincount(action, weight**2, size) / own[0] ** 2
        variance = np.maximum(seen / centred.var(), squares + squares[0])
    bound = critical_value(1 - 0.05 / (size - 1), None) * np.sqrt(variance)
    return means + values.mean(), (means - against)[1:], bound[1:]
