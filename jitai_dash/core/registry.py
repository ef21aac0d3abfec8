"""The analyses that Python, the command line, the pages and the report take up by themselves."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jitai_dash.core.procedure import Procedure
    from jitai_dash.core.results import Result


@dataclass(frozen=True)
class Registration:
    """What an analysis is called, where its `Procedure` is, and on which page it stands."""

    title: str
    path: str
    page: str

    @property
    def procedure(self) -> "type[Procedure[Result]]":
        """Imported on first use, so that no command pays for another's analysis."""
        found: type[Procedure[Result]] = resolve_name(self.path)
        return found


ANALYSES: dict[str, Registration] = {
    "dose": Registration("Dose", "jitai_dash.monitoring.dose:DoseAnalysis", page="participants"),
    "consort": Registration(
        "Flow of participants", "jitai_dash.monitoring.consort:ConsortAnalysis", page="participants"
    ),
    "accrual": Registration(
        "Accrual", "jitai_dash.monitoring.accrual:AccrualAnalysis", page="participants"
    ),
    "retention": Registration(
        "Retention", "jitai_dash.monitoring.retention:RetentionAnalysis", page="participants"
    ),
    "baseline": Registration(
        "Baseline", "jitai_dash.monitoring.baseline:BaselineAnalysis", page="participants"
    ),
    "events": Registration(
        "Events and deviations", "jitai_dash.monitoring.events:EventsAnalysis", page="participants"
    ),
}
"""By the name of the method of `Study`, of the command, and of the report's section."""
