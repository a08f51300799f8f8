-- Schema version 1. A released migration is never edited; a change is a new file.
-- Times are seconds since 1970. docs/database.md describes the columns.

-- One row. It tells this database's tokens and store from another's.
CREATE TABLE realm (name TEXT NOT NULL);
INSERT INTO realm VALUES (lower(hex(randomblob(8))));

CREATE TABLE runs (
    id INTEGER PRIMARY KEY,
    state TEXT NOT NULL,
    recipe TEXT NOT NULL,
    revisions TEXT NOT NULL DEFAULT '[]',
    out TEXT NOT NULL,
    backend TEXT NOT NULL,
    starts INTEGER NOT NULL DEFAULT 0,
    readings INTEGER NOT NULL DEFAULT 0,
    request TEXT NOT NULL DEFAULT '',
    stage TEXT NOT NULL DEFAULT 'check',
    iteration INTEGER NOT NULL DEFAULT 0,
    progress TEXT NOT NULL DEFAULT '{}',
    error TEXT,
    error_class TEXT,
    created_at REAL NOT NULL,
    started_at REAL,
    finished_at REAL,
    collected_at REAL
);
CREATE INDEX runs_by_out ON runs (out);

-- Where a run's plan stands, so that a restart need not walk it again.
CREATE TABLE plans (
    run INTEGER PRIMARY KEY REFERENCES runs,
    snapshot TEXT NOT NULL
);

CREATE TABLE jobs (
    id INTEGER PRIMARY KEY,
    run INTEGER NOT NULL REFERENCES runs,
    stage TEXT NOT NULL,
    iteration INTEGER NOT NULL,
    shard INTEGER NOT NULL,
    kind TEXT NOT NULL,
    state TEXT NOT NULL
        CHECK (state IN ('waiting', 'ready', 'running', 'done', 'failed', 'cancelled')),
    attempts INTEGER NOT NULL DEFAULT 0,
    backend TEXT NOT NULL,
    megabytes INTEGER NOT NULL,
    key TEXT NOT NULL,
    spec TEXT NOT NULL,
    result TEXT,
    UNIQUE (key, run)
);
CREATE INDEX jobs_by_run ON jobs (run);
CREATE INDEX jobs_by_state ON jobs (run, state, stage);

CREATE TABLE workers (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    host TEXT NOT NULL,
    pid INTEGER NOT NULL,
    slurm_job TEXT,
    cpu_slots INTEGER NOT NULL,
    gpu_slots INTEGER NOT NULL,
    megabytes INTEGER NOT NULL,
    allows_shell INTEGER NOT NULL DEFAULT 0,
    state TEXT NOT NULL,
    joined_at REAL NOT NULL,
    left_at REAL
);
CREATE INDEX workers_present ON workers (id) WHERE state = 'present';

CREATE TABLE gpus (
    worker INTEGER NOT NULL REFERENCES workers,
    slot INTEGER NOT NULL,
    name TEXT NOT NULL,
    megabytes INTEGER NOT NULL,
    faults INTEGER NOT NULL DEFAULT 0,
    set_aside_until REAL,
    PRIMARY KEY (worker, slot)
);

-- An attempt's id is the fencing token of its lease, so no id is ever used twice.
CREATE TABLE attempts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    job INTEGER NOT NULL REFERENCES jobs,
    start INTEGER NOT NULL,
    worker INTEGER NOT NULL REFERENCES workers,
    slot INTEGER NOT NULL,
    backend TEXT NOT NULL,
    outcome TEXT,
    log TEXT,
    started_at REAL NOT NULL,
    ended_at REAL
);
CREATE INDEX attempts_by_job ON attempts (job);
CREATE INDEX attempts_open ON attempts (id) WHERE outcome IS NULL;

CREATE TABLE failures (
    id INTEGER PRIMARY KEY,
    run INTEGER NOT NULL REFERENCES runs,
    start INTEGER NOT NULL,
    job INTEGER NOT NULL REFERENCES jobs,
    attempt INTEGER REFERENCES attempts,
    class TEXT NOT NULL,
    utterance TEXT,
    host TEXT,
    gpu TEXT,
    message TEXT NOT NULL,
    remedy TEXT NOT NULL,
    log_tail TEXT,
    at REAL NOT NULL,
    UNIQUE (run, utterance)
);
CREATE INDEX failures_by_job ON failures (job);

CREATE TABLE metrics (
    run INTEGER NOT NULL REFERENCES runs,
    stage TEXT NOT NULL,
    iteration INTEGER NOT NULL,
    name TEXT NOT NULL,
    value REAL NOT NULL,
    PRIMARY KEY (run, stage, iteration, name)
);
