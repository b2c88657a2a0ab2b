-- What the daemon did in the `step` seconds from `start`. Idle stretches have no row.
CREATE TABLE history (
    step INTEGER NOT NULL,
    start INTEGER NOT NULL,
    decisions INTEGER NOT NULL,
    labels INTEGER NOT NULL,
    requests INTEGER NOT NULL,
    request_seconds REAL NOT NULL,
    slow_seconds REAL NOT NULL,
    wait_seconds REAL NOT NULL,
    lag INTEGER NOT NULL,
    error REAL,
    delivered REAL,
    regime INTEGER NOT NULL,
    PRIMARY KEY (step, start)
) WITHOUT ROWID;
