  l.partition AS partition,  -- The scheduler's partition or node label
  l.total_memory_bytes AS total_memory_bytes,  -- RAM, less reserved huge pages and bad pages
  l.total_cpu_cores AS total_cpu_cores,  -- Logical CPUs online
  l.allocatable_memory_bytes AS allocatable_memory_bytes,  -- What a scheduler may hand out
  l.allocatable_memory_bytes >> 30 AS total_gb,  -- The same in GiB, rounded down
  l.total_vcores AS total_vcores,  -- Vcores that a scheduler may hand out
