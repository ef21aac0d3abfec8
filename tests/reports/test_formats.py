"""The five formats: the same numbers in each, and text that stays text."""

import io
import re
from zipfile import ZipFile

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jitai_dash import JitaiError, Store, Study, make_report
from jitai_dash.reports.model import FORMATS, Chapter, Report
from jitai_dash.views.blocks import Figure, Table, Text
from tests.reports.trials import SPEC, Page, adaptive_trial, csv_rows, sheets, text_of, word_tables
from tests.support import case

TRAPS = [
    "Größe é ñ",
    "Шаги Βήματα",
    "</script><script>alert(1)</script>",
    '#import "@preview/x:1.0.0": *',
    "=1+1",
    "{=1+1}",
    "<r>a</r>",
    "*a* _b_ $c$ `d` @e <f> // g",
    "{{ 7 * 7 }}",
]


@pytest.fixture(scope="module")
def heartsteps(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("heartsteps") / "studies.duckdb")
    store.load("heartsteps", case("heartsteps") / "log.csv", case("heartsteps") / "study.toml")
    report = make_report(store.study("heartsteps"))
    return report, {ending: report.render(ending) for ending in FORMATS}


@pytest.mark.parametrize("ending", FORMATS)
def test_every_format_gives_the_heartsteps_result(heartsteps, ending):
    text = text_of(heartsteps[1][ending], ending)
    assert "0.131 higher" in text
    assert "-0.006 to 0.268" in text
    assert "6,061 of 7,540 rows and 37 participants" in text
    assert "1,479 unavailable" in text
    assert "cannot be given" not in text


def test_the_csv_starts_with_the_primary_analysis(heartsteps):
    first = pd.read_csv(io.BytesIO(heartsteps[1]["csv"])).iloc[0]
    assert list(first[["section", "analysis", "method", "term"]]) == [
        "effects",
        "primary",
        "wcls",
        "intercept",
    ]
    numbers = list(first[["estimate", "lower", "upper", "rows_used"]])
    assert numbers == pytest.approx([0.131, -0.006, 0.268, 6061], abs=5e-4)


def test_every_interval_is_the_same_in_every_format(heartsteps):
    files = heartsteps[1]
    intervals = [row for row in csv_rows(files["csv"]) if row["estimate"]]
    assert {row["section"] for row in intervals} == {
        "effects",
        "anytime",
        "sensitivity",
    }
    lines = [line for sheet in sheets(files["xlsx"]).values() for line in sheet]
    pattern = r"(-?[\d.]+) \((-?[\d.]+), (-?[\d.]+)\)"
    printed = [
        [list(map(float, found)) for found in re.findall(pattern, text_of(files[ending], ending))]
        for ending in ("pdf", "docx", "html")
    ]
    for row in intervals:
        numbers = [float(row[name]) for name in ("estimate", "lower", "upper")]
        assert any(all(pytest.approx(n, rel=1e-14) in line for n in numbers) for line in lines)
        assert all(pytest.approx(numbers, abs=5.01e-4) in found for found in printed)


def test_the_web_page_stands_alone_and_draws_every_chart(heartsteps):
    report, files = heartsteps
    page = Page(files["html"])
    figures = [b for each in report.sections for b in each.blocks if isinstance(b, Figure)]
    assert files["html"].count(b"<svg") == len(figures) >= 6
    assert page.tags.isdisjoint({"script", "link", "img", "image", "iframe"})
    assert all(value.startswith("#") for name, value in page.attributes if "href" in name)
    ids = [value for name, value in page.attributes if name == "id"]
    assert len(ids) == len(set(ids))
    assert set(re.findall(r"url\(#(.*?)\)", files["html"].decode())) <= set(ids)


def report_of(texts):
    blocks = [*map(Text, texts), Table("t", texts[0], [{"a": "x", "b": text} for text in texts])]
    return Report(texts[0], "Interval report", "today", (), (Chapter("s", "S", tuple(blocks)),), {})


@pytest.mark.parametrize("ending", FORMATS)
def test_text_stays_text(ending):
    text = text_of(report_of(TRAPS).render(ending), ending)
    assert [trap for trap in TRAPS if text.count(trap) < 2] == []


def test_spreadsheets_get_no_formula():
    report = report_of(TRAPS)
    book = ZipFile(io.BytesIO(report.render("xlsx")))
    assert b"<f" not in book.read("xl/worksheets/sheet1.xml")
    cells = [cell for row in csv_rows(report.render("csv")) for cell in row.values()]
    assert "'=1+1" in cells
    assert not any(cell.startswith("=") for cell in cells)


def test_column_names_stay_text_in_charts():
    outcome = "</script></svg><script>#import x\x01"
    frame = adaptive_trial().rename(columns={"outcome": outcome})
    study = Study.from_frame(frame, {**SPEC, "columns": {"outcome": outcome}})
    report = make_report(study, sections=["effects"])
    assert "script" not in Page(report.render("html")).tags
    for ending in ("html", "pdf"):
        assert f"Effect on {outcome[:-1]}" in text_of(report.render(ending), ending)


@settings(max_examples=12)
@given(st.lists(st.text(min_size=1), min_size=1, max_size=4))
def test_any_text_can_be_written(texts):
    report = report_of(texts)
    assert report.render("pdf").startswith(b"%PDF")
    assert len(word_tables(report.render("docx"))) == 1
    assert list(sheets(report.render("xlsx"))) == ["S"]
    assert [row["text"].removeprefix("'") for row in csv_rows(report.render("csv"))][
        : len(texts)
    ] == [text if text.lstrip()[:1] in "=+-@" else text.removeprefix("'") for text in texts]


def test_a_saved_report_is_private_even_in_place_of_a_public_file(tmp_path):
    path = tmp_path / "Report.CSV"
    path.touch(0o644)
    report_of(["a"]).save(path)
    assert path.stat().st_mode & 0o777 == 0o600
    with pytest.raises(JitaiError, match=r"End it in \.pdf, \.docx"):
        report_of(["a"]).save(tmp_path / "report.doc")
