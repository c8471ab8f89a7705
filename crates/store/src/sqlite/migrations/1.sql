CREATE TABLE runs (
    number   INTEGER PRIMARY KEY,
    id       TEXT NOT NULL UNIQUE,
    repo     TEXT NOT NULL,
    created  INTEGER NOT NULL,
    next_seq INTEGER NOT NULL,
    summary  TEXT NOT NULL
) STRICT;
CREATE INDEX runs_by_repo ON runs (repo, created);

CREATE TABLE records (
    run     TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    seq     INTEGER NOT NULL,
    version INTEGER NOT NULL,
    json    TEXT NOT NULL,
    PRIMARY KEY (run, seq)
) STRICT;

CREATE TABLE inbox (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    run     TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    command TEXT NOT NULL,
    reply   TEXT
) STRICT;
CREATE INDEX inbox_by_run ON inbox (run);

CREATE TABLE health (
    key     TEXT PRIMARY KEY,
    class   TEXT NOT NULL,
    message TEXT NOT NULL,
    until   INTEGER NOT NULL
) STRICT;

CREATE TABLE memories (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    key         TEXT NOT NULL,
    question    TEXT NOT NULL,
    answer      TEXT NOT NULL,
    scope       TEXT NOT NULL,
    scope_value TEXT NOT NULL,
    created     INTEGER NOT NULL,
    expires     INTEGER,
    UNIQUE (key, scope, scope_value)
) STRICT;

CREATE TABLE trusted (
    repo   TEXT NOT NULL,
    digest TEXT NOT NULL,
    PRIMARY KEY (repo, digest)
) STRICT;

CREATE TABLE repositories (
    name           TEXT PRIMARY KEY,
    repo           TEXT NOT NULL,
    path           TEXT NOT NULL,
    default_branch TEXT,
    checks         TEXT NOT NULL
) STRICT;
