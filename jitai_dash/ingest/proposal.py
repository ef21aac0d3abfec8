"""Roles for the columns of a log that has no study file, for someone to confirm.

A column is proposed when both its name and its values suit the role. Where two suit it equally,
none is: a wrong participant, availability, action or outcome gives a wrong number.
"""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import get_args

import numpy as np

from jitai_dash.core.arrays import Floats, run_bounds
from jitai_dash.core.calibration import fitting_reading
from jitai_dash.core.errors import InputError, JitaiError
from jitai_dash.core.features import MAX_LEVELS
from jitai_dash.core.section import Names, OutcomeType
from jitai_dash.core.spec import File, Reading, Spec, sum_to_one
from jitai_dash.core.text import fold, natural_key
from jitai_dash.ingest import arrow, cells, files, frames, notation, roles, times
from jitai_dash.ingest.arrow import Text
from jitai_dash.ingest.reader import Reader
from jitai_dash.ingest.table import Table, concatenate

FEW_LEVELS = 12
UNIQUE = 0.9
"""The share of rows that a key must tell apart, which allows for some duplicates."""

WORDS = {
    "participant": ["participant|user(id)?|subject|subj|person|patient|ppt|pid|uid", "record|id"],
    "available": ["(is)?avail[a-z]*", "eligible|eligibility"],
    "action": [
        "action|treatment|treat|treated|trt|send|sent",
        "a|arm|prompt(ed)?|intervention|suggestion|notification|notified|nudge|message",
    ],
    "probability": ["prob|probs|probability|propensity", "p|pi|chance"],
    "decision": ["decision|dp", "index|point|t|time|trial|occasion|step"],
    "time": ["time|timestamp|datetime|utime|ts", "date|at|when"],
    "day": ["day|days|studyday"],
    "outcome": ["outcome|reward", "y|response"],
    "policy": ["policy"],
    "delivered": ["delivered|delivery", "received"],
}
"""For each role the words that suggest it, the stronger first."""
_AGAINST = (
    "prev|previous|prior|last|lag|lagged|next|mean|avg|total|not|non|week|since|until|secondary"
)
_BEFORE = r"(^|\d| )(pre|prev|previous|prior|before|baseline|lag|lagged)( |\d|$)"
_NOTHING = "none|no .*|control|nothing|off|placebo|null|usual care|do ?not.*|0"
_PARAMETER = r"(theta|mu|θ|μ)([^a-z].*)?"


@dataclass(frozen=True)
class Proposal:
    columns: Names
    rows: int
    roles: Mapping[str, str | Names | None]
    """For each key of [columns] that names a role; None where the file does not settle it."""
    actions: Names
    """With the likeliest reference first."""
    outcome_type: OutcomeType
    probability_of: Reading
    outcomes: Names
    """The columns that could be the outcome, the likelier first."""
    context: Names
    """The columns that could be context. Only the investigator knows which came beforehand."""
    levels: Mapping[str, Names]
    """For each column with few values, those values as [design] actions would list them."""
    parameters: Names
    preview: list[dict[str, str | None]]


class _Column:
    def __init__(self, name: str, text: Text) -> None:
        self.name, self.text = name, text
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
        self.words = re.findall(r"[^\W_]+", spaced.casefold())
        self.sample = arrow.sample(text)

    def named_for(self, role: str) -> tuple[int, bool]:
        """How strongly, with 0 for not at all; then whether the name says nothing else."""
        if any(re.fullmatch(_AGAINST, word) for word in self.words):
            return 0, False
        for place, pattern in enumerate(WORDS[role]):
            found = [word for word in self.words if re.fullmatch(pattern, word)]
            if found and (len(self.words) <= 2 or len(max(found, key=len)) > 1):
                return 2 - place, set(self.words) <= {*found, "id", "is", "version"}
        return 0, False

    @cached_property
    def numeric(self) -> bool:
        values = cells.numbers(self.sample)
        return bool(np.isfinite(values).any()) and cells.mostly_numbers(self.sample, values)

    @cached_property
    def values(self) -> Floats:
        """Those that are not missing; none for text."""
        values = cells.numbers(self.text) if self.numeric else np.zeros(0)
        return values[np.isfinite(values)]

    @cached_property
    def levels(self) -> Names:
        if self.numeric:
            return tuple(f"{value:g}" for value in _distinct(self.values)[: MAX_LEVELS + 1])
        found = cells.categories(self.sample).levels
        found = found if len(found) > MAX_LEVELS else cells.categories(self.text).levels
        active = {level: not re.fullmatch(_NOTHING, fold(level)) for level in found}
        return tuple(sorted(found, key=lambda level: (active[level], natural_key(level))))

    @property
    def yes_no(self) -> bool:
        return self.numeric and set(self.levels) <= {"0", "1"}

    @property
    def whole(self) -> bool:
        return self.numeric and bool((self.values % 1 == 0).all()) and not self.is_time

    @property
    def chance(self) -> bool:
        return self.numeric and not self.yes_no and 0 <= self.values.min() <= self.values.max() <= 1

    @cached_property
    def is_time(self) -> bool:
        if self.numeric and not self.named_for("time")[0]:
            return False
        read = [times.seconds(self.sample, "UTC", order) for order in get_args(times.DateOrder)]
        return bool(np.isfinite(np.minimum(*read)).sum() > len(self.sample) / 2)


def _distinct(values: Floats) -> Floats:
    ordered = np.sort(values)
    return ordered[run_bounds(ordered)[:-1]]


