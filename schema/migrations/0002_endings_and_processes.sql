-- Why each run ended, its processes, what pods reserve, the place in the kernel's log, and packs.
-- A reader of an older file sees each new column as its default, and each new table as empty.

-- SQLite before 3.37 cannot open a file that has a strictly typed table. That option changes nothing
-- in how rows are stored, so we edit it out of the definitions and copy no table. The statements that
-- follow raise the schema's version, which makes other connections read the definitions again.
PRAGMA writable_schema = ON;
UPDATE sqlite_schema SET sql = replace(replace(sql, ') STRICT, WITHOUT', ') WITHOUT'), ') STRICT', ')')
WHERE type = 'table' AND name IN (
  '_file_state', '_node', '_node_spell', '_node_coverage', '_container', '_container_spell', '_event',
  '_clock_leap', '_tick', '_bucket', '_container_histogram_1h', '_container_histogram_1d',
  '_node_histogram_1h', '_node_histogram_1d');
PRAGMA writable_schema = RESET;

ALTER TABLE _container ADD COLUMN stated_reason TEXT;  -- a scheduler's end_reason
ALTER TABLE _container ADD COLUMN end_message TEXT;
ALTER TABLE _container ADD COLUMN exited_ms INTEGER;
-- NULL in rows of format 1, where only the run's oom_kill event says whether it was a guess.
ALTER TABLE _container ADD COLUMN oom_inferred INTEGER;
-- It lived on after an OOM kill, so a runtime's OOM flag does not tell how it ended.
ALTER TABLE _container ADD COLUMN survived_oom_kill INTEGER NOT NULL DEFAULT 0;
ALTER TABLE _container ADD COLUMN restart_count INTEGER;
CREATE INDEX _container_by_runtime_id ON _container (runtime_id) WHERE runtime_id IS NOT NULL;

ALTER TABLE _container_spell ADD COLUMN requests_only INTEGER NOT NULL DEFAULT 0;
ALTER TABLE _node_spell ADD COLUMN vcore_is_core INTEGER NOT NULL DEFAULT 0;

-- The last record of the kernel's log that the recorder had read at its last tick. NULL if it
-- could not read the log.
ALTER TABLE _file_state ADD COLUMN kernel_log_sequence INTEGER;

-- What a scheduler holds for a pod beyond the allocations of its running containers.
CREATE TABLE _reservation (
  id INTEGER PRIMARY KEY,
  node INTEGER NOT NULL,
  pod_uid TEXT NOT NULL,
  name TEXT NOT NULL,
  workload TEXT NOT NULL,
  labels TEXT NOT NULL,
  from_ms INTEGER NOT NULL,
  to_ms INTEGER,
  memory_bytes INTEGER NOT NULL,
  cpu_cores REAL NOT NULL
);
CREATE INDEX _reservation_by_end ON _reservation (to_ms);
CREATE INDEX _reservation_by_pod ON _reservation (pod_uid, from_ms);

-- A container's largest processes at some of its ticks. The id is that of its sample, and
-- schema/model/processes.h defines the JSON.
CREATE TABLE _process_list (
  id INTEGER PRIMARY KEY,
  interval_ms INTEGER NOT NULL,
  processes TEXT NOT NULL
);

-- The lists of the last minutes before an abnormal end move here when their ticks expire.
CREATE TABLE _last_process_list (
  container INTEGER NOT NULL,
  unix_ms INTEGER NOT NULL,
  time TEXT GENERATED ALWAYS AS (datetime(unix_ms / 1000, 'unixepoch')) VIRTUAL,
  interval_ms INTEGER NOT NULL,
  processes TEXT NOT NULL,
  PRIMARY KEY (container, unix_ms)
);
CREATE INDEX _last_process_list_by_ms ON _last_process_list (unix_ms);
CREATE INDEX _last_process_list_by_time ON _last_process_list (time);

-- The time that `import --summarize` has taken from each engine, so that the next adds only what
-- is new. `source` is a hash of the URL, the tenant and the matchers.
CREATE TABLE _summarized (
  source TEXT PRIMARY KEY,
  from_ms INTEGER NOT NULL,
  to_ms INTEGER NOT NULL
);

-- NULL where the recorder was given no --retain-packed.
ALTER TABLE _file_state ADD COLUMN retain_packed_ms INTEGER;

-- A range of ticks whose samples are kept as chunks; see docs/chunk-format.md. The ticks keep their
-- rows in _tick. Ranges do not overlap.
CREATE TABLE _pack (
  first_tick INTEGER PRIMARY KEY,
  last_tick INTEGER NOT NULL,
  packed_tick INTEGER NOT NULL,     -- up to here samples are read from chunks, and then from rows
  container_columns TEXT NOT NULL,  -- the names of a chunk's columns after the first
  node_columns TEXT NOT NULL
);
CREATE INDEX _pack_unfinished ON _pack (first_tick) WHERE packed_tick < last_tick;

-- The id is (the pack's first tick << 30) + container or node.
CREATE TABLE _container_chunk (id INTEGER PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE _node_chunk (id INTEGER PRIMARY KEY, data BLOB NOT NULL);

-- Set in a five-minute bucket that has no rollup rows of containers, since their samples serve as
-- those. schema/db/coarse_samples.h explains the values.
ALTER TABLE _bucket ADD COLUMN sample_slot INTEGER;
