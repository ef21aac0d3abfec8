"""Nothing is clipped, on a machine with no fonts of its own."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from jitai_dash import Study, make_report
from jitai_dash.charts.theme import rules, to_spec
from jitai_dash.reports.formats.columns import PADDING, PAGE, fit
from jitai_dash.reports.formats.fonts import undrawn, width
from tests.reports.trials import pdf_text

WITHOUT_FONTS = """
import sys
from jitai_dash import Study, make_report
from tests.reports.trials import adaptive_trial
study = Study.from_frame(adaptive_trial(), {"labels": {"outcome": "걸음 ก้าว"}})
sys.stdout.buffer.write(make_report(study, sections=["effects"]).render("pdf"))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="Only fontconfig can hide a machine's fonts.")
def test_a_bare_machine_uses_the_shipped_font_and_says_what_it_cannot_draw(tmp_path):
    (tmp_path / "fonts.conf").write_text(f"<fontconfig><dir>{tmp_path}</dir></fontconfig>")
    bare = os.environ | {"FONTCONFIG_FILE": str(tmp_path / "fonts.conf")}
    made = subprocess.run([sys.executable, "-c", WITHOUT_FONTS], env=bare, capture_output=True)
    assert "no font for Hangul and Thai letters" in pdf_text(made.stdout)
    assert "For one planned look" in pdf_text(made.stdout)
    fonts = set(re.findall(rb"/BaseFont ?/[A-Z]{6}\+(Arimo|\w+)", made.stdout))
    assert fonts == {b"Arimo", b"DejaVuSansMono"}
    assert undrawn("Größe Шаги θ χ²") == ""


@pytest.mark.parametrize("columns", [2, 5, 9, 14])
@pytest.mark.parametrize(
    "term", ["stress", "a_long_name_without_any_spaces:" * 4, "many words " * 30]
)
def test_each_word_fits_its_column_or_may_be_broken(columns, term):
    row = [term, *["-0.131 (-0.268, 0.006)"] * (columns - 1)]
    found = fit(["Term", *["Estimate"] * (columns - 1)], [row], [False, *[True] * (columns - 1)])
    assert sum(found.widths) == pytest.approx(PAGE)
    for cell, room, breaks in zip(row, found.widths, found.breaks, strict=True):
        for word in cell.split():
            assert 0 < breaks <= len(word) or found.size * width(word) <= room - 2 * PADDING
    assert not any(found.breaks[1:]) or columns > 9


def test_a_chart_may_have_any_number_of_rows():
    assert len(*to_spec(rules(range(6000)))["datasets"].values()) == 6000


def test_a_log_of_27_actions_has_a_report():
    folder = Path(__file__).parent / "many_actions"
    study = Study.from_frame(pd.read_csv(f"{folder}/log.csv"), f"{folder}/study.toml")
    report = make_report(study, sections=["effects", "anytime"])
    assert "26: average effect" in report.render("html").decode()
