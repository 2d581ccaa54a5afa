#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "schema/db/connection.h"
#include "schema/model/batch.h"

namespace headroom {

// The rows of nodes, and the versions of their capacity.
class NodeRegister {
 public:
  struct Entry {
    int64_t row = 0;
    std::optional<int64_t> version;
    Capacity capacity;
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
