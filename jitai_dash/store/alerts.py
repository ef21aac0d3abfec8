"""Where each study's alerts go, and what has been sent there.

This is a private file beside the store, so that no backup or export holds a destination's secret,
and no copy of the store sends alerts of its own.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Literal

import filelock
from pydantic import BaseModel, ValidationError

from jitai_dash.core.private import write_private
from jitai_dash.store.catalog import StudyInfo
from jitai_dash.store.database import LOCK_WAIT, StoreBusy, StoreError


@dataclass
class Told:
    """The last alert about one check."""

    sent: datetime
    findings: set[str]
    """Keyed hashes of those that it covered and that are still open."""


@dataclass
class Failure:
    since: datetime
    tried: datetime
    cause: str


@dataclass
class Destination:
    """One place that a study's alerts go to."""

    name: str
    service: str
    address: str = field(repr=False)
    """The secret."""
    link: str
    """The dashboard's address, as the readers of an alert reach it."""
    digested: datetime
    """When it had its last digest, or else was added."""
    delivered: datetime | None = None
    failure: Failure | None = None
    told: dict[str, Told] = field(default_factory=dict, repr=False)


class AlertFile(BaseModel, defer_build=True):
    version: Literal[1] = 1
    studies: dict[str, dict[str, Destination]] = {}

    def of(self, study: StudyInfo) -> dict[str, Destination]:
        """A study's destinations by name. They outlast a withdrawal, and not a deletion."""
        return self.studies.setdefault(origin(study), {})


def origin(study: StudyInfo) -> str:
    return study.id.partition("-")[0]


def read(store: Path) -> AlertFile:
    try:
        return AlertFile.model_validate_json(_path(store).read_bytes())
    except FileNotFoundError:
        return AlertFile()
    except (OSError, ValidationError):  # whose text would hold the secrets
        raise StoreError(
            f"{_path(store)} cannot be read, so no alert is sent. Check that it is yours, or "
            "delete it and add the destinations again."
        ) from None


@contextmanager
def editing(store: Path) -> Iterator[AlertFile]:
    """The file, which is saved afterwards. Programs take turns, so that none repeats a message."""
    try:
        with filelock.FileLock(f"{_path(store)}.lock", LOCK_WAIT, mode=0o600):
            file = read(store)
            before = file.model_dump_json()
            yield file
            file.studies = {study: each for study, each in file.studies.items() if each}
            if (after := file.model_dump_json()) != before:
                write_private(_path(store), after.encode(), overwrite=True)
    except filelock.Timeout:
        raise StoreBusy("Another program is still sending alerts. Try again.") from None


def forget(store: Path, study: StudyInfo) -> None:
    """Erases the destinations of a study that is being deleted."""
    if read(store).of(study):
        with editing(store) as file:
            file.of(study).clear()


def _path(store: Path) -> Path:
    return Path(f"{store}.alerts")
