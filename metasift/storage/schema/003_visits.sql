-- A website's visits in order of arrival. The snapshot 'links' is the model after one of them.

CREATE TABLE visits (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    at REAL NOT NULL,
    id TEXT,                -- the sender's, if it gave one
    session TEXT NOT NULL,  -- a hash of the sender's name for it, or a running number
    page TEXT NOT NULL,
    fields BLOB NOT NULL,   -- JSON
    ts REAL,
    vouched INTEGER NOT NULL  -- 0 if a browser reported it
);
CREATE UNIQUE INDEX visits_by_id ON visits (id) WHERE id IS NOT NULL;
