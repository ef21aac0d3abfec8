"""The pages, the guard and the feed, put together for one store."""

import ctypes
import gc
import logging
import platform
import socket
import sys
import tomllib
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager
from functools import cache
from importlib.resources import files
from pathlib import Path
from threading import Timer
from typing import Any
from urllib.parse import urlsplit

import streamlit as st
import uvicorn
from starlette.middleware import Middleware
from streamlit import config

from jitai_dash.api.store import Store
from jitai_dash.core.errors import JitaiError
from jitai_dash.ingest.limits import FILE_BYTES
from jitai_dash.learner.kernels.running import prepare
from jitai_dash.pages import downloads
from jitai_dash.server.alerting import alerting
from jitai_dash.server.feed import Feed
from jitai_dash.server.gate import Gate, is_loopback
from jitai_dash.server.guard import KEY_HEADER, Guard
from jitai_dash.server.link import address_of, published


class Dashboard:
    def __init__(self, path: Path, host: str, port: int, *, open_browser: bool) -> None:
        _configure_streamlit()
        _reuse_memory()
        self._path = path
        self._address = address_of(host, port)
        self._open_browser = open_browser
        store = Store(path)
        if not store.studies():
            from jitai_dash.api.simulation import add_demos

            add_demos(store)
        self._store = store
        self._gate = Gate(store)
        self.middleware = [Middleware(Guard, gate=self._gate, feed=Feed(store, self._gate).app)]

    @classmethod
    def under_streamlit_run(cls, path: Path) -> "Dashboard":
        host, port = config.get_option("server.address"), config.get_option("server.port")
        if not host:
            sys.exit(
                "Streamlit would listen on every address. Add --server.address 127.0.0.1, or keep "
                "the .streamlit folder beside app.py."
            )
        try:
            return cls(path, host, port, open_browser=not config.get_option("server.headless"))
        except JitaiError as error:
            sys.exit(str(error))

    def page(self) -> None:
        from jitai_dash.pages import main

        key = str(st.user.get("key"))
        with downloads.renewed():
            main.run(self._store, lambda: self._gate.access(key))
        _warm_learner()

    @asynccontextmanager
    async def lifespan(self, _: st.App) -> AsyncIterator[None]:
        # A commit gives up the interpreter's lock hundreds of times, and by default waits 5 ms to
        # get it back from a page that is being drawn.
        sys.setswitchinterval(0.0005)
        local = is_loopback(urlsplit(self._address).hostname or "")
        link = f"{self._address}/?token={self._gate.secret}" if local else f"{self._address}/"
        with published(self._path, link, open_browser=self._open_browser):
            advice = (
                "Keep the link to yourself: it gives full access from this machine."
                if local
                else "Visitors need a token: see `jitai-dash token --help`."
            )
            print(f"The dashboard is at\n\n    {link}\n\n{advice} Ctrl-C stops it.", flush=True)
            from jitai_dash.server.warming import warm  # late, so that the link comes first

            warm(self._store)
            gc.freeze()  # later collections then skip the libraries' own objects
            with alerting(self._store):
                yield


@cache
def _warm_learner() -> None:
    """Compiling takes seconds, so it is done while the first page is being read."""
    Timer(1, prepare).start()


def serve(path: Path, host: str, port: int, *, open_browser: bool) -> None:
    with _listening(host, port) as listener:
        dashboard = Dashboard(path, host, listener.getsockname()[1], open_browser=open_browser)
        app = st.App(dashboard.page, middleware=dashboard.middleware, lifespan=dashboard.lifespan)
        settings = uvicorn.Config(
            app,
            log_level=logging.WARNING,  # the access log would hold the secret link
            ws_per_message_deflate=False,
            timeout_graceful_shutdown=5,
        )
        uvicorn.Server(settings).run([listener])


def _listening(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except OSError as error:
        cause = (error.strerror or "").partition(" (")[0]
        raise JitaiError(
            f"Cannot listen on port {port} of {host}: {cause}. If a dashboard is running there, "
            "use its link; otherwise choose another --port or --host."
        ) from None


def _reuse_memory() -> None:
    """Has glibc keep freed arrays for the next ones. Fresh pages are slow to get."""
    if platform.libc_ver()[0] == "glibc":
        arenas, mapped_above, trimmed_above = -8, -3, -1
        for setting, value in {arenas: 1, mapped_above: 2**25, trimmed_above: 2**29}.items():
            ctypes.CDLL(None).mallopt(setting, value)


def _configure_streamlit() -> None:
    settings = tomllib.loads(files(__package__).joinpath("streamlit.toml").read_text("utf-8"))
    for name, value in _flattened(settings):
        config.set_option(name, value)
    config.set_option("server.maxUploadSize", FILE_BYTES // 2**20)
    # This also stops one visitor from resuming another's session.
    config.set_option("server.trustedUserHeaders", {KEY_HEADER: "key"})


def _flattened(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
