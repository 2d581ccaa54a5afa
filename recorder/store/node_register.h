#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "schema/db/connection.h"
#include "schema/model/batch.h"

namespace headroom {

// The row of a node, which is made without a capacity if it is new.
int64_t EnterNode(Connection& db, const std::string& name);

// A node's row, and the latest version of its capacity.
struct NodeEntry {
  int64_t row = 0;
  std::optional<int64_t> version;
  Capacity capacity;
};

// Enters the node if it is new.
NodeEntry OpenNodeEntry(Connection& db, const std::string& name);
// The event tells how `capacity` differs from the node's, so it comes before the new version.
void InsertNodeResize(Connection& db, const NodeEntry& node, const Capacity& capacity,
                      int64_t unix_ms);
void AddCapacityVersion(Connection& db, NodeEntry& node, const Capacity& capacity, int64_t from_ms);

// The nodes of a recording's batches.
class NodeRegister {
 public:
  struct Entry : NodeEntry {
    std::string boot_id;
  };

  explicit NodeRegister(Connection& db) : db_(db) {}

  // The batch's node, with its capacity brought up to date. A change is a node_resize event.
  const Entry& Enter(const Batch& batch);

 private:
  Entry& EntryNamed(const std::string& name);

  Connection& db_;
  std::map<std::string, Entry> entries_;
};

// The fields that differ, each under its name and, as it was, with previous_ before that.
std::vector<Field> ChangedFields(const std::vector<Field>& before, const std::vector<Field>& after);

}  // namespace headroom
