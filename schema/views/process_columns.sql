  c.name AS name,  -- The container
  json_extract(p.value, '$[0]') AS process,  -- Its name, without arguments; NULL in the row for all the rest
  json_extract(p.value, '$[1]') AS pid,  -- Of the largest process in this row
  json_extract(p.value, '$[2]') AS count,  -- Processes in this row
  json_extract(p.value, '$[3]') * 1024.0 AS memory_bytes,  -- Their summed RSS, or PSS if that is the container's basis
  json_extract(p.value, '$[4]') / 1000.0 AS cpu_cores,  -- Their mean over interval_s
  s.interval_ms / 1000.0 AS interval_s,  -- Since the container's previous list
