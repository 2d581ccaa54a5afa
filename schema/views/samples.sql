-- CROSS JOIN fixes the order, so that a filter on time starts at an index even without ANALYZE.
-- LEFT JOIN lets SQLite skip a table from which the query takes nothing.
CREATE VIEW samples AS SELECT
  -- One row per container and tick. It covers the interval that ends at its time.
  t.time AS time,  -- UTC, YYYY-MM-DD HH:MM:SS
  t.unix_ms AS unix_ms,  -- The same in Unix milliseconds
  c.name AS name,  -- The container
  s.interval_ms / 1000.0 AS interval_s,  -- The weight of this sample in a mean
  {{container sample}}
  {{limit_columns.sql}}
  {{identity_columns.sql}}
  {{appended container sample}}
FROM _tick t
CROSS JOIN _container_sample s
  ON s.id BETWEEN t.id << {{series_id_bits}} AND (t.id << {{series_id_bits}}) + {{last_series_id}}
CROSS JOIN _container c ON c.id = s.id & {{last_series_id}}
LEFT JOIN _container_spell l ON l.container = c.id AND l.spell = s.spell
LEFT JOIN _node n ON n.id = c.node;
