CREATE VIEW nodes AS SELECT
  -- One row per machine, with its latest capacity.
  n.name AS node,  -- The machine
  {{capacity_columns.sql}}
  n.boot_id AS boot_id  -- The kernel's id of the latest boot that was recorded
FROM _node n
LEFT JOIN _node_spell l
  ON l.node = n.id AND l.spell = (SELECT max(spell) FROM _node_spell WHERE node = n.id);
