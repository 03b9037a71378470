-- Times are integer milliseconds since 1970. Columns marked JSON hold the types of src/message.

-- Every inbound event and its fate. Pending rows with a lane are that lane's queue.
CREATE TABLE inbox (
    id          INTEGER PRIMARY KEY,
    platform    TEXT NOT NULL,
    account     TEXT NOT NULL,
    event_key   TEXT NOT NULL,
    chat        TEXT NOT NULL,
    sender      TEXT NOT NULL,
    received_at INTEGER NOT NULL,
    payload     TEXT,                       -- JSON; erased once there is a fate
    lane        TEXT,
    turn        INTEGER,                    -- the message that began the turn that this one is part of
    attempts    INTEGER NOT NULL DEFAULT 0, -- times taken up and not put down again: so, crashes
    stopped     INTEGER NOT NULL DEFAULT 0,
    draft       TEXT,                       -- the streamed message that the answer will replace
    begun       TEXT,                       -- the turn's latest call with outside effects to have been started
    fate        TEXT NOT NULL DEFAULT 'pending',
    stage       TEXT NOT NULL DEFAULT 'dedupe',
    reason      TEXT NOT NULL DEFAULT 'stored, and not yet looked at',
    fix         TEXT NOT NULL DEFAULT '',
    notes       TEXT NOT NULL DEFAULT '',   -- what hooks have done with it, to follow the reason
    remedy      TEXT,                       -- JSON: the fix, where a button can make it
    UNIQUE (platform, account, event_key)
);
CREATE INDEX inbox_pending ON inbox (lane, id) WHERE fate = 'pending';
CREATE INDEX inbox_turned_away ON inbox (id) WHERE fate IN ('refused', 'ignored');
CREATE INDEX inbox_unanswered ON inbox (fate, id) WHERE fate NOT IN ('pending', 'answered');

CREATE TABLE lanes (
    id           TEXT PRIMARY KEY,
    audience     TEXT NOT NULL,
    last_sender  TEXT,
    recipient    TEXT NOT NULL,             -- JSON: how to write there unasked
    choice       TEXT NOT NULL DEFAULT '{}',-- JSON: what /model and /reasoning have set
    is_planning  INTEGER NOT NULL DEFAULT 0,
    conversation INTEGER,                   -- none until the first turn, and after /new
    epoch        INTEGER NOT NULL DEFAULT 0 -- of the lease
);
CREATE INDEX lanes_by_audience ON lanes (audience);
CREATE INDEX lanes_by_sender ON lanes (last_sender);

CREATE TABLE conversations (
    id         INTEGER PRIMARY KEY,
    lane       TEXT NOT NULL,
    audience   TEXT NOT NULL,
    started_at INTEGER NOT NULL,
    opened_at  INTEGER NOT NULL DEFAULT 0,  -- when it was last begun or resumed
    title      TEXT,
    prompt     TEXT,                        -- JSON; none means that it is built at the next turn
    todos      TEXT NOT NULL DEFAULT '[]',  -- JSON
    view       TEXT NOT NULL DEFAULT '{}'   -- JSON
);
CREATE INDEX conversations_by_audience ON conversations (audience);

-- What prompts have offered, for exports. A running turn takes its tools from the profile.
CREATE TABLE tool_lists (
    digest INTEGER PRIMARY KEY,
    specs  TEXT NOT NULL                    -- JSON
);

CREATE TABLE events (
    id           INTEGER PRIMARY KEY,
    conversation INTEGER NOT NULL REFERENCES conversations (id),
    seq          INTEGER NOT NULL,
    turn         INTEGER NOT NULL,
    at           INTEGER NOT NULL,
    body         TEXT NOT NULL,             -- JSON
    is_copy      INTEGER NOT NULL DEFAULT 0,-- made by /branch, and so not searched
    UNIQUE (conversation, seq)
);

-- Tool results too large for the window, to be read back page by page.
CREATE TABLE asides (
    audience TEXT NOT NULL,
    name     TEXT NOT NULL,
    text     TEXT NOT NULL,
    PRIMARY KEY (audience, name)
);

-- Group talk that waits for the next turn to take it into the log.
CREATE TABLE overheard (
    lane    TEXT NOT NULL,
    message INTEGER NOT NULL,
    speaker TEXT NOT NULL,
    text    TEXT NOT NULL,
    PRIMARY KEY (lane, message)
);

