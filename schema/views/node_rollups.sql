CREATE VIEW node_samples_{{tier}} AS SELECT
  -- One row per machine and bucket (start, end], with the capacity at its last sample.
  b.time AS time,  -- The bucket's end; UTC, YYYY-MM-DD HH:MM:SS
  b.unix_ms AS unix_ms,  -- The same in Unix milliseconds
  r.samples AS samples,  -- Samples in the bucket
  r.covered_ms / 1000.0 AS covered_s,  -- Time that they cover
  {{node rollup}}
  {{capacity_columns.sql}}
  n.name AS node  -- The machine
  {{appended node rollup}}
FROM _bucket b
CROSS JOIN _node_rollup_{{tier}} r
  ON r.id BETWEEN b.unix_ms / {{span_ms}} << {{series_id_bits}}
  AND (b.unix_ms / {{span_ms}} << {{series_id_bits}}) + {{last_series_id}}
CROSS JOIN _node n ON n.id = r.id & {{last_series_id}}
LEFT JOIN _node_spell l ON l.node = n.id AND l.spell = r.spell
WHERE b.span_ms = {{span_ms}};
