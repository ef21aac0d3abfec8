"""The `alerts` commands: where a study's alerts go."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from jitai_dash.cli.options import DEFAULT_STORE, AsJson, StorePath, StudyName
from jitai_dash.cli.output import answer, notice, show
from jitai_dash.core.errors import JitaiError

if TYPE_CHECKING:
    from jitai_dash.api.alerts import Alerts
    from jitai_dash.api.store import Store

commands = typer.Typer()
alerts = typer.Typer(help="Add, test, list and remove the places that a study's alerts go to.")
commands.add_typer(alerts, name="alerts")

Called = Annotated[str, typer.Argument(metavar="NAME", help="What the destination is called.")]


def _of(store: Path, study: str) -> "Alerts":
    from jitai_dash.api.alerts import Alerts
    from jitai_dash.api.store import Store

    return Alerts(Store(store), study)


@alerts.command()
def add(
    study: StudyName,
    name: Called,
    link: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="The dashboard's, as an alert's readers reach it."),
    ] = None,
    store: StorePath = DEFAULT_STORE,
    as_json: AsJson = False,
) -> None:
    """Add a destination. Its address is a secret, so it is asked for or read from standard input.

    It is the address that Slack or Teams gives for a webhook, any other web address to post JSON
    to, or mailtos://USER:PASSWORD@SERVER?from=SENDER&to=RECIPIENTS.
    """
    from jitai_dash.api.alerts import DEFAULT_LINK
    from jitai_dash.server.link import running_address

    own = _of(store, study)
    address = typer.prompt("Address", hide_input=True) if sys.stdin.isatty() else sys.stdin.read()
    added = own.add(name, address, link=link or running_address(store) or DEFAULT_LINK)
    answer(as_json, {"added": added}, f"Added {', '.join(added)}. Try `jitai-dash alerts test`.")


@alerts.command("list")
def list_destinations(
    study: StudyName, store: StorePath = DEFAULT_STORE, as_json: AsJson = False
) -> None:
    """List the destinations, and say which are failing."""
    from jitai_dash.views.alerts import destinations

    listed = _of(store, study).destinations()
    show(None, listed.to_dict(), destinations(listed), as_json)


@alerts.command("test")
def send_test(
    study: StudyName, name: Called, store: StorePath = DEFAULT_STORE, as_json: AsJson = False
) -> None:
    """Send a test message to a destination."""
    _of(store, study).test(name)
    answer(as_json, {"tested": name}, f'Sent a test to "{name}".')


@alerts.command()
def remove(
    study: StudyName, name: Called, store: StorePath = DEFAULT_STORE, as_json: AsJson = False
) -> None:
    """Remove a destination, and erase its address."""
    _of(store, study).remove(name)
    answer(as_json, {"removed": name}, f'Removed "{name}".')


def send_due(store: "Store", study: str, now: str | None) -> None:
    """What `check --notify` adds. It fails if a message is still undelivered."""
    from jitai_dash.api.alerts import Alerts
    from jitai_dash.views.alerts import failures, outcome

    result = Alerts(store, study).notify(now)
    notice(outcome(result))
    if result.failing:
        raise JitaiError("\n".join(each.text for each in failures(result)))
