CREATE VIEW events AS SELECT
  -- One row per event. The container's columns are NULL for an event of the node.
  e.time AS time,  -- When it was noticed; UTC, YYYY-MM-DD HH:MM:SS
  e.unix_ms AS unix_ms,  -- The same in Unix milliseconds
  e.kind AS kind,  -- start, exit, resize, oom_kill, over_limit, gap, clock_step and so on
  c.name AS name,  -- The container
  e.detail AS detail,  -- JSON object; its keys depend on the kind
  {{identity_columns.sql}}
FROM _event e
LEFT JOIN _container c ON c.id = e.container
LEFT JOIN _node n ON n.id = e.node;
