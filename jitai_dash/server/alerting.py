"""Sends alerts for as long as the dashboard runs, whether or not anyone has a page open."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

from jitai_dash.api.alerts import Alerts
from jitai_dash.api.store import Store

SECONDS = 30.0


@contextmanager
def alerting(store: Store, seconds: float = SECONDS) -> Iterator[None]:
    stop = Event()

    def watch() -> None:
        while True:
            with _logged("the store"):
                for study in store.studies():
                    with _logged(study.name):
                        Alerts(store, study.name).notify(patient=True)
            if stop.wait(seconds):
                return

    thread = Thread(target=watch, name="alerts", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(5)  # so that a message on its way is put on record


@contextmanager
def _logged(subject: str) -> Iterator[None]:
    """No fault in one study or one round may end the watch over the others."""
    try:
        yield
    except Exception as error:
        logging.getLogger(__name__).warning("No alerts for %s this time: %s", subject, error)
