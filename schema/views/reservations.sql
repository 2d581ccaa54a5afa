CREATE VIEW reservations AS SELECT
  -- One row per period in which a pod held more than its running containers. Adds to `limits`.
  r.name AS name,  -- NAMESPACE/POD
  datetime(r.from_ms / 1000, 'unixepoch') AS valid_from,  -- UTC
  datetime(r.to_ms / 1000, 'unixepoch') AS valid_to,  -- UTC; NULL while it lasts
  r.from_ms AS valid_from_unix_ms,  -- The same in Unix milliseconds
  r.to_ms AS valid_to_unix_ms,  -- The same in Unix milliseconds
  max(0, coalesce(r.to_ms, (SELECT unix_ms FROM _newest)) - r.from_ms) / 1000.0 AS duration_s,  -- So far, if it lasts
  r.memory_bytes AS allocated_memory_bytes,  -- For waiting containers, init containers, overhead or the pod as a whole
  r.cpu_cores AS allocated_vcores,  -- The same for CPU
  r.workload AS workload,  -- NAMESPACE/OWNER
  n.name AS node,  -- The machine
  r.labels AS labels  -- JSON object: json_extract(labels, '$.namespace')
FROM _reservation r
CROSS JOIN _node n ON n.id = r.node;
