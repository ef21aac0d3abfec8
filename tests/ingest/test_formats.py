import bz2
import gzip
import io
import json
import lzma
import subprocess
import sys
import zipfile
from csv import QUOTE_ALL, QUOTE_MINIMAL, writer
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
import xlwt
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from jitai_dash import InputError, Study
from jitai_dash.api.store import Upload
from jitai_dash.core import arrow
from jitai_dash.core.spec import Spec
from jitai_dash.ingest import files, limits, times
from tests.ingest.logs import HEADER, column, csv, rehearse
from tests.support import CASES

START = datetime(2026, 1, 13, 8)
ROW = st.fixed_dictionaries(
    {
        "participant": st.sampled_from(["007", "7", "NA", "1.1", "1.10", "Zoë", 'a,b;"c"', "=1+1"]),
        "place": st.sampled_from(["home", "none", "two\nlines", "a; b, c", "東京"]),
        "available": st.booleans(),
        "action": st.integers(0, 1),
        "outcome": st.none() | st.integers(-(10**9), 10**9).map(lambda n: n / 10_000),
    }
)


def workbook(rows, before=None):
    data = io.BytesIO()
    options = {"strings_to_formulas": False, "default_date_format": "yyyy-mm-dd hh:mm"}
    with xlsxwriter.Workbook(data, options) as book:
        if before:
            book.add_worksheet("Other").write_row(0, 0, before)
        sheet = book.add_worksheet("Log")
        for place, row in enumerate(rows):
            sheet.write_row(place, 0, row)
    return data.getvalue()


def xlsx(frame):
    rows = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    return workbook([["A title"], [], list(frame.columns), *rows], before=["Read me"])


def xls(frame):
    book, data = xlwt.Workbook(), io.BytesIO()
    book.add_sheet("Other").write(0, 0, "Read me")
    sheet, dated = book.add_sheet("Log"), xlwt.easyxf(num_format_str="yyyy-mm-dd hh:mm")
    rows = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    for line, row in enumerate([list(frame.columns), *rows], 2):
        for place, cell in enumerate(row):
            if cell is not None:
                sheet.write(line, place, cell, *[dated][: isinstance(cell, datetime)])
    book.save(data)
    return data.getvalue()


