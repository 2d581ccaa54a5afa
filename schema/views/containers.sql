-- What makes up the lifetime totals: those that are rolled up, and each later sample.
CREATE VIEW _container_parts AS SELECT
  id AS container, samples, covered_ms,
  {{rolled totals}}
  max_memory_bytes, max_peak_bytes
FROM _container_total
UNION ALL SELECT
  s.id & {{last_series_id}}, 1, s.interval_ms,
  {{recent totals}}
  s.memory_pages * 4096, s.peak_pages * 4096
FROM _container_sample s WHERE s.id >= (SELECT (rolled_tick + 1) << {{series_id_bits}} FROM _file_state);

CREATE VIEW containers AS SELECT
  -- One row per run of a container, with totals over all of it that was recorded.
  c.name AS name,  -- As its owner knows it; may repeat
  c.runtime AS runtime,  -- docker, systemd, cgroup, process and so on
  c.runtime_id AS runtime_id,  -- The runtime's own id for it
  c.pid AS pid,  -- Its first process
  c.cgroup AS cgroup,  -- Path below the cgroup mount
  c.image AS image,  -- The image that it was started from
  c.memory_basis AS memory_basis,  -- What memory_bytes is: working_set, rss or pss
  datetime(c.started_ms / 1000, 'unixepoch') AS started,  -- UTC; when first seen, if not known
  datetime(c.ended_ms / 1000, 'unixepoch') AS ended,  -- UTC, its last sample; NULL while it runs
  c.started_ms AS started_unix_ms,  -- The same in Unix milliseconds
  c.ended_ms AS ended_unix_ms,  -- The same in Unix milliseconds
  max(0, coalesce(c.ended_ms, (SELECT unix_ms FROM _newest)) - c.started_ms) / 1000.0 AS duration_s,  -- So far, if it runs
  iif(c.ended_ms IS NULL, 'running', 'exited') AS state,  -- running or exited, at the newest sample
  c.exit_code AS exit_code,  -- 128 + N after signal N, or negative from YARN; NULL when the runtime does not tell
  c.oom_killed AS oom_killed,  -- 1 if an OOM kill ended it
  coalesce(sum(p.samples), 0) AS samples,  -- Samples taken
  total(p.covered_ms) / 1000 AS covered_s,  -- Time that they cover
  {{summed totals}}
  max(p.max_memory_bytes) * 1.0 AS memory_bytes_max,  -- Highest sample of memory_bytes
  max(p.max_peak_bytes) * 1.0 AS memory_peak_bytes,  -- The kernel's high-water mark
  {{identity_columns.sql}}
  , CASE WHEN c.ended_ms IS NULL THEN NULL
    WHEN c.stated_reason IS NOT NULL THEN c.stated_reason
    WHEN c.oom_killed THEN 'oom_killed'
    WHEN c.exit_code IS NULL THEN 'unknown'
    WHEN c.exit_code = 0 THEN 'completed'
    WHEN c.exit_code IN (130, 143, -105, -106, -107) THEN 'cancelled'
    WHEN c.exit_code IN (-102, -108) THEN 'evicted'
    ELSE 'failed' END AS end_reason,  -- completed, failed, oom_killed, evicted, timed_out, cancelled or unknown; NULL while it runs
  {{end inferred}} AS end_inferred,  -- 1 if the OOM kill is a guess from a parent's or the host's counter
  c.end_message AS end_message,  -- The scheduler's words for the end
  datetime(c.exited_ms / 1000, 'unixepoch') AS exited,  -- UTC, the end by the kernel's log or the runtime; NULL if neither told
  c.restart_count AS restart_count  -- The runtime's count of the runs before this one
  {{appended summed totals}}
FROM _container c
CROSS JOIN _node n ON n.id = c.node
LEFT JOIN _container_parts p ON p.container = c.id
GROUP BY c.id;
