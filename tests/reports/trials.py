"""Small trials to report on, and readers for the five formats."""

import csv
import io
from html.parser import HTMLParser

import docx
import numpy as np
import pandas as pd
from pypdf import PdfReader
from python_calamine import CalamineWorkbook

from jitai_dash import Study
from tests.support import case

SPEC = {
    "title": "A walking trial",
    "columns": {"context": ["stress", "place"]},
    "design": {"limits": [0.15, 0.85], "decisions_per_day": 4},
    "effects": {"controls": ["stress"]},
    "learner": {"reward_features": ["stress"], "policy_features": ["stress"], "pooling": "study"},
}


def reference(name, spec="study.toml"):
    return Study.from_frame(pd.read_csv(case(name) / "log.csv"), case(name) / spec)


def with_participants(name, spec):
    """A reference case with all of its tables."""
    folder = case(name)
    tables = {path.stem: pd.read_csv(path, dtype=str) for path in folder.glob("*.csv")}
    return Study.from_frame(tables.pop("log"), folder / spec, tables=tables)


def many_actions(actions=34, participants=45, decisions=80):
    """Only the last action works."""
    random, size = np.random.default_rng(0), participants * decisions
    names = ["none", *(f"message_{n:02d}_about_walking" for n in range(1, actions))]
    action, stress = random.integers(actions, size=size), random.normal(size=size)
    frame = pd.DataFrame(
        {
            "participant": np.arange(size) // decisions,
            "available": 1,
            "action": np.array(names)[action],
            "outcome": stress + (action == actions - 1) + random.normal(size=size),
            "stress": stress,
        }
    )
    design = {"actions": names, "probability": [1 / actions] * actions}
    return Study.from_frame(frame, {"design": design, "effects": {"controls": ["stress"]}})


def adaptive_trial(effect=0.5, participants=14, decisions=60, seed=3):
    """Each day the chance of treatment moves towards the action that has done better.

    All that is random is drawn first, so two trials from one seed differ only through the effect.
    """
    random = np.random.default_rng(seed)
    shape = (decisions, participants)
    stress, noise = random.normal(size=(2, *shape))
    draw, free, seen, where = random.random((4, *shape))
    available, action, chance = free < 0.85, np.zeros(shape, dtype=int), np.full(shape, 0.5)
    outcome = 2 + 0.4 * stress + noise + random.normal(0, 0.3, participants)
    for step in range(decisions):
        if day := step // 4 * 4:
            treated = action[:day] == 1
            gap = outcome[:day][treated].mean() - outcome[:day][available[:day] & ~treated].mean()
            chance[step] = 0.5 + 0.3 * np.tanh(2 * gap)
        action[step] = available[step] & (draw[step] < chance[step])
        outcome[step] += effect * action[step]
    steps, people = np.indices(shape)
    hours = 24 * (steps // 4 + people) + 3 * (steps % 4)
    columns = {
        "participant": np.char.add("person-", (people + 701).astype(str)),
        "decision": steps + 1,
        "time": np.datetime64("2024-03-04T09") + hours.astype("timedelta64[h]"),
        "available": available.astype(int),
        "action": action,
        "probability": chance,
        "outcome": np.where(seen < 0.02, np.nan, outcome),
        "stress": stress,
        "place": np.array(["home", "out", "work"])[(3 * where).astype(int)],
    }
    return pd.DataFrame({name: values.T.ravel() for name, values in columns.items()})


def pdf_text(content):
    return " ".join(
        " ".join(p.extract_text() for p in PdfReader(io.BytesIO(content)).pages).split()
    )


class Page(HTMLParser):
    def __init__(self, content):
        super().__init__()
        self.tags, self.attributes, self.words = set(), [], []
        self.feed(content.decode())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, data):
        if self.lasttag != "style":
            self.words += data.split()


def word_tables(content):
    tables = docx.Document(io.BytesIO(content)).tables
    return [[[cell.text for cell in row.cells] for row in table.rows] for table in tables]


def sheets(content):
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    return {
        name: book.get_sheet_by_name(name, load_merged_cells=False).to_python()
        for name in book.sheet_names
    }


def csv_rows(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


def text_of(content, ending):
    """All that a reader can see of a file, on one line."""
    if ending == "pdf":
        return pdf_text(content)
    if ending == "docx":
        paragraphs = docx.Document(io.BytesIO(content)).element.body.xpath(".//w:p")
        return " ".join(" ".join(each.text for each in paragraphs).split())
    if ending == "html":
        return " ".join(Page(content).words)
    rows = (
        [row.values() for row in csv_rows(content)]
        if ending == "csv"
        else [row for sheet in sheets(content).values() for row in sheet]
    )
    return " ".join(" ".join(str(cell) for row in rows for cell in row).split())
