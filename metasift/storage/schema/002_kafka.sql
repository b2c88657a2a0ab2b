-- What has been committed here but not yet acknowledged by Kafka, a batch to a row.
CREATE TABLE outbox (number INTEGER PRIMARY KEY AUTOINCREMENT, payload BLOB NOT NULL);

-- The newest label known for each id, and where it was given.
CREATE TABLE kafka_stamps (
    id TEXT PRIMARY KEY,
    label TEXT,
    millisecond INTEGER NOT NULL,
    source TEXT NOT NULL,
    position INTEGER NOT NULL,
    shared TEXT NOT NULL,   -- the id of the precedent topic that has this label, or ''
    at REAL NOT NULL
) WITHOUT ROWID;
CREATE INDEX kafka_stamps_unshared ON kafka_stamps (at) WHERE shared = '';

-- Original records, with key and headers, that a replay or a release may still have to send.
CREATE TABLE kafka_rejected (origin TEXT PRIMARY KEY, record BLOB NOT NULL);
CREATE TABLE kafka_deferred (
    decision INTEGER PRIMARY KEY,
    released INTEGER NOT NULL DEFAULT 0,
    record BLOB NOT NULL
);
CREATE INDEX kafka_deferred_released ON kafka_deferred (decision) WHERE released;

-- A trigger also sees the releases that are made while the daemon is stopped.
CREATE TRIGGER kafka_release AFTER INSERT ON releases BEGIN
    UPDATE kafka_deferred SET released = 1 WHERE decision = NEW.decision;
END;
CREATE TRIGGER kafka_forget AFTER DELETE ON decisions WHEN OLD.route = 'deferred' BEGIN
    DELETE FROM kafka_deferred WHERE decision = OLD.seq;
END;
