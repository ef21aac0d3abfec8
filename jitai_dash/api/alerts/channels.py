"""E-mail, Slack, Teams and webhooks, through Apprise."""

from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

from jitai_dash.core.errors import JitaiError, SpecError

if TYPE_CHECKING:
    from apprise import NotifyBase

Security: TypeAlias = Literal["starttls", "ssl", "insecure"]

SERVICES = {
    "NotifyEmail": "E-mail",
    "NotifySlack": "Slack",
    "NotifyWorkflows": "Teams",
    "NotifyJSON": "Webhook",
}


class Notification(NamedTuple):
    title: str
    body: str
    urgent: bool = False


class Undelivered(JitaiError):
    """A destination could not be reached, or refused a message."""


def email_address(
    server: str, port: int, security: Security, user: str, password: str, sender: str, to: str
) -> str:
    """The address of an e-mail destination, from the settings that a mail program asks for."""
    login = f"{quote(user, safe='')}:{quote(password, safe='')}@" if user else ""
    query = {"smtp": server, "mode": security, "from": sender, "to": to}
    return f"mailto://{login}{server}:{port}?{urlencode(query, quote_via=quote)}"


def service_of(address: str) -> str:
    """Which of `SERVICES` an address is for. Refuses any other, without repeating it."""
    return SERVICES[type(_channel(address)).__name__]


def by_recipient(address: str) -> dict[str, str]:
    """An address for each recipient of an e-mail to several; otherwise, nothing.

    Apart, a dead mailbox neither holds up the others' messages nor has them sent again.
    """
    from apprise.plugins.email import NotifyEmail

    if not isinstance(mail := _channel(address), NotifyEmail):
        return {}
    if mail.invalid_targets:
        raise SpecError(f'"{mail.invalid_targets[0]}" is not an e-mail address. Correct it.')
    everyone, addresses = [*(to for _, to in mail.targets), *mail.cc, *mail.bcc], {}
    for to in everyone:
        mail.targets, mail.cc, mail.bcc = [(False, to)], set(), set()
        addresses[to] = mail.url()  # type: ignore[no-untyped-call]
    return addresses if len(everyone) > 1 else {}


def send(address: str, message: Notification) -> None:
    from apprise import Apprise

    kind = "warning" if message.urgent else "info"
    sender = Apprise(_channel(address))
    result = sender.notify(message.body, message.title, kind, body_format="text")
    if not result:
        # Apprise's warnings name a host or a status; only its debugging lines hold the address.
        said = (each.message for each in result.logs() if each.level in ("WARNING", "ERROR"))
        cause = next(said, "It did not answer in time").rstrip(".")
        settings = "port, encryption and password" if address.startswith("mailto") else "address"
        raise Undelivered(f"{cause}. If that lasts, check its {settings}.")


def _channel(address: str) -> "NotifyBase":
    from apprise import Apprise, AppriseAsset

    # With no images to fetch and no redirects, only the destination hears of a message.
    asset = AppriseAsset(
        app_id="jitai-dash",
        app_desc="jitai-dash",
        app_url="",
        image_url_mask="",
        image_url_logo="",
        http_redirects=False,
    )
    channel = Apprise.instantiate(address, asset) or Apprise.instantiate(_webhook(address), asset)
    if channel is None or type(channel).__name__ not in SERVICES:
        raise SpecError(
            "That address is not one for e-mail, Slack, Teams or a webhook. Give a whole address "
            "that begins with https://, or a mail server with a sender and a recipient."
        )
    return channel


def _webhook(address: str) -> str:
    """A web address as Apprise spells a post of JSON to it."""
    try:
        parts = urlsplit(address)
    except ValueError:
        return ""
    scheme = {"http": "json", "https": "jsons"}.get(parts.scheme, "")
    query = urlencode([(f"-{k}", v) for k, v in parse_qsl(parts.query, True)], quote_via=quote)
    return parts._replace(scheme=scheme, query=query).geturl()
