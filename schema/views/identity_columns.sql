  c.container_id AS container_id,  -- One run of a container; opaque, and unique across files
  c.parent_id AS parent_id,  -- For a process tree, the recorded cgroup that also counts it
  c.workload AS workload,  -- What its runs and replicas have in common
  n.name AS node,  -- The machine
  c.labels AS labels,  -- JSON object: json_extract(labels, '$.namespace')
  c.runtime IS 'kubernetes' AND json_extract(c.labels, '$.container') IS 'POD' AS pause  -- 1 for a pod's pause container
