"""Which messages are due at a destination, and what they say.

A message holds the study's name, the titles of checks, counts of findings and a link, and nothing
else: it goes to services and readers that must see no data.
"""

import hmac
from collections.abc import Mapping, Sequence
from datetime import datetime, time, timedelta
from urllib.parse import urlencode
from zoneinfo import ZoneInfo

from jitai_dash.api.alerts.channels import Notification
from jitai_dash.core.finding_text import HEADINGS
from jitai_dash.core.findings import Finding, by_code
from jitai_dash.core.text import counted
from jitai_dash.monitoring.findings import Health
from jitai_dash.store.alerts import Destination, Told

RECURRED_AFTER = timedelta(hours=1)
"""The least time between alerts about a fault that clears or is noted, and then opens again."""
SPREAD_AFTER = timedelta(hours=20)
"""The same for one that reaches more participants while nobody has answered. Under a day, so that
a daily job is not put off by minutes."""
DIGEST_AT = time(8)
"""On Mondays, in the study's time zone."""


def fingerprints(health: Health, key: bytes) -> dict[str, set[str]]:
    """The open urgent findings of each check. One that reopens after a note counts as new."""

    def fingerprint(finding: Finding) -> str:
        return hmac.digest(key, repr((finding.key, len(finding.notes))).encode(), "sha256").hex()

    return {code: set(map(fingerprint, of)) for code, of in by_code(health.urgent).items()}


def untold(told: Mapping[str, Told], found: Mapping[str, set[str]], now: datetime) -> list[str]:
    """The checks that have something new to say, and have not said anything too lately."""

    def due(last: Told | None, findings: set[str]) -> bool:
        if last is None:
            return True
        quiet = SPREAD_AFTER if last.findings else RECURRED_AFTER
        return bool(findings - last.findings) and not last.sent <= now < last.sent + quiet

    return [code for code, findings in found.items() if due(told.get(code), findings)]


def digest_due(last: datetime, now: datetime, zone: str) -> bool:
    local = now.astimezone(ZoneInfo(zone))
    monday = datetime.combine(local - timedelta(local.weekday()), DIGEST_AT, local.tzinfo)
    return last < (monday if monday <= local else monday - timedelta(7))


def alert(study: str, to: Destination, findings: Sequence[Finding]) -> Notification:
    title = f"{study}: {counted(len(findings), 'urgent finding')}"
    return Notification(title, _body(study, to, _kinds("Urgent", findings)), urgent=True)


def digest(study: str, to: Destination, health: Health) -> Notification:
    noted = [each for each in health.unresolved if not each.is_open]
    lines = [
        *_kinds("Urgent", health.urgent),
        *_kinds("Acknowledged", noted),
        *_kinds("To watch", health.open("watch")),
    ]
    return Notification(f"{study}: weekly digest", _body(study, to, [health.summary, *lines]))


def test(study: str, to: Destination) -> Notification:
    said = "This is a test. Urgent findings and a weekly digest will come here."
    return Notification(f"{study}: alerts work", _body(study, to, [said]))


def _kinds(label: str, findings: Sequence[Finding]) -> list[str]:
    groups = by_code(findings).items()
    return [f"{label}: {HEADINGS[code].title} ({len(of):,})" for code, of in groups]


def _body(study: str, to: Destination, lines: Sequence[str]) -> str:
    return "\n".join([*lines, "", f"{to.link}/health?{urlencode({'study': study})}"])
