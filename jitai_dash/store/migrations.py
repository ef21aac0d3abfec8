"""From each format of the store to the next. Step n gives version n + 1; never edit one."""

import json
from collections.abc import Callable

from jitai_dash.core import arrow
from jitai_dash.store import schema
from jitai_dash.store.engine import Connection, run_with


def _to_version_1(connection: Connection) -> None:
    connection.execute(schema.VERSION_1)


def _to_version_2(connection: Connection) -> None:
    """Keys the rows by study and table, and puts each file and each revision's author on record."""
    studies = connection.execute("SELECT number, next_row, headers FROM studies").fetchall()
    connection.execute(schema.VERSION_2)
    for number, next_row, headers in studies:
        connection.execute(
            f"ALTER TABLE rows_{number} ADD place INTEGER DEFAULT 0; "
            f"ALTER TABLE rows_{number} RENAME TO rows_{number}_0"
        )
        tables = {"log": {"number": 0, "next_row": next_row, "headers": json.loads(headers)}}
        if parameters := _parameters_as_table(connection, number):
            tables["parameters"] = parameters
        query = "UPDATE studies SET tables = ?, first_rules = revision WHERE number = ?"
        connection.execute(query, [json.dumps(tables), number])
    connection.execute(
        """
        UPDATE revisions SET "table" = (kind = 'parameters')::INTEGER, begins = true, digest = NULL
        WHERE kind IN ('load', 'feed', 'parameters');
        INSERT INTO files SELECT study, 0, revision, 0, false, NULL, false, NULL
        FROM revisions WHERE kind = 'load';
        DROP TABLE parameters
        """
    )


def _parameters_as_table(connection: Connection, study: int) -> dict[str, object] | None:
    found = connection.execute(
        "SELECT revision, cells FROM parameters WHERE study = ? ORDER BY revision, rowid", [study]
    ).fetchall()
    if not found:
        return None
    updates = [json.loads(cells) for _, cells in found]
    headers = list(dict.fromkeys(name for update in updates for name in update))
    given = {
        f"c{n}": arrow.text([each.get(name) for each in updates]) for n, name in enumerate(headers)
    }
    given["id"] = arrow.text(list(map(str, range(len(found)))))
    given["revision"] = arrow.text([str(revision) for revision, _ in found])
    run_with(
        connection,
        f"CREATE TABLE rows_{study}_1 AS SELECT id::BIGINT AS id, revision::INTEGER AS revision, "
        "0::BIGINT AS bucket, 0 AS place, * EXCLUDE (id, revision) FROM given",
        given,
    )
    for revision, update in dict(zip((each[0] for each in found), updates, strict=True)).items():
        query = "UPDATE revisions SET headers = ? WHERE study = ? AND revision = ?"
        connection.execute(query, [json.dumps(dict.fromkeys(update, True)), study, revision])
    return {"number": 1, "next_row": len(found), "headers": headers}


STEPS: list[Callable[[Connection], None]] = [_to_version_1, _to_version_2]
