#pragma once

#include <span>
#include <string_view>

#include "schema/extension/sqlite_api.h"

namespace headroom {

// Makes a read-only virtual table of a class like this, whose functions may throw:
//
//   struct Table {
//     Table(sqlite3* db, void* context);
//     std::string Columns();                // As in CREATE TABLE.
//     int Plan(sqlite3_index_info& plan);   // xBestIndex
//     struct Scan {
//       explicit Scan(Table&);
//       void Start(int plan_number, std::string_view plan_text, std::span<sqlite3_value*> values);
//       bool Next();                        // Also for the first row.
//       int64_t RowId();
//       void Give(int column, sqlite3_context* result);
//     };
//   };
template <typename Table>
class VirtualTable : sqlite3_module {
 public:
  // Queries can then use the name as a table. `context` must outlive them.
  static int Register(sqlite3* db, const std::string& name, void* context) {
    static const VirtualTable kModule;
    return sqlite3_create_module(db, name.c_str(), &kModule, context);
  }

 private:
  struct Instance : sqlite3_vtab {
    Instance(sqlite3* db, void* context) : sqlite3_vtab{}, table(db, context) {}
    Table table;
  };
  struct Place : sqlite3_vtab_cursor {
    explicit Place(Table& table) : sqlite3_vtab_cursor{}, scan(table) {}
    Table::Scan scan;
    bool has_row = false;
  };
  static Table& TableOf(sqlite3_vtab* table) { return static_cast<Instance*>(table)->table; }
  static Place& PlaceOf(sqlite3_vtab_cursor* cursor) { return *static_cast<Place*>(cursor); }

  // No exception may pass through SQLite.
  template <typename Work>
  static int Guarded(char*& message, const Work& work) {
    try {
      work();
      return SQLITE_OK;
    } catch (const std::exception& failure) {
      sqlite3_free(message);
      message = sqlite3_mprintf("%s", failure.what());
      return SQLITE_ERROR;
    }
  }

  VirtualTable() : sqlite3_module{} {
    xConnect = [](sqlite3* db, void* context, int /*count*/, const char* const* /*words*/,
                  sqlite3_vtab** table, char** message) {
      return Guarded(*message, [&] {
        auto instance = std::make_unique<Instance>(db, context);
        const std::string sql = "CREATE TABLE x (" + instance->table.Columns() + ")";
        if (sqlite3_declare_vtab(db, sql.c_str()) != SQLITE_OK)
          throw std::runtime_error(sqlite3_errmsg(db));
        *table = instance.release();
      });
    };
    xDisconnect = [](sqlite3_vtab* table) {
      delete static_cast<Instance*>(table);
      return SQLITE_OK;
    };
    xBestIndex = [](sqlite3_vtab* table, sqlite3_index_info* plan) {
      int verdict = SQLITE_OK;
      const int code = Guarded(table->zErrMsg, [&] { verdict = TableOf(table).Plan(*plan); });
      return code == SQLITE_OK ? verdict : code;
    };
    xOpen = [](sqlite3_vtab* table, sqlite3_vtab_cursor** cursor) {
      return Guarded(table->zErrMsg,
                     [&] { *cursor = std::make_unique<Place>(TableOf(table)).release(); });
    };
    xClose = [](sqlite3_vtab_cursor* cursor) {
      delete &PlaceOf(cursor);
      return SQLITE_OK;
    };
    xFilter = [](sqlite3_vtab_cursor* cursor, int number, const char* text, int count,
                 sqlite3_value** values) {
      Place& place = PlaceOf(cursor);
      return Guarded(cursor->pVtab->zErrMsg, [&] {
        place.scan.Start(number, text == nullptr ? "" : text, {values, static_cast<size_t>(count)});
        place.has_row = place.scan.Next();
      });
    };
    xNext = [](sqlite3_vtab_cursor* cursor) {
      Place& place = PlaceOf(cursor);
      return Guarded(cursor->pVtab->zErrMsg, [&] { place.has_row = place.scan.Next(); });
    };
    xEof = [](sqlite3_vtab_cursor* cursor) { return PlaceOf(cursor).has_row ? 0 : 1; };
    xColumn = [](sqlite3_vtab_cursor* cursor, sqlite3_context* result, int column) {
      return Guarded(cursor->pVtab->zErrMsg, [&] { PlaceOf(cursor).scan.Give(column, result); });
    };
    xRowid = [](sqlite3_vtab_cursor* cursor, sqlite3_int64* id) {
      *id = PlaceOf(cursor).scan.RowId();
      return SQLITE_OK;
    };
  }
};

// Whether SQLite can hand the constraint's value to a scan, and compares text byte by byte for it.
inline bool IsPlainAndUsable(sqlite3_index_info& plan, int constraint) {
  return plan.aConstraint[constraint].usable != 0 &&
         sqlite3_stricmp(sqlite3_vtab_collation(&plan, constraint), "BINARY") == 0;
}

}  // namespace headroom
