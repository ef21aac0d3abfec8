"""The frame around every page: navigation, the study picker, and watching for new data."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from importlib import import_module
from itertools import count

import streamlit as st

from jitai_dash.api.store import Store, StudyInfo
from jitai_dash.core.access import Access
from jitai_dash.core.errors import JitaiError
from jitai_dash.core.text import counted, natural_key
from jitai_dash.pages import analyses, widgets
from jitai_dash.pages.address import AddressError
from jitai_dash.pages.browser import Browser, Query
from jitai_dash.pages.session import LIVE_PAGES, CurrentAccess, Visit

PAGES = {
    "overview": ("Overview", "dashboard"),
    "health": ("Health", "monitor_heart"),
    "participants": ("Participants", "group"),
    "policy": ("Policy", "tune"),
    "effects": ("Effects", "query_stats"),
    "what_if": ("What if", "alt_route"),
    "simulate": ("Simulate", "science"),
    "data": ("Data", "database"),
    "reports": ("Reports", "description"),
    "blinded": ("Blinded view", "visibility_off"),
}
_FLOOD_REVISIONS = 3
_CLICK_SECONDS = 6
_HOME = "home"
_POLL_SECONDS = 1
_WORDMARK = (
    '<svg xmlns="http://www.w3.org/2000/svg" width="124" height="24" fill="#0D9488">'
    '<path d="M1 21v-7h4v7zm6 0V9h4v12zm6 0V3h4v18z"/><text x="24" y="19" font-size="19" '
    'font-family="sans-serif" font-weight="600" textLength="96">jitai-dash</text></svg>'
)
_STYLE = """<style>
[data-testid=stMainBlockContainer] { padding-inline: clamp(1rem, 3vw, 5rem); }
[data-testid=stMetricLabel] *, [data-testid=stMetricValue] * { white-space: normal; }
[data-testid=stHorizontalBlock] > :has(> * > [data-testid=stCaptionContainer]) {
  min-width: min(20rem, 100%); }
.st-key-navigation { gap: 0.55rem; margin-bottom: 0.5rem; }
div:has(> .st-key-notices):not(:has([data-testid=stElementContainer])) { display: none; }
.st-key-confirmation { position: fixed; z-index: 1000100; right: 1.5rem; bottom: 1.5rem;
  width: min(30rem, 60vw); border-radius: 0.5rem; background: Canvas; pointer-events: none; }
