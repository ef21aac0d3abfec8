"""What the reader of the Participants page has chosen."""

from jitai_dash.core.section import Section
from jitai_dash.monitoring.roster import Measure


class ParticipantsState(Section):
    view: str | None = None
    show: Measure | None = None
    order: str | None = None
    place: int | None = None
    """Of the heat map's first row, in that order."""
    participant: str | None = None
    tab: str | None = None
    table: str | None = None
    column: str | None = None
    context: str | None = None
    start: int | None = None
    """The timeline's first decision."""
