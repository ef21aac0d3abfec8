"""Every page and every control on it, in Chromium, from the click to the drawn chart."""

import re
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median

import psutil
from playwright.sync_api import Browser, Locator, Page

from benchmarks.logs import Shape
from benchmarks.measure import Row, shown
from tests.browser.support import MARKS, chromium, new_page, settle
from tests.dashboard import Server, serving

PAGES = (
    "Health",
    "Participants",
    "Policy",
    "Effects",
    "What if",
    "Simulate",
    "Data",
    "Reports",
    "Overview",
)
CROWD = 10
_LONG_WORK = re.compile("Find the|Try nine|Run both|Simulate the|Follow the|Work out|Count the")

# A table draws on a canvas, and only later fills that with unseen cells for screen readers.
_WATCH = """
window.clock = {acted: 0, answered: 0, drawn: 0};
for (const event of ['pointerup', 'keydown'])
    addEventListener(event, () => clock.acted = performance.now(), true);
new MutationObserver(changes => {
    const seen = '[data-testid=stMain] :not(canvas, canvas *)';
    if (!changes.some(change => change.target.matches?.(seen))) return;
    clock.drawn = performance.now();
    if (clock.answered < clock.acted) clock.answered = clock.drawn;
}).observe(document, {childList: true, subtree: true});
"""
_QUIET = "performance.now() - Math.max(clock.acted, clock.drawn) > 500"
_CONTROLS = ":is([role=combobox], [type=range]):enabled:visible"
_IN_TAB = "[role=tabpanel] *"
_FAULT = "[data-testid=stException]"


def _timed(page: Page, act: Callable[[], object]) -> float:
    """From the last press to the last change that it causes on the page."""
    act()
    while True:
        settle(page)
        if page.evaluate(_QUIET):
            break
    if page.locator(_FAULT).count():
        raise RuntimeError(f"A page failed at {page.url}")
    return max(page.evaluate("clock.drawn - clock.acted"), 0) / 1000


def _change(page: Page, control: Locator) -> None:
    """Moves a slider by a step, or picks an option that is not picked yet."""
    if control.get_attribute("role") != "combobox":
        control.press("ArrowLeft")
        return
    control.focus()
    page.wait_for_timeout(300)  # The scroll that focusing starts would close the list.
    control.press("ArrowDown")
    page.get_by_role("listbox").wait_for()
    options = page.locator("[role=option]:not([aria-selected=true])")
    if options.count():
        options.last.click()
    if page.get_by_role("listbox").count():
        page.evaluate("document.activeElement.blur()")


def _controls(page: Page, scope: str) -> Iterator[tuple[str, float]]:
    controls = page.get_by_test_id("stMain").locator(_CONTROLS + scope)
    place = 0
    while place < controls.count():
        control = controls.nth(place)
        label = control.get_attribute("aria-label") or ""
        yield label, _timed(page, partial(_change, page, control))
        place += 1


def _explore(page: Page) -> dict[str, float]:
    """Each tab and its controls, ending on the first; then the controls above the tabs."""
    main, times = page.get_by_test_id("stMain"), {}
    tabs, inside = main.get_by_role("tab").all(), f":is({_IN_TAB})"
    if not tabs:  # Buttons that stand for tabs own every control below them.
        tabs, inside = main.get_by_role("radiogroup", name="View").locator("button").all(), ""
    for tab in tabs[1:] + tabs[:1]:
        name = tab.inner_text()
        times[name] = _timed(page, tab.click)
        times |= {f"{name}: {label}": taken for label, taken in _controls(page, inside)}
    return times | dict(_controls(page, f":not({_IN_TAB})"))


def _enter(browser: Browser, server: Server) -> Page:
    page = new_page(browser)
    page.add_init_script(_WATCH)
    page.goto(server.link)
    page.locator(MARKS).first.wait_for(state="attached")
    return page


def _open(page: Page, name: str) -> float:
    return _timed(page, page.get_by_test_id("stSidebar").get_by_role("link", name=name).click)


def _megabytes(server: Server) -> str:
    return f"{psutil.Process(server.process.pid).memory_info().rss / 2**20:,.0f}"


def browse(shape: Shape, slow: list[Row]) -> Row:
    """Each page's first visit, and its median and slowest control. Those over 0.5 s join `slow`."""
    with serving(shape.store) as server, chromium() as browser:
        page = _enter(browser, server)
        cells = {"opening the app": shown(_timed(page, lambda: None))}
        for name in PAGES:
            first, times = _open(page, name), _explore(page)
            ranked = sorted(times.values())
            cells[name] = " / ".join(
                map(shown, [first, *([median(ranked), ranked[-1]] if times else [])])
            )
            slow += [
                {"log": str(shape), "page": name, "control": control, "seconds": shown(taken)}
                for control, taken in times.items()
                if taken > 0.5
            ]
        return cells | {"server's memory, MB": _megabytes(server)}


def long_work(shape: Shape) -> Iterator[Row]:
    """Each button that starts long work, at its defaults: until the page answers, and is done."""
    with serving(shape.store) as server, chromium() as browser:
        page = _enter(browser, server)
        main = page.get_by_test_id("stMain")
        for name in ("What if", "Simulate"):
            _open(page, name)
            for tab in main.get_by_role("tab").all():
                _timed(page, tab.click)
                buttons = main.get_by_role("button", name=_LONG_WORK)
                for label in buttons.locator("p").all_inner_texts():
                    done = _timed(page, buttons.filter(has_text=label).click)
                    answered = page.evaluate("clock.answered - clock.acted") / 1000
                    yield {"button": label, "answers": shown(answered), "is done": shown(done)}


def first_chart(folder: Path) -> Iterator[Row]:
    """The very first start has an empty store and no compiled code, not even Python's bytecode."""
    with chromium() as browser:
        for job in ("the very first time", "later"):
            start = time.perf_counter()
            caches = dict.fromkeys(["NUMBA_CACHE_DIR", "PYTHONPYCACHEPREFIX"], str(folder / "code"))
            with serving(folder / "demo.duckdb", **caches) as server:
                page = _enter(browser, server)
                yield {
                    "job": f"start to first chart, {job}",
                    "seconds": shown(time.perf_counter() - start),
                }
                page.close()


def crowd(shape: Shape) -> Iterator[Row]:
    with serving(shape.store) as server:

        def visit(_: int) -> None:
            with chromium() as browser:
                page = _enter(browser, server)
                for name in PAGES:
                    _open(page, name)

        for people in (1, CROWD):
            with ThreadPoolExecutor(people) as pool:
                list(pool.map(visit, range(people)))
            yield {"people at once": str(people), "server's memory, MB": _megabytes(server)}
