#pragma once

namespace headroom {

// Throws Error if the SQLite that this process has loaded is too old for the program's SQL.
void RequireRecentSqlite();

}  // namespace headroom
