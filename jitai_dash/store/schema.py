"""The store's tables: those of format version 1, and what each later version changed."""

VERSION_1 = """
CREATE TABLE store (format_version INTEGER NOT NULL, secret BLOB NOT NULL);

CREATE TABLE studies (
    number INTEGER NOT NULL,    -- its cells are in the table rows_<number>
    id VARCHAR NOT NULL,
    name VARCHAR NOT NULL,
    title VARCHAR NOT NULL,
    revision INTEGER NOT NULL,
    changed DOUBLE NOT NULL,    -- Unix seconds, as are all times
    decisions BIGINT NOT NULL,
    next_row BIGINT NOT NULL,
    headers VARCHAR NOT NULL,   -- JSON: the name of column c0, c1 and so on
    keyed_by VARCHAR NOT NULL,  -- what the rows' buckets were computed from
    salt VARCHAR NOT NULL,
    truth VARCHAR,              -- JSON; null for a real study
    demo BOOLEAN NOT NULL,
    blinded BOOLEAN NOT NULL,
    finished BOOLEAN NOT NULL
);

CREATE TABLE revisions (
    study INTEGER NOT NULL,
    revision INTEGER NOT NULL,
    made DOUBLE NOT NULL,
    kind VARCHAR NOT NULL,
    summary VARCHAR NOT NULL,
    added BIGINT NOT NULL,
    updated BIGINT NOT NULL,
    spec VARCHAR,               -- the study file, where this revision set it
    mode VARCHAR,
    headers VARCHAR,            -- JSON: for each column of a load, whether it held numbers
    newest DOUBLE,              -- the latest time among the rows that a load brought
    digest BIGINT,              -- of a post to the feed
    undoes INTEGER,
    participant VARCHAR,
    detail VARCHAR              -- JSON: a note or an exclusion
);

-- Runs of rows that were already stored when a later load held them too.
CREATE TABLE held (
    study INTEGER NOT NULL,
    revision INTEGER NOT NULL,
    first_row BIGINT NOT NULL,
    last_row BIGINT NOT NULL
);

CREATE TABLE parameters (
    study INTEGER NOT NULL,
    revision INTEGER NOT NULL,
    participant VARCHAR,
    cells VARCHAR NOT NULL      -- JSON: one update, as text
);

CREATE TABLE withdrawn (study INTEGER NOT NULL, digest BLOB NOT NULL);

CREATE TABLE documents (
    study INTEGER NOT NULL,
    kind VARCHAR NOT NULL,
    title VARCHAR NOT NULL,
    content VARCHAR NOT NULL,       -- JSON
    revision INTEGER NOT NULL,
    made DOUBLE NOT NULL,
    participants VARCHAR NOT NULL,  -- JSON
    reproducible BOOLEAN NOT NULL
);

CREATE TABLE tokens (
    digest BLOB NOT NULL,
    label VARCHAR NOT NULL,
    role VARCHAR NOT NULL,
    study VARCHAR,
    blinded BOOLEAN NOT NULL,
    simulated BOOLEAN NOT NULL,
    made DOUBLE NOT NULL,
    revoked BOOLEAN NOT NULL
);
"""

VERSION_2 = """
ALTER TABLE studies DROP next_row;
ALTER TABLE studies DROP headers;
ALTER TABLE studies DROP keyed_by;
-- JSON: for each of its tables a catalog.TableEntry. The cells are in rows_<study>_<table>.
ALTER TABLE studies ADD tables VARCHAR;
ALTER TABLE studies ADD first_rules INTEGER;    -- its last revision in format version 1, or 0

ALTER TABLE revisions ADD "table" INTEGER;      -- of a load
ALTER TABLE revisions ADD "by" VARCHAR;
ALTER TABLE revisions ADD begins BOOLEAN;       -- the load had an available decision
ALTER TABLE revisions ADD body BIGINT;          -- a post's hash; `digest` is its idempotency key's
ALTER TABLE revisions ADD outcomes BIGINT;      -- how many the study held, if its file changed

ALTER TABLE held ADD "table" INTEGER DEFAULT 0;
ALTER TABLE held ADD place INTEGER DEFAULT 0;   -- the file's place in its load

-- Each file of each load, and those posts that have a notation.
CREATE TABLE files (
    study INTEGER NOT NULL,
    "table" INTEGER NOT NULL,
    revision INTEGER NOT NULL,
    place INTEGER NOT NULL,
    posted BOOLEAN NOT NULL,
    news BOOLEAN,               -- it brought a new row or value, as the study now stands
    kept BOOLEAN NOT NULL,      -- it did so before a withdrawal, and so always counts as newer
    notation VARCHAR            -- JSON: the decimal marks and date orders that its columns show
);

ALTER TABLE withdrawn ADD header VARCHAR;       -- the column in which the id counts; null for any
ALTER TABLE withdrawn ADD likeness BLOB;        -- its hash without letter case and leading zeros
ALTER TABLE withdrawn ADD shape VARCHAR;        -- a pattern that finds its like in free text
"""

ROWS = "CREATE TABLE IF NOT EXISTS {} (id BIGINT, revision INTEGER, bucket BIGINT, place INTEGER)"
STUDY_TABLES = ("revisions", "held", "files", "withdrawn", "documents")
