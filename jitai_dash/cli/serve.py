"""Running the dashboard, and letting others in."""

from contextlib import suppress
from typing import Annotated, Literal

import typer

import jitai_dash
from jitai_dash.cli.options import DEFAULT_STORE, AsJson, StorePath
from jitai_dash.cli.output import answer, notice

commands = typer.Typer()
token = typer.Typer(help="Create, list and revoke tokens for visitors and for the live feed.")
commands.add_typer(token, name="token")

TokenName = Annotated[str, typer.Argument(metavar="NAME", help="Who or what the token is for.")]


@commands.command()
def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8501,
    host: Annotated[
        str, typer.Option(help="The address to listen on. Other machines need a token.")
    ] = "127.0.0.1",
    browser: Annotated[bool, typer.Option(help="Open the dashboard in a browser.")] = True,
    store: StorePath = DEFAULT_STORE,
) -> None:
    """Run the dashboard. An empty store gets the demo studies."""
    from jitai_dash.server import dashboard

    with suppress(KeyboardInterrupt):
        dashboard.serve(store, host, port, open_browser=browser)


@token.command()
def create(
    name: TokenName,
    role: Annotated[
        Literal["editor", "viewer", "feed"],
        typer.Option(help="An editor reads and writes, a viewer reads, and a feed only posts."),
    ] = "viewer",
    study: Annotated[str | None, typer.Option(help="Limit a viewer or feed to one study.")] = None,
    blinded: Annotated[
        bool, typer.Option("--blinded", help="Limit a viewer to the blinded view.")
    ] = False,
    store: StorePath = DEFAULT_STORE,
    as_json: AsJson = False,
) -> None:
    """Make a token and print it. Only its hash is kept."""
    secret = jitai_dash.Store(store).create_token(name, role, study=study, blinded=blinded)
    made = {"name": name, "role": role, "study": study, "blinded": blinded, "token": secret}
    answer(as_json, made, secret)
    use = (
        'Send it in the header "Authorization: Bearer TOKEN".'
        if role == "feed"
        else "Its holder adds /?token=TOKEN to the dashboard's address."
    )
    if not as_json:
        notice(f"Copy this token now: it cannot be shown again. {use}")


@token.command("list")
def list_tokens(store: StorePath = DEFAULT_STORE, as_json: AsJson = False) -> None:
    """List the tokens, revoked ones too."""
    rows = [
        {
            "name": token.label,
            "role": token.role,
            "study": token.study,
            "blinded": token.blinded,
            "made": token.made,
            "revoked": token.revoked,
        }
        for token in jitai_dash.Store(store).tokens()
    ]
    answer(as_json, {"tokens": rows}, "", rows)
    if not (rows or as_json):
        notice("There are no tokens. Make one with `jitai-dash token create NAME`.")


@token.command()
def revoke(name: TokenName, store: StorePath = DEFAULT_STORE, as_json: AsJson = False) -> None:
    """End a token's access at once, on open pages too."""
    jitai_dash.Store(store).revoke_token(name)
    answer(as_json, {"revoked": name}, f'Revoked "{name}".')
