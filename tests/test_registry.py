"""One module, one view and one line put an analysis in Python, a command, a page and the report."""

import inspect
import subprocess
import sys
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
import pytest
from pydantic import Field

from jitai_dash import JitaiError, SpecError, Store, make_report
from jitai_dash.core.procedure import Procedure
from jitai_dash.core.registry import ANALYSES, Registration
from jitai_dash.core.results import Result
from jitai_dash.views import shows
from jitai_dash.views.blocks import Table, Text
from tests.dashboard import control, open_page, reopen, shown
from tests.support import case, run, run_json

LOG = case("adaptive_24") / "log.csv"


@dataclass(frozen=True)
class Middle(Result):
    value: float
    first: str

    def rows(self):
        return [self.to_dict()]


class MiddleOutcome(Procedure[Middle]):
    """The middle of the outcomes."""

    kind: Literal["mean", "median"] = Field("mean", description="Which middle.")
    times: int = Field(1, ge=1, description="A factor.")

    def run(self, snapshot):
        middle = np.nanmean if self.kind == "mean" else np.nanmedian
        return Middle(
            self.times * float(middle(snapshot.log.outcome)), snapshot.log.participants[0]
        )


@shows(Middle)
def middle(result, names=str):
    yield Text(f"The middle is {result.value:.4f} <b>", "lead")
    yield Table("first", "Who came first.", [{"Who": names(result.first)}])


@pytest.fixture
def store(store_path, monkeypatch):
    line = Registration("The middle", f"{__name__}:MiddleOutcome", page="effects")
    monkeypatch.setitem(ANALYSES, "middle_outcome", line)
    Store(store_path).load("trial", LOG, case("adaptive_24") / "study.toml")
    return Store(store_path)


def expected(store, kind):
    outcomes = pd.read_csv(LOG)[store.study("trial").spec.columns.outcome]
    return f"The middle is {outcomes.agg(kind):.4f}"


def test_it_is_a_method_with_keywords_whose_result_prints(store):
    study = store.study("trial")
    result = study.middle_outcome(kind="median")
    assert result is study.middle_outcome(kind="median")
    assert list(inspect.signature(study.middle_outcome).parameters) == ["kind", "times"]
    assert "kind: Which middle." in study.middle_outcome.__doc__
    assert repr(result).startswith(expected(store, "median"))
    assert f"{expected(store, 'median')} &lt;b&gt;" in result._repr_html_()
    with pytest.raises(SpecError, match="times cannot be 0"):
        study.middle_outcome(times=0)
    store.set_blinded("trial")
    with pytest.raises(JitaiError, match="blinded"):
        store.study("trial").middle_outcome()


def test_it_is_a_command_with_flags(store):
    assert "middle-outcome" in run(store.path, "--help")
    assert expected(store, "median") in run(
        store.path, "middle-outcome", "trial", "--kind", "median"
    )
    once, twice = (run_json(store.path, "middle-outcome", "trial", "--times", n) for n in (1, 2))
    assert twice["value"] == 2 * once["value"] != 0


def test_it_is_on_its_page_with_controls_that_live_in_the_address(store):
    app = open_page(store, "effects", "trial")
    control(app, "More analyses").set_value("middle_outcome").run()
    assert expected(store, "mean") in shown(app)
    control(app, "Kind").set_value("median").run()
    assert expected(store, "median") in shown(reopen(app, store, "effects"))


def test_it_is_a_section_of_the_report_under_pseudonyms(store):
    report = make_report(store.study("trial"), sections=["middle_outcome"])
    lead, table = report.sections[0].blocks
    assert lead.text.startswith(expected(store, "mean"))
    assert table.rows[0]["Who"].startswith("P-")


def test_no_view_imports_altair():
    code = (
        "import sys, importlib, jitai_dash.views as views\n"
        "for name in views._modules(): importlib.import_module(name)\n"
        "sys.exit('altair' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
