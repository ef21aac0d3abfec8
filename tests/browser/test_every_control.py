"""Whatever a reader changes on any page, a reload and a second reader show the same numbers."""

import re
import time

import pytest

from jitai_dash import Store
from jitai_dash.pages.main import PAGES
from jitai_dash.simulation.engine import simulate_trial
from tests.browser.support import PATIENCE, new_page, settle
from tests.dashboard import serving

# Names each control that is on the screen and outside a form, and marks it with that name. Each
# option of a tab bar or of a row of buttons counts as one, since it may bring other controls.
FIND = """() => {
    const kinds = 'Selectbox MultiSelect Checkbox Slider NumberInput TextInput DateInput';
    const single = kinds.split(' ').map(kind => `[data-testid=st${kind}]`).join();
    const options = '[role=tab], [data-testid=stButtonGroup] button[data-variant],'
        + '[data-testid=stRadioOption], [data-testid=stPopoverButton]';
    const forms = '[data-testid=stForm], [class*=st-key-form-]';
    const scope = document.querySelector('[data-testid=stPopoverBody]')
        || document.querySelector('[data-testid=stMain]');
    return [...scope.querySelectorAll(`${single}, ${options}`)]
        .filter(each => each.checkVisibility() && !each.closest(forms))
        .filter(each => !each.matches(':disabled') && !each.querySelector('input:disabled'))
        .map(each => {
            const kind = each.role == 'tab' ? 'tab' : each.dataset.testid || 'option';
            const classes = each.closest('[class*=st-key-]').className;
            const key = classes.match(/st-key-\\S*[^-\\d\\s]/)[0];
            each.dataset.control = `${kind} ${key} ${each.matches(single) ? '' : each.innerText}`;
            const on = '[aria-selected=true], [aria-checked=true], [data-selected]';
            return {
                name: each.dataset.control,
                kind,
                on: each.matches(on) && !each.matches('[aria-pressed]'),
                inner: !!each.closest('[role=tabpanel]'),
            };
        });
}"""
SHOWN = """() => {
    const page = document.querySelector('[class*=st-key-page-]');
    const all = query => [...page.querySelectorAll(query)]
        .filter(each => each.checkVisibility() && !each.closest('[class*="-clear "]'));
    return [
        ...all('p, h1, h2, h3, h4, h5, [data-testid=stMetricValue]').map(each => each.innerText),
        ...all('input').map(each => `${each.value} ${each.checked}`),
        ...all('.role-mark [aria-label]').map(each => each.ariaLabel),
        ...[...page.querySelectorAll('canvas td')].slice(0, 12).map(each => each.textContent),
    ];
}"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("controls") / "studies.duckdb")
    trial = simulate_trial("trial", participants=8, decisions=70, seed=1)
    store.load("trial", trial.frame(), trial.spec)
    with serving(store.path) as running:
        yield running


def change(page, control):
    widget = page.locator(f"[data-control={control['name']!r}]".replace("\\n", "\\a ")).first
    box = widget.locator("input").first
    match control["kind"]:
        case "stSelectbox" | "stMultiSelect":
            box.focus()
            page.wait_for_timeout(200)  # the scroll that focusing starts would close the list
            box.press("ArrowDown")
            page.get_by_role("listbox").wait_for()
            others = page.locator("[role=option]:not([aria-selected=true])")
            changed = others.count() > 0 and "No results" not in others.last.inner_text()
            if changed:
                others.last.click()
            page.evaluate("document.activeElement.blur()")
            return changed
        case "stSlider":
            low = box.input_value() == box.get_attribute("min")
            box.press("ArrowRight" if low else "ArrowLeft")
        case "stNumberInput" if box.input_value():
            top = float(box.input_value()) >= float(box.get_attribute("max") or "inf")
            box.press("ArrowDown" if top else "ArrowUp")
            box.press("Enter")
        case "stNumberInput" | "stTextInput":
            box.fill("1" if "revision" in control["name"] else "30")
            box.press("Enter")
        case "stDateInput":
            widget.get_by_role("spinbutton").first.click()
            page.keyboard.type("20990101", delay=50)
            page.get_by_role("heading", level=1).click()
        case "stCheckbox":
            widget.locator("label").first.click()
        case _:
            widget.click()
    return True


def unfold(page):
    settle(page)
    for summary in page.locator("[data-testid=stMain] details:not([open]) > summary:visible").all()[
        ::-1
    ]:
        summary.click()
    settle(page)


def agree(page, other):
    """What the two show, as soon as they show the same."""
    deadline = time.monotonic() + PATIENCE / 3000
    while True:
        for each in (page, other):
            unfold(each)
        mine, theirs = page.evaluate(SHOWN), other.evaluate(SHOWN)
        if mine == theirs or time.monotonic() > deadline:
            assert mine == theirs, page.url
            return mine


def explore(page, done, before_leaving):
    """Changes each control once: those in a tab before the tabs, and the rest from the foot up."""
    while True:
        found = page.evaluate(FIND)
        done |= {each["name"] for each in found if each["on"]}
        left = [each for each in found if each["name"] not in done]
        if not left:
            return
        control = max(reversed(left), key=lambda each: (each["inner"], each["kind"] == "tab"))
        done.add(control["name"])
        if control["kind"] == "stPopoverButton":
            change(page, control)
            page.get_by_test_id("stPopoverBody").wait_for()
            explore(page, done, lambda: None)
            page.mouse.click(3, 450)  # beside the popover, which may cover the page's title
            page.get_by_test_id("stPopoverBody").wait_for(state="detached")
            continue
        if control["kind"] == "tab":
            before_leaving()
        address = page.url
        if change(page, control):
            print(control["name"])
            page.wait_for_url(lambda url, address=address: url != address, wait_until="commit")
        settle(page) if page.get_by_test_id("stPopoverBody").count() else unfold(page)
        assert not page.get_by_test_id("stException").count(), page.url


@pytest.mark.parametrize("name", [name for name in PAGES if name != "blinded"])
def test_a_reload_and_a_second_reader_find_the_same_numbers(name, page, browser, server):
    second = new_page(browser)
    for each in (page, second):
        each.goto(server.link.replace("/?", f"/{name}?study=trial&"))
        unfold(each)

    compared = []

    def share():
        second.goto(page.url)
        compared.extend(shown := agree(page, second))
        return shown

    explore(page, set(), share)
    shown = share()
    page.reload()
    assert agree(page, second) == shown
    assert re.search(r"\d", " ".join(compared))
    assert not re.search(r"P0\d\d", page.url)
    second.context.close()
