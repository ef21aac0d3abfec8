"""Writing a file destroys nothing, and leaves nothing behind."""

import io
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import duckdb
import pytest
import xlsxwriter

from jitai_dash import JitaiError
from jitai_dash.core import private
from jitai_dash.core.private import discard_draft, write_private


def workbook(sheet, value):
    data = io.BytesIO()
    with xlsxwriter.Workbook(data) as book:
        book.add_worksheet(sheet).write(0, 0, value)
    return data.getvalue()


def archive(name, value):
    data = io.BytesIO()
    with ZipFile(data, "w") as zipped:
        zipped.writestr(name, value)
    return data.getvalue()


EDITIONS = {
    "pdf": (b"%PDF-1.4 a", b"%PDF-1.7 b"),
    "html": (b"<!doctype html><title>a, b", b"<!DOCTYPE html><title>c"),
    "parquet": (b"PAR1\x15a", b"PAR1\x16b"),
    "log": (b"id,day,steps\n1,1,5\n", b"id,day,steps,mood\n1,1,5,2\n"),
    "report as csv": (b"section,table,item\r\n", b"\xef\xbb\xbfsection,table,analysis\r\n"),
    "policy": (b'{\n  "study": "a"}', b'{\n  "study": "b"}'),
    "learner": (b'{"version": 1}', b'{"version": 2}'),
    "log as xlsx": (workbook("Sheet1", 1), workbook("Sheet1", 2)),
    "report as xlsx": (workbook("About", 1), workbook("About", 2)),
    "bundle": (archive("rows.csv", "1"), archive("rows.csv", "2")),
    "photos": (archive("a.jpg", "1"), archive("a.jpg", "2")),
}


@pytest.mark.parametrize("old", EDITIONS)
def test_a_file_gives_way_only_to_another_of_its_kind(tmp_path, old):
    path = tmp_path / "output"
    path.write_bytes(EDITIONS[old][0])
    for new in EDITIONS.keys() - {old}:
        with pytest.raises(JitaiError, match=r"another kind.*--overwrite"):
            write_private(path, EDITIONS[new][1])
    assert path.read_bytes() == EDITIONS[old][0]
    write_private(path, EDITIONS[old][1])
    assert path.read_bytes() == EDITIONS[old][1]
    assert list(tmp_path.iterdir()) == [path]
    assert path.stat().st_mode & 0o077 == 0


def test_a_store_is_replaced_only_when_asked(tmp_path):
    path = tmp_path / "other.duckdb"
    duckdb.connect(path).close()
    with pytest.raises(JitaiError, match="is a store"):
        write_private(path, path.read_bytes())
    write_private(path, b"asked", overwrite=True)
    assert path.read_bytes() == b"asked"


KILLED = """
import os, sys
from pathlib import Path
from jitai_dash.core.private import private_file
with private_file(Path(sys.argv[1]), Path(sys.argv[2])) as draft:
    draft.write_text("her diary")
    os._exit(9)
"""


@pytest.mark.parametrize("target", ["backup", "disk/backup"])
def test_the_draft_of_a_killed_process_is_found_wherever_it_lies(tmp_path, target):
    (tmp_path / "disk").mkdir()
    subprocess.run([sys.executable, "-c", KILLED, tmp_path / target, tmp_path / "scratch"])
    assert [path.read_text() for path in tmp_path.rglob("draft")] == ["her diary"]
    discard_draft(tmp_path / "scratch")
    assert list(tmp_path.rglob("*")) == [tmp_path / "disk"]


def test_on_windows_access_is_limited_and_an_open_file_is_explained(tmp_path, monkeypatch):
    def in_use(*_):
        raise PermissionError(13, "Access is denied")

    path, commands = tmp_path / "report.csv", []
    path.write_bytes(b"a,b\n")
    monkeypatch.setenv("SYSTEMROOT", "C:/Windows")
    monkeypatch.setattr(private.sys, "platform", "win32")
    monkeypatch.setattr(private.subprocess, "run", lambda command, **_: commands.append(command))
    monkeypatch.setattr(Path, "replace", in_use)
    with pytest.raises(JitaiError, match="open in Excel"):
        write_private(path, b"a,b\n1,2\n")
    [(program, folder, inheritance, *_)] = commands
    assert (Path(program).name, Path(folder).parent) == ("icacls.exe", tmp_path)
    assert inheritance == "/inheritance:r"
