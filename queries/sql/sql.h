#pragma once

#include <deque>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "queries/read/fleet.h"
#include "queries/sql/source.h"
#include "schema/model/json.h"

namespace headroom {

// The fleet's files in groups, so that no two groups have a node or a run in common.
std::vector<std::vector<std::filesystem::path>> GroupByOverlap(Fleet& fleet);

struct SqlReceiver {
  std::function<void(const std::vector<std::string>& columns)> begin;  // The names are distinct.
  std::function<void(const Json& row)> add;  // An object. A blob comes as hexadecimal text.
};

// Runs one statement that only reads, on sources that have no node or run in common. Throws
// UsageError for a wrong statement.
void QuerySql(std::deque<SqlSource>& sources, const std::string& sql, const SqlReceiver& receiver);

}  // namespace headroom
