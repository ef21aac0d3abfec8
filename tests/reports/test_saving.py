"""A report replaces an earlier report, and nothing else unasked."""

import io

import docx
import pytest
import typst

from jitai_dash import JitaiError, Study, make_report
from jitai_dash.reports.model import FORMATS
from tests.reports.trials import SPEC, adaptive_trial


@pytest.fixture(scope="module")
def report():
    return make_report(Study.from_frame(adaptive_trial(decisions=8), SPEC), sections=[])


def saved_from_word(content=None):
    document, saved = docx.Document(content and io.BytesIO(content)), io.BytesIO()
    document.core_properties.last_modified_by = "An author" if content else ""
    document.save(saved)
    return saved.getvalue()


@pytest.mark.parametrize("ending", FORMATS)
def test_last_weeks_report_gives_way(report, tmp_path, ending):
    path = tmp_path / f"report.{ending}"
    report.save(path)
    first = path.stat().st_ino
    report.save(path)
    assert path.stat().st_ino != first


def test_other_work_in_the_same_format_is_kept(report, tmp_path):
    others = {
        "protocol.pdf": typst.compile(b"= The protocol"),
        "page.html": b"<!doctype html><title>Made with jitai-dash 1</title>",
        "paper.docx": saved_from_word(),
        "edited.docx": saved_from_word(report.render("docx")),
        "notes.csv": b"section,table,chair\n1,2,3\n",
    }
    for name, content in others.items():
        (path := tmp_path / name).write_bytes(content)
        with pytest.raises(JitaiError, match=r"not a report.*--overwrite"):
            report.save(path)
        assert path.read_bytes() == content
        report.save(path, overwrite=True)
        assert path.read_bytes() != content
