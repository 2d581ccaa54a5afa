-- A bucket has rollup rows `r`, or else coarse samples `s` that serve as those.
CREATE VIEW samples_5m AS SELECT
  -- One row per container and bucket (start, end], with the limits at its last sample.
  b.time AS time,  -- The bucket's end; UTC, YYYY-MM-DD HH:MM:SS
  b.unix_ms AS unix_ms,  -- The same in Unix milliseconds
  c.name AS name,  -- The container
  coalesce(r.samples, 1) AS samples,  -- Samples in the bucket
  coalesce(r.covered_ms, s.interval_ms) / 1000.0 AS covered_s,  -- Time that they cover
  {{container rollup or sample}}
  {{limit_columns.sql}}
  {{identity_columns.sql}}
  {{appended container rollup or sample}}
FROM _bucket b
LEFT JOIN _tick t ON t.unix_ms > iif(b.sample_slot = 0, b.unix_ms - 300000, NULL) AND t.unix_ms <= b.unix_ms
LEFT JOIN _container_sample s
  ON s.id BETWEEN coalesce(t.id, b.sample_slot) << {{series_id_bits}}
  AND (coalesce(t.id, b.sample_slot) << {{series_id_bits}}) + {{last_series_id}}
LEFT JOIN _container_rollup_5m r
  ON r.id BETWEEN b.unix_ms / 300000 << {{series_id_bits}}
  AND (b.unix_ms / 300000 << {{series_id_bits}}) + {{last_series_id}}
CROSS JOIN _container c ON c.id = coalesce(r.id, s.id) & {{last_series_id}}
LEFT JOIN _container_spell l ON l.container = c.id AND l.spell = coalesce(r.spell, s.spell)
LEFT JOIN _node n ON n.id = c.node
WHERE b.span_ms = 300000;
