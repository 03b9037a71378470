-- A hundred days of a thousand people. Each of the messages in `n` has a fate, a question and an answer in a log.
-- Half of them are in one conversation and one web chat of the owner's, and the rest in conversations of ten.
BEGIN;
CREATE TEMP VIEW m AS
SELECT i, unixepoch() * 1000 - (total - i) * 8640000000 / total AS at, iif(i % 2, 1, 2 + i / 20) AS conversation,
       iif(i % 2, 1001, 2000 + i / 20 % 1000) AS person, 'Message ' || i || ', which is about as long as most of them are.' AS text
FROM n;

-- The only failure is the oldest row and nothing is ignored, so a filter that scans would read them all.
INSERT INTO inbox (id, platform, account, event_key, chat, sender, received_at, lane, turn, fate, stage, reason)
SELECT i, 'telegram', 'bot', i, person, person, at, 'telegram:' || person, i,
       CASE WHEN i = 1 THEN 'failed' WHEN i % 200 = 0 THEN 'refused' WHEN i % 5 = 0 THEN 'observed' ELSE 'answered' END,
       'agent', 'the model answered' FROM m;
INSERT INTO conversations (id, lane, audience, started_at)
SELECT conversation, 'telegram:' || person, 'person:telegram:' || person, MAX(at) FROM m GROUP BY conversation;
-- As copies they stay out of the search index, which no page reads and the daemon would be busy filling.
INSERT INTO events (conversation, seq, turn, at, is_copy, body)
SELECT conversation, 2 * i + is_reply, i, at, 1,
       iif(is_reply, json_object('replied', json_object('text', text)),
           json_object('said', json_object('message', i, 'local_time', '', 'text', text)))
FROM m CROSS JOIN (SELECT 0 AS is_reply UNION SELECT 1);
INSERT INTO web_chats (id, holder, title, created_at, active_at) SELECT i, 'local', text, at, at FROM m WHERE i % 100 = 1;
INSERT INTO web_events (chat, at, body)
SELECT 1, at, json_object('type', 'message', 'message', '' || i, 'text', text, 'files', json_array()) FROM m WHERE i % 2;

INSERT OR IGNORE INTO usage
SELECT date(at / 1000, 'unixepoch'), 'telegram:' || person, 'person:telegram:' || person, '', 'model-' || i / 20 % 3,
       10, 40000, 30000, 2000, 50000, 0 FROM m WHERE i % 20 = 0;
INSERT INTO notes (audience, text, author, noted_at, is_indexed)
SELECT 'person:telegram:' || person, text, 'telegram:' || person, at, 1 FROM m WHERE i % 100 < 2;
INSERT INTO decisions (code, at, turn, step, call_id, person, role, chat, tool, arguments, outcome, reason, stands)
SELECT i, at, i, 0, i, 'telegram:1001', 'owner', 'person:telegram:1001', 'terminal', '{"command": "ls"}', 'allowed', '', 0
FROM m WHERE i % 10 = 0;
INSERT INTO jobs (id, audience, creator, plan, is_declared, is_paused, next_run)
SELECT i, audience, creator, plan, 0, 0, next_run + 86400000 + i FROM m, (SELECT * FROM jobs LIMIT 1) WHERE i % 100 = 0;
INSERT INTO runs (job, due, outcome) SELECT i / 1000 * 100 + 100, at, 'delivered' FROM m WHERE i % 10 = 0;
COMMIT;
