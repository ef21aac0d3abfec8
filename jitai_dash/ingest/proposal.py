"""Roles for the columns of a log that has no study file, for someone to confirm.

A column is proposed when both its name and its values suit the role. Where two suit it equally,
none is: a wrong participant, availability, action or outcome gives a wrong number.
"""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from jitai_dash.core import arrow
from jitai_dash.core.arrays import Floats, Ints
from jitai_dash.core.arrow import Cells
from jitai_dash.core.calibration import fitting_reading
from jitai_dash.core.errors import InputError, JitaiError
from jitai_dash.core.features import MAX_LEVELS
from jitai_dash.core.section import Names
from jitai_dash.core.spec import Columns, File, Reading, Spec, sum_to_one
from jitai_dash.core.text import fold, natural_key
from jitai_dash.ingest import cells, files, notation, roles, times
from jitai_dash.ingest.assemble import build_log
from jitai_dash.ingest.keys import ranks
from jitai_dash.ingest.merge import merge_file
from jitai_dash.ingest.reader import Reader
from jitai_dash.ingest.table import TextTable, concatenate

FEW_LEVELS = 12
UNIQUE = 0.9
"""The share of rows that a key must tell apart, which allows for some duplicates."""
RISING = 0.98
"""The share of a count's changes that must be upwards, which allows for some rows out of order."""

WORDS = {
    "participant": ["participant|user(id)?|subject|subj|person|patient|ppt|pid|uid", "record|id"],
    "available": ["(is)?avail[a-z]*", "eligible|eligibility"],
    "action": [
        "action|treatment|treat|treated|trt|send|sent",
        "a|arm|prompt(ed)?|intervention|suggestion|notification|notified|nudge|message",
    ],
    "probability": ["prob|probs|probability|propensity", "p|pi|chance"],
    "decision": ["decision|dp", "index|point|t|time|trial|occasion|step|event|uuid|guid"],
    "slot": ["slot|decision|daypart", "time|window|period|session|occasion|beep|moment|block"],
    "time": ["time|timestamp|datetime|utime|ts", "date|at|when"],
    "day": ["day|days|studyday"],
    "outcome": ["outcome|reward", "y|response"],
    "policy": ["policy"],
    "delivered": ["delivered|delivery", "received"],
    "updated": ["(last)?(updated|modified|edited)"],
}
"""For each role the words that suggest it, the stronger first."""
_AGAINST = (
    "prev|previous|prior|last|lag|lagged|next|mean|avg|total|not|non|week|since|until|secondary"
)
_IN_KEEPING = {"day": "since", "updated": "last"}
"""Words that count against every role but these, as in days_since_download."""
_FILLER = {"id", "is", "version", "at", "on", "last"}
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
    probability_of: Reading
    outcomes: Names
    """The columns that could be the outcome, the likelier first."""
    context: Names
    """The columns that could be context. Only the investigator knows which came beforehand."""
    levels: Mapping[str, Names]
    """For each column with few values, those values as [design] actions would list them."""
    parameters: Names
    preview: list[dict[str, str | None]]


class Candidate:
    """A column, with what its name and its values suggest."""

    def __init__(self, name: str, text: Cells) -> None:
        self.name, self.text = name, text
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
        self.words = re.findall(r"[^\W_]+", spaced.casefold())
        self.sample = arrow.sample(text)

    def named_for(self, role: str) -> tuple[int, bool]:
        """How strongly, with 0 for not at all; then whether the name says nothing else."""
        if any(re.fullmatch(_AGAINST, w) and w != _IN_KEEPING.get(role) for w in self.words):
            return 0, False
        for place, pattern in enumerate(WORDS[role]):
            found = [word for word in self.words if re.fullmatch(pattern, word)]
            if found and (len(self.words) <= 2 or len(max(found, key=len)) > 1):
                return 2 - place, set(self.words) <= {*found, *_FILLER}
        return 0, False

    @cached_property
    def numeric(self) -> bool:
        values = cells.numbers(self.sample)
        return bool(np.isfinite(values).any()) and cells.mostly_numbers(self.sample, values)

    @cached_property
    def numbers(self) -> Floats:
        return cells.numbers(self.text)

    @cached_property
    def values(self) -> Floats:
        """Those that are not missing; none for text."""
        return self.numbers[np.isfinite(self.numbers)] if self.numeric else np.zeros(0)

    @cached_property
    def levels(self) -> Names:
        if self.numeric:
            return tuple(f"{value:g}" for value in np.unique(self.values)[: MAX_LEVELS + 1])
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

    @property
    def is_clock(self) -> bool:
        """A time of day, with no date."""
        return bool(arrow.matches(self.sample, "^[0-9]{1,2}:[0-9]{2}").any())

    @cached_property
    def is_time(self) -> bool:
        if self.numeric and not self.named_for("time")[0]:
            return False
        return bool(np.isfinite(times.either_way(self.sample)).sum() > len(self.sample) / 2)


