-- Hours while they have histograms and days before that, so that no time counts twice.
CREATE VIEW _histogram_blobs AS
SELECT b.time, b.unix_ms, 3600 AS span_s, h.id & {{last_series_id}} AS container, h.cpu, h.memory
FROM _bucket b
CROSS JOIN _bucket d
  ON d.span_ms = 86400000 AND d.unix_ms = (b.unix_ms + 86399999) / 86400000 * 86400000
CROSS JOIN _container_histogram_1h h
  ON h.id BETWEEN b.unix_ms / 3600000 << {{series_id_bits}}
  AND (b.unix_ms / 3600000 << {{series_id_bits}}) + {{last_series_id}}
WHERE b.span_ms = 3600000 AND d.hourly_histograms
UNION ALL
SELECT b.time, b.unix_ms, 86400, h.id & {{last_series_id}}, h.cpu, h.memory
FROM _bucket b
CROSS JOIN _container_histogram_1d h
  ON h.id BETWEEN b.unix_ms / 86400000 << {{series_id_bits}}
  AND (b.unix_ms / 86400000 << {{series_id_bits}}) + {{last_series_id}}
WHERE b.span_ms = 86400000 AND NOT b.hourly_histograms;

-- SQL cannot loop, name a value or read a number from a blob. So json_each over a list of zeros
-- counts off the bins, json_each over one number names it, and the mark `bytes N at P` is the
-- N-byte number that ends at position P.
CREATE VIEW histograms AS SELECT
  -- One row per container, span, metric and bin. Spans do not overlap.
  h.time AS time,  -- The span's end; UTC, YYYY-MM-DD HH:MM:SS
  h.unix_ms AS unix_ms,  -- The same in Unix milliseconds
  c.name AS name,  -- The container
  h.span_s AS span_s,  -- 3600, or 86400 for days whose 5-minute rollups have expired
  m.value AS metric,  -- cpu_cores or memory_bytes
  iif(bin.value = 0, 0.0, {{value of bin}}) AS value,  -- Within 1% of every sample in the bin
  weight.value / 1000.0 AS weight_s,  -- Time spent there
  {{identity_columns.sql}}
FROM _histogram_blobs h
CROSS JOIN _container c ON c.id = h.container
CROSS JOIN _node n ON n.id = c.node
CROSS JOIN json_each('["cpu_cores", "memory_bytes"]') m ON length(iif(m.key, h.memory, h.cpu)) > 0
CROSS JOIN json_each({{bytes 1 at 1}}) index_bytes
CROSS JOIN json_each({{bytes 1 at 2}} + index_bytes.value) width
CROSS JOIN json_each('[' || substr(replace(hex(zeroblob(
  (length(iif(m.key, h.memory, h.cpu)) - 4) / width.value)), '00', ',0'), 2) || ']') e
CROSS JOIN json_each({{bytes 4 at 4 + (e.key + 1) * width.value}}
  & ((1 << 8 * (width.value - index_bytes.value)) - 1)) weight ON weight.value > 0
CROSS JOIN json_each({{bytes 2 at iif(index_bytes.value, 6 + e.key * width.value, 4)}}
  + iif(index_bytes.value, 0, e.key)) bin;
