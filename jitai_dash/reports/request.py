"""What a report is asked to be about."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from jitai_dash.api.store import Document
from jitai_dash.core.analysis import Analysis
from jitai_dash.core.errors import NotEstimable, SpecError
from jitai_dash.inference.effects import Effects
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

    def __post_init__(self) -> None:
        self.study.require_unblinded()
        if self.analysis.method:
            raise SpecError("A report takes no method: it gives the estimators side by side.")
        if self.exploratory:
            # A slip in the settings refuses the report; too little data is for a section to say.
            with suppress(NotEstimable):
                self.study.effects(self.analysis)

    @property
    def effects(self) -> Effects:
        result = self.study.effects(self.analysis)
        self.names.require_anonymous(result.moderators)
        return result

    @property
    def exploratory(self) -> bool:
        return not self.study.is_primary(self.analysis)

    @property
    def level(self) -> float:
        return self.study.analysis(self.analysis).level


def clock(study: Study, now: Now) -> datetime | None:
    """The moment at which a report judges health. None is as of the study's newest row."""
    return study.enrolment(now).now if now is not None or study.snapshot.running else None