def propose(sources: files.Sources, file: File | None = None) -> Proposal:
    plain = Spec.read({"columns": {"time": False, "decision": False}})
    plain = plain.model_copy(update={"file": file or File()})
    tables = files.read(sources, plain)
    table = concatenate([notation.standardised(each, plain) for each in tables])
    if not len(table):
        raise InputError(f"{table.name} has a header but no rows. Export the log again.")
    columns = {name: _Column(name, text) for name, text in table.columns.items()}
    found = _roles(table, dict(columns))
    action, outcome = (columns.get(str(found[role])) for role in ("action", "outcome"))
    actions = action.levels if action and not action.yes_no else ("0", "1")
    taken = {name for role in found if role != "outcome" for name in roles.listed(found[role])}
    parameters = tuple(
        name
        for name, each in columns.items()
        if re.fullmatch(_PARAMETER, fold(name)) and each.numeric
    )
    spare = [each for name, each in columns.items() if name not in {*taken, *parameters}]
    spare = [each for each in spare if len(each.levels) > 1 and not each.is_time]
    context = [each.name for each in spare if each.numeric or len(each.levels) <= MAX_LEVELS]
    return Proposal(
        columns=tuple(columns),
        rows=len(table),
        roles=found,
        actions=actions,
        outcome_type="binary" if outcome and outcome.yes_no else "continuous",
        probability_of=_reading(table, found, actions),
        outcomes=tuple(each.name for each in sorted(spare, key=_unlike_outcome) if each.numeric),
        context=(
            *(name for name in context if name != found["outcome"]),
            *roles.listed(found["day"]),
        ),
        levels={n: each.levels for n, each in columns.items() if len(each.levels) <= FEW_LEVELS},
        parameters=parameters,
        preview=table.head(),
    )


def _unlike_outcome(column: _Column) -> tuple[int, bool, bool]:
    earlier = bool(re.search(_BEFORE, " ".join(column.words)))
    return -column.named_for("outcome")[0], earlier, len(column.levels) <= FEW_LEVELS


def _roles(table: Table, free: dict[str, _Column]) -> dict[str, str | Names | None]:
    def pick(
        role: str, suits: Callable[[_Column], bool], first_will_do: bool = False
    ) -> str | None:
        fits = {n: each.named_for(role) for n, each in free.items() if each.named_for(role)[0]}
        fits = {name: fit for name, fit in fits.items() if suits(free[name])}
        best = [name for name, fit in fits.items() if fit == max(fits.values())]
        return free.pop(best[0]).name if len(best) == 1 or (best and first_will_do) else None

    found: dict[str, str | Names | None] = dict.fromkeys(roles.ROLES)
    found["policy"] = pick("policy", lambda each: not each.chance and each.named_for("policy")[1])
    found["available"] = pick("available", lambda each: each.yes_no)
    found["delivered"] = pick("delivered", lambda each: 0 < len(each.levels) <= FEW_LEVELS)
    found["action"] = pick("action", lambda c: 1 < len(c.levels) <= FEW_LEVELS and not c.chance)
    found["participant"] = participant = pick("participant", _repeats)
    found["probability"] = _chances(table, free, found["action"]) or pick(
        "probability", lambda each: each.chance
    )

    def is_key(*names: str) -> bool:
        named = {"participant": participant or False, "decision": names, "time": False}
        with suppress(InputError):
            filled = np.flatnonzero(arrow.not_blank(table.columns[names[0]]))
            reader = Reader(table.take(filled), Spec.read({"columns": named}))
            return bool(np.mean(np.diff(np.sort(reader.key), prepend=-1) > 0) >= UNIQUE)
        return False

    found["decision"] = pick("decision", lambda each: each.whole and is_key(each.name), True)
    found["time"] = pick("time", lambda each: each.is_time, True)
    found["day"] = day = pick("day", lambda each: each.whole and len(each.levels) > 1)
    found["outcome"] = pick("outcome", lambda each: each.numeric)
    if day and not found["decision"]:
        slots = [n for n, each in free.items() if {"slot", "decision", "time"} & set(each.words)]
        if slot := next((name for name in slots if free[name].whole and is_key(day, name)), None):
            found["decision"] = (day, slot)
        elif not found["time"] and is_key(day):
            found["decision"] = day
    return found


def _repeats(column: _Column) -> bool:
    """An id that differs on every row numbers the rows, not the people."""
    ids = cells.identifiers(column.text)
    return bool((ids.codes >= 0).all()) and len(ids.levels) < max(len(ids), 2)


def _chances(table: Table, free: dict[str, _Column], action: object) -> Names | None:
    """A column for each action, named after it, that together sum to 1."""
    if not isinstance(action, str):
        return None
    named = [each for each in free.values() if each.named_for("probability")[0] and each.chance]
    found = []
    for level in _Column(action, table.columns[action]).levels:
        words = set(_Column(level, arrow.text([])).words)
        own = [each.name for each in named if words <= set(each.words)]
        if len(own) != 1:
            return None
        found += own
    total = np.sum([cells.numbers(table.columns[name]) for name in found], axis=0)
    total = total[np.isfinite(total)]
    return tuple(found) if len(total) and sum_to_one(np.median(total), len(found)) else None


def _reading(table: Table, found: Mapping[str, str | Names | None], actions: Names) -> Reading:
    if not (isinstance(found["probability"], str) and found["action"]):
        return "treatment"
    if len(actions) > 2:
        return "action_taken"
    named = {role: found[role] or False for role in ("available", "action", "probability")}
    with suppress(JitaiError):  # the load that follows will say what is wrong
        spec = Spec.read({"columns": named, "design": {"actions": actions}})
        return fitting_reading(frames.log_from_table(table, spec)) or "treatment"
    return "treatment"
