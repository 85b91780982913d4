-- Frames a second on the voter's device, over the time that counted. NULL where the player measures none.
ALTER TABLE comparisons ADD COLUMN fps_a REAL;
ALTER TABLE comparisons ADD COLUMN fps_b REAL;

-- 1 if only links that Prolific has signed get in, and the workspace that they must be signed for, once it is known.
ALTER TABLE studies ADD COLUMN signed INTEGER NOT NULL DEFAULT 0;
ALTER TABLE studies ADD COLUMN workspace TEXT;

-- A participant who has not begun holds a place in the study until then.
ALTER TABLE links ADD COLUMN place_held_until REAL;
-- Why they could not begin, the last time that they tried.
ALTER TABLE links ADD COLUMN turned_away TEXT;
-- From this format on, a NULL in links.sessions means as many as the check pairs can vouch for.
CREATE INDEX sessions_by_link ON sessions (link);
CREATE INDEX reports_by_entry ON reports (entry);

-- The entry or prompt that each reviewer has open. Unlike all other rows, these come and go.
CREATE TABLE claims (reviewer TEXT PRIMARY KEY, subject TEXT NOT NULL UNIQUE, until REAL NOT NULL);
