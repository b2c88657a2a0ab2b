-- Times are seconds since 1970, UTC. `seq` is a position in the one stream of decisions and labels.

CREATE TABLE decisions (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL,
    at REAL NOT NULL,
    ts REAL,
    text TEXT NOT NULL,
    attributes TEXT NOT NULL,
    label TEXT,
    confidence REAL NOT NULL,
    route TEXT,             -- NULL for an imported precedent, which was not decided here
    review INTEGER NOT NULL,  -- 0 no; 1 its label would teach much; 2 drawn at random
    candidates TEXT,
    regime INTEGER NOT NULL,
    trace BLOB NOT NULL
);
CREATE INDEX decisions_to_review ON decisions (seq) WHERE review > 0;
CREATE INDEX decisions_deferred ON decisions (seq) WHERE route = 'deferred';

-- From ids to positions; see storage/ids.py.
CREATE TABLE ids (key INTEGER PRIMARY KEY);
CREATE TABLE old_ids (hash INTEGER, seq INTEGER, PRIMARY KEY (hash, seq)) WITHOUT ROWID;

-- One row: the position up to which decisions have been expired.
CREATE TABLE retention (swept INTEGER NOT NULL);
INSERT INTO retention VALUES (0);

-- Every change of a message's label, in order. NULL retracts.
CREATE TABLE labels (
    seq INTEGER PRIMARY KEY,
    decision INTEGER NOT NULL,
    at REAL NOT NULL,
    label TEXT,
    previous TEXT,
    regime INTEGER NOT NULL,
    foresight REAL,         -- the probability that the original decision gave this label
    taught INTEGER NOT NULL -- 1 if the label came with its message
);
CREATE INDEX labels_by_decision ON labels (decision);
CREATE INDEX labels_retracted ON labels (at) WHERE label IS NULL;

-- Labelled messages, each with the label that stands.
CREATE VIEW precedents AS
SELECT d.seq, d.id, d.at, d.ts, d.text, d.attributes, l.label, l.regime, l.foresight,
       l.seq AS label_seq, l.at AS labelled_at,
       d.label AS decided, d.confidence, d.route, d.review, d.trace
FROM labels AS l CROSS JOIN decisions AS d ON d.seq = l.decision
WHERE l.label IS NOT NULL
  AND l.seq = (SELECT max(seq) FROM labels WHERE decision = l.decision);

CREATE TABLE waiting_labels (id TEXT PRIMARY KEY, label TEXT NOT NULL, at REAL NOT NULL);

-- Deferred decisions that an operator has let through, and those that still wait.
CREATE TABLE releases (decision INTEGER PRIMARY KEY, at REAL NOT NULL);
CREATE VIEW deferred AS
SELECT * FROM decisions AS d
WHERE route = 'deferred' AND label IS NOT 'deferred'
  AND NOT EXISTS (SELECT 1 FROM releases WHERE decision = d.seq);

CREATE TABLE dead_letters (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    at REAL NOT NULL,
    origin TEXT NOT NULL,
    reason TEXT NOT NULL,
    raw BLOB NOT NULL
);

-- How far each source has been read, such as a partition or a followed file.
CREATE TABLE offsets (source TEXT PRIMARY KEY, position INTEGER NOT NULL) WITHOUT ROWID;

-- Named sets of plain arrays. 'live' is the model as it stood after position `seq`.
CREATE TABLE snapshots (name TEXT PRIMARY KEY, seq INTEGER NOT NULL, at REAL NOT NULL, arrays BLOB NOT NULL);

CREATE TABLE retrainings (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    seq INTEGER NOT NULL,   -- candidates are judged on the decisions after this position
    at REAL NOT NULL,
    cause TEXT NOT NULL,
    action TEXT NOT NULL,   -- reweigh, context or relearn
    context TEXT,           -- [attribute, value] in JSON
    result TEXT NOT NULL,   -- pending, adopted, discarded, skipped, cancelled or rolled back
    live_loss REAL,
    candidate_loss REAL,
    state_before TEXT NOT NULL,
    state_after TEXT,
    outcome REAL
);

CREATE TABLE regime_names (regime INTEGER PRIMARY KEY, name TEXT NOT NULL);
