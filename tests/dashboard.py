"""Driving the dashboard in tests: a page with AppTest, or the real server."""

import json
import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from threading import Event
from urllib.parse import quote, urlsplit

from streamlit.testing.v1 import AppTest
from streamlit.util import calc_hash

from jitai_dash.api.store import Store
from jitai_dash.core.access import Access

SERVE = (sys.executable, "-m", "jitai_dash", "--port", "0", "--no-browser")
ROLES = {
    "editor": Access("editor", holder="the test"),
    "viewer": Access("viewer"),
    "blinded": Access("viewer", blinded=True),
    "guest": Access("guest"),
}


def _script(store, access):
    from jitai_dash.pages.main import run

    store.snapshots.studies(0)  # sees a change at once, so that no test has to wait
    run(store, access)


def open_page(store, page, study=None, role="editor", **query):
    """The page after its first run. `role` may also be a function that gives an Access."""
    store = store if isinstance(store, Store) else Store(store)
    access = role if callable(role) else lambda: ROLES[role]
    app = AppTest.from_function(_script, args=(store, access), default_timeout=120)
    app.query_params.update(query if study is None else {"study": study, **query})
    return switch(app, page)


def switch(app, page):
    """AppTest's own switch_page knows only pages that are files."""
    app._page_hash = calc_hash(page)
    return app.run()


def control(app, label):
    """The one widget with this label. Keys are not stable, so tests go by what readers see."""
    (found,) = [
        each for each in app if getattr(each, "label", None) == label and hasattr(each, "id")
    ]
    return found


def open_tab(app, title):
    """Clicks a tab, which AppTest itself cannot."""
    controls = app.session_state["browser"].controls.values()
    (bar,) = [each for each in controls if isinstance(each.shape, tuple) and title in each.shape]
    app.session_state[bar.key] = title
    return app.run()


def reopen(app, store, page, role="editor"):
    """The same address in a new browser, as after a reload or for a second reader."""
    return open_page(store, page, role=role, **app.query_params)


def shown(app):
    """All that the page says: its text, metrics and tables."""
    kinds = ("title", "subheader", "markdown", "caption", "info", "warning", "error", "success")
    texts = [each.value for kind in kinds for each in getattr(app.main, kind)]
    texts += [f"{each.label} {each.value}" for each in app.main.metric]
    texts += [each.value.to_csv().replace("\\", "") for each in app.main.table]
    return "\n".join([*texts, *(each.value.to_csv() for each in app.main.dataframe)])


@dataclass
class Server:
    process: subprocess.Popen
    link: str

    @property
    def url(self):
        return self.link.partition("/?")[0]

    @property
    def secret(self):
        return self.link.partition("token=")[2]

    def request(self, method, path, token="", body="", **headers):
        with closing(HTTPConnection(urlsplit(self.link).netloc, timeout=120)) as connection:
            headers["Authorization"] = f"Bearer {token}"
            connection.request(method, path, body.encode(), headers)
            response = connection.getresponse()
            return response.status, response.read()

    def post(self, study, body, token):
        status, answer = self.request("POST", f"/api/studies/{quote(study)}/decisions", token, body)
        return status, json.loads(answer)


@contextmanager
def feeding(store, study, rows, size=1, seconds=0.5):
    """Posts a data frame's rows, a few at a time, for as long as the block lasts."""
    stop, store = Event(), Store(store)

    def feed():
        for start in range(0, len(rows), size):
            if stop.wait(seconds):
                return
            store.feed(study, rows[start : start + size].to_csv(index=False).encode())

    with ThreadPoolExecutor(1) as pool:
        fed = pool.submit(feed)
        try:
            yield
        finally:
            stop.set()
        fed.result()


@contextmanager
def serving(store, command=SERVE, **environment):
    """The dashboard in a process of its own, on a free port of loopback."""
    store = Path(store)
    process = subprocess.Popen(
        command,
        cwd=store.parent,
        env={**os.environ, "JITAI_DASH_STORE": str(store), **environment},
        stdout=subprocess.PIPE,
        text=True,
    )
    try:
        links = (re.search(r"http://\S+token=\w+", line) for line in process.stdout)
        found = next(filter(None, links), None)
        assert found, "The dashboard stopped before it printed its link."
        yield Server(process, found[0])
    finally:
        process.send_signal(signal.SIGTERM)
        try:
            process.wait(15)
        finally:
            process.kill()
            process.stdout.close()
