#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "recorder/ingest/prometheus/stage_rules.h"
#include "schema/db/connection.h"

namespace headroom {

// What a later import must know of the earlier ones. The database need not exist.

// The time that has been summarized from an engine.
std::optional<Window> SummarizedWindow(const std::filesystem::path& database,
                                       const std::string& source_id);
void NoteSummarized(Connection& db, const std::string& source_id, const Window& window);

// Lets the rules continue the database's runs and nodes.
void AddEarlierImports(const std::filesystem::path& database, StageRules& rules);

}  // namespace headroom
