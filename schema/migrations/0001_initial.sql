-- The tables, all private. The views in schema/views are the public interface; docs/storage.md
-- explains the layout. Times are Unix milliseconds, and a span is (from_ms, to_ms].

-- One row.
CREATE TABLE _file_state (
  kind TEXT NOT NULL CHECK (kind IN ('recorded', 'imported')),
  rolled_tick INTEGER NOT NULL,  -- the rollups hold exactly the ticks up to this id
  views_hash TEXT,               -- tells whether the views are this program's
  -- The policy of the latest recorder, which other writers follow. NULL until there is one.
  retain_raw_ms INTEGER,
  retain_5m_ms INTEGER,
  retain_1h_ms INTEGER,
  max_size_bytes INTEGER
) STRICT;
INSERT INTO _file_state (kind, rolled_tick) VALUES ('recorded', 0);

CREATE TABLE _node (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL UNIQUE,
  boot_id TEXT
) STRICT;

CREATE TABLE _node_spell (
  node INTEGER NOT NULL,
  spell INTEGER NOT NULL,  -- counts from 0 for each node
  from_ms INTEGER NOT NULL,
  total_memory_bytes INTEGER,
  total_cpu_cores REAL,
  allocatable_memory_bytes INTEGER,
  total_vcores REAL,
  partition TEXT,
  PRIMARY KEY (node, spell)
) STRICT, WITHOUT ROWID;

-- When a node was being sampled, for the ticks that are rolled up.
CREATE TABLE _node_coverage (
  node INTEGER NOT NULL,
  to_ms INTEGER NOT NULL,
  from_ms INTEGER NOT NULL,
  PRIMARY KEY (node, to_ms)
) STRICT, WITHOUT ROWID;

CREATE TABLE _container (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  container_id TEXT NOT NULL UNIQUE,
  node INTEGER NOT NULL,
  parent_id TEXT,
  name TEXT NOT NULL,
  workload TEXT NOT NULL,
  runtime TEXT,
  runtime_id TEXT,
  cgroup TEXT,
  image TEXT,
  memory_basis TEXT,
  labels TEXT NOT NULL,
  pid INTEGER,
  started_ms INTEGER NOT NULL,
  ended_ms INTEGER,
  exit_code INTEGER,
  oom_killed INTEGER NOT NULL DEFAULT 0,
  heard_ms INTEGER,  -- `run` and `watch` only: their latest sample
  lease_ms INTEGER   -- and the silence after it that means they are gone
) STRICT;
CREATE INDEX _container_by_end ON _container (ended_ms);

CREATE TABLE _container_spell (
  container INTEGER NOT NULL,
  spell INTEGER NOT NULL,  -- counts from 0 for each container
  from_ms INTEGER NOT NULL,
  to_ms INTEGER,
  memory_limit_bytes INTEGER,
  memory_limit_state TEXT NOT NULL,
  memory_limit_cgroup TEXT,
  cpu_limit_cores REAL,
  cpu_limit_state TEXT NOT NULL,
  cpu_limit_cgroup TEXT,
  vmem_limit_bytes INTEGER,
  pids_limit INTEGER,
  cpu_weight INTEGER,
  memory_request_bytes INTEGER,
  cpu_request_cores REAL,
  vcores REAL,
  allocated_memory_bytes INTEGER,
  allocated_vcores REAL,
  allocation_basis TEXT NOT NULL,
  own_memory_bytes INTEGER,
  own_cpu_cores REAL,
  opportunistic INTEGER NOT NULL,
  cores_per_vcore REAL NOT NULL,
  PRIMARY KEY (container, spell)
) STRICT, WITHOUT ROWID;
CREATE INDEX _container_spell_by_end ON _container_spell (to_ms);

