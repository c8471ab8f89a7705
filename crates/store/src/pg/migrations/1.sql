-- JSON is text, since the store never reads it. Free text is bytea, since it may hold a NUL.

CREATE TABLE version (schema bigint NOT NULL);
INSERT INTO version VALUES (0);

-- The last transaction of each writer, so that one whose answer was lost is not made twice.
CREATE TABLE receipts (
    writer bigint PRIMARY KEY,
    number bigint NOT NULL,
    at     timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE runs (
    id       text COLLATE "C" PRIMARY KEY,
    number   bigint GENERATED ALWAYS AS IDENTITY,
    repo     text NOT NULL,
    created  bigint NOT NULL,
    next_seq bigint NOT NULL,
    summary  text NOT NULL
);
CREATE INDEX runs_by_repo ON runs (repo, created);

CREATE TABLE records (
    run     text COLLATE "C" NOT NULL REFERENCES runs ON DELETE CASCADE,
    seq     bigint NOT NULL,
    version bigint NOT NULL,
    json    text NOT NULL,
    PRIMARY KEY (run, seq)
);

CREATE TABLE inbox (
    id      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    run     text COLLATE "C" NOT NULL REFERENCES runs ON DELETE CASCADE,
    command text NOT NULL,
    reply   text
);
CREATE INDEX inbox_by_run ON inbox (run);

CREATE TABLE health (
    key     bytea PRIMARY KEY,
    class   text NOT NULL,
    message bytea NOT NULL,
    until   bigint NOT NULL
);

CREATE TABLE memories (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    key         bytea NOT NULL,
    question    bytea NOT NULL,
    answer      bytea NOT NULL,
    scope       text NOT NULL,
    scope_value bytea NOT NULL,
    created     bigint NOT NULL,
    expires     bigint
);
-- Digests, since an index takes no long value.
CREATE UNIQUE INDEX memories_by_key ON memories (sha256(key), scope, sha256(scope_value));

CREATE TABLE rules (
    id     bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    run    text COLLATE "C" NOT NULL REFERENCES runs ON DELETE CASCADE,
    digest bytea NOT NULL,
    json   text NOT NULL,
    UNIQUE (run, digest)
);

CREATE TYPE job_state AS ENUM ('waiting', 'leased', 'ended');

CREATE TABLE jobs (
    run             text COLLATE "C" NOT NULL REFERENCES runs ON DELETE CASCADE,
    job             bigint NOT NULL,
    need            text COLLATE "C" NOT NULL,
    json            text NOT NULL,
    rules           bigint NOT NULL,
    state           job_state NOT NULL DEFAULT 'waiting',
    since           timestamptz NOT NULL DEFAULT now(),
    -- The round in which it is claimed. A run has one job of a need in each round.
    turn            bigint NOT NULL,
    preferred       text COLLATE "C",
    preferred_until timestamptz,
    stop            boolean NOT NULL DEFAULT false,
    grant_cost      bigint,
    grant_tokens    bigint,
    grant_refused   boolean NOT NULL DEFAULT false,
    -- The attempt, if `worker` is set. It lives here so that a claim and a finish each write one row.
    fence           bigint NOT NULL DEFAULT 0,
    worker          text COLLATE "C",
    ticket          bigint,
    lease           interval,
    renewed         timestamptz,
    late            boolean NOT NULL DEFAULT false,
    reading         text,
    outcome         text,
    revision        bigint NOT NULL DEFAULT 0,
    unread          boolean NOT NULL DEFAULT false,
    PRIMARY KEY (run, job)
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 10000);
CREATE INDEX jobs_waiting ON jobs (need, turn, since) WHERE state = 'waiting';
CREATE INDEX jobs_leased ON jobs (worker) WHERE state = 'leased';
CREATE INDEX jobs_unread ON jobs (run) WHERE unread;

-- The runs whose holders were woken for a report, and have not looked yet. The server wakes every listener for each
-- NOTIFY, so a busy run sends one for many reports. After a crash this is empty, and every holder looks anyway.
CREATE UNLOGGED TABLE woken (run text COLLATE "C" PRIMARY KEY);

CREATE TABLE workers (
    name        text COLLATE "C" PRIMARY KEY,
    version     text NOT NULL,
    slots       bigint NOT NULL,
    offers      text[] NOT NULL,
    draining    boolean NOT NULL,
    seen        timestamptz NOT NULL,
    alive_until timestamptz NOT NULL
);

CREATE VIEW willing_workers AS SELECT name FROM workers WHERE alive_until > now() AND NOT draining;

CREATE TABLE logs (
    run   text COLLATE "C" NOT NULL REFERENCES runs ON DELETE CASCADE,
    job   bigint NOT NULL,
    fence bigint NOT NULL,
    file  text COLLATE "C" NOT NULL,
    start bigint NOT NULL,
    bytes bytea NOT NULL,
    PRIMARY KEY (run, job, fence, file, start)
);

CREATE FUNCTION millis(span bigint) RETURNS interval LANGUAGE sql IMMUTABLE
    RETURN least(span, 31536000000) * interval '1 millisecond';

CREATE FUNCTION millis_since(moment timestamptz) RETURNS bigint LANGUAGE sql STABLE
    RETURN greatest(extract(epoch FROM now() - moment) * 1000, 0);

-- Nobody could renew while the server was down, so after its start each lease runs once more.
CREATE FUNCTION has_expired(renewed timestamptz, lease interval) RETURNS boolean LANGUAGE sql STABLE
    RETURN greatest(renewed, pg_postmaster_start_time()) + lease < now();

-- Saves a reading or an outcome. An attempt that has an outcome takes no more of either.
CREATE PROCEDURE report(of_run text, of_job bigint, of_fence bigint, new_reading text, new_outcome text,
                        OUT counts boolean) LANGUAGE plpgsql AS $$
BEGIN
    UPDATE jobs SET reading = coalesce(new_reading, reading), outcome = new_outcome, revision = revision + 1,
                    unread = true, state = CASE WHEN new_outcome IS NULL THEN state ELSE 'ended' END
        WHERE run = of_run AND job = of_job AND fence = of_fence AND worker IS NOT NULL AND outcome IS NULL
        RETURNING NOT late INTO counts;
    IF NOT FOUND THEN
        counts := EXISTS (SELECT FROM jobs WHERE run = of_run AND job = of_job AND fence = of_fence
                                                 AND worker IS NOT NULL AND NOT late);
    END IF;
    -- Transactions that notify commit one at a time. So the one that waits for the disk does not notify.
    COMMIT;
    INSERT INTO woken VALUES (of_run) ON CONFLICT DO NOTHING;
    IF FOUND THEN
        PERFORM pg_notify('greenrail_runs', 'wake ' || of_run);
    END IF;
END $$;
