"""The store's file: short connections under a lock, so that several programs can share it."""

import json
import os
import secrets
import shutil
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import Any, Literal, TypeAlias, TypeVar

import duckdb
import filelock

from jitai_dash.core.errors import JitaiError
from jitai_dash.core.private import discard_draft, private_file
from jitai_dash.store import engine, migrations
from jitai_dash.store.engine import Connection, attached, insert, one

T = TypeVar("T")
Topic: TypeAlias = Literal["studies", "tokens"]

LOCK_WAIT = 600
REMEMBERED_FOR = 10
"""Seconds, which is how long a file that was copied over the store can go unnoticed."""
_OPEN_ELSEWHERE = ("set lock", "file handle conflict", "already attached", "by another process")
_TURN = threading.RLock()
"""Threads queue here, not on the file lock, which is polled. It guards the engine and umask too."""


class StoreError(JitaiError):
    """The store cannot be used as asked."""


class StoreBusy(StoreError):
    """Another program has the store open."""


class StoreFull(StoreError):
    """The disk is full, or the store may not be written."""


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._remembered: dict[Topic, tuple[str | None, float, Any]] = {}

    def beside(self, suffix: str) -> Path:
        return self.path.with_name(f"{self.path.name}.{suffix}")

    def require(self) -> None:
        if not self.path.exists():
            raise StoreError(
                f"There is no store at {self.path}. Load a log first, or give the store's path "
                "with --store."
            )

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self._locked(), attached(self.path, read_only=True) as connection:
            yield connection

    @contextmanager
    def rehearse(self) -> Iterator[Connection]:
        """A transaction that is never kept, in a store that need not exist yet."""
        exists = self.path.exists()
        with (
            self._locked() if exists else _TURN,
            attached(self.path if exists else None) as connection,
        ):
            if not exists:
                _lay_out(connection)
            connection.execute("BEGIN")
            yield connection

    @contextmanager
    def write(self, topic: Topic = "studies", create: bool = False) -> Iterator[Connection]:
        """One transaction: all of it is kept, or none."""
        with self._locked(create), attached(self.path) as connection:
            connection.execute("BEGIN")
            yield connection
            self._announce(topic)
            connection.execute("COMMIT")

    @contextmanager
    def erase(self) -> Iterator[Connection]:
        """A transaction whose deletions leave no trace in the store's files.

        DuckDB keeps deleted values until the file is written afresh. The work is done on a copy,
        so that the store never says that something is gone while it still holds the bytes.
        """
        with self._locked(), self._draft(self.path) as draft:
            with attached(self.path) as connection:
                connection.execute("CHECKPOINT")
            work = shutil.copyfile(self.path, draft.with_name("work"))
            with attached(work) as connection:
                connection.execute("BEGIN")
                yield connection
                connection.execute("COMMIT")
            engine.copy(work, draft)
            for path in self.path.parent.iterdir():
                if path.name.startswith(self.beside("before-version-").name):
                    path.unlink()
                elif path.name.startswith(".jitai-dash-") and _abandoned(path):
                    shutil.rmtree(path)
            self._announce("studies")
            self._announce("tokens")

    def backup(self, target: Path, overwrite: bool) -> None:
        if target.with_name(f"{target.name}.wal").exists():
            raise StoreError(f"{target} is a store with unfinished work. Choose another name.")
        with self._locked(), self._draft(target, overwrite) as draft:
            engine.copy(self.path, draft)

    def outside(self, path: str | PathLike[str]) -> Path:
        """A file to write, which must be none of the store's own."""
        target = Path(path).expanduser().resolve()
        if target in (self.path, *map(self.beside, ("wal", "lock", "changes", "alerts"))):
            raise StoreError(f"{path} is the store itself. Choose another file.")
        return target

    def _draft(self, target: Path, overwrite: bool = True) -> AbstractContextManager[Path]:
        """A draft that the next use of the store removes, if this process is killed."""
        return private_file(target, self.beside("draft"), overwrite=overwrite)

    def remembered(self, topic: Topic, read: Callable[[Connection], T]) -> T:
        """What `read` gave last time, unless some program has written on this topic since."""
        stamp = self._stamps().get(topic)
        kept = self._remembered.get(topic)
        if not kept or kept[0] != stamp or time.monotonic() > kept[1]:
            with self.read() as connection:
                until = time.monotonic() + REMEMBERED_FOR
                kept = self._remembered[topic] = self._stamps().get(topic), until, read(connection)
        value: T = kept[2]
        return value

    def _stamps(self) -> dict[str, str]:
        with suppress(OSError, ValueError):
            return dict(json.loads(self.beside("changes").read_bytes()))
        return {}

    def _announce(self, topic: Topic) -> None:
        # Before the commit: a reader that sees it waits for the lock, and so for the commit.
        # In place, as Windows cannot replace a file that is being read. Half a file reads as new.
        stamps = {**self._stamps(), topic: secrets.token_hex(8)}
        self.beside("changes").write_text(json.dumps(stamps))

    @contextmanager
    def _locked(self, create: bool = False) -> Iterator[None]:
        """Sole use of a store that exists and is of this version."""
        if not create:
            self.require()
        if self.path.is_dir():
            raise StoreError(f"{self.path} is a folder. Name a file, such as studies.duckdb.")
        if "?" in str(self.path):  # DuckDB would put its write-ahead log somewhere else
            raise StoreError(f'A store\'s path cannot hold a "?", as {self.path} does. Rename it.')
        with _TURN, self._explained(), _private():
            self.path.parent.mkdir(parents=True, exist_ok=True)
            lock = filelock.FileLock(self.beside("lock"), mode=0o600)
            with lock.acquire(LOCK_WAIT, poll_interval=0.002):
                discard_draft(self.beside("draft"))  # left by a crash
                if not self.path.exists():
                    self._create()
                self._bring_up_to_date()
                yield

    def _create(self) -> None:
        self.beside("wal").unlink(missing_ok=True)
        with self._draft(self.path) as draft, attached(draft) as connection:
            _lay_out(connection)

    def _bring_up_to_date(self) -> None:
        """Looks before it writes, so that a file that is refused stays as it was."""
        with attached(self.path, read_only=True) as connection:
            version = one(connection, "SELECT format_version FROM store")
        current = len(migrations.STEPS)
        if version not in range(1, current + 1):
            raise StoreError(
                f"{self.path} has format version {version}, and this jitai-dash reads up to "
                f"{current}. Upgrade jitai-dash; the store was not touched."
            )
        if version < current:
            backup = self.beside(f"before-version-{version + 1}")
            with self._draft(backup) as draft:
                engine.copy(self.path, draft)
            with attached(self.path) as connection:
                _migrate(connection, version)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except filelock.Timeout:
            raise StoreBusy(f"Another program has kept {self.path} busy. Try again.") from None
        except OSError as error:
            raise StoreFull(
                f"Cannot use the store {self.path}: {error.strerror}. Check the free space, and "
                "that you may write to its folder."
            ) from None
        except duckdb.Error as error:
            raise _explain(self.path, error) from None


