"""Alerts: a message when an urgent finding opens, and a weekly digest."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal
from urllib.parse import urlsplit

from jitai_dash.api.alerts import channels, messages
from jitai_dash.api.alerts.channels import Notification, Undelivered
from jitai_dash.api.store import Store
from jitai_dash.core.errors import SpecError, suggest
from jitai_dash.core.moments import read_moment
from jitai_dash.core.results import Result, Row
from jitai_dash.monitoring.findings import Health
from jitai_dash.store import alerts
from jitai_dash.store.alerts import Destination, Failure, Told
from jitai_dash.store.catalog import check_name
from jitai_dash.study import Study

DEFAULT_LINK = "http://127.0.0.1:8501"
_LONGEST_PAUSE = timedelta(hours=1)


@dataclass(frozen=True)
class DestinationState:
    """A destination without its secret."""

    name: str
    service: str
    link: str
    delivered: datetime | None
    """When a message last got through."""
    failure: Failure | None


@dataclass(frozen=True)
class Destinations(Result):
    """Where a study's alerts go, and whether they get there."""

    destinations: tuple[DestinationState, ...]
    sent: tuple[tuple[str, Literal["alert", "digest"]], ...] = ()
    """The messages that this call delivered, and where."""

    @property
    def failing(self) -> dict[str, Failure]:
        return {each.name: each.failure for each in self.destinations if each.failure}

    def rows(self) -> list[Row]:
        return [dict(vars(each)) for each in self.destinations]


class Alerts:
    """One study's alerts. Nothing is sent until it has a destination.

    Args:
        store: The store that holds the study.
        name: The study.

    Example:
        >>> alerts = Alerts(Store("trial.duckdb"), "walking")
        >>> alerts.add("team channel", os.environ["SLACK_WEBHOOK"])
        >>> alerts.notify()
    """

    def __init__(self, store: Store, name: str) -> None:
        self._store, self._info = store, store.info(name)

    def destinations(self) -> Destinations:
        """Lists the destinations, without their addresses."""
        kept = alerts.read(self._store.path).of(self._info).values()
        states = (DestinationState(d.name, d.service, d.link, d.delivered, d.failure) for d in kept)
        return Destinations(tuple(states))

    def add(self, name: str, address: str, *, link: str = DEFAULT_LINK) -> list[str]:
        """Adds a destination, or one for each of an e-mail's recipients, and gives their names.

        Args:
            name: What to call it, since its address is never shown again.
            address: The address that Slack or Teams gives for a webhook, any other web address
                to post JSON to, or "mailtos://USER:PASSWORD@SERVER?from=SENDER&to=RECIPIENTS".
            link: The dashboard's address, as the readers of an alert reach it.

        Example:
            >>> alerts.add("pager", "https://example.org/hook", link="https://trial.example.org")
        """
        check_name(name, "A destination's name")
        address, now = address.strip(), datetime.now(UTC)
        service, link = channels.service_of(address), _origin(link)
        apart = {f"{name} ({to})": own for to, own in channels.by_recipient(address).items()}
        new = apart or {name: address}
        with alerts.editing(self._store.path) as file:
            known = file.of(self._info)
            if taken := sorted(known.keys() & new):
                raise SpecError(f'There is already a destination "{taken[0]}". Remove it first.')
            known |= {each: Destination(each, service, own, link, now) for each, own in new.items()}
        return list(new)

    def remove(self, name: str) -> None:
        """Removes a destination, and its address with it."""
        with alerts.editing(self._store.path) as file:
            del file.of(self._info)[self._named(file, name).name]

    def test(self, name: str) -> None:
        """Sends a test message to a destination, and raises `JitaiError` if it fails."""
        with alerts.editing(self._store.path) as file:
            to = self._named(file, name)
            _deliver(to, messages.test(self._info.name, to), datetime.now(UTC))
        if to.failure:
            raise Undelivered(f'The test did not reach "{name}". {to.failure.cause}')

    def notify(self, now: datetime | str | None = None, *, patient: bool = False) -> Destinations:
        """Runs the checks, and sends whatever is due. What fails stays due.

        Args:
            now: The moment to judge at. By default, the present.
            patient: Pass over a failing destination for as long as it had been failing when last
                tried, up to an hour. A wrong password that is tried often can lock an account.

        Example:
            >>> assert not alerts.notify().failing
        """
        if not self.destinations().destinations:
            return Destinations(())
        with alerts.editing(self._store.path) as file:
            study = self._store.study(self._info.name)
            health, zone = study.check(now), study.spec.design.time_zone
            moment = datetime.now(UTC) if now is None else read_moment(now, zone)
            sent = [
                (to.name, kind)
                for to in file.of(self._info).values()
                if not (patient and _resting(to.failure, moment))
                for kind in _send_due(study, health, to, moment)
            ]
        return Destinations(self.destinations().destinations, tuple(sent))

    def _named(self, file: alerts.AlertFile, name: str) -> Destination:
        if name not in (known := file.of(self._info)):
            raise SpecError(f'The study has no destination "{name}". {suggest(name, known)}')
        return known[name]


def _send_due(
    study: Study, health: Health, to: Destination, now: datetime
) -> list[Literal["alert", "digest"]]:
    sent: list[Literal["alert", "digest"]] = []
    found = messages.fingerprints(health, study.snapshot.pseudonym_key)
    for code, told in to.told.items():
        told.findings &= found.get(code, set())
    if codes := messages.untold(to.told, found, now):
        findings = [each for each in health.urgent if each.code in codes]
        if not _deliver(to, messages.alert(study.name, to, findings), now):
            return sent
        to.told |= {code: Told(now, found[code]) for code in codes}
        sent.append("alert")
    # A run that judged at a time still to come must not put the digests off until then.
    to.digested = min(to.digested, max(now, datetime.now(UTC)))
    due = messages.digest_due(to.digested, now, study.spec.design.time_zone)
    wanted = due and not study.snapshot.finished
    if wanted and _deliver(to, messages.digest(study.name, to, health), now):
        to.digested = now
        sent.append("digest")
    return sent


def _deliver(to: Destination, message: Notification, now: datetime) -> bool:
    try:
        channels.send(to.address, message)
    except Undelivered as error:
        to.failure = Failure(to.failure.since if to.failure else now, now, str(error))
        return False
    to.delivered, to.failure = now, None
    return True


def _resting(failure: Failure | None, now: datetime) -> bool:
    return failure is not None and now - failure.tried < min(
        failure.tried - failure.since, _LONGEST_PAUSE
    )


def _origin(link: str) -> str:
    """The dashboard's address and no more: a pasted one may hold a token or a participant."""
    with suppress(ValueError):
        parts = urlsplit(link.strip())
        if parts.scheme in ("http", "https") and parts.hostname:
            return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
    raise SpecError("The dashboard's address must begin with http:// or https://.")