-- A container's totals over the ticks that are rolled up.
CREATE TABLE _container_total (
  id INTEGER PRIMARY KEY,
  first_ms INTEGER NOT NULL, last_ms INTEGER NOT NULL, samples INTEGER NOT NULL,
  covered_ms INTEGER NOT NULL, max_memory_bytes NUMERIC, max_peak_bytes NUMERIC,
  cpu_us NUMERIC, system_us NUMERIC, periods NUMERIC, throttled_periods NUMERIC,
  memory_pages NUMERIC, read_bytes NUMERIC, write_bytes NUMERIC, rx_bytes NUMERIC, tx_bytes NUMERIC,
  cpu_stall_us NUMERIC, memory_stall_us NUMERIC, io_stall_us NUMERIC, oom_kills NUMERIC
);

-- The same for a node. Only the recorder keeps it, for the counters that it publishes.
CREATE TABLE _node_total (
  id INTEGER PRIMARY KEY,
  first_ms INTEGER NOT NULL, last_ms INTEGER NOT NULL, samples INTEGER NOT NULL,
  covered_ms INTEGER NOT NULL, max_memory_bytes NUMERIC, max_peak_bytes NUMERIC,
  cpu_us NUMERIC, system_us NUMERIC, steal_us NUMERIC, memory_pages NUMERIC,
  read_bytes NUMERIC, write_bytes NUMERIC, rx_bytes NUMERIC, tx_bytes NUMERIC,
  cpu_stall_us NUMERIC, memory_stall_us NUMERIC, io_stall_us NUMERIC, oom_kills NUMERIC,
  unattributed_us NUMERIC, containers_us NUMERIC
);

CREATE TABLE _event (
  id INTEGER PRIMARY KEY,
  unix_ms INTEGER NOT NULL,
  time TEXT GENERATED ALWAYS AS (datetime(unix_ms / 1000, 'unixepoch')) VIRTUAL,
  node INTEGER NOT NULL,
  container INTEGER,
  kind TEXT NOT NULL,
  detail TEXT NOT NULL
) STRICT;
CREATE INDEX _event_by_ms ON _event (unix_ms);
CREATE INDEX _event_by_time ON _event (time);
CREATE INDEX _event_by_container ON _event (container);

-- Stretches that the wall clock passed over without proof. They do not count towards the age of
-- what came before them.
CREATE TABLE _clock_leap (
  to_ms INTEGER PRIMARY KEY,
  from_ms INTEGER NOT NULL
) STRICT;

CREATE TABLE _tick (
  id INTEGER PRIMARY KEY,  -- in the order of writing, whatever the clock said
  unix_ms INTEGER NOT NULL,
  time TEXT GENERATED ALWAYS AS (datetime(unix_ms / 1000, 'unixepoch')) VIRTUAL,
  node INTEGER NOT NULL,
  covered_ms INTEGER NOT NULL,  -- its longest sample
  interval_ms INTEGER NOT NULL, -- as configured
  -- The rest is NULL unless the recorder wrote it.
  monotonic_ms INTEGER,
  boot_ms INTEGER,
  tick_duration_us INTEGER,
  skipped_ticks INTEGER,
  dropped_ticks INTEGER,
  queue_depth INTEGER,
  errors INTEGER,
  file_bytes INTEGER,
  wal_bytes INTEGER
) STRICT;
CREATE INDEX _tick_by_ms ON _tick (unix_ms);
CREATE INDEX _tick_by_time ON _tick (time);

-- In all that follows, id is (tick or bucket number << 30) + container or node. Rows then arrive in
-- key order and fill their pages. A page of memory is 4096 bytes, and may be fractional.

CREATE TABLE _container_sample (
  id INTEGER PRIMARY KEY, spell INTEGER NOT NULL, interval_ms INTEGER NOT NULL,
  cpu_us NUMERIC, system_us NUMERIC, periods NUMERIC, throttled_periods NUMERIC,
  memory_pages NUMERIC, usage_pages NUMERIC, anon_pages NUMERIC, file_pages NUMERIC,
  swap_pages NUMERIC, peak_pages NUMERIC, vmem_pages NUMERIC,
  read_bytes NUMERIC, write_bytes NUMERIC, rx_bytes NUMERIC, tx_bytes NUMERIC,
  cpu_stall_us NUMERIC, memory_stall_us NUMERIC, io_stall_us NUMERIC,
  pids NUMERIC, oom_kills NUMERIC
);

