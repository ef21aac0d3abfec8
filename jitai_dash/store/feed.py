"""Posts that arrive while a commit is under way share the next one."""

import hashlib
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Generic, NamedTuple, TypeVar

from jitai_dash.core.errors import JitaiError
from jitai_dash.core.spec import File
from jitai_dash.ingest import files
from jitai_dash.store import catalog
from jitai_dash.store.database import Database
from jitai_dash.store.intake import Delivery
from jitai_dash.store.loading import Loader
from jitai_dash.store.receipt import LoadResult
from jitai_dash.store.revisions import History

Item = TypeVar("Item")
Answer = TypeVar("Answer")

MOST_AT_ONCE = 64


class Post(NamedTuple):
    study: str
    simulated: bool
    table: str
    body: bytes
    idempotency_key: str | None
    by: str


def commit(database: Database, posts: Sequence[Post]) -> list[LoadResult | JitaiError]:
    """Loads some posts in one transaction. One that is refused fails alone."""
    results: dict[int, LoadResult | JitaiError] = {}
    with database.write() as connection:
        for target in dict.fromkeys(post[:3] for post in posts):
            name, simulated, table = target
            own = {place: post for place, post in enumerate(posts) if post[:3] == target}
            try:
                history = History.of(connection, name, by="the feed")
                catalog.check_kind(history.study, simulated)
            except JitaiError as error:
                results |= dict.fromkeys(own, error)
                continue
            deliveries = {}
            for place, post in own.items():
                try:
                    deliveries[place] = _delivery(post, history)
                except JitaiError as error:
                    results[place] = error
            loader = Loader(history, table=table)
            results |= zip(deliveries, loader.load(list(deliveries.values())), strict=True)
            loader.write()
    return [results[place] for place in range(len(posts))]


def _delivery(post: Post, history: History) -> Delivery:
    def digest(data: bytes) -> int:
        salted = hashlib.sha256(history.study.salt.encode() + data)
        return int.from_bytes(salted.digest()[:8], signed=True)

    # A post is UTF-8, however the study's files are saved.
    table = files.read_text("the post", post.body, history.spec.model_copy(update={"file": File()}))
    key = post.idempotency_key
    hashes = (digest(key.encode(errors="replace")), digest(post.body)) if key else None
    return Delivery([table], posted=True, by=post.by, idempotency=hashes)


class GroupCommit(Generic[Item, Answer]):
    """Whichever waiting thread gets the turn commits for all of them."""

    def __init__(self, commit: Callable[[Sequence[Item]], Sequence[Answer | Exception]]) -> None:
        self._commit = commit
        self._waiting: list[tuple[Item, Future[Answer]]] = []
        self._changed = threading.Condition()
        self._busy = False

    def submit(self, post: Item) -> Answer:
        answer: Future[Answer] = Future()
        with self._changed:
            self._waiting.append((post, answer))
        while True:
            with self._changed:
                self._changed.wait_for(lambda: answer.done() or not self._busy)
                if answer.done():
                    return answer.result()
                self._busy = True
                batch, self._waiting = self._waiting[:MOST_AT_ONCE], self._waiting[MOST_AT_ONCE:]
            try:
                self._answer(batch)
            finally:
                with self._changed:
                    self._busy = False
                    self._changed.notify_all()

    def _answer(self, batch: Sequence[tuple[Item, "Future[Answer]"]]) -> None:
        results: Sequence[Answer | BaseException]
        try:
            results = self._commit([post for post, _ in batch])
        except BaseException as error:
            results = [error] * len(batch)
        for (_, answer), result in zip(batch, results, strict=True):
            if isinstance(result, BaseException):
                answer.set_exception(result)
            else:
                answer.set_result(result)
