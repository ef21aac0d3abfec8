"""Where alerts go, and whether they get there."""

from collections.abc import Iterator

from jitai_dash.api.alerts import Destinations
from jitai_dash.core.finding_text import day_and_time
from jitai_dash.views import shows
from jitai_dash.views.blocks import Block, Table, Text


@shows(Destinations)
def destinations(result: Destinations) -> Iterator[Block]:
    """The destinations, with their last deliveries."""
    if result.sent:
        yield Text(outcome(result))
    yield from failures(result)
    yield from table(result)


def table(result: Destinations) -> Iterator[Block]:
    if not result.destinations:
        yield Text(outcome(result), "note")
    rows = [
        {
            "Destination": each.name,
            "Kind": each.service,
            "State": "failing" if each.failure else "working" if each.delivered else "not tried",
            "Last delivered": day_and_time(each.delivered) if each.delivered else "",
            "Links to": each.link,
        }
        for each in result.destinations
    ]
    yield Table("destinations", "", rows)


def outcome(result: Destinations) -> str:
    """What a round of alerts sent."""
    if not result.destinations:
        return "Alerts are off: the study has no destination, so nothing is sent."
    sent = " ".join(f'Sent the {kind} to "{name}".' for name, kind in result.sent)
    return sent or "No message was sent."


def failures(result: Destinations) -> Iterator[Text]:
    """A warning for each destination whose last message did not get through."""
    for name, failure in result.failing.items():
        said = f'Messages have not reached "{name}" since {day_and_time(failure.since)}.'
        yield Text(f"{said} {failure.cause} Whatever is due is tried again.", "warning")