CREATE TABLE _node_sample (
  id INTEGER PRIMARY KEY, spell INTEGER NOT NULL, interval_ms INTEGER NOT NULL,
  cpu_us NUMERIC, system_us NUMERIC, steal_us NUMERIC,
  memory_pages NUMERIC, swap_pages NUMERIC, vmem_pages NUMERIC,
  read_bytes NUMERIC, write_bytes NUMERIC, rx_bytes NUMERIC, tx_bytes NUMERIC,
  cpu_stall_us NUMERIC, memory_stall_us NUMERIC, io_stall_us NUMERIC, oom_kills NUMERIC,
  unattributed_us NUMERIC, containers_us NUMERIC, containers_pages NUMERIC,
  allocated_pages NUMERIC, allocated_vcores NUMERIC, allocated_containers NUMERIC
);

CREATE TABLE _bucket (
  span_ms INTEGER NOT NULL,
  unix_ms INTEGER NOT NULL,  -- its end
  time TEXT NOT NULL,
  thinned_ms INTEGER,        -- the next finer tier has lost rows in this bucket, up to this time
  hourly_histograms INTEGER NOT NULL DEFAULT 1,  -- days only: whether its hours still have theirs
  PRIMARY KEY (span_ms, unix_ms)
) STRICT, WITHOUT ROWID;
CREATE INDEX _bucket_by_time ON _bucket (span_ms, time);

-- schema/db/rollup_row.h defines the columns of the rollups.

CREATE TABLE _container_rollup_5m (
  id INTEGER PRIMARY KEY, spell, samples, odd_ms, step_ms, irregular,
  covered_ms AS (samples * step_ms + odd_ms) VIRTUAL,
  cpu_us_sum, cpu_us_max, cpu_us_min, system_us_sum, system_us_max, system_us_min, periods_sum,
  throttled_periods_sum, memory_pages_sum, memory_pages_max, memory_pages_range, usage_pages_sum,
  usage_pages_max, usage_pages_range, anon_pages_sum, anon_pages_max, anon_pages_range,
  file_pages_sum, file_pages_max, file_pages_range, swap_pages_sum, swap_pages_max,
  swap_pages_range, peak_pages_sum, peak_pages_max, peak_pages_range, vmem_pages_sum,
  vmem_pages_max, vmem_pages_range, read_bytes_sum, read_bytes_max, read_bytes_min,
  write_bytes_sum, write_bytes_max, write_bytes_min, rx_bytes_sum, rx_bytes_max, rx_bytes_min,
  tx_bytes_sum, tx_bytes_max, tx_bytes_min, cpu_stall_us_sum, cpu_stall_us_max,
  cpu_stall_us_min, memory_stall_us_sum, memory_stall_us_max, memory_stall_us_min,
  io_stall_us_sum, io_stall_us_max, io_stall_us_min, pids_sum, pids_max, pids_range,
  oom_kills_sum, throttled_ratio_sum, throttled_ratio_max, throttled_ratio_min, sample_kills_sum,
  sample_kills_max, sample_kills_min
);

