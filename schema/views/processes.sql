CREATE VIEW processes AS SELECT
  -- One row for each of a container's largest processes, at the ticks when they were listed.
  t.time AS time,  -- UTC, YYYY-MM-DD HH:MM:SS
  t.unix_ms AS unix_ms,  -- The same in Unix milliseconds
  {{process_columns.sql}}
  {{identity_columns.sql}}
FROM _tick t
CROSS JOIN _process_list s
  ON s.id BETWEEN t.id << {{series_id_bits}} AND (t.id << {{series_id_bits}}) + {{last_series_id}}
CROSS JOIN _container c ON c.id = s.id & {{last_series_id}}
CROSS JOIN json_each(s.processes) p
LEFT JOIN _node n ON n.id = c.node
UNION ALL SELECT
  s.time,
  s.unix_ms,
  {{process_columns.sql}}
  {{identity_columns.sql}}
FROM _last_process_list s
CROSS JOIN _container c ON c.id = s.container
CROSS JOIN json_each(s.processes) p
LEFT JOIN _node n ON n.id = c.node;
