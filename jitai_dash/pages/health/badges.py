"""How findings look, wherever they are listed."""

from jitai_dash.core.findings import Finding, Severity
from jitai_dash.pages.session import Visit
from jitai_dash.views.pseudonyms import Pseudonyms

ICONS = {
    "urgent": ":material/error:",
    "watch": ":material/warning:",
    "info": ":material/info:",
    "acknowledged": ":material/visibility:",
    "resolved": ":material/check_circle:",
}
_COLOURS: dict[Severity, str] = {"urgent": "red", "watch": "orange", "info": "blue"}


def address_of(visit: Visit, finding: Finding) -> str:
    """What tells a finding from its check's others in an address. It holds no id."""
    who = "study" if finding.participant is None else Pseudonyms(visit.study)(finding.participant)
    return f"{who} {finding.part}".strip()


def icon(finding: Finding) -> str:
    if finding.is_open:
        return f":{_COLOURS[finding.severity]}[{ICONS[finding.severity]}]"
    return ICONS[finding.status]


def badges(finding: Finding) -> str:
    """Markdown for a finding's severity and, once someone has noted it, its status."""
    severity, status = finding.severity, finding.status
    shown = f":{_COLOURS[severity]}-badge[{ICONS[severity]} {severity.capitalize()}]"
    if status == "open":
        return shown
    return f"{shown} :gray-badge[{ICONS.get(status, ':material/replay:')} {status.capitalize()}]"