def _lay_out(connection: Connection) -> None:
    _migrate(connection, 0)
    connection.execute("CHECKPOINT")


def _migrate(connection: Connection, version: int) -> None:
    connection.execute("BEGIN")
    for step in migrations.STEPS[version:]:
        step(connection)
    if not version:
        insert(connection, "store", [(0, secrets.token_bytes(32))])
    connection.execute(f"UPDATE store SET format_version = {len(migrations.STEPS)}; COMMIT")


def _abandoned(folder: Path) -> bool:
    """Whether a killed command left this draft: no output takes a minute to write."""
    return folder.is_dir() and folder.stat().st_mtime < time.time() - 60


def _explain(path: Path, error: duckdb.Error) -> StoreError:
    cause = str(error).splitlines()[0]
    words = cause.replace(str(path.parent), "").replace(path.name, "").lower()
    if any(sign in words for sign in _OPEN_ELSEWHERE):
        return StoreBusy(
            f"Another program, or a connection in this one, has {path} open. Close it there, and "
            "try again."
        )
    if isinstance(error, duckdb.OutOfMemoryException):
        return StoreFull("There is not enough memory for this. Load the log in smaller files.")
    if any(sign in words for sign in ("write", "space", "too large", "denied", "fsync")):
        return StoreFull(
            "The disk is full, or a file may not be written. Free some space and try again; what "
            f"{path} held is safe. ({cause})"
        )
    return StoreError(
        f"{path} is damaged, or is not a store of this version of jitai-dash. Restore a backup, "
        f"or give another path with --store. ({cause})"
    )


@contextmanager
def _private() -> Iterator[None]:
    """DuckDB makes its files with the process's umask, and has no setting of its own."""
    before = os.umask(0o077)
    try:
        yield
    finally:
        os.umask(before)
