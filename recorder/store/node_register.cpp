#include "recorder/store/node_register.h"

#include "recorder/store/event_log.h"
#include "schema/db/limits_row.h"
#include "schema/model/text.h"

namespace headroom {

std::vector<Field> ChangedFields(const std::vector<Field>& before,
                                 const std::vector<Field>& after) {
  std::vector<Field> changes;
  for (size_t index = 0; index < after.size(); ++index) {
    if (before[index].value == after[index].value) continue;
    changes.push_back(after[index]);
    changes.push_back({"previous_" + before[index].name, before[index].value});
  }
  return changes;
}

int64_t EnterNode(Connection& db, const std::string& name) {
  if (const std::optional<int64_t> row = db.Int("SELECT id FROM _node WHERE name = ?", name)) {
    return *row;
  }
  db.Run("INSERT INTO _node (name) VALUES (?)", name);
  return db.last_insert_id();
}

NodeEntry OpenNodeEntry(Connection& db, const std::string& name) {
  NodeEntry node{.row = EnterNode(db, name)};
  node.version = LatestVersion(db, Subject::kNode, node.row);
  if (node.version) node.capacity = ReadCapacity(db, node.row, *node.version);
  return node;
}

void InsertNodeResize(Connection& db, const NodeEntry& node, const Capacity& capacity,
                      int64_t unix_ms) {
  InsertEvent(db, {0, unix_ms, node.row}, {}, "node_resize",
              ChangedFields(node.capacity.Fields(), capacity.Fields()));
}

void AddCapacityVersion(Connection& db, NodeEntry& node, const Capacity& capacity,
                        int64_t from_ms) {
  node.version = node.version.value_or(-1) + 1;
  node.capacity = capacity;
  InsertCapacity(db, node.row, *node.version, from_ms, capacity);
}

NodeRegister::Entry& NodeRegister::EntryNamed(const std::string& name) {
  const auto [found, is_new] = entries_.try_emplace(name);
  Entry& entry = found->second;
  if (is_new) {
    const NodeEntry node = OpenNodeEntry(db_, ValidUtf8(name));
    entry = {node, db_.Text("SELECT boot_id FROM _node WHERE id = ?", node.row)};
  }
  return entry;
}

const NodeRegister::Entry& NodeRegister::Enter(const Batch& batch) {
  // An agent knows neither the name nor the capacity that the recorder was given for this machine.
  const bool agent = batch.origin == Origin::kAgent;
  const std::string recorded_name =
      agent ? db_.Text("SELECT name FROM _node WHERE boot_id = ? ORDER BY id DESC", batch.boot_id)
            : "";
  Entry& entry = EntryNamed(recorded_name.empty() ? batch.node : recorded_name);
  if (!agent && entry.boot_id != batch.boot_id) {
    entry.boot_id = batch.boot_id;
    db_.Run("UPDATE _node SET boot_id = nullif(?, '') WHERE id = ?", ValidUtf8(batch.boot_id),
            entry.row);
  }
  if (entry.version && (agent || entry.capacity == batch.capacity)) return entry;
  if (entry.version) InsertNodeResize(db_, entry, batch.capacity, batch.time.unix_ms);
  const int64_t interval_ms =
      batch.node_sample ? batch.node_sample->interval_ms : batch.interval_ms;
  AddCapacityVersion(db_, entry, batch.capacity, batch.time.unix_ms - interval_ms);
  return entry;
}

}  // namespace headroom
