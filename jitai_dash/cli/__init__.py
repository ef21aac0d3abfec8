"""The command line: parse, call, print.

Commands import the library inside their bodies, or reach it through `jitai_dash`, whose names load
on first use, so that `--help` stays quick.
"""

import atexit
import gc
import io
import os
import sys

import typer

from jitai_dash.cli import alerts, data, effects, health, policy, report, serve, simulation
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
for group in (serve, data, effects, policy, health, alerts, simulation, report):
    app.add_typer(group.commands)


def main() -> None:
    # Long work has threads of its own, and those of BLAS would only spin beside them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for stream in (sys.stdout, sys.stderr):  # Windows would write a redirected one as cp1252
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    if len(sys.argv) == 1 or (sys.argv[1].startswith("-") and sys.argv[1] != "--help"):
        sys.argv.insert(1, "serve")
    atexit.register(gc.freeze)  # a last collection would walk every library's objects for nothing
    try:
        app(prog_name="jitai-dash")  # given no arguments, Typer expands wildcards on Windows
    except JitaiError as error:
        from jitai_dash.cli.output import notice

        notice(str(error))
        sys.exit(1)