def mostly_distinct(key: Ints, *more: Ints) -> bool:
    """Whether no more rows share their codes than a few that were sent twice would explain."""
    for codes in more:
        key = ranks(key.astype(np.int64) * (codes.max(initial=0) + 1) + codes)
    return len(np.unique(key)) >= UNIQUE * max(len(key), 1)


class _Rows:
    """The order of each person's rows, against which keys and counts are judged."""

    def __init__(self, size: int, participant: Candidate | None, time: Candidate | None) -> None:
        self.person = arrow.distinct(participant.text).codes if participant else np.zeros(size, int)
        days = times.seconds(time.text, "UTC") / 86_400 if time else np.zeros(size)
        self.days = np.zeros(size) if np.isinf(days).any() else days  # as when dates read two ways
        self.order = np.lexsort((self.days, self.person))

    def told_apart(self, *columns: Candidate) -> bool:
        """Whether these columns and the participant make a key."""
        codes = (self.person, *(arrow.distinct(column.text).codes for column in columns))
        return mostly_distinct(*(each[arrow.not_blank(columns[0].text)] for each in codes))

    def number(self, column: Candidate) -> bool:
        """Whether it could number or name each person's decisions, as a step count could not."""
        if not column.numeric:
            return not column.is_time and self.told_apart(column)
        if not (column.whole and self.told_apart(column)):
            return False
        compact = np.ptp(column.values) < 2 * np.bincount(self.person).max()
        return bool(compact) or self._rise(column)

    def count_days(self, column: Candidate) -> bool:
        """Whether it rises as days in study do, and at the pace of the time where there is one."""
        if not column.whole or column.yes_no or not self._rise(column):
            return False
        rows = self.order[np.isfinite(column.numbers + self.days)[self.order]]
        counted, passed = (self._steps(v, rows).sum() for v in (column.numbers, self.days))
        return bool(not passed or 0.6 < counted / passed < 1.5)

    def _rise(self, column: Candidate) -> bool:
        steps = self._steps(column.numbers, self.order[np.isfinite(column.numbers[self.order])])
        share = np.mean(steps[steps != 0] > 0) if steps.any() else 0.5
        return bool(max(share, 1 - share) >= RISING and (share > 0.5 or not self.days.any()))

    def _steps(self, values: Floats, rows: Ints) -> Floats:
        steps: Floats = np.diff(values[rows])[np.diff(self.person[rows]) == 0]
        return steps


def headings(sources: files.Sources, spec: Spec) -> list[Names]:
    """The names of the columns in each of some files."""
    return [tuple(each.columns) for each in files.read(sources, spec)]


def without_roles(sources: files.Sources, file: File | None) -> TextTable:
    """The rows of some files, read with no knowledge of their columns."""
    plain = Spec(columns=Columns(time=False, decision=False), file=file or File())
    tables = files.read(sources, plain)
    table = concatenate([notation.standardised(each, plain) for each in tables])
    if not len(table):
        raise InputError(f"{table.name} has a header but no rows. Export it again.")
    return table


def propose(sources: files.Sources, file: File | None = None) -> Proposal:
    """Reads a log, and proposes a column for each role that its names and values settle."""
    table = without_roles(sources, file)
    columns = {name: Candidate(name, text) for name, text in table.columns.items()}
    found = _roles(table, columns)
    action = columns.get(str(found["action"]))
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


