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

CREATE TABLE tasks (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    title TEXT NOT NULL,
    author TEXT NOT NULL,
    created_at TEXT NOT NULL,
    paths TEXT NOT NULL, -- A JSON array.
    state TEXT NOT NULL,
    holder TEXT,
    lease_until TEXT,
    offered_by TEXT,
    offered_to TEXT
) STRICT;
-- Finished tasks drop out of these and of held_paths, so they slow nothing down.
CREATE INDEX unfinished ON tasks (number) WHERE state IN ('open', 'claimed', 'done');
CREATE INDEX unfinished_titles ON tasks (title) WHERE state IN ('open', 'claimed', 'done');

CREATE TABLE held_paths (path TEXT, task TEXT, PRIMARY KEY (path, task)) STRICT, WITHOUT ROWID;

CREATE TABLE task_needs (task TEXT, needed TEXT, PRIMARY KEY (task, needed)) STRICT, WITHOUT ROWID;
CREATE INDEX needed_by ON task_needs (needed);

CREATE TABLE task_events (
    sequence INTEGER PRIMARY KEY,
    task TEXT NOT NULL,
    kind TEXT NOT NULL,
    agent TEXT NOT NULL,
    at TEXT NOT NULL,
    recipient TEXT,
    text TEXT
) STRICT;
CREATE INDEX events_of_task ON task_events (task);