div:has(> .st-key-script) { display: none; }
</style>"""
# Streamlit draws a popover at the end of the document, where Tab would close it before arriving.
_TAB_INTO_POPOVERS = """<script>
document.onkeydown = (event) => {
  const open = event.target.matches("[data-testid=stPopoverButton][aria-expanded=true]");
  if (open && event.key === "Tab" && !event.shiftKey) {
    const first = "[data-testid=stPopoverBody] :is(input, textarea, button, a)";
    document.querySelector(first)?.focus();
    event.preventDefault();
  }
};
</script>"""


def run(store: Store, current_access: CurrentAccess) -> None:
    """Draws the page that the address asks for, as far as the visitor may see it."""
    st.set_page_config(page_icon="📈", layout="wide", initial_sidebar_state=240)
    st.logo(_WORDMARK)
    routes = {name: _route(name) for name in (_HOME, *PAGES)}
    opened = st.navigation(list(routes.values()), position="hidden")
    with widgets.panel():
        access = current_access()
        if access is None:
            st.session_state.clear()
            st.title("Your access has ended")
            st.write("Your token was revoked. Ask whoever runs this dashboard for a new one.")
            return
        browser, path = Browser.current(), opened.url_path or _HOME
        browser.arrive(path)
        if browser.page != path:
            st.switch_page(routes[browser.page], query_params=browser.query)
        st.html(_STYLE)
        st.container(key="script").html(_TAB_INTO_POPOVERS, unsafe_allow_javascript=True)
        # A click is answered from the snapshot in hand; `_watch` fetches the next one.
        age, browser.edited = 0 if browser.edited else _CLICK_SECONDS, False
        studies = open_to(access, store.snapshots.studies(age))
        _draw(store, current_access, browser, studies, routes)


def _route(name: str) -> st.Page:
    title = PAGES[name][0] if name in PAGES else "jitai-dash"
    return st.Page(lambda: None, title=title, url_path=name, default=name == _HOME)


def _draw(
    store: Store,
    access: CurrentAccess,
    browser: Browser,
    studies: dict[str, StudyInfo],
    routes: dict[str, st.Page],
) -> None:
    asked = browser.query.get("study", [""])[-1]
    info = studies.get(asked) or next(iter(studies.values()), None)
    browser.open(info.id if info else "")
    pages: dict[str, st.Page] = {}
    visit = Visit(store, access, info, pages)
    offered = _offered(visit)
    page = browser.page if browser.page in offered else offered[0]
    pages |= {name: routes[browser.page if name == page else name] for name in offered}
    held = browser.query.get("revision", [""])[-1] if page not in LIVE_PAGES else ""
    if info and held.isdecimal() and 1 <= int(held) <= info.revision:
        visit.revision = int(held)
    browser.revision = visit.revision or (info.revision if info else 0)
    acted, browser.acted = browser.acted, False
    if acted and "seen" in browser.query:  # or a reload would call their own change news
        browser.move(browser.page, browser.query)
        browser.made_at = None
        browser.show_address()
    if info and not asked:
        browser.move(browser.page, visit.address(page) | browser.query)
        browser.show_address()
    with st.sidebar:
        with st.container():
            _sidebar(visit, browser, studies, page, pages)
        _watch(store, visit, browser, studies)
    with st.container(key="notices"):
        _notices(visit, browser)
    with st.container(key=f"page {page}"), widgets.panel():
        if asked and asked not in studies:
            raise AddressError(f'There is no study "{asked}" that you can open.', *browser.query)
        if info and held and not visit.revision:
            raise AddressError(
                f'This study has no revision "{held}". Its newest is {info.revision:,}.', "revision"
            )
        import_module(f"{__package__}.{page}").show(visit)
        analyses.show(visit, page)
    with st.container(key="confirmation"):
        if browser.confirmation:
            st.success(widgets.escape(browser.confirmation), icon=":material/check_circle:")
    browser.finish()


def open_to(access: Access, listed: dict[str, StudyInfo]) -> dict[str, StudyInfo]:
    """The studies that a visitor may open: real ones first, the one last changed at their head."""
    studies = sorted(
        listed.values(),
        key=lambda info: (info.demo, info.simulated, 0 if info.demo else -info.changed.timestamp()),
    )
    return {info.name: info for info in studies if access.can_open(info.name, demo=info.demo)}


def _offered(visit: Visit) -> list[str]:
    """The pages that a visitor may open. The first stands in for any other."""
    if visit.name is None:
        return ["data", "simulate"]
    if visit.blinded:
        return ["blinded", "data"] if visit.can_edit else ["blinded"]
    return [page for page in PAGES if page != "blinded"]


def _sidebar(
    visit: Visit,
    browser: Browser,
    studies: dict[str, StudyInfo],
    page: str,
    pages: dict[str, st.Page],
) -> None:
    with st.container(key="navigation"):
        for name, route in pages.items():
            title, icon = PAGES[name]
            query = visit.address(name)
            st.page_link(route, label=title, icon=f":material/{icon}:", query_params=query)
    if visit.name is None:
        return
    info, names = visit.info, sorted(studies, key=natural_key)

    def switch(_: Query, name: str) -> Query:
        browser.revision = studies[name].revision
        return {"study": [name], "seen": []}

    def follow(query: Query, on: bool) -> Query:
        kept = {name: texts for name, texts in query.items() if name not in ("revision", "seen")}
        browser.revision = info.revision if on else browser.revision
        return kept | {"seen" if on else "revision": [str(browser.revision)]}

    control = browser.control("study", info.name, switch)
    st.selectbox(
        "Study",
        names,
        names.index(info.name),
        key=control.key,
        icon=":material/folder_open:",
        label_visibility="collapsed",
    )
    if info.title != info.name:
        st.text(info.title)
    rows = counted(info.rows, "row")
    st.caption(
        f"Revision {visit.revision:,} of {info.revision:,}"
        if visit.revision
        else f"{rows}, revision {info.revision:,}",
        help="Every load or edit makes a new revision. Reports say which one they used.",
    )
    if not visit.can_edit:
        st.badge("Read-only", icon=":material/lock:", color="gray")
    if page not in LIVE_PAGES:
        control = browser.control("follow", not visit.revision, follow)
        about = "Turn it off to hold the study as it is now, also for anyone you send the address."
        st.toggle("Follow new data", control.first, key=control.key, help=about)


def _notices(visit: Visit, browser: Browser) -> None:
    if visit.access.role == "guest":
        st.info(
            "You can only explore the demos, read-only. For your own studies, open the secret link "
            "printed in the terminal where the dashboard was started.",
            icon=":material/key:",
        )
    if visit.name is None:
        return
    newest, made_at = visit.info.revision, browser.made_at
    if visit.info.simulated:
        st.badge(
            "The open study is simulated",
            icon=":material/science:",
            color="violet",
            help="It holds no real people. Upload your own trial's log on the Data page.",
        )
    if visit.revision and visit.revision < newest:
        said = f"This is the study as it stood at revision {visit.revision:,}, of {newest:,}."
        _offer(browser, said, "Show the newest", {"seen": [str(newest)]})
    elif made_at and made_at < newest and not visit.revision and browser.page not in LIVE_PAGES:
        said = (
            f"The study has changed since this address was made, at revision {made_at:,}. "
            f"These are the numbers of revision {newest:,}."
        )
        _offer(browser, said, f"Show revision {made_at:,}", {"revision": [str(made_at)]})


def _offer(browser: Browser, said: str, label: str, at: Query) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.info(said, icon=":material/history:")
        if st.button(label):
            kept = {k: v for k, v in browser.query.items() if k not in ("revision", "seen")}
            browser.made_at, browser.revision = None, int(*at.get("seen", ["0"]))
            browser.move(browser.page, kept | at)
            st.rerun()


def _watch(store: Store, visit: Visit, browser: Browser, shown: dict[str, StudyInfo]) -> None:
    """Redraws the page when the store changes. The browser keeps the time."""
    info, access, heard = shown.get(visit.name or ""), visit.access, browser.listener()
    confirmation = browser.confirmation

    def poll() -> None:
        heard()
        try:
            following = None if visit.revision else visit.name
            studies = open_to(access, store.snapshots.studies(_pace(store, info), following))
        except JitaiError:
            return  # the store is busy or out of reach; the next poll tries again
        now = studies.get(info.name) if info else None
        withheld = info and not (now and (now.id, now.blinded) == (info.id, info.blinded))
        changed = not visit.revision and (now != info or studies.keys() != shown.keys())
        if withheld or changed or browser.outdated or confirmation != browser.confirmation:
            st.rerun()

    live = info and datetime.now(UTC) - info.changed < timedelta(minutes=1)
    _every(_POLL_SECONDS / 2 if live else _POLL_SECONDS, poll)


def _pace(store: Store, shown: StudyInfo | None) -> float:
    """The least seconds between redraws, which under a flood of posts would halve their rate."""
    now = store.snapshots.current().get(shown.name) if shown else None
    flooded = shown and now and now.revision - shown.revision > _FLOOD_REVISIONS
    return 3 if flooded else 1


def _every(seconds: float, act: Callable[[], None]) -> None:
    runs = count()

    @st.fragment(run_every=seconds)
    def tick() -> None:
        if next(runs):  # the first run is part of drawing the page
            act()

    tick()
