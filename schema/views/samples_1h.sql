CREATE VIEW samples_1h AS SELECT
  -- One row per container and bucket (start, end], with the limits at its last sample.
  b.time AS time,  -- The bucket's end; UTC, YYYY-MM-DD HH:MM:SS
  b.unix_ms AS unix_ms,  -- The same in Unix milliseconds
  c.name AS name,  -- The container
  r.samples AS samples,  -- Samples in the bucket
  r.covered_ms / 1000.0 AS covered_s,  -- Time that they cover
  {{container rollup}}
  {{limit_columns.sql}}
  {{identity_columns.sql}}
  {{appended container rollup}}
FROM _bucket b
CROSS JOIN _container_rollup_1h r
  ON r.id BETWEEN b.unix_ms / 3600000 << {{series_id_bits}}
  AND (b.unix_ms / 3600000 << {{series_id_bits}}) + {{last_series_id}}
CROSS JOIN _container c ON c.id = r.id & {{last_series_id}}
LEFT JOIN _container_spell l ON l.container = c.id AND l.spell = r.spell
LEFT JOIN _node n ON n.id = c.node
WHERE b.span_ms = 3600000;
