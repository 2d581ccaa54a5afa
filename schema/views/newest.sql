-- The time of the newest sample. In a recording that is the last one written, so that a tick with
-- a wrong clock does not stay the newest. Several `run` and `watch` may write a little out of order.
CREATE VIEW _newest AS SELECT CASE
  WHEN kind = 'imported' THEN (SELECT max(unix_ms) FROM _tick)
  ELSE (SELECT iif(t.monotonic_ms IS NOT NULL, t.unix_ms,
                   (SELECT max(+unix_ms) FROM _tick
                    WHERE id > t.id - 200 AND +unix_ms <= t.unix_ms + 45000))
        FROM _tick t ORDER BY t.id DESC LIMIT 1)
  END AS unix_ms
FROM _file_state;
