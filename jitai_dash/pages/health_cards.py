"""How findings look, wherever they are listed."""

from jitai_dash.core.findings import Finding, Severity

ICONS = {
    "urgent": ":material/error:",
    "watch": ":material/warning:",
    "info": ":material/info:",
    "acknowledged": ":material/visibility:",
    "resolved": ":material/check_circle:",
}
_COLOURS: dict[Severity, str] = {"urgent": "red", "watch": "orange", "info": "blue"}
CHOSEN = "health participant"
"""The key of the session state that says whose finding the Health page shows."""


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
