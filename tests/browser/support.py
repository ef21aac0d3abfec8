"""Driving the dashboard in Chromium."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.support import missing

FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
MARKS = "[data-testid=stVegaLiteChart] svg g.role-mark > *"
PATIENCE = 90_000

expect.set_options(timeout=PATIENCE)


@contextmanager
def chromium():
    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "chrome"])), None)
    if path is None:
        missing("Browser tests need Chromium on the PATH.")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=FLAGS)
        yield browser
        browser.close()


def new_page(browser, scheme="light", height=900):
    context = browser.new_context(viewport={"width": 1280, "height": height}, color_scheme=scheme)
    context.set_default_timeout(PATIENCE)
    return context.new_page()


def throttle(page, rate=4):
    """Slows the browser's CPU, which widens every race between it and the server."""
    page.context.new_cdp_session(page).send("Emulation.setCPUThrottlingRate", {"rate": rate})


def next_revision(page):
    """Waits until the page has been redrawn with newer data."""
    caption = page.get_by_test_id("stSidebar").get_by_text(", revision ")
    expect(caption).not_to_have_text(caption.inner_text())
    settle(page)


def settle(page):
    """Waits until the script has run and every chart has drawn."""
    page.wait_for_timeout(250)
    page.wait_for_function(
        """() => document.querySelector('[data-test-script-state=notRunning]')
            && document.querySelector('[data-testid=stMain] [data-testid=stElementContainer]')
            && !document.querySelector('[data-testid=stSkeleton]')
            && [...document.querySelectorAll('[data-testid=stVegaLiteChart]')]
                .every(chart => chart.querySelector('svg, canvas'))"""
    )


def choose(page, label, option):
    """Picks an option in a select box or a multiselect."""
    box = page.get_by_role("combobox", name=label).first
    box.click()
    box.fill(option)
    page.get_by_role("option", name=option, exact=True).click()
    box.blur()  # Escape would empty a box that may be empty
    settle(page)


def screenshot(page, path):
    """The whole page: Streamlit scrolls inside the window, so the window is made tall enough."""
    size = page.viewport_size
    height = page.evaluate("document.querySelector('[data-testid=stMain]').scrollHeight")
    page.set_viewport_size({**size, "height": height})
    settle(page)
    page.screenshot(path=path)
    page.set_viewport_size(size)
