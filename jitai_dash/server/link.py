"""The secret link of a running dashboard."""

import re
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Thread

from jitai_dash.core.private import write_private


def address_of(host: str, port: int) -> str:
    """By number, since another account could listen on whatever else "localhost" resolves to."""
    host = {"localhost": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


@contextmanager
def published(store: Path, link: str, *, open_browser: bool) -> Iterator[None]:
    """Keeps the link in a private page that leads to it.

    The browser is given that page, because other accounts can read a command's arguments.
    """
    page = _page(store)
    text = f'<meta http-equiv="refresh" content="0;url={link}"><a href="{link}">jitai-dash</a>\n'
    write_private(page, text.encode(), overwrite=True)
    if open_browser:
        Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()
    try:
        yield
    finally:
        with suppress(FileNotFoundError):
            if page.read_text(encoding="utf-8") == text:  # else a later dashboard has taken over
                page.unlink()


def running_address(store: Path) -> str | None:
    """Where the dashboard on this store was last started, unless it has been stopped."""
    try:
        found = re.search(r"http://[^/]+", _page(store).read_text(encoding="utf-8"))
    except FileNotFoundError:
        return None
    return found[0] if found else None


def _page(store: Path) -> Path:
    return Path(f"{store.resolve()}.link.html")
