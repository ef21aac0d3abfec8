"""The public Store: studies in one DuckDB file."""

from jitai_dash.api.store_changes import StoreChanges
from jitai_dash.api.store_loads import StoreLoads
from jitai_dash.api.store_records import StoreRecords
from jitai_dash.ingest.files import Upload
from jitai_dash.ingest.reconcile import Mode
from jitai_dash.store.catalog import StudyInfo, UnknownStudy
from jitai_dash.store.database import StoreError
from jitai_dash.store.documents import Document
from jitai_dash.store.receipt import LoadResult
from jitai_dash.store.tokens import Token
from jitai_dash.store.withdrawal import Withdrawal

__all__ = [
    "Document",
    "LoadResult",
    "Mode",
    "Store",
    "StoreError",
    "StudyInfo",
    "Token",
    "UnknownStudy",
    "Upload",
    "Withdrawal",
]


class Store(StoreLoads, StoreChanges, StoreRecords):
    """Threads may share one, and other programs may use the same file at the same time.

    The file is made by the first write.
    """

    def __repr__(self) -> str:
        return f"Store({str(self.path)!r})"
