"""The Reports page and the blinded view."""

import pytest

from jitai_dash import Store, issue_report
from jitai_dash.reports.interval import ALWAYS, chapter_kinds
from tests.dashboard import control, open_page
from tests.reports.trials import SPEC, adaptive_trial


@pytest.fixture
def store(store_path):
    made = Store(store_path)
    made.load("trial", adaptive_trial().drop(index=70), SPEC)
    return made


def shown(page):
    assert not page.exception
    assert not page.error
    texts = [each.value for kind in ("markdown", "caption", "warning") for each in page.get(kind)]
    return " ".join(
        [*texts, *(table.value.to_csv() for table in [*page.dataframe, *page.table])]
    ).replace("\\", "")


def offered(page):
    return [button.proto.label for button in page.get("link_button")]


def test_every_section_can_be_previewed(store):
    page = open_page(store, "reports", "trial")
    estimate = store.study("trial").effects().estimates[0]
    assert f"{estimate.estimate:.3f} higher" in shown(page)
    control(page, "Sections").set_value([k for k in chapter_kinds() if k not in ALWAYS]).run()
    for key in chapter_kinds():
        text = shown(control(page, "Section").set_value(key).run())
        assert "person-" not in text
        assert (str(estimate) in text) == (key in ("effects", "plan", "sensitivity"))


def test_only_editors_get_rows_and_the_key(store):
    files = ["Open-session report", "Closed-session report", "PDF", "Word", "HTML", "Excel", "CSV"]
    assert offered(open_page(store, "reports", "trial", role="viewer")) == files
    assert offered(open_page(store, "reports", "trial")) == [
        *files,
        "Analysis bundle",
        "Pseudonyms",
    ]


def test_the_address_chooses_the_analysis_and_the_revision(store, tmp_path):
    issue_report(store, "trial", tmp_path / "a.csv", sections=[])
    store.load("trial", adaptive_trial())
    assert "exploratory" in shown(open_page(store, "reports", "trial", moderators="place"))
    assert "840 decisions" in shown(open_page(store, "reports", "trial"))
    page = open_page(store, "reports", "trial", revision="1")
    assert "839 decisions" in shown(page)
    assert list(page.dataframe[0].value["Report"]) == ["Primary report"]


def test_the_blinded_view_names_participants_to_editors_alone(store):
    store.set_blinded("trial", True)
    viewer, editor = (
        shown(open_page(store, "blinded", "trial", role)) for role in ("viewer", "editor")
    )
    assert "839 decisions for 14 participants" in viewer
    assert "Missing decisions" in viewer
    assert "person-" not in viewer
    assert "person-702" in editor