-- A row is deleted once all its parts are sent.
CREATE TABLE outbox (
    id         INTEGER PRIMARY KEY,
    platform   TEXT NOT NULL,
    chat       TEXT NOT NULL,
    answers    INTEGER,
    body       TEXT NOT NULL,               -- JSON
    queued_at  INTEGER NOT NULL,
    parts_sent INTEGER NOT NULL DEFAULT 0,
    not_before INTEGER NOT NULL DEFAULT 0,
    last_error TEXT,
    send_key   INTEGER NOT NULL,            -- random, since ids are used again
    is_parked  INTEGER NOT NULL DEFAULT 0,  -- it can go only with the chat's next reply
    context    TEXT                         -- JSON: that reply's context
);
CREATE INDEX outbox_by_chat ON outbox (platform, chat, id);

CREATE TABLE catalogues (
    server   TEXT PRIMARY KEY,
    settings TEXT NOT NULL,                 -- a digest of the server's entry in the config
    body     TEXT NOT NULL                  -- JSON: what it last offered
);

-- Where each adapter has got to on its platform.
CREATE TABLE cursors (
    platform TEXT NOT NULL,
    account  TEXT NOT NULL,
    name     TEXT NOT NULL,
    value    TEXT NOT NULL,
    at       INTEGER NOT NULL,
    PRIMARY KEY (platform, account, name)
);

-- Lanes and audiences keep a chat's first id for good, so a move rewrites nothing.
CREATE TABLE moved_chats (
    platform TEXT NOT NULL,
    chat     TEXT NOT NULL,
    first_id TEXT NOT NULL,
    PRIMARY KEY (platform, chat)
);

CREATE TABLE notes (
    id         INTEGER PRIMARY KEY AUTOINCREMENT, -- prompts and events name notes, so an id is never used again
    audience   TEXT NOT NULL,
    kind       TEXT NOT NULL DEFAULT 'fact',
    about      TEXT,                        -- a person's name; none for the agent's own notes
    text       TEXT NOT NULL,
    author     TEXT NOT NULL,
    turn       INTEGER,                     -- in which it was noted; none from the command line
    noted_at   INTEGER NOT NULL,
    is_indexed INTEGER NOT NULL DEFAULT 0,
    embedder   TEXT,                        -- the model that made `vector`
    vector     BLOB                         -- little-endian f32, of length one
);
CREATE INDEX notes_by_audience ON notes (audience, id, turn);
CREATE INDEX notes_unindexed ON notes (audience, id) WHERE is_indexed = 0;
CREATE INDEX events_with_notes ON events (conversation) WHERE body -> 'said' -> 'notes' IS NOT NULL;