CREATE TABLE _container_rollup_1h (
  id INTEGER PRIMARY KEY, spell, samples, odd_ms, step_ms, irregular,
  covered_ms AS (samples * step_ms + odd_ms) VIRTUAL,
  cpu_us_sum, cpu_us_max, cpu_us_min, system_us_sum, system_us_max, system_us_min, periods_sum,
  throttled_periods_sum, memory_pages_sum, memory_pages_max, memory_pages_range, usage_pages_sum,
  usage_pages_max, usage_pages_range, anon_pages_sum, anon_pages_max, anon_pages_range,
  file_pages_sum, file_pages_max, file_pages_range, swap_pages_sum, swap_pages_max,
  swap_pages_range, peak_pages_sum, peak_pages_max, peak_pages_range, vmem_pages_sum,
  vmem_pages_max, vmem_pages_range, read_bytes_sum, read_bytes_max, read_bytes_min,
  write_bytes_sum, write_bytes_max, write_bytes_min, rx_bytes_sum, rx_bytes_max, rx_bytes_min,
  tx_bytes_sum, tx_bytes_max, tx_bytes_min, cpu_stall_us_sum, cpu_stall_us_max,
  cpu_stall_us_min, memory_stall_us_sum, memory_stall_us_max, memory_stall_us_min,
  io_stall_us_sum, io_stall_us_max, io_stall_us_min, pids_sum, pids_max, pids_range,
  oom_kills_sum, throttled_ratio_sum, throttled_ratio_max, throttled_ratio_min, sample_kills_sum,
  sample_kills_max, sample_kills_min
);

CREATE TABLE _container_rollup_1d (
  id INTEGER PRIMARY KEY, spell, samples, odd_ms, step_ms, irregular,
  covered_ms AS (samples * step_ms + odd_ms) VIRTUAL,
  cpu_us_sum, cpu_us_max, cpu_us_min, system_us_sum, system_us_max, system_us_min, periods_sum,
  throttled_periods_sum, memory_pages_sum, memory_pages_max, memory_pages_range, usage_pages_sum,
  usage_pages_max, usage_pages_range, anon_pages_sum, anon_pages_max, anon_pages_range,
  file_pages_sum, file_pages_max, file_pages_range, swap_pages_sum, swap_pages_max,
  swap_pages_range, peak_pages_sum, peak_pages_max, peak_pages_range, vmem_pages_sum,
  vmem_pages_max, vmem_pages_range, read_bytes_sum, read_bytes_max, read_bytes_min,
  write_bytes_sum, write_bytes_max, write_bytes_min, rx_bytes_sum, rx_bytes_max, rx_bytes_min,
  tx_bytes_sum, tx_bytes_max, tx_bytes_min, cpu_stall_us_sum, cpu_stall_us_max,
  cpu_stall_us_min, memory_stall_us_sum, memory_stall_us_max, memory_stall_us_min,
  io_stall_us_sum, io_stall_us_max, io_stall_us_min, pids_sum, pids_max, pids_range,
  oom_kills_sum, throttled_ratio_sum, throttled_ratio_max, throttled_ratio_min, sample_kills_sum,
  sample_kills_max, sample_kills_min
);

CREATE TABLE _node_rollup_5m (
  id INTEGER PRIMARY KEY, spell, samples, odd_ms, step_ms, irregular,
  covered_ms AS (samples * step_ms + odd_ms) VIRTUAL,
  cpu_us_sum, cpu_us_max, cpu_us_min, system_us_sum, system_us_max, system_us_min, steal_us_sum,
  steal_us_max, steal_us_min, memory_pages_sum, memory_pages_max, memory_pages_range,
  swap_pages_sum, swap_pages_max, swap_pages_range, vmem_pages_sum, vmem_pages_max,
  vmem_pages_range, read_bytes_sum, read_bytes_max, read_bytes_min, write_bytes_sum,
  write_bytes_max, write_bytes_min, rx_bytes_sum, rx_bytes_max, rx_bytes_min, tx_bytes_sum,
  tx_bytes_max, tx_bytes_min, cpu_stall_us_sum, cpu_stall_us_max, cpu_stall_us_min,
  memory_stall_us_sum, memory_stall_us_max, memory_stall_us_min, io_stall_us_sum, io_stall_us_max,
  io_stall_us_min, oom_kills_sum, unattributed_us_sum, unattributed_us_max, unattributed_us_min,
  containers_us_sum, containers_us_max, containers_us_min, containers_pages_sum,
  containers_pages_max, containers_pages_range, allocated_pages_sum, allocated_pages_max,
  allocated_pages_range, allocated_vcores_sum, allocated_vcores_max, allocated_vcores_range,
  allocated_containers_sum, allocated_containers_max, allocated_containers_range, sample_kills_sum,
  sample_kills_max, sample_kills_min
);

