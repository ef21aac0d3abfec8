"""The audit trail of the analysis plan: each change to what the study file says is estimated."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from jitai_dash.core.analysis import INHERITED, PRIMARY
from jitai_dash.core.definitions import PARTICIPANTS, Window
from jitai_dash.core.spec import Columns, Spec
from jitai_dash.core.text import fold

_UNPLANNED = {
    "title": True,
    "labels": True,
    "learner": True,
    "monitoring": True,
    "file": {"encoding", "separator", "sheet"},
    "design": {"action_labels", "planned_participants", "enrolment_ends"},
    "participants": {"baseline", "enrolled", "left", "reason", "paused"},
    "tables": {"__all__": {"count_by"}},
}
"""What bears on no estimate."""
_SOURCES = ("derive", "tables.", PARTICIPANTS)
"""Sections that bear on one only as far as the others read from them."""


@dataclass(frozen=True)
class Edit:
    """One key of the study file. None stands for a key that was not given."""

    section: str
    """As the file has it: "effects", "analyses.fading", "derive"."""
    key: str
    before: Any
    after: Any

    @property
    def analysis(self) -> str | None:
        """The analysis whose own key it is; None for one that all of them rest on."""
        kind, _, name = self.section.partition(".")
        return PRIMARY if kind == "effects" else name if kind == "analyses" else None


@dataclass(frozen=True)
class Amendment:
    """A revision that changed the plan. The first is the one that wrote it."""

    revision: int
    made: datetime
    by: str
    """Blank where that was not recorded."""
    outcomes: int | None
    """How many the study held then, with any that came with it. None where not recorded."""
    loaded: int
    """How many rows had been added to the log by then, whether or not that was undone."""
    blinded: bool
    edits: tuple[Edit, ...]
    analyses: tuple[str, ...]
    """Those that it wrote, changed or removed."""


def edits_between(before: Spec | None, after: Spec) -> tuple[tuple[Edit, ...], tuple[str, ...]]:
    """The keys that differ, and the analyses that those belong to or are inherited by."""
    old, new = (dict(_sections(spec)) if spec else {} for spec in (before, after))
    read = _read(after, new) | _read(before or after, old)
    edits = tuple(
        Edit(section, key, old.get(section, {}).get(key), new.get(section, {}).get(key))
        for section in {**old, **new}
        for key in {**old.get(section, {}), **new.get(section, {})}
        if not section.startswith(_SOURCES) or not read.isdisjoint((section, f"{section}.{key}"))
        if old.get(section, {}).get(key) != new.get(section, {}).get(key)
    )
    inherited = {edit.key for edit in edits if edit.analysis == PRIMARY}.intersection(INHERITED)
    touched = {edit.section for edit in edits} | (old.keys() ^ new.keys())
    touched |= {section for section, keys in new.items() if inherited - keys.keys()}
    names = (
        Edit(section, "", None, None).analysis for section in {**old, **new} if section in touched
    )
    return edits, tuple(filter(None, names))


def last_amended(amendments: Sequence[Amendment], analysis: str) -> Amendment | None:
    """When an analysis was written or last changed."""
    return next((each for each in reversed(amendments) if analysis in each.analyses), None)


def _read(spec: Spec, sections: Mapping[str, Any]) -> set[str]:
    """The derived columns and the tables from which an analysis may take something.

    To be safe, any mention of a name counts, and so does a role's own name.
    """
    uses = [keys for name, keys in sections.items() if not name.startswith(_SOURCES)]
    words, waiting, read = fold(f"{uses} {[*Columns.model_fields]}"), dict(spec.derive), set()
    while name := next((each for each in waiting if fold(each) in words), None):
        definition = waiting.pop(name)
        words += fold(f" {definition}")
        read |= {f"derive.{name}"}
        if isinstance(definition, Window) and (table := definition.table):
            read |= {table if table == PARTICIPANTS else f"tables.{table}"}
    people = spec.participants
    if people.distal_outcomes or any(fold(name) in words for name in people.baseline):
        read |= {PARTICIPANTS}
    return read


def _sections(spec: Spec) -> Iterator[tuple[str, Mapping[str, Any]]]:
    unplanned: Any = _UNPLANNED
    stated = spec.model_dump(
        mode="json", exclude=unplanned, exclude_unset=True, exclude_none=True, by_alias=True
    )
    for section, keys in {"effects": {}, **stated}.items():
        if section in ("analyses", "tables"):
            yield from ((f"{section}.{name}", own) for name, own in keys.items())
        else:
            yield section, keys
