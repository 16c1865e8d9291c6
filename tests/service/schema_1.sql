-- A service's database at schema version 1, with made-up rows. Every release must open it, so never change it.
PRAGMA user_version = 1;

CREATE TABLE users (
    name TEXT PRIMARY KEY COLLATE NOCASE,
    disk_quota INTEGER,
    last_served INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE tokens (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    user TEXT NOT NULL REFERENCES users,
    hash TEXT NOT NULL UNIQUE,
    created REAL NOT NULL
);
CREATE TABLE sessions (
    hash TEXT PRIMARY KEY,
    token INTEGER NOT NULL REFERENCES tokens ON DELETE CASCADE,
    expires REAL NOT NULL
);
CREATE TABLE roots (
    user TEXT NOT NULL REFERENCES users,
    path TEXT NOT NULL,
    PRIMARY KEY (user, path)
);
CREATE TABLE jobs (
    id TEXT PRIMARY KEY,
    user TEXT NOT NULL REFERENCES users,
    name TEXT NOT NULL,
    folder TEXT,
    state TEXT NOT NULL,
    created REAL NOT NULL,
    finished REAL,
    bytes INTEGER NOT NULL DEFAULT 0,
    stage TEXT,
    done INTEGER NOT NULL DEFAULT 0,
    total INTEGER NOT NULL DEFAULT 0,
    seconds_left REAL,
    heartbeat REAL NOT NULL DEFAULT 0,
    seconds_run REAL NOT NULL DEFAULT 0,
    most_scored INTEGER NOT NULL DEFAULT 0,
    crashes INTEGER NOT NULL DEFAULT 0,
    not_before REAL NOT NULL DEFAULT 0,
    message TEXT,
    failed_files INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE failures (
    job TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE,
    file TEXT NOT NULL,
    reason TEXT NOT NULL
);
CREATE INDEX jobs_by_user ON jobs (user, created);
CREATE INDEX jobs_by_state ON jobs (state, user);
CREATE INDEX failures_by_job ON failures (job);

INSERT INTO users VALUES ('north-lab', 1000000000000, 1);
-- The token is sholl_example.
INSERT INTO tokens VALUES (1, 'north-lab', '2b3d792b417e111096369cd06d1071b6cf6e5b824e0673d8a8e2017b20aa5246', 1798761600);
INSERT INTO roots VALUES ('north-lab', '/data/north');
INSERT INTO jobs VALUES ('0123456789abcdef01234567', 'north-lab', 'pilot', NULL, 'done', 1798761700, 1798761760,
    5000000, 'analysing', 12, 12, NULL, 1798761755, 58, 12, 0, 0, '2 groups, 6 animals, 11 cells', 1);
INSERT INTO failures VALUES ('0123456789abcdef01234567', 'KO/m4/c2.tif', 'it is cut short');
INSERT INTO jobs VALUES ('89abcdef0123456789abcdef', 'north-lab', 'cortex', '/data/north/cortex', 'queued', 1798761800,
    NULL, 0, NULL, 0, 0, NULL, 0, 0, 0, 0, 0, NULL, 0);
