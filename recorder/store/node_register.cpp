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

NodeRegister::Entry& NodeRegister::EntryNamed(const std::string& name) {
  const auto [found, is_new] = entries_.try_emplace(name);
  Entry& entry = found->second;
  if (is_new) {
    const std::string valid_name = ValidUtf8(name);
    db_.Run("INSERT OR IGNORE INTO _node (name) VALUES (?)", valid_name);
    entry.row = db_.Int("SELECT id FROM _node WHERE name = ?", valid_name).value_or(0);
    entry.boot_id = db_.Text("SELECT boot_id FROM _node WHERE id = ?", entry.row);
    entry.version = LatestVersion(db_, Subject::kNode, entry.row);
    if (entry.version) entry.capacity = ReadCapacity(db_, entry.row, *entry.version);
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
  if (entry.version) {
    InsertEvent(db_, {0, batch.time.unix_ms, entry.row}, {}, "node_resize",
                ChangedFields(entry.capacity.Fields(), batch.capacity.Fields()));
  }
  entry.version = entry.version.value_or(-1) + 1;
  entry.capacity = batch.capacity;
  const int64_t interval_ms =
      batch.node_sample ? batch.node_sample->interval_ms : batch.interval_ms;
  InsertCapacity(db_, entry.row, *entry.version, batch.time.unix_ms - interval_ms, entry.capacity);
  return entry;
}

}  // namespace headroom
