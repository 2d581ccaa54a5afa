#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "schema/db/connection.h"

struct sqlite3_context;

namespace headroom {

// A table whose first column is its row id.
struct BatchTable {
  std::string name;
  std::vector<std::string> columns;
  bool replaces = false;  // Otherwise an id that the table has is an error.
};

// Rows that go into a table by one statement, which reads them through a virtual table and leaves
// out the columns that are NULL in all. That costs SQLite about a third of a statement for each.
// Rows reach the table whenever the batch is full, and at Flush; destruction drops the rest.
class RowBatch {
 public:
  // Lets the connection take batches.
  static void Install(Connection& db);

  RowBatch(Connection& db, const BatchTable& table);
  RowBatch(const RowBatch&) = delete;
  RowBatch& operator=(const RowBatch&) = delete;

  // Starts a row whose other columns are NULL. Ascending ids are the fastest.
  void AddRow(int64_t id);
  // These fill a column of the latest row.
  void Set(size_t column, int64_t number) { Fill(column, Type::kInteger).integer = number; }
  void Set(size_t column, double number) {
    if (IsStoredAsInteger(number)) {
      Set(column, static_cast<int64_t>(number));
    } else {
      Fill(column, Type::kReal).real = number;
    }
  }
  void Set(size_t column, std::string_view text) { Keep(text, Fill(column, Type::kText)); }
  void Set(size_t column, Blob blob) { Keep(blob.bytes, Fill(column, Type::kBlob)); }

  void Flush();

 private:
  enum class Type : uint8_t { kNull, kInteger, kReal, kText, kBlob };
  struct Cell {
    union {
      int64_t integer;  // For text and blobs, where they start in `bytes_`.
      double real;
    };
    uint32_t size_bytes;
    Type type;
  };
  struct Module;

  Cell& Fill(size_t column, Type type) {
    used_[column] = type;
    latest_[column].type = type;
    return latest_[column];
  }
  void Keep(std::string_view bytes, Cell& cell);
  void Give(const Cell& cell, sqlite3_context* result) const;
  void LeaveOutImpliedIds();
  [[nodiscard]] std::string InsertSql() const;

  Connection& db_;
  const BatchTable& table_;
  size_t width_;
  size_t rows_ = 0;
  std::vector<Cell> cells_;  // Row after row, and then those of an earlier batch.
  Cell* latest_ = nullptr;
  std::string bytes_;
  std::vector<Type> used_;  // By column. It is never cleared, so that the statements stay few.
};

}  // namespace headroom
