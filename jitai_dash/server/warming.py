"""Work that the first visitor would wait for, done while the browser starts."""

from contextlib import suppress
from importlib import import_module
from threading import Thread

from jitai_dash.api.store import Store
from jitai_dash.charts.theme import to_spec
from jitai_dash.core.access import Access
from jitai_dash.core.errors import JitaiError
from jitai_dash.pages.main import open_to
from jitai_dash.views.blocks import Figure
from jitai_dash.views.effects import so_far


def warm(store: Store) -> None:
    """Starts on the Overview of the study that the link opens. The study remembers the results."""
    import_module("jitai_dash.pages.overview")
    Thread(target=_overview, args=[store], name="warming", daemon=True).start()


def _overview(store: Store) -> None:
    with suppress(JitaiError, StopIteration):  # the page will say why
        listed = open_to(Access("editor"), store.snapshots.studies(0))
        study = store.snapshots.study(next(iter(listed.values())))
        study.check()
        for block in so_far(study):
            if isinstance(block, Figure):
                to_spec(block.chart())
