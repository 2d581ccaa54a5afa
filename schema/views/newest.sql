-- The time of the newest sample. In a recording that is the last one written, so that a tick with
-- a wrong clock does not stay the newest.
CREATE VIEW _newest AS SELECT
  iif(kind = 'imported', (SELECT max(unix_ms) FROM _tick),
      (SELECT unix_ms FROM _tick ORDER BY id DESC LIMIT 1)) AS unix_ms
FROM _file_state;
