"""The command line: parse, call, print.

Commands import the library inside their bodies, so that `--help` stays quick.
"""

import io
import sys

import typer

from jitai_dash.cli import data, effects, health, policy, report, serve, simulation
from jitai_dash.cli.analyses import Commands
from jitai_dash.core.errors import JitaiError

app = typer.Typer(
    cls=Commands,
    help="Monitor and analyse an adaptive mobile-health trial. With no command, opens the "
    "dashboard.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for group in (serve, data, effects, policy, health, simulation, report):
    app.add_typer(group.commands)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # Cron's locale may have no θ.
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = sys.argv[1:]
    if not arguments or (arguments[0].startswith("-") and arguments[0] != "--help"):
        arguments = ["serve", *arguments]
    try:
        app(arguments, prog_name="jitai-dash")
    except JitaiError as error:
        from jitai_dash.cli.output import notice

        notice(str(error))
        sys.exit(1)
