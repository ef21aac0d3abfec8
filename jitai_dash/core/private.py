"""Files that only their owner can read, that appear whole or not at all, and destroy nothing."""

import os
import re
import secrets
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from jitai_dash.core.errors import JitaiError

_PREFIX = ".jitai-dash-"
_ELSEWHERE = "elsewhere"
_STORE = b"DUCK"
_OPENING = re.compile(
    rb"(?:\xef\xbb\xbf)?(%pdf|par1|<!doctype html|\{\s*\"[^\"]*\"|[^,\r\n]*,?[^,\r\n]*)"
)
"""A format's signature, a JSON object's first key, or a table's first two headings."""


@contextmanager
def private_file(
    path: Path, folder: Path | None = None, *, overwrite: bool = False
) -> Iterator[Path]:
    """Gives a path to write a draft to, and moves the draft to `path` if all goes well.

    Args:
        path: The file to make. One that is there is replaced only by another of its kind, as last
            week's report is by this week's. A store is never replaced unasked.
        folder: A scratch folder, by which `discard_draft` finds the draft of a killed process.
        overwrite: Replace whatever file is there.
    """
    path = path.expanduser()
    try:
        if path.exists() and not path.is_file():
            raise JitaiError(f"Cannot write {path}: it is not a file. Name a file.")
        with _workplace(path, folder) as place:
            draft = place / "draft"
            yield draft
            draft.chmod(0o600)
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            if not overwrite:
                _check_replaceable(path, draft)
            draft.replace(path)
    except OSError as error:
        advice = "Check the folder and its free space."
        if isinstance(error, PermissionError):
            advice = "Check that you may write to its folder."
            if sys.platform == "win32" and os.path.exists(path):  # noqa: PTH110, as it never raises
                advice = "If it is open in Excel or another program, close it there and try again."
        raise JitaiError(f"Cannot write {path}: {error.strerror or error}. {advice}") from None


def write_private(path: Path, data: bytes, *, overwrite: bool = False) -> None:
    """Writes `data` as a `private_file`."""
    with private_file(path, overwrite=overwrite) as draft:
        draft.write_bytes(data)


def private_folder(folder: Path) -> None:
    """Makes a folder that other accounts cannot enter. Its files keep that when they move out."""
    folder.mkdir(mode=0o700)
    if sys.platform == "win32":  # where access lists count, and modes do not
        icacls = Path(os.environ["SYSTEMROOT"], "System32", "icacls.exe")
        owner_and_system = ["*S-1-3-4:(OI)(CI)F", "*S-1-5-18:(OI)(CI)F"]
        command = [str(icacls), str(folder), "/inheritance:r", "/grant:r", *owner_and_system]
        subprocess.run(command, capture_output=True, check=False)  # a FAT drive has no such lists


def discard_draft(folder: Path) -> None:
    """Removes the scratch folder of a `private_file`, and its draft wherever that lies."""
    with suppress(OSError):
        place = Path(os.fsdecode((folder / _ELSEWHERE).read_bytes()))
        if place.name.startswith(_PREFIX):
            shutil.rmtree(place, ignore_errors=True)
    shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _workplace(path: Path, folder: Path | None) -> Iterator[Path]:
    """A private folder beside `path`, since only a move within one disk is all or nothing."""
    place = path.absolute().with_name(_PREFIX + secrets.token_hex(8))
    try:
        if folder:
            discard_draft(folder)
            private_folder(folder)
            if folder.parent == path.parent:
                place = folder
            else:
                (folder / _ELSEWHERE).write_bytes(os.fsencode(place))
        if place != folder:
            private_folder(place)
        yield place
    finally:
        discard_draft(folder or place)


def _check_replaceable(path: Path, draft: Path) -> None:
    if not path.exists() or not path.stat().st_size:
        return
    kind = _kind(path)
    if kind == _STORE or kind != _kind(draft):
        what = "a store" if kind == _STORE else "a file of another kind"
        raise JitaiError(
            f"{path} is {what}, and would be lost. Choose another name, or add --overwrite "
            "(in Python, overwrite=True) to replace it."
        )


def _kind(path: Path) -> bytes:
    """What two editions of one output share, and a log and a report in one format do not."""
    with path.open("rb") as file:
        start = file.read(1024)
    if start[8:12] == _STORE:
        return _STORE
    if start.startswith(b"PK\3\4"):
        with suppress(BadZipFile, IndexError), ZipFile(path) as archive:
            if "xl/workbook.xml" not in archive.namelist():
                return b"zip " + archive.namelist()[0].encode()
            with archive.open("xl/workbook.xml") as workbook:
                return bytes(re.findall(rb'<sheet name="[^"]*', workbook.read(2**16))[0])
    return bytes(_OPENING.findall(start.lower())[0])
