"""One table's rows at one revision, and what they come to."""

from dataclasses import dataclass
from functools import cached_property

from jitai_dash.core.definitions import LOG
from jitai_dash.core.snapshot import LoggedParameters
from jitai_dash.core.spec import Spec
from jitai_dash.ingest import other_tables, parameters, roles
from jitai_dash.ingest.loads import Loads, Versions
from jitai_dash.ingest.merge import Merged, merge
from jitai_dash.ingest.reader import Reader
from jitai_dash.store.ledger import Headers, Ledger


def resolved(stated: Spec, table: str, headers: Headers) -> Spec:
    """The roles of a table's columns."""
    if table == LOG:
        return roles.resolve(stated, headers.names, headers.late)
    return other_tables.table_spec(stated, table, headers.names, f'The table "{table}"')


@dataclass(frozen=True, eq=False)
class Content:
    """A table's rows at one revision. They need no connection, so no lock is held to merge them."""

    stored: Versions
    loads: Loads
    headers: Headers
    stated: Spec
    table: str

    @classmethod
    def read(cls, ledger: Ledger, known: Versions | None = None) -> "Content":
        """`known` is what an earlier reading of this table found, which is not read again."""
        stored = known.then(ledger.read(int(known.ids[-1]) + 1)) if known else ledger.read()
        return cls(stored, ledger.loads, ledger.headers, ledger.history.spec, ledger.name)

    @cached_property
    def live(self) -> Versions:
        return self.loads.live(self.stored, self.headers.names)

    @cached_property
    def reader(self) -> Reader:
        spec = resolved(self.stated, self.table, self.headers)
        return Reader(self.loads.readable(self.live, spec), spec)

    @cached_property
    def merged(self) -> Merged:
        return merge(self.reader, self.live, self.loads)

    def parameters(self) -> LoggedParameters | None:
        """The rows as the learner's updates."""
        return parameters.from_rows(self.live, self.loads, self.stated) if self.live else None
