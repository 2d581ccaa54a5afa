CREATE VIEW limits AS SELECT
  -- One row per period of unchanged limits. It holds the samples in (valid_from, valid_to].
  c.name AS name,  -- The container
  datetime(l.from_ms / 1000, 'unixepoch') AS valid_from,  -- UTC: the start of its first sample
  datetime(l.to_ms / 1000, 'unixepoch') AS valid_to,  -- UTC: its last sample; NULL while it lasts
  l.from_ms AS valid_from_unix_ms,  -- The same in Unix milliseconds
  l.to_ms AS valid_to_unix_ms,  -- The same in Unix milliseconds
  max(0, coalesce(l.to_ms, (SELECT unix_ms FROM _newest)) - l.from_ms) / 1000.0 AS duration_s,  -- So far, if it lasts
  {{limit_columns.sql}}
  {{identity_columns.sql}}
FROM _container c
CROSS JOIN _container_spell l ON l.container = c.id
CROSS JOIN _node n ON n.id = c.node;
