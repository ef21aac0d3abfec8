"""From a trial's raw tables to its primary result, with no study file typed."""

from playwright.sync_api import expect

from tests.browser.support import MARKS, choose, settle
from tests.browser.test_upload import visit
from tests.dashboard import serving
from tests.support import case

LATER = "To be derived"


def click(page, text):
    page.get_by_text(text, exact=True).click()
    settle(page)


def fill(page, label, value):
    page.get_by_label(label, exact=True).fill(value)
    page.keyboard.press("Enter")
    settle(page)


def press(page, button, said):
    page.get_by_role("button", name=button).click()
    expect(page.get_by_text(said)).to_be_visible()
    settle(page)


def upload(page, name):
    page.locator("input[type=file]").set_input_files(case("tables") / f"{name}.csv")


def logarithm(page, when, use):
    click(page, "A logarithm")
    choose(page, "Column", f"steps_30min_{when}: steps in the 30 minutes {when}")
    click(page, "Count a missing value as 0")
    choose(page, "Use it as", use)
    expect(page.locator(MARKS).first).to_be_attached()
    press(page, "Save the column", f'Saved "log_steps_30min_{when}"')


def test_raw_tables_to_the_primary_result(page, store_path):
    with serving(store_path) as server:
        page.goto(server.link)
        visit(page, "Data")
        upload(page, "log")
        choose(page, "Availability", LATER)
        choose(page, "Outcome", LATER)
        click(page, "A higher outcome")
        click(page, "It was always the same")
        fill(page, "Chance of treatment", "0.6")
        press(page, "Confirm and load", "Still to be derived")
        upload(page, "steps")
        press(page, "Confirm and load", "Every id matches")

        click(page, "Derived columns")
        click(page, "Over a stretch of time")
        choose(page, "Column", "count")
        press(page, "Save the column", 'Saved "steps_30min_after"')
        logarithm(page, "after", "The outcome")
        click(page, "Over a stretch of time")
        choose(page, "Column", "count")
        choose(page, "When", "Before the decision")
        press(page, "Save the column", 'Saved "steps_30min_before"')
        logarithm(page, "before", "A control in the primary analysis")
        click(page, "A yes-or-no rule")
        for line, column in enumerate(["driving", "snoozed"], 1):
            choose(page, f"Column {line}", column)
            choose(page, f"Test {line}", "is no")
        choose(page, "Use it as", "The availability")
        press(page, "Save the column", "as the availability")

        click(page, "Roles")
        choose(page, "Column 1", "day")
        fill(page, "Value 1", "1")
        press(page, "Save the rule", "The rule for rows is saved")

        visit(page, "Effects")
        expect(page.get_by_text("440 of 559").first).to_be_visible()
        expect(page.get_by_text("12% more steps").first).to_be_visible()
        expect(page.get_by_text("0.115 (-0.281, 0.512)").first).to_be_attached()
