"""One table's rows at one revision, and what they come to."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from jitai_dash.core.definitions import LOG
from jitai_dash.core.snapshot import LoggedParameters
from jitai_dash.core.spec import Spec
from jitai_dash.ingest import other_tables, parameters, roles
from jitai_dash.ingest.loads import Loads, Versions
from jitai_dash.ingest.merge import Merged, merge
from jitai_dash.ingest.reader import Reader
from jitai_dash.ingest.repeats import with_news


@dataclass(frozen=True)
class Headers:
    """The columns of a table."""

    numeric: Mapping[str, bool | None]
    """For each, in order, whether it has held numbers; None while it is empty."""
    late: frozenset[str] = frozenset()
    """Those that came after the first available decision."""
    begun: bool = False
    """There has been an available decision."""

    def then(self, numeric: Mapping[str, bool | None], begins: bool = False) -> "Headers":
        """With the columns of one more load."""
        late = self.late | (numeric.keys() - self.numeric.keys()) if self.begun else self.late
        settled = {name: each for name, each in self.numeric.items() if each is not None}
        return Headers({**self.numeric, **numeric, **settled}, late, self.begun or begins)

    @property
    def names(self) -> list[str]:
        return list(self.numeric)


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
    find_news: bool = False
    """Work out which files brought news, for the store to keep. `merged.loads` then says."""

    @cached_property
    def live(self) -> Versions:
        return self.loads.live(self.stored, self.headers.names)

    @cached_property
    def reader(self) -> Reader:
        spec = resolved(self.stated, self.table, self.headers)
        return Reader(self.loads.readable(self.live, spec), spec)

    @cached_property
    def merged(self) -> Merged:
        reader, rows, loads = self.reader, self.live, self.loads
        loads = with_news(reader, rows, loads, reader.key) if self.find_news else loads
        return merge(reader, rows, loads)

    def parameters(self) -> LoggedParameters | None:
        """The rows as the learner's updates."""
        return parameters.from_rows(self.live, self.loads, self.stated) if self.live else None
