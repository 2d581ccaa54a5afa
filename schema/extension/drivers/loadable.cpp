#include <exception>

#include "schema/extension/extension.h"
#include "schema/extension/sqlite_api.h"

SQLITE_EXTENSION_INIT1

extern "C" [[gnu::visibility("default")]] int sqlite3_extension_init(
    sqlite3* db, char** message, const sqlite3_api_routines* api) {
  SQLITE_EXTENSION_INIT2(api)
  try {
    headroom::AddAllSamples(db, nullptr);
    headroom::AddWeightedPercentile(db);
    return SQLITE_OK;
  } catch (const std::exception& failure) {
    *message = sqlite3_mprintf("%s", failure.what());
    return SQLITE_ERROR;
  }
}