def _unlike_outcome(column: Candidate) -> tuple[int, bool, bool]:
    earlier = bool(re.search(_BEFORE, " ".join(column.words)))
    return -column.named_for("outcome")[0], earlier, len(column.levels) <= FEW_LEVELS


def _roles(table: TextTable, columns: Mapping[str, Candidate]) -> dict[str, str | Names | None]:
    free, found = dict(columns), dict[str, str | Names | None]()
    found |= dict.fromkeys([*roles.ROLES, "updated", "date"])

    def pick(
        role: str, suits: Callable[[Candidate], bool], first_will_do: bool = False
    ) -> Candidate | None:
        fits = {each: each.named_for(role) for each in free.values() if each.named_for(role)[0]}
        fits = {each: fit for each, fit in fits.items() if suits(each)}
        equal = [each for each, fit in fits.items() if fit == max(fits.values())]
        if not equal or (len(equal) > 1 and not first_will_do):
            return None
        if role in found:  # a slot is only part of a role
            found[role] = free.pop(equal[0].name).name
        return equal[0]

    pick("policy", lambda each: not each.chance and each.named_for("policy")[1])
    pick("available", lambda each: each.yes_no)
    action = pick("action", lambda each: 1 < len(each.levels) <= FEW_LEVELS and not each.chance)
    answers = {"0", "1", *(action.levels if action else ())}
    pick("delivered", lambda each: bool(each.levels) and set(each.levels) <= answers)
    participant = pick("participant", _repeats)
    found["probability"] = _chances(free, action) if action else None
    if not found["probability"]:
        pick("probability", lambda each: each.chance)
    pick("updated", lambda each: each.named_for("updated")[1] and each.is_time)
    time = pick("time", lambda each: each.is_time, True)
    rows = _Rows(len(table), participant, time)
    pick("decision", rows.number, True)
    day = pick("day", rows.count_days)
    pick("outcome", lambda each: each.numeric)
    timed = time is not None and rows.told_apart(time)
    if time and not timed and pick("time", lambda each: each.is_clock):
        found["date"], timed = time.name, True
    for first in filter(None, [day, None if timed else time] if not found["decision"] else []):
        slot = pick("slot", partial(_is_slot, rows, first), True)
        if slot or (not timed and first is day and rows.told_apart(first)):
            found["decision"] = (first.name, slot.name) if slot else first.name
            break
    return found


def _is_slot(rows: _Rows, day: Candidate, column: Candidate) -> bool:
    """Whether it numbers or names the decisions of a day."""
    few = 1 < len(column.levels) <= MAX_LEVELS and (column.whole or not column.numeric)
    return few and not column.is_clock and rows.told_apart(day, column)


def _repeats(column: Candidate) -> bool:
    """An id that differs on every row numbers the rows, not the people."""
    ids = cells.identifiers(column.text)
    return bool((ids.codes >= 0).all()) and len(ids.levels) < max(len(ids), 2)


def _chances(free: Mapping[str, Candidate], action: Candidate) -> Names | None:
    """A column for each action, named after it, that together sum to 1."""
    named = [each for each in free.values() if each.named_for("probability")[0] and each.chance]
    found = []
    for level in action.levels:
        words = set(Candidate(level, arrow.text([])).words)
        own = [each.name for each in named if words <= set(each.words)]
        if len(own) != 1:
            return None
        found += own
    total = np.sum([free[name].numbers for name in found], axis=0)
    total = total[np.isfinite(total)]
    return tuple(found) if len(total) and sum_to_one(np.median(total), len(found)) else None


def _reading(table: TextTable, found: Mapping[str, str | Names | None], actions: Names) -> Reading:
    if not (isinstance(found["probability"], str) and found["action"]):
        return "treatment"
    if len(actions) > 2:
        return "action_taken"
    named = {role: found[role] or False for role in ("available", "action", "probability")}
    with suppress(JitaiError):  # the load that follows will say what is wrong
        spec = Spec.read({"columns": named, "design": {"actions": actions}})
        reader = Reader(table, roles.resolve(spec, list(table.columns)))
        return fitting_reading(build_log(merge_file(reader))) or "treatment"
    return "treatment"
