"""What a report is asked to be about."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

from jitai_dash.api.store import Document
from jitai_dash.core.analysis import PRIMARY, Analysis
from jitai_dash.core.errors import NotEstimable, SpecError
from jitai_dash.core.text import fold
from jitai_dash.inference.effects import Effects
from jitai_dash.inference.plan import Plan, PlanEntry
from jitai_dash.inference.resolving import planned_as
from jitai_dash.study import Now, Study
from jitai_dash.views.pseudonyms import Pseudonyms


@dataclass(frozen=True)
class Request:
    """The study, analysis and sections of an interval report. A blinded study refuses one."""

    study: Study
    analysis: Analysis
    """What was chosen. The rest is the study file's."""
    names: Pseudonyms
    now: datetime | None
    """The one moment at which all of the report judges a running study."""
    sections: tuple[str, ...] = ()
    earlier: Sequence[Document] = ()
    """The study's issued reports."""
    notes: bool = False
    """Whether to give the text of investigators' notes, which can name people."""
    original: Document | None = None
    """The issued report of which this is a copy."""

    def __post_init__(self) -> None:
        self.study.require_unblinded()
        if self.analysis.method:
            raise SpecError("A report takes no method: it gives the estimators side by side.")
        if self.departs:
            # A slip in the settings refuses the report; too little data is for a section to say.
            with suppress(NotEstimable):
                self.study.effects(self.analysis)

    @property
    def effects(self) -> Effects:
        return self.anonymous(self.study.effects(self.analysis))

    def anonymous(self, result: Effects) -> Effects:
        """Refuses a result whose printed terms would spell out ids."""
        analysis = result.analysis
        self.names.require_anonymous(
            analysis.features if analysis.show_controls else analysis.moderators
        )
        return result

    @cached_property
    def plan(self) -> Plan:
        plan = self.study.plan()
        return replace(plan, analyses=tuple(map(self._entry, plan.analyses)))

    def _entry(self, entry: PlanEntry) -> PlanEntry:
        try:
            return replace(entry, effects=entry.effects and self.anonymous(entry.effects))
        except SpecError as error:
            return replace(entry, effects=None, refusal=str(error))

    @property
    def secondary(self) -> dict[str, Analysis]:
        """For each declared secondary outcome that the plan does not analyse, its analysis."""
        spec = self.study.spec
        planned = (each.outcome for each in (self.analysis, *spec.planned.values()))
        covered = {fold(name) for name in planned if name}
        # A direction that was expected of one outcome says nothing of another.
        return {
            name: self.analysis.changed(outcome=name, alternative="two-sided")
            for name in spec.columns.secondary_outcomes
            if fold(name) not in covered
        }

    @property
    def departs(self) -> bool:
        """Whether it is about another analysis than the primary one."""
        return self._planned_as != PRIMARY

    @property
    def exploratory(self) -> bool:
        """Whether the plan lacks its analysis, or calls it exploratory."""
        name = self._planned_as
        return name is None or self.study.spec.role_of(name) == "exploratory"

    @cached_property
    def _planned_as(self) -> str | None:
        return planned_as(self.study.log, self.study.analysis(self.analysis))

    @property
    def compared_as(self) -> str | dict[str, object]:
        """Reports with the same one can be compared."""
        return self.analysis.stated if self.departs else PRIMARY

    @property
    def level(self) -> float:
        return self.study.analysis(self.analysis).level

    @property
    def flags(self) -> list[str]:
        """Those of the report command that ask for this analysis, and for whom it names."""
        flags = self.analysis.flags() if self.departs else []
        return [*map(self.without_ids, flags), *["--ids"] * self.names.ids]

    def without_ids(self, text: str) -> str:
        """Text in which no formula names a participant, as `keep = "id != 'P07'"` would."""
        for formula, scrubbed in self._naming_formulas.items():
            text = text.replace(formula, scrubbed)
        return text

    @cached_property
    def _naming_formulas(self) -> dict[str, str]:
        column = self.study.spec.columns.participant
        if self.names.ids or not column:
            return {}
        mention = re.compile(rf"(?<!\w)({re.escape(column)}|participant)(?!\w)", re.IGNORECASE)
        naming = sorted(filter(mention.search, set(self._formulas())), key=len, reverse=True)
        spellings = (s for f in naming for s in (json.dumps(f, ensure_ascii=False)[1:-1], f))
        return {each: self.names.scrub(each) for each in spellings}

    def _formulas(self) -> Iterator[str]:
        spec = self.study.spec
        found = [spec.rows.keep, *spec.derive.values(), self.analysis.where]
        found += [each.where for each in spec.planned.values()]
        edits = (edit for each in self.study.snapshot.amendments for edit in each.edits)
        for edit in edits:
            if edit.key in ("keep", "where") or edit.section == "derive":
                found += [edit.before, edit.after]
        return (each for each in found if isinstance(each, str))


def clock(study: Study, now: Now) -> datetime | None:
    """The moment at which a report judges health. None is as of the study's newest row."""
    return study.enrolment(now).now if now is not None or study.snapshot.running else None