-- All that has been said, for searching. Triggers keep it in step with `events`, and observed talk is added directly.
CREATE TABLE history (
    id         INTEGER PRIMARY KEY,
    audience   TEXT NOT NULL,
    lane       TEXT NOT NULL,
    event      INTEGER,                     -- none for observed talk
    message    INTEGER,                     -- in the inbox; none for the agent's words
    person     TEXT,
    speaker    TEXT,                        -- named in groups only
    at         INTEGER NOT NULL,
    text       TEXT NOT NULL,
    is_indexed INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX history_by_time ON history (audience, at);
CREATE INDEX history_by_event ON history (event) WHERE event IS NOT NULL;
CREATE INDEX history_observed ON history (message) WHERE event IS NULL;
CREATE INDEX history_unindexed ON history (audience, id) WHERE is_indexed = 0;

CREATE VIEW spoken AS
SELECT c.audience, c.lane, e.id AS event, e.body -> 'said' ->> 'message' AS message,
       (SELECT platform || ':' || sender FROM inbox WHERE id = e.body -> 'said' ->> 'message') AS person,
       e.body -> 'said' ->> 'speaker' AS speaker, e.at,
       COALESCE(e.body -> 'said' ->> 'text', e.body -> 'replied' ->> 'text', '') AS text
FROM events e JOIN conversations c ON c.id = e.conversation;

CREATE TRIGGER event_added AFTER INSERT ON events WHEN NOT new.is_copy BEGIN
    INSERT INTO history (audience, lane, event, message, person, speaker, at, text)
    SELECT * FROM spoken WHERE event = new.id AND text <> '';
END;
CREATE TRIGGER event_rewritten AFTER UPDATE OF body ON events BEGIN
    UPDATE history SET text = spoken.text FROM spoken
    WHERE history.event = new.id AND spoken.event = new.id AND history.text <> spoken.text;
    DELETE FROM history WHERE event = new.id AND text = '';
END;
CREATE TRIGGER event_deleted AFTER DELETE ON events BEGIN
    DELETE FROM history WHERE event = old.id;
END;

-- Each indexed term opens with the number of a shelf, so a search reads no other audience's entries. An audience has
-- several shelves once others have been merged into it.
CREATE TABLE shelves (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    audience TEXT NOT NULL
);
CREATE INDEX shelves_by_audience ON shelves (audience);

-- src/memory makes the terms, in batches. A row has the id of what it indexes.
CREATE VIRTUAL TABLE notes_index USING fts5 (terms, tokenize = "ascii tokenchars '+#'", detail = none, columnsize = 0);
CREATE VIRTUAL TABLE history_index USING fts5 (terms, tokenize = "ascii tokenchars '+#'", detail = none, columnsize = 0);
INSERT INTO notes_index (notes_index, rank) VALUES ('secure-delete', 1);
INSERT INTO history_index (history_index, rank) VALUES ('secure-delete', 1);

CREATE TRIGGER note_deleted AFTER DELETE ON notes WHEN old.is_indexed BEGIN
    DELETE FROM notes_index WHERE rowid = old.id;
END;
CREATE TRIGGER history_deleted AFTER DELETE ON history WHEN old.is_indexed BEGIN
    DELETE FROM history_index WHERE rowid = old.id;
END;
CREATE TRIGGER history_rewritten AFTER UPDATE OF text ON history WHEN old.is_indexed BEGIN
    DELETE FROM history_index WHERE rowid = old.id;
    UPDATE history SET is_indexed = 0 WHERE id = old.id;
END;

-- How each part of the running daemon is doing, for `talaria status`.
CREATE TABLE health (
    part    TEXT PRIMARY KEY,
    healthy INTEGER NOT NULL,
    detail  TEXT NOT NULL,
    fix     TEXT NOT NULL,
    since   INTEGER NOT NULL
);

-- Every request to a model. Money is in millionths of a dollar.
CREATE TABLE calls (
    id      INTEGER PRIMARY KEY,
    at      INTEGER NOT NULL,
    day     TEXT NOT NULL,                  -- 2027-01-31, in the profile's time zone
    person  TEXT NOT NULL,
    chat    TEXT NOT NULL,                  -- the audience
    job     TEXT,
    conversation INTEGER,
    model   TEXT NOT NULL,
    purpose TEXT NOT NULL,
    outcome TEXT NOT NULL DEFAULT 'open',   -- then answered, failed or abandoned
    input   INTEGER NOT NULL,               -- tokens, cached ones included; a guess until it is settled
    cached  INTEGER NOT NULL DEFAULT 0,
    output  INTEGER NOT NULL DEFAULT 0,
    cost    INTEGER,                        -- none where the price is unknown
    charge  INTEGER NOT NULL,               -- what counts against budgets
    held    INTEGER NOT NULL,               -- the most that it could come to, reserved while it is open
    scopes  TEXT NOT NULL                   -- JSON: the budgets that it counts against
);
CREATE INDEX calls_open ON calls (id) WHERE outcome = 'open';

-- Settled calls summed by day, so that reports do not grow with their number.
CREATE TABLE usage (
    day      TEXT NOT NULL,
    person   TEXT NOT NULL,
    chat     TEXT NOT NULL,
    job      TEXT NOT NULL,
    model    TEXT NOT NULL,
    calls    INTEGER NOT NULL,
    input    INTEGER NOT NULL,
    cached   INTEGER NOT NULL,
    output   INTEGER NOT NULL,
    cost     INTEGER NOT NULL,
    unpriced INTEGER NOT NULL,              -- tokens that `cost` leaves out
    PRIMARY KEY (day, person, chat, job, model)
);

-- Settled calls summed by conversation. Jobs' runs have their own sums, and sub-agents add to their parent's.
CREATE TABLE tallies (
    conversation INTEGER PRIMARY KEY REFERENCES conversations (id) ON DELETE CASCADE,
    used_at      INTEGER NOT NULL,
    calls        INTEGER NOT NULL DEFAULT 0,
    input        INTEGER NOT NULL DEFAULT 0,
    cached       INTEGER NOT NULL DEFAULT 0,
    output       INTEGER NOT NULL DEFAULT 0,
    cost         INTEGER NOT NULL DEFAULT 0,
    unpriced     INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX tallies_by_use ON tallies (used_at, conversation);
CREATE TRIGGER conversation_added AFTER INSERT ON conversations
WHEN new.lane NOT LIKE 'job:%' AND new.lane NOT LIKE '%/errand/%' BEGIN
    INSERT INTO tallies (conversation, used_at) VALUES (new.id, new.started_at);
END;

-- The dashboard's sign-in links, and the browsers that have used one. Only digests are kept.
CREATE TABLE passes (
    digest     TEXT PRIMARY KEY,
    is_link    INTEGER NOT NULL,
    expires_at INTEGER NOT NULL
);

CREATE TABLE spend (
    scope TEXT NOT NULL,
    day   TEXT NOT NULL,
    spent INTEGER NOT NULL,
    held  INTEGER NOT NULL,
    PRIMARY KEY (scope, day)
);

-- Things that an owner is told only once.
CREATE TABLE told (
    subject TEXT PRIMARY KEY,
    at      INTEGER NOT NULL
);

-- Each tool call that needed more than a member's everyday rights, and what was decided.
CREATE TABLE decisions (
    id         INTEGER PRIMARY KEY,
    code       TEXT NOT NULL UNIQUE,
    at         INTEGER NOT NULL,
    turn       INTEGER NOT NULL,
    step       INTEGER NOT NULL,
    call_id    TEXT NOT NULL,
    person     TEXT NOT NULL,
    role       TEXT NOT NULL,
    chat       TEXT NOT NULL,               -- the audience
    tool       TEXT NOT NULL,
    arguments  TEXT NOT NULL,
    outcome    TEXT NOT NULL,
    reason     TEXT NOT NULL,
    decided_by TEXT,
    stands     INTEGER NOT NULL,            -- approved with Always, and not revoked
    asked_in   TEXT,
    diff       TEXT                         -- what the call would change; kept while it waits
);
CREATE INDEX decisions_by_turn ON decisions (turn);
CREATE INDEX decisions_pending ON decisions (id) WHERE outcome = 'pending';
CREATE INDEX decisions_standing ON decisions (chat) WHERE stands = 1;

-- People and groups that have asked to be let in.
CREATE TABLE admissions (
    platform    TEXT NOT NULL,
    is_group    INTEGER NOT NULL,
    id          TEXT NOT NULL,
    name        TEXT NOT NULL,
    place       TEXT NOT NULL,              -- JSON
    language    TEXT NOT NULL,
    code        TEXT NOT NULL UNIQUE,
    is_approved INTEGER,                    -- none while it waits
    asked_at    INTEGER NOT NULL,
    PRIMARY KEY (platform, is_group, id)
);

-- Accounts that share the audience of another account of the same person.
CREATE TABLE links (
    person TEXT PRIMARY KEY,
    first  TEXT NOT NULL
);

CREATE TABLE link_offers (
    person TEXT PRIMARY KEY,
    other  TEXT NOT NULL,
    at     INTEGER NOT NULL
);

-- Skills are folders. These rows hold what their files do not.
CREATE TABLE skills (
    name       TEXT PRIMARY KEY,
    author     TEXT NOT NULL DEFAULT '"owner"',  -- JSON
    state      TEXT NOT NULL DEFAULT '"active"', -- JSON
    is_pinned  INTEGER NOT NULL DEFAULT 0,
    touched_at INTEGER NOT NULL
);

CREATE TABLE skill_versions (
    name   TEXT NOT NULL,
    number INTEGER NOT NULL,
    at     INTEGER NOT NULL,
    note   TEXT NOT NULL,
    hash   TEXT NOT NULL,
    folder TEXT NOT NULL,
    author TEXT NOT NULL,                   -- JSON
    files  BLOB NOT NULL,                   -- a tar archive
    PRIMARY KEY (name, number)
);

-- The sets of skills that the curator has searched for duplicates.
CREATE TABLE skill_reviews (
    digest TEXT PRIMARY KEY,
    at     INTEGER NOT NULL
);

CREATE TABLE jobs (
    id            TEXT PRIMARY KEY,
    audience      TEXT NOT NULL,
    creator       TEXT NOT NULL,
    plan          TEXT NOT NULL,              -- JSON
    is_declared   INTEGER NOT NULL,           -- in config.yaml
    is_paused     INTEGER NOT NULL,
    is_wanted     INTEGER NOT NULL DEFAULT 0, -- someone has asked for a run now
    next_run      INTEGER,
    ended_at      INTEGER,
    failures      INTEGER NOT NULL DEFAULT 0, -- in a row
    script_output TEXT,                       -- of the last good run
    result        TEXT                        -- the last that was sent
);
CREATE INDEX jobs_due ON jobs (next_run) WHERE next_run IS NOT NULL;
CREATE INDEX jobs_wanted ON jobs (id) WHERE is_wanted = 1;
CREATE INDEX jobs_declared ON jobs (id) WHERE is_declared = 1;
CREATE INDEX jobs_ended ON jobs (ended_at) WHERE ended_at IS NOT NULL;
CREATE INDEX jobs_by_audience ON jobs (audience);
CREATE INDEX jobs_by_creator ON jobs (creator);

CREATE TABLE runs (
    id            INTEGER PRIMARY KEY,
    job           TEXT NOT NULL,
    message       INTEGER,                    -- in the inbox; none for a run that was skipped
    due           INTEGER NOT NULL,
    is_late       INTEGER NOT NULL DEFAULT 0,
    after_call    INTEGER,                    -- the job's later calls are this run's
    script_output TEXT,
    cost          INTEGER NOT NULL DEFAULT 0,
    excuse        TEXT,                       -- why it failed, worded for the job's audience
    outcome       TEXT,                       -- none while it is open
    detail        TEXT NOT NULL DEFAULT ''
);
CREATE INDEX runs_by_job ON runs (job, id);
CREATE INDEX runs_open ON runs (job, id) WHERE outcome IS NULL;
CREATE INDEX runs_by_message ON runs (message);

-- What /timezone has set.
CREATE TABLE zones (
    person TEXT PRIMARY KEY,
    zone   TEXT NOT NULL
);

-- As each person's platform last named it.
CREATE TABLE languages (
    person   TEXT PRIMARY KEY,
    language TEXT NOT NULL
);

CREATE TABLE api_keys (
    name       TEXT PRIMARY KEY,
    digest     TEXT NOT NULL UNIQUE,          -- SHA-256 of the token
    role       TEXT NOT NULL,                 -- JSON
    addresses  TEXT NOT NULL,                 -- JSON
    created_at INTEGER NOT NULL
);

-- Conversations over HTTP: what a chat service would keep for any other platform.
CREATE TABLE web_chats (
    id         TEXT PRIMARY KEY,
    holder     TEXT NOT NULL,                 -- the sender: a member key's name, or the owner
    title      TEXT,
    created_at INTEGER NOT NULL,
    active_at  INTEGER NOT NULL,
    tip        TEXT                           -- the mark that it ends in, if nothing has been posted since
);
CREATE INDEX web_chats_by_holder ON web_chats (holder, active_at, id);

CREATE TABLE web_events (
    id      INTEGER PRIMARY KEY AUTOINCREMENT, -- clients resume from an id, so none is used again
    chat    TEXT NOT NULL REFERENCES web_chats (id) ON DELETE CASCADE,
    at      INTEGER NOT NULL,
    key     TEXT,                             -- tells a repeat
    is_open INTEGER NOT NULL DEFAULT 0,       -- a message that waits for its `done`
    body    TEXT NOT NULL,                    -- JSON
    UNIQUE (chat, key)
);
CREATE INDEX web_events_by_chat ON web_events (chat, id);
CREATE INDEX web_events_open ON web_events (chat, is_open) WHERE is_open = 1;

CREATE TABLE web_files (
    id      TEXT PRIMARY KEY,
    chat    TEXT NOT NULL REFERENCES web_chats (id) ON DELETE CASCADE,
    at      INTEGER NOT NULL,
    about   TEXT NOT NULL,                    -- JSON
    content BLOB NOT NULL
);
CREATE INDEX web_files_by_chat ON web_files (chat);

-- The histories that OpenAI clients have been given, and where each ends in the feed and in the log.
CREATE TABLE web_marks (
    digest       TEXT PRIMARY KEY,
    chat         TEXT NOT NULL REFERENCES web_chats (id) ON DELETE CASCADE,
    seen         INTEGER NOT NULL,
    entry        INTEGER REFERENCES events (id) ON DELETE CASCADE,
    instructions TEXT
);
CREATE INDEX web_marks_by_chat ON web_marks (chat);
CREATE INDEX web_marks_by_entry ON web_marks (entry);

-- What `talaria import` has carried over. A key names a thing, and holds none of its text.
CREATE TABLE imported (
    key          TEXT PRIMARY KEY,
    through      INTEGER NOT NULL DEFAULT 0,  -- for a session, its last message's id there
    conversation INTEGER REFERENCES conversations (id) ON DELETE SET NULL
);
CREATE INDEX imported_by_conversation ON imported (conversation);
