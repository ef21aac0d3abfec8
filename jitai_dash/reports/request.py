"""What a report is asked to be about."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from jitai_dash.api.store import Document
from jitai_dash.core.errors import NotEstimable, SpecError
from jitai_dash.core.results import Row, plain
from jitai_dash.inference.effects import Effects
from jitai_dash.study import Study
from jitai_dash.study.effects import Options
from jitai_dash.study.health import Now
from jitai_dash.views.pseudonyms import Pseudonyms

PRIMARY = "primary"


@dataclass(frozen=True)
class Request:
    """For anything that shows an effect, and so never of a blinded study."""

    study: Study
    options: Options
    names: Pseudonyms
    now: datetime | None
    """The one moment at which all of the report judges a running study."""
    sections: tuple[str, ...] = ()
    earlier: Sequence[Document] = ()
    """The study's issued reports."""

    def __post_init__(self) -> None:
        self.study.require_unblinded()
        if self.options.get("method"):
            raise SpecError("A report takes no method: it gives the estimators side by side.")
        if self.exploratory:
            # A slip in the settings refuses the report; too little data is for a section to say.
            with suppress(NotEstimable):
                self.study.effects(**self.options)

    @property
    def effects(self) -> Effects:
        result = self.study.effects(**self.options)
        self.names.require_anonymous(result.moderators)
        return result

    @property
    def exploratory(self) -> bool:
        return not self.study.is_primary(**self.options)

    @property
    def analysis(self) -> str | Row:
        """Reports with the same one can be compared."""
        asked = {name: value for name, value in self.options.items() if value is not None}
        return plain(asked) if self.exploratory else PRIMARY

    @property
    def level(self) -> float:
        return self.options.get("level") or 0.95


def clock(study: Study, now: Now) -> datetime | None:
    """None where the study is judged as of its newest row."""
    return study.enrolment(now).now if now is not None or study.snapshot.running else None
