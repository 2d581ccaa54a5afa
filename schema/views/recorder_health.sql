CREATE VIEW recorder_health AS SELECT
  -- One row per tick of the recorder, kept as long as its samples, packed or not.
  t.time AS time,  -- UTC, YYYY-MM-DD HH:MM:SS
  t.unix_ms AS unix_ms,  -- The same in Unix milliseconds
  t.interval_ms / 1000.0 AS interval_s,  -- As configured
  t.tick_duration_us / 1e6 AS tick_duration_s,  -- Time taken to read all containers
  t.skipped_ticks AS skipped_ticks,  -- Ticks just before this one that came too late to take
  t.dropped_ticks AS dropped_ticks,  -- Ticks just before this one that could not be stored
  t.queue_depth AS queue_depth,  -- Ticks that were waiting behind this one
  t.errors AS errors,  -- Failed writes since the recorder started
  t.file_bytes AS file_bytes,  -- Size of the database
  t.wal_bytes AS wal_bytes,  -- Size of its write-ahead log
  n.name AS node  -- The machine
FROM _tick t
CROSS JOIN _node n ON n.id = t.node
WHERE t.monotonic_ms IS NOT NULL;
