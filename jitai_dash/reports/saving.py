"""Writing a report's file, which replaces nothing unasked but an earlier report."""

import mmap
import re
from contextlib import suppress
from os import PathLike
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from jitai_dash.core.errors import JitaiError
from jitai_dash.core.private import write_private

# Every release's reports end with the table of their source. In a PDF only its bookmark is plain.
_SOURCE = re.compile(rb"Study file hash|/Title ?\(\d+ Reproducibility\)")
_MAKER = re.compile(rb"jitai-dash \d|/Creator ?\(Typst ")
_PARTS = ("word/document.xml", "xl/sharedStrings.xml", "about.csv")
_SAVED_BY = re.compile(rb"<cp:lastModifiedBy>[^<]")


def write_report(path: str | PathLike[str], content: bytes, overwrite: bool = False) -> None:
    """Writes a file that only its owner can read."""
    target = Path(path).expanduser()
    ours = not overwrite and _is_report(target)
    with suppress(OSError):  # which the writing will explain
        if not (overwrite or ours) and target.is_file() and target.stat().st_size:
            raise JitaiError(
                f"{target} is not a report as jitai-dash wrote it, and would be lost. Choose "
                "another name, or add --overwrite (in Python, overwrite=True) to replace it."
            )
    write_private(target, content, overwrite=overwrite or ours)


def _is_report(path: Path) -> bool:
    """One that someone has since saved from Word or Excel is their own work."""
    with suppress(OSError, ValueError, BadZipFile):
        if not path.is_file():
            return False
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as held:
            if held[:2] != b"PK":
                return bool(held[8:12] != b"DUCK" and _SOURCE.search(held) and _MAKER.search(held))
        with ZipFile(path) as archive:
            parts = {*archive.namelist()} & {*_PARTS, "docProps/core.xml"}
            text = b"".join(map(archive.read, parts))
        return bool(_SOURCE.search(text) and _MAKER.search(text) and not _SAVED_BY.search(text))
    return False
