#include "schema/db/row_batch.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <algorithm>
#include <cstring>
#include <new>

namespace headroom {
namespace {

constexpr size_t kBatchRows = 128;  // Few enough to stay in the processor's cache.
constexpr size_t kWidestBatchColumns = 100;
// Each choice of columns is a statement that the connection keeps, which a few rows do not repay.
constexpr size_t kLeastRowsToChooseColumns = 16;

// What the virtual table shows, while its statement runs.
thread_local const RowBatch* flushing_batch = nullptr;

int ConnectBatchTable(sqlite3* db, void* /*context*/, int /*count*/, const char* const* /*words*/,
                      sqlite3_vtab** table, char** /*fault*/) {
  static const std::string sql = [] {
    std::string columns = "c0";
    for (size_t column = 1; column < kWidestBatchColumns; ++column) {
      columns += fmt::format(", c{}", column);
    }
    return fmt::format("CREATE TABLE x ({})", columns);
  }();
  if (const int code = sqlite3_declare_vtab(db, sql.c_str()); code != SQLITE_OK) return code;
  *table = new (std::nothrow) sqlite3_vtab{};
  return *table == nullptr ? SQLITE_NOMEM : SQLITE_OK;
}

}  // namespace

struct RowBatch::Module : sqlite3_module {
  struct Place : sqlite3_vtab_cursor {
    const RowBatch* batch = nullptr;
    const Cell* row = nullptr;
  };
  static Place& PlaceOf(sqlite3_vtab_cursor* cursor) { return *static_cast<Place*>(cursor); }

  Module() : sqlite3_module{} {
    xConnect = ConnectBatchTable;
    xDisconnect = [](sqlite3_vtab* table) {
      delete table;
      return SQLITE_OK;
    };
    xBestIndex = [](sqlite3_vtab* /*table*/, sqlite3_index_info* /*plan*/) { return SQLITE_OK; };
    xOpen = [](sqlite3_vtab* /*table*/, sqlite3_vtab_cursor** cursor) {
      if (flushing_batch == nullptr) return SQLITE_MISUSE;
      *cursor = new (std::nothrow) Place{{}, flushing_batch};
      return *cursor == nullptr ? SQLITE_NOMEM : SQLITE_OK;
    };
    xClose = [](sqlite3_vtab_cursor* cursor) {
      delete &PlaceOf(cursor);
      return SQLITE_OK;
    };
    xFilter = [](sqlite3_vtab_cursor* cursor, int /*plan*/, const char* /*plan_text*/,
                 int /*count*/, sqlite3_value** /*values*/) {
      PlaceOf(cursor).row = PlaceOf(cursor).batch->cells_.data();
      return SQLITE_OK;
    };
    xNext = [](sqlite3_vtab_cursor* cursor) {
      PlaceOf(cursor).row += PlaceOf(cursor).batch->width_;
      return SQLITE_OK;
    };
    xEof = [](sqlite3_vtab_cursor* cursor) {
      return PlaceOf(cursor).row > PlaceOf(cursor).batch->latest_ ? 1 : 0;
    };
    xColumn = [](sqlite3_vtab_cursor* cursor, sqlite3_context* result, int column) {
      PlaceOf(cursor).batch->Give(PlaceOf(cursor).row[column], result);
      return SQLITE_OK;
    };
  }
};

void RowBatch::Install(Connection& db) {
  static const Module kModule;
  if (sqlite3_create_module(db.handle(), "_row_batch", &kModule, nullptr) != SQLITE_OK) {
    throw StorageError(StorageError::Cause::kOther, sqlite3_errmsg(db.handle()));
  }
}

RowBatch::RowBatch(Connection& db, const BatchTable& table)
    : db_(db), table_(table), width_(table.columns.size()), used_(width_) {}

void RowBatch::AddRow(int64_t id) {
  if (rows_ == kBatchRows) Flush();
  const size_t start = rows_++ * width_;
  if (start == cells_.size()) cells_.resize(start + width_);
  latest_ = &cells_[start];
  std::memset(latest_, 0, width_ * sizeof(Cell));
  Set(0, id);
}

void RowBatch::Keep(std::string_view bytes, Cell& cell) {
  cell.integer = std::ssize(bytes_);
  cell.size_bytes = static_cast<uint32_t>(bytes.size());
  bytes_ += bytes;
}

inline void RowBatch::Give(const Cell& cell, sqlite3_context* result) const {
  if (cell.type == Type::kInteger) {
    sqlite3_result_int64(result, cell.integer);
  } else if (cell.type == Type::kReal) {
    sqlite3_result_double(result, cell.real);
  } else if (cell.type == Type::kText) {
    sqlite3_result_text64(result, &bytes_[cell.integer], cell.size_bytes, SQLITE_STATIC,
                          SQLITE_UTF8);
  } else if (cell.type == Type::kBlob) {
    sqlite3_result_blob64(result, &bytes_[cell.integer], cell.size_bytes, SQLITE_STATIC);
  }
}

// SQLite gives a row without an id the one after the greatest, and need not search for its place.
void RowBatch::LeaveOutImpliedIds() {
  int64_t greatest = db_.Int("SELECT max(rowid) FROM " + table_.name).value_or(0);
  for (size_t row = 0; row < rows_; ++row) {
    Cell& cell = cells_[row * width_];
    const int64_t id = cell.integer;
    if (id > greatest && id - 1 == greatest) cell.type = Type::kNull;
    greatest = std::max(greatest, id);
  }
}

std::string RowBatch::InsertSql() const {
  std::string columns = table_.columns.front();
  std::string sources = "c0";
  for (size_t column = 1; column < width_; ++column) {
    if (used_[column] == Type::kNull && rows_ >= kLeastRowsToChooseColumns) continue;
    columns.append(", ").append(table_.columns[column]);
    sources.append(", c").append(std::to_string(column));
  }
  // FAIL needs no journal of the statement; the caller's transaction undoes it.
  return fmt::format("INSERT OR {} INTO {} ({}) SELECT {} FROM _row_batch",
                     table_.replaces ? "REPLACE" : "FAIL", table_.name, columns, sources);
}

void RowBatch::Flush() {
  if (rows_ == 0) return;
  if (rows_ > 1) LeaveOutImpliedIds();
  flushing_batch = this;
  try {
    db_.Run(InsertSql());
  } catch (...) {
    flushing_batch = nullptr;
    throw;
  }
  flushing_batch = nullptr;
  rows_ = 0;
  bytes_.clear();
}

}  // namespace headroom
