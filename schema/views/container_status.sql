-- With max() in an aggregate query, SQLite takes the plain columns from the row that has it.
CREATE VIEW container_status AS SELECT
  -- One row per running container, over the five minutes up to the file's newest sample.
  t.time AS time,  -- Its newest sample; UTC, YYYY-MM-DD HH:MM:SS
  t.unix_ms AS unix_ms,  -- The same in Unix milliseconds
  c.name AS name,  -- The container
  c.runtime AS runtime,  -- docker, systemd, cgroup, process and so on
  c.pid AS pid,  -- Its first process
  count(*) AS samples,  -- Samples in the five minutes
  sum(s.interval_ms) / 1000.0 AS covered_s,  -- Time that they cover
  {{last and mean}}
  {{limit_columns.sql}}
  {{identity_columns.sql}}
  {{appended last and mean}}
FROM _newest w
CROSS JOIN _tick t ON t.unix_ms > w.unix_ms - 300000 AND t.unix_ms <= w.unix_ms
CROSS JOIN _container_sample s
  ON s.id BETWEEN t.id << {{series_id_bits}} AND (t.id << {{series_id_bits}}) + {{last_series_id}}
CROSS JOIN _container c ON c.id = s.id & {{last_series_id}} AND c.ended_ms IS NULL
LEFT JOIN _container_spell l ON l.container = c.id AND l.spell = s.spell
LEFT JOIN _node n ON n.id = c.node
GROUP BY c.id HAVING max(t.id) > 0;
