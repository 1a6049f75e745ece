-- One row.
CREATE TABLE journal (id TEXT NOT NULL, epoch TEXT NOT NULL) STRICT;

-- The counters are kept, not counted, so that a peek does not slow as mail piles up.
CREATE TABLE mailboxes (
    agent TEXT PRIMARY KEY,
    total INTEGER NOT NULL,
    unread INTEGER NOT NULL,
    last_seq INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE messages (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    sender TEXT NOT NULL,
    recipient TEXT NOT NULL,
    priority TEXT NOT NULL,
    created_at TEXT NOT NULL,
    seq INTEGER,
    resolved_at TEXT,
    content TEXT NOT NULL
) STRICT;
-- 'high' sorts before 'normal'.
CREATE INDEX pending ON messages (recipient, priority) WHERE resolved_at IS NULL;
CREATE INDEX resolved ON messages (recipient) WHERE resolved_at IS NOT NULL;
