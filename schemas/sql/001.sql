-- Schema version 1. A released migration is never edited; a change is a new file.
-- Times are seconds since 1970. docs/database.md describes the columns.

CREATE TABLE runs (
    id INTEGER PRIMARY KEY,
    state TEXT NOT NULL,
    recipe TEXT NOT NULL,
    out TEXT NOT NULL,
    starts INTEGER NOT NULL DEFAULT 0,
    error TEXT,
    created_at REAL NOT NULL,
    finished_at REAL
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
    not_before REAL NOT NULL DEFAULT 0,
    key TEXT NOT NULL,
    spec TEXT NOT NULL,
    result TEXT,
    UNIQUE (key, run)
);
CREATE INDEX jobs_ready ON jobs (backend, id) WHERE state = 'ready';
CREATE INDEX jobs_by_state ON jobs (run, state);

CREATE TABLE workers (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    host TEXT NOT NULL,
    pid INTEGER NOT NULL,
    cpu_slots INTEGER NOT NULL,
    gpu_slots INTEGER NOT NULL,
    state TEXT NOT NULL,
    joined_at REAL NOT NULL,
    left_at REAL
);

-- An attempt's id is the fencing token of its lease, so no id is ever used twice.
CREATE TABLE attempts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    job INTEGER NOT NULL REFERENCES jobs,
    worker INTEGER NOT NULL REFERENCES workers,
    slot INTEGER NOT NULL,
    backend TEXT NOT NULL,
    outcome TEXT,
    started_at REAL NOT NULL,
    ended_at REAL
);
CREATE INDEX attempts_open ON attempts (id) WHERE outcome IS NULL;

CREATE TABLE failures (
    id INTEGER PRIMARY KEY,
    run INTEGER NOT NULL REFERENCES runs,
    start INTEGER NOT NULL,
    job INTEGER NOT NULL REFERENCES jobs,
    attempt INTEGER REFERENCES attempts,
    class TEXT NOT NULL,
    utterance TEXT,
    message TEXT NOT NULL,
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