CREATE TABLE _node_rollup_1h (
  id INTEGER PRIMARY KEY, spell, samples, odd_ms, step_ms, irregular,
  covered_ms AS (samples * step_ms + odd_ms) VIRTUAL,
  cpu_us_sum, cpu_us_max, cpu_us_min, system_us_sum, system_us_max, system_us_min, steal_us_sum,
  steal_us_max, steal_us_min, memory_pages_sum, memory_pages_max, memory_pages_range,
  swap_pages_sum, swap_pages_max, swap_pages_range, vmem_pages_sum, vmem_pages_max,
  vmem_pages_range, read_bytes_sum, read_bytes_max, read_bytes_min, write_bytes_sum,
  write_bytes_max, write_bytes_min, rx_bytes_sum, rx_bytes_max, rx_bytes_min, tx_bytes_sum,
  tx_bytes_max, tx_bytes_min, cpu_stall_us_sum, cpu_stall_us_max, cpu_stall_us_min,
  memory_stall_us_sum, memory_stall_us_max, memory_stall_us_min, io_stall_us_sum, io_stall_us_max,
  io_stall_us_min, oom_kills_sum, unattributed_us_sum, unattributed_us_max, unattributed_us_min,
  containers_us_sum, containers_us_max, containers_us_min, containers_pages_sum,
  containers_pages_max, containers_pages_range, allocated_pages_sum, allocated_pages_max,
  allocated_pages_range, allocated_vcores_sum, allocated_vcores_max, allocated_vcores_range,
  allocated_containers_sum, allocated_containers_max, allocated_containers_range, sample_kills_sum,
  sample_kills_max, sample_kills_min
);

CREATE TABLE _node_rollup_1d (
  id INTEGER PRIMARY KEY, spell, samples, odd_ms, step_ms, irregular,
  covered_ms AS (samples * step_ms + odd_ms) VIRTUAL,
  cpu_us_sum, cpu_us_max, cpu_us_min, system_us_sum, system_us_max, system_us_min, steal_us_sum,
  steal_us_max, steal_us_min, memory_pages_sum, memory_pages_max, memory_pages_range,
  swap_pages_sum, swap_pages_max, swap_pages_range, vmem_pages_sum, vmem_pages_max,
  vmem_pages_range, read_bytes_sum, read_bytes_max, read_bytes_min, write_bytes_sum,
  write_bytes_max, write_bytes_min, rx_bytes_sum, rx_bytes_max, rx_bytes_min, tx_bytes_sum,
  tx_bytes_max, tx_bytes_min, cpu_stall_us_sum, cpu_stall_us_max, cpu_stall_us_min,
  memory_stall_us_sum, memory_stall_us_max, memory_stall_us_min, io_stall_us_sum, io_stall_us_max,
  io_stall_us_min, oom_kills_sum, unattributed_us_sum, unattributed_us_max, unattributed_us_min,
  containers_us_sum, containers_us_max, containers_us_min, containers_pages_sum,
  containers_pages_max, containers_pages_range, allocated_pages_sum, allocated_pages_max,
  allocated_pages_range, allocated_vcores_sum, allocated_vcores_max, allocated_vcores_range,
  allocated_containers_sum, allocated_containers_max, allocated_containers_range, sample_kills_sum,
  sample_kills_max, sample_kills_min
);

-- schema/model/histogram.h defines the blobs.
CREATE TABLE _container_histogram_1h (id INTEGER PRIMARY KEY, cpu BLOB, memory BLOB) STRICT;
CREATE TABLE _container_histogram_1d (id INTEGER PRIMARY KEY, cpu BLOB, memory BLOB) STRICT;
CREATE TABLE _node_histogram_1h (id INTEGER PRIMARY KEY, cpu BLOB, memory BLOB) STRICT;
CREATE TABLE _node_histogram_1d (id INTEGER PRIMARY KEY, cpu BLOB, memory BLOB) STRICT;
