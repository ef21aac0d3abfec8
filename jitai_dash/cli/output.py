"""Results go to standard output, as a table or as JSON; everything else to standard error."""

import json
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jitai_dash.core.work import Progress
    from jitai_dash.study import Study
    from jitai_dash.views.blocks import Block


def say(text: str = "") -> None:
    from jitai_dash.views.terminal import inert

    print(inert(text))


def notice(text: str) -> None:
    from jitai_dash.views.terminal import inert

    print(inert(text), file=sys.stderr)


def draw(blocks: "Iterable[Block]") -> None:
    """Prints a view's words and tables."""
    from jitai_dash.views.terminal import UNBOUNDED, as_text

    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else UNBOUNDED
    if text := as_text(blocks, width):
        print(text)


def show(
    study: "Study | None", content: Mapping[str, Any], blocks: "Iterable[Block]", as_json: bool
) -> None:
    """Answers a command: with `content` and the revision as JSON, or with a title and blocks."""
    if as_json:
        print_json({**content, "revision": study.revision} if study else content)
        return
    if study:
        say(f"{study.title}{' (simulated)' * study.simulated}\n")
    draw(blocks)


def print_json(content: Mapping[str, Any]) -> None:
    from jitai_dash.core.results import plain

    print(json.dumps(plain(content), indent=2, allow_nan=False))


def answer(
    as_json: bool, content: Mapping[str, Any], text: str, rows: Sequence[Mapping[str, Any]] = ()
) -> None:
    """Answers a command that has no view: with a sentence and rows, or with `content` as JSON."""
    from jitai_dash.views.blocks import Table, Text

    show(None, content, [Text(text), Table("rows", "", [dict(row) for row in rows])], as_json)


def done(study: str, revision: int, sentence: str, as_json: bool) -> None:
    told = f'{sentence} "{study}" is at revision {revision}.'
    answer(as_json, {"study": study, "revision": revision}, told)


@contextmanager
def progress_bar(label: str) -> "Iterator[Progress]":
    """Shown on a terminal only. Ctrl-C cancels the job."""
    from rich.console import Console
    from rich.progress import Progress as Bar

    with Bar(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
