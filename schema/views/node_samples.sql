CREATE VIEW node_samples AS SELECT
  -- One row per machine and tick. It covers the interval that ends at its time.
  t.time AS time,  -- UTC, YYYY-MM-DD HH:MM:SS
  t.unix_ms AS unix_ms,  -- The same in Unix milliseconds
  s.interval_ms / 1000.0 AS interval_s,  -- The weight of this sample in a mean
  {{node sample}}
  {{capacity_columns.sql}}
  n.name AS node  -- The machine
  {{appended node sample}}
FROM _tick t
CROSS JOIN _node_sample s ON s.id = (t.id << {{series_id_bits}}) + t.node
CROSS JOIN _node n ON n.id = t.node
LEFT JOIN _node_spell l ON l.node = n.id AND l.spell = s.spell;
