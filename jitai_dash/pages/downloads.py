"""Files that a page offers. Each is made when its link is followed, for its own visitor alone."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from weakref import WeakValueDictionary

import streamlit as st

PREFIX = "/download/"
_OFFERS = "offered downloads"


@dataclass
class Offer:
    address: str
    visitor: str
    file_name: str
    make: Callable[[], bytes | str]
    on_screen: bool = True


_by_address: WeakValueDictionary[str, Offer] = WeakValueDictionary()
"""Only its session keeps an offer alive, and with it the snapshot that it is made from."""


def offer(make: Callable[[], bytes | str], file_name: str, key: str = "") -> str:
    """Gives the address at which this visitor can fetch a file while it is on their page.

    Args:
        make: Gives the content. It runs on another thread, so it cannot use Streamlit.
        file_name: What the browser saves it as.
        key: Unique on the page. By default, the file's name.
    """
    offers: dict[str, Offer] = st.session_state.setdefault(_OFFERS, {})
    earlier = offers.get(key or file_name)
    address = earlier.address if earlier else PREFIX + secrets.token_urlsafe(18)
    made = Offer(address, str(st.user.get("key")), file_name, make)
    offers[key or file_name] = _by_address[address] = made
    return address


def offered(address: str) -> Offer | None:
    return _by_address.get(address)


@contextmanager
def renewed() -> Iterator[None]:
    """Surrounds a whole run of a page, and ends the offers that the run does not make again."""
    offers: dict[str, Offer] = st.session_state.get(_OFFERS, {})
    for each in offers.values():
        each.on_screen = False
    yield
    for key in [key for key, each in offers.items() if not each.on_screen]:
        del offers[key]