def zipped(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def ods(*rows):
    """From each row's repeats, and its cells with theirs."""
    value = '<table:table-cell table:number-columns-repeated="{}" office:value-type="string">'
    body = "".join(
        f'<table:table-row table:number-rows-repeated="{down}">'
        + "".join(
            f"{value.format(across)}<text:p>{text}</text:p></table:table-cell>"
            if text
            else f'<table:table-cell table:number-columns-repeated="{across}"/>'
            for across, text in cells
        )
        + "</table:table-row>"
        for down, cells in rows
    )
    sheet = f'<table:table table:name="Log">{body}</table:table>'
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return zipped({"mimetype": kind, "META-INF/manifest.xml": "<m/>", "content.xml": sheet})


def cells(data, **spec):
    (table,) = files.read(Upload("log", data), Spec.model_validate(spec))
    return {name: column.to_pylist() for name, column in table.columns.items()}


def shouted(frame):
    frame = frame[frame.columns[::-1]].rename(columns=lambda name: f" {name.upper()} ")
    return ("Export of today\n\n" + frame.to_csv(index=False, na_rep="NULL") + "\n,,\n").encode()


SAVED = {
    "pandas": lambda f: f.to_csv().encode(),
    "R": lambda f: f.to_csv(quoting=2, na_rep="NA").encode(),
    "Excel": lambda f: f.to_csv(index=False, lineterminator="\r\n").encode("utf-8-sig"),
    "German": lambda f: f.to_csv(
        index=False, sep=";", decimal=",", date_format="%d.%m.%Y %H:%M"
    ).encode(),
    "American": lambda f: f.to_csv(index=False, sep="\t", date_format="%m/%d/%y %I:%M %p").encode(),
    "untidy": shouted,
    "gzip": lambda f: gzip.compress(f.to_csv(index=False).encode()),
    "Parquet": lambda f: f.to_parquet(),
    "JSON Lines": lambda f: f.to_json(orient="records", lines=True, date_format="iso").encode(),
    "JSON": lambda f: f.to_json(orient="records", indent=2, date_format="iso").encode(),
    "XLSX": xlsx,
    "XLS": xls,
    "xz": lambda f: lzma.compress(f.to_csv(index=False).encode()),
    "bzip2": lambda f: bz2.compress(f.to_csv(index=False).encode()),
    "zip": lambda f: zipped({"log.tsv": f.to_csv(sep="\t").encode("utf-16"), "__MACOSX/._": ""}),
}


@pytest.mark.parametrize("saved", [*SAVED, "frame"])
@settings(max_examples=12)
@given(st.lists(ROW, min_size=2, max_size=12))
def test_a_generated_log_comes_back_from_every_format(saved, rows):
    rows[0]["place"] = "work"
    frame = pd.DataFrame(rows).astype({"outcome": float})
    frame["decision"], frame["probability"] = range(len(frame)), 0.25
    frame["time"] = [START + timedelta(hours=7 * step) for step in range(len(frame))]
    log = Study.from_frame(frame).log if saved == "frame" else rehearse(SAVED[saved](frame)).log
    log = log.take(np.argsort(log.decision))
    assert list(log.participant.labels()) == list(frame.participant)
    assert list(log.column("place").labels()) == list(frame.place)
    assert_array_equal(log.outcome, frame.outcome)
    assert_array_equal(log.available, frame.available)
    assert_array_equal(log.action, frame.action)
    assert_array_equal(log.logged_probability, frame.probability)
    assert_array_equal(log.time, (frame.time - datetime(1970, 1, 1)).dt.total_seconds())
    assert len(log.columns) == len(frame.columns)


@settings(max_examples=150)
@given(st.lists(st.tuples(st.integers(0, 400), st.sampled_from([*b'",;\n\r\t\x00\xff%-e:/. {9']))))
def test_a_mangled_file_is_refused_or_its_other_rows_are_read(edits):
    data = bytearray((CASES / "adaptive_24" / "log.csv").read_bytes()[:2000].rpartition(b"\n")[0])
    header, *rows = data.decode().splitlines()
    edits = [(len(header) + 1 + place, byte) for place, byte in edits]
    for place, byte in edits:
        data[place] = byte
    try:
        found = cells(bytes(data))
    except InputError:
        if not any(byte in b'",\n\r\x00\xff' for _, byte in edits) and data.count(b"\n") == len(
            rows
        ):
            raise
    else:
        last = [",".join(row) for row in zip(*found.values(), strict=True)][-10:]
        assert last == rows[-10:]


@settings(max_examples=200)
@given(
    st.lists(st.lists(st.text('a1 ,;|\t"\n\ré', max_size=4), max_size=4), min_size=1, max_size=8),
    st.sampled_from(",;|\t"),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from([QUOTE_ALL, QUOTE_MINIMAL]),
)
def test_what_pythons_csv_writes_comes_back_with_its_lines(rows, separator, end, quoting):
    header, text, lines = ["participant", "action", "a", "b", "c", "d"], io.StringIO(), []
    rows = [["P", "1", *row] for row in rows]
    for row in [header, *rows]:
        lines.append(len(text.getvalue().encode().splitlines()) + 1)
        writer(text, delimiter=separator, lineterminator="\r\n", quoting=quoting).writerow(row)
        text.seek(text.tell() - 2), text.truncate(), text.write(end)
    short = [len(row) for row in rows if len(row) < 6]
    assume(any(a + b != 7 for a, b in zip(short[::2], short[1::2], strict=False)) or len(short) < 2)
    (table,) = files.read(Upload("log", text.getvalue().encode()), Spec())
    expected = [[cell.strip() for cell in row] + [""] * (6 - len(row)) for row in rows]
    assert [list(row.values()) for row in table.head()] == expected
    assert list(table.parts[0].lines()) == lines[1:]


@pytest.mark.parametrize(
    "text",
    [
        f"{HEADER}\rA,1,1,.5,1,2\rA,2,1,.5,0,3",
        f"{HEADER}\nA,1,1,.5,1,2\r\n   \n,,,,,\nA,2,1,.5,0,3\n\n",
        f"{HEADER}\nA,1,1,.5,1,2,\nA,2,1,.5,0,3,\n",
        f'{HEADER}\n"1",A,1,1,.5,1,2\n"2",A,2,1,.5,0,3\n',
        f'{HEADER}\n "A", 1, 1, "0.5", 1, 2\n "A", 2, 1, "0.5", 0, 3\n',
        f"Study,Walking,,,,\nTime,12:00,,,,\n{HEADER}\nA,1,1,.5,1,2\nA,2,1,.5,0,3\n",
        f"{HEADER}\nA,1,1,.5,1,2,,,\nA,2,1,.5,0,3\n",
        f"{HEADER}\nA,1,1,.5,1,2\n\ufeff{HEADER}\nA,2,1,.5,0,3\n",
        f"sep=|\n{HEADER}\nA,1,1,50%,1,2\nA,2,1,50%,0,3\n".replace(",", "|"),
    ],
)
def test_untidy_text_files(text):
    log = rehearse(text).log
    assert (log.participants, list(log.outcome), list(log.probability)) == (
        ("A",),
        [2, 3],
        [0.5] * 2,
    )


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("A,1,1,.5,1,2\nA,2,1,.", "(?s)line 3.*fewer cells.*cut short"),
        ("A,1,1,.5,1\nA,2,1,.5,1", "(?s)line 3.*fewer cells.*cut short"),
        ("A,1,1,.5,1,2\nA,2,1,.5,1,2,9,9\nA,3,1,.5,1,2\n", 'line 3: "A,2,1,.5,1,2,9,9" has more'),
        ("A,1,1,.5,1,2\nA,2,1,.\n5,1,2\n", "(?s)line 3.*line 4.*several lines"),
        ("A,1,1,.5,1,2\n\nExported today\n", '(?s)line 4: "Exported today".*notes'),
        ('A,1,1,.5,1,"2\nA,2,1,.5,1,2\n', "line 2.* has an unclosed"),
        ('A,1,1,".5,1,2\nA,2,1,.5,1,2\n', "line 2.* has an unclosed"),
        ('A,1,1,.5,1,2\nA,2,1,.5,1,"2', "line 3.* has an unclosed"),
        ('A,1,1,.5,1,"2\nA,2,1,.5,1,"3"\nA,3,1,.5,1,"4"\n', "line 2.* has an unclosed"),
        pytest.param("A,1,1,.5,1,\n" * 70 + "A,2,1,1,2\n", "line 72.*fewer", id="a lost cell"),
        ("", "no rows"),
    ],
)
def test_broken_text_files(body, message):
    with pytest.raises(InputError, match=message):
        rehearse(f"{HEADER}\n{body}")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "no header"),
        (f"{HEADER},Outcome\nA,1,1,.5,1,2,3".encode(), 'two columns named "Outcome"'),
        (gzip.compress(HEADER.encode())[:-9], "cut short"),
        (b"PAR1\x15 and no more", "Parquet that is damaged"),
        (b"PK\x03\x04 and no more", "cut short"),
        (b"\xd0\xcf\x11\xe0 and no more", "not a workbook"),
        (zipped({"a.csv": HEADER, "b.csv": HEADER}), "Unzip it"),
        (b'{"participant": "A"}\n{"participant": ', "line 2"),
        (b'# of today\n{"participant": "A"}\n', "line 1.*JSON"),
        (b'{"a":' * 100_000, "line 1"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_broken_files(data, message):
    with pytest.raises(InputError, match=message):
        rehearse(data)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-le"])
def test_another_encoding_is_read_once_it_is_set(encoding):
    data = f"{HEADER}\nZoë,1,1,.5,1,2\n".encode(encoding)
    with pytest.raises(InputError, match=r"encoding under \[file\]"):
        rehearse(data)
    assert rehearse(data, {"file": {"encoding": encoding}}).log.participants == ("Zoë",)


@pytest.mark.parametrize("stated", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("saved", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_unicode_is_read_whatever_encoding_the_study_once_needed(stated, saved):
    data = f"{HEADER}\nJosé,1,1,.5,1,2\n".encode(saved)
    assert cells(data, file={"encoding": stated})["participant"] == ["José"]


def test_rows_may_leave_off_their_empty_cells_as_m_path_does():
    data = (
        "connectionId;alias;timeStampSent;mood_slider;place_string;place_index;note_open\n"
        '17;"a b";1713434141;50\n'
        '17;"a b";1713514596;;"""Work"",""Home""";1,3\n'
        '18;c;1713517228;7;"""Café""";2;"""one; two"""\n'
        "18;c;1713538976;;\n"
    )
    found = cells(data.encode())
    assert found["mood_slider"] == ["50", "", "7", ""]
    assert found["place_index"] == ["", "1,3", "2", ""]
    assert found["note_open"] == ["", "", '"one; two"', ""]


QUALTRICS = [
    ["StartDate", "ResponseId", "pid", "Q1"],
    ["Start Date", "Response ID", "pid", "How do you feel,\nright now?"],
    ['{"ImportId":"startDate","timeZone":"Z"}', *['{"ImportId":"QID1"}'] * 3],
    ["2026-01-31 14:05:00", "R_1", "Zoë", "4"],
]


@pytest.mark.parametrize(
    "data",
    [
        pd.DataFrame(QUALTRICS).to_csv(header=False, index=False).encode(),
        pd.DataFrame(QUALTRICS).iloc[:, 2:].to_csv(header=False, index=False).encode(),
        pd.DataFrame(QUALTRICS).to_csv(header=False, index=False, sep="\t").encode("utf-16"),
        workbook([*QUALTRICS[:2], QUALTRICS[3]]),
    ],
    ids=["CSV", "chosen columns", "TSV", "XLSX"],
)
def test_the_further_headers_of_qualtrics_are_not_rows(data):
    found = cells(data)
    assert (found["pid"], found["Q1"]) == (["Zoë"], ["4"])


def test_the_repeated_headings_of_a_redcap_export_with_labels_are_numbered():
    found = cells(
        "Record ID,Complete?,Steps,Complete?\n1,Complete,,\n1,,12,Unverified\n".encode("utf-8-sig")
    )
    assert list(found) == ["Record ID", "Complete? (1)", "Steps", "Complete? (2)"]
    assert found["Complete? (2)"] == ["", "Unverified"]


def test_a_path_may_start_at_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    (tmp_path / "log.csv").write_text(f"{HEADER}\nA,1,1,.5,1,2\n")
    assert len(files.read("~/log.csv", Spec())[0]) == 1
    with pytest.raises(InputError, match="Cannot read"):
        files.read("~$log.xlsx", Spec())


@pytest.mark.parametrize(
    "cell",
    [
        "20250313T140500Z",
        "20250313T1405",
        "20250313T193500+0530",
        "2025-03-13T10:35:00.000-0330",
        "3/13/2025, 2:05:00\u202fPM",
        "13.3.25\u00a014:05",
        "March 13, 2025 at 2:05 p. m.",
        "Thu Mar 13 2025 15:05:00 GMT+0100 (Central European Standard Time)",
        "Thu, 13 Mar 2025 14:05:00 GMT",
        "13-Mar-25 14:05",
        "2025. 3. 13. 14:05",
    ],
)
def test_spellings_of_a_time(cell):
    order = "month_first" if cell.startswith("3/") else "day_first"
    expected = datetime(2025, 3, 13, 14, 5, tzinfo=UTC).timestamp()
    assert (
        list(times.seconds(arrow.text([cell, "2025-03-13 14:05"]), "UTC", order)) == [expected] * 2
    )


@pytest.mark.parametrize(
    "cell",
    [
        "March 2025",
        "13 March",
        "2025-13-03",
        "13/03/2025",
        "2025-03-13 13:05 PM",
        "market 7",
        "20251303",
    ],
)
def test_no_part_of_a_time_is_guessed(cell):
    assert np.isinf(times.seconds(arrow.text([cell]), "UTC", "month_first")).all()


def test_only_a_repeated_hour_has_a_second_reading():
    clock = arrow.text(["2025-11-02 01:30", "2025-11-02 02:00", "2025-03-09 02:30"])
    first, second = (times.seconds(clock, "America/Detroit", fold=fold) for fold in (0, 1))
    assert first[0] == datetime(2025, 11, 2, 5, 30, tzinfo=UTC).timestamp()
    assert list(second - first) == [3600, 0, 0]


def test_thousands_follow_the_files_decimal_mark():
    assert list(column(['"1,234"', '"12,345.5"', "7"]).column("x")) == [1234, 12345.5, 7]
    header = HEADER.replace(",", ";")
    german = rehearse(csv("A;1;1;0,5;1;1.234", "A;2;1;0,5;1;1 234,5", header=header)).log
    assert list(german.outcome) == [1234, 1234.5]


@pytest.mark.parametrize(
    ("cell", "point", "comma"), [("1,234", 1234, 1.234), ("1.234", 1.234, 1234)]
)
def test_a_number_that_reads_two_ways_is_asked_about(cell, point, comma):
    log = csv(f"A;1;1;1;{cell}", header="participant;decision;available;action;outcome")
    with pytest.raises(InputError, match="decimal"):
        rehearse(log)
    read = [rehearse(log, {"file": {"decimal": mark}}).log.outcome[0] for mark in ".,"]
    assert read == [point, comma]


def test_nested_context_becomes_columns():
    row = {"participant": 1.10, "decision": 1, "available": True, "action": 1, "outcome": None}
    text = json.dumps({**row, "context": {"urge": 0.7}, "theta": [1, 2]}).replace("1.1", "1.10")
    log = rehearse(text).log
    assert log.participants == ("1.10",)
    assert [log.column(name)[0] for name in ("context.urge", "theta.1")] == [0.7, 2]


def test_several_files_of_several_formats_make_one_load():
    frame = pd.read_csv(CASES / "adaptive_24" / "log.csv")
    parts = [
        Upload("a", frame[:500].to_parquet()),
        frame[400:900],
        Upload("c", shouted(frame[900:])),
    ]
    result = rehearse(parts)
    assert (result.added, result.unchanged, result.conflicting) == (1440, 100, 0)
    assert_array_equal(result.log.outcome, frame.outcome)


def test_a_spreadsheet_error_is_not_read_as_missing():
    data = io.BytesIO()
    with xlsxwriter.Workbook(data) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, HEADER.split(","))
        sheet.write_row(1, 0, ["A", 1, 1, 0.5, 1])
        sheet.write_formula(1, 5, "=1/0", None, "#DIV/0!")
    with pytest.raises(InputError, match='line 2, column "outcome": "#DIV/0!"'):
        rehearse(data.getvalue())


def test_errors_elsewhere_and_formatted_blanks_do_not_refuse_a_workbook():
    data = io.BytesIO()
    with xlsxwriter.Workbook(data) as book:
        book.add_worksheet("Empty")
        book.add_worksheet("Sums").write_formula(0, 0, "=1/0", None, "#DIV/0!")
        sheet = book.add_worksheet()
        sheet.write_row(2, 1, [*HEADER.split(","), "ratio"])
        sheet.write_row(4, 1, ["A", 1, 1, 0.5, 1, 2])
        sheet.write_formula(4, 7, "=1/0", None, "#DIV/0!")
        for far in ("XFD1", "A1048576"):
            sheet.write_blank(far, None, book.add_format({"bold": True}))
    (table,) = files.read(Upload("log", data.getvalue()), Spec())
    assert list(table.head()[0].values()) == ["A", "1", "1", "0.5", "1", "2", "#DIV/0!"]
    assert list(table.parts[0].lines()) == [5]


def test_the_repeated_cells_of_an_open_document_are_written_out():
    header = [(1, "participant"), (1, "action"), (1, "outcome"), (16_000, "")]
    data = ods((1, header), (2, [(1, "A"), (2, "1")]), (1_000_000, [(16_000, "")]))
    assert cells(data) == {"participant": ["A"] * 2, "action": ["1"] * 2, "outcome": ["1"] * 2}


def test_two_sheets_that_could_be_the_log_are_asked_about():
    data = workbook([HEADER.split(","), ["A", 1, 1, 0.5, 1, 2]], before=HEADER.split(","))
    with pytest.raises(InputError, match="several sheets"):
        rehearse(data)
    assert rehearse(data, {"file": {"sheet": "Log"}}).added == 1


def test_a_long_numeric_id_in_a_frame_keeps_its_digits():
    frame = pd.DataFrame({"participant": [15551234567890.0], "action": [1], "outcome": [1]})
    log = Study.from_frame(frame, {"columns": {"available": False}}).log
    assert log.participants == ("15551234567890",)


CAPPED = """
import resource, sys
from jitai_dash import InputError
from jitai_dash.core.spec import Spec
from jitai_dash.ingest import files
resource.setrlimit(resource.RLIMIT_AS, (4_000_000_000,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
for path in sys.argv[1:]:
    try:
        print(path, "has", len(files.read(path, Spec())[0]), "rows")
    except InputError as error:
        print(error)
print(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's resource limits")
def test_limits_are_judged_before_memory_is_spent(tmp_path):
    def far(name, sheets, cell):
        with xlsxwriter.Workbook(tmp_path / name) as book:
            for _ in range(sheets):
                sheet = book.add_worksheet()
                sheet.write_row(0, 0, HEADER.split(","))
                sheet.write(cell, "far away")

    def repeated(name, wrap=lambda column: column, **options):
        places = pa.array(np.zeros(100_000, dtype=np.int32))
        column = wrap(pa.DictionaryArray.from_arrays(places, ["x" * 90_000]))
        pq.write_table(pa.table({"a": column}), tmp_path / name, store_schema=False, **options)

    with (tmp_path / "huge.csv").open("wb") as huge:
        huge.truncate(limits.FILE_BYTES + 1)
    names = [f"c{i}" for i in range(limits.COLUMNS + 1)]
    old, data = xlwt.Workbook(), io.BytesIO()
    for place in range(10):
        sheet = old.add_sheet(str(place))
        sheet.write(0, 0, "near"), sheet.write(65_535, 255, "far")
    old.save(data)
    for name, content in {
        "packed.gz": gzip.compress(b"1,2\n" * 2_500_000) * 1000,
        "packed.xlsx": zipped({"xl/workbook.xml": "", "xl/worksheets/1.xml": " " * 40_000_000}),
        "wide.csv": ",".join(names).encode(),
        "short.csv": (",".join(names[1:]) + "\n1,2" * 150_000).encode(),
        "cell.csv": f"{HEADER}\nA,1,1,.5,1,{'9' * limits.CELL_BYTES}9\n".encode(),
        "keys.jsonl": "".join(f'{{"k{i}": 1}}\n' for i in range(40_000)).encode(),
        "gaps.jsonl": "".join(f'{{"k{i % 2000}": 1}}\n' for i in range(100_000)).encode(),
        "far.ods": ods((1, [(1, "a")]), (900_000, [(1, "")]), (1, [(45, ""), (1, "b")])),
        "text.ods": ods((15_000, [(10, "x" * 32_000)])),
        "text.xlsx": workbook([["x" * 32_000] * 10] * 15_000),
        "far.xls": data.getvalue(),
        "rows.csv": f"{HEADER}\nA,1,1,.5,1,2\n".encode(),
    }.items():
        (tmp_path / name).write_bytes(content)
    (
        far("far.xlsx", 1, "AT1048576"),
        far("six.xlsx", 6, "AT1048576"),
        far("sheet.xlsx", 1, "ZZ1000000"),
    )
    repeated("text.parquet")
    repeated("nested.parquet", lambda column: pa.StructArray.from_arrays([column], ["b"]))
    pq.write_table(
        pa.table({"a": np.zeros(limits.ROWS + 1, dtype=bool)}), tmp_path / "long.parquet"
    )
    said = {
        "rows.csv": "has 1 rows",
        "far.xls": "several sheets",
        "huge.csv": "2,000,000,000 bytes",
        "cell.csv": "bytes in one cell",
        "long.parquet": "20,000,000 rows",
        "sheet.xlsx": "cells on a sheet",
        **dict.fromkeys(["wide.csv", "keys.jsonl"], "2,000 columns"),
        **dict.fromkeys(["short.csv", "gaps.jsonl"], "cells left out"),
        **dict.fromkeys(["far.xlsx", "six.xlsx", "far.ods"], "empty cells"),
        **dict.fromkeys(["packed.gz", "packed.xlsx", "nested.parquet"], "once unpacked"),
        **dict.fromkeys(["text.ods", "text.xlsx", "text.parquet"], "once unpacked"),
    }
    done = subprocess.run(
        [sys.executable, "-c", CAPPED, *said], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    *answers, kilobytes = done.stdout.splitlines()
    for (name, words), answer in zip(said.items(), answers, strict=True):
        assert answer.startswith(name) and words in answer  # noqa: PT018
    assert int(kilobytes) < 600_000
