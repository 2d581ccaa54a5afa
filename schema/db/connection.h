#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "schema/model/error.h"
#include "schema/model/limits.h"

struct sqlite3;
namespace SQLite {
class Database;
class Statement;
class Transaction;
}  // namespace SQLite

namespace headroom {

// Any failure of SQLite, or of the space beneath it.
class StorageError : public Error {
 public:
  enum class Cause : uint8_t { kBusy, kFull, kCorrupt, kReadOnly, kRejected, kOther };

  StorageError(Cause cause, const std::string& message) : Error(message), cause_(cause) {}
  [[nodiscard]] Cause cause() const { return cause_; }

 private:
  Cause cause_;
};

struct Blob {
  std::string_view bytes;
};

// A whole number takes less space as an integer.
inline bool IsStoredAsInteger(double number) {
  return number > -9e18 && number < 9e18 &&
         static_cast<double>(static_cast<int64_t>(number)) == number;
}

// One run of a prepared statement: bind in order, then step. It resets the statement when it goes,
// so that no read transaction outlives it.
class Cursor {
 public:
  explicit Cursor(SQLite::Statement& statement) : statement_(&statement) {}
  Cursor(Cursor&& other) noexcept;
  Cursor& operator=(Cursor&&) = delete;
  ~Cursor();

  void Bind(int64_t number);
  void Bind(int number) { Bind(int64_t{number}); }
  void Bind(double number);
  void Bind(std::string_view text);
  void Bind(const std::string& text) { Bind(std::string_view(text)); }
  void Bind(const char* text) { Bind(std::string_view(text)); }
  void Bind(Blob blob);
  void Bind(const Scalar& scalar);
  void BindNull() { ++bound_; }
  template <typename Value>
  void Bind(const std::optional<Value>& value) {
    value ? Bind(*value) : BindNull();
  }

  bool Next();

  [[nodiscard]] int64_t Int(int column) const;
  [[nodiscard]] double Real(int column) const;
  // Inline, since GCC returns an optional through memory in a way that stalls the processor.
  [[nodiscard]] std::optional<int64_t> MaybeInt(int column) const {
    return IsNull(column) ? std::nullopt : std::optional(Int(column));
  }
  [[nodiscard]] std::optional<double> MaybeReal(int column) const {
    const double number = Real(column);
    // NULL reads as zero, so only a zero needs the second call.
    if (number == 0 && IsNull(column)) return std::nullopt;
    return number;
  }
  // Text or a blob; empty for NULL. Valid until the next step.
  [[nodiscard]] std::string_view Bytes(int column) const;
  [[nodiscard]] std::string Text(int column) const { return std::string(Bytes(column)); }
  [[nodiscard]] Scalar Any(int column) const;
  [[nodiscard]] int column_count() const;
  [[nodiscard]] std::string ColumnName(int column) const;

 private:
  [[nodiscard]] bool IsNull(int column) const;

  SQLite::Statement* statement_;
  int bound_ = 0;
};

// A SQLite connection with cached statements, for one thread at a time. Throws StorageError.
// schema/db/open.h opens one on a headroom file.
class Connection {
 public:
  // `uri` and `flags` are those of sqlite3_open_v2.
  Connection(const std::string& uri, int flags);
  Connection(Connection&&) noexcept;
  Connection& operator=(Connection&&) = delete;
  ~Connection();

  // Only one cursor on the same SQL may be open at a time.
  template <typename... Values>
  Cursor Query(std::string_view sql, const Values&... values) {
    Cursor cursor(Prepared(sql));
    (cursor.Bind(values), ...);
    return cursor;
  }
  // Returns the number of rows changed.
  template <typename... Values>
  int64_t Run(std::string_view sql, const Values&... values) {
    Query(sql, values...).Next();
    return changes();
  }
  // The first column of the first row; nothing for no row or NULL.
  template <typename... Values>
  std::optional<int64_t> Int(std::string_view sql, const Values&... values) {
    Cursor rows = Query(sql, values...);
    return rows.Next() ? rows.MaybeInt(0) : std::nullopt;
  }
  template <typename... Values>
  std::string Text(std::string_view sql, const Values&... values) {
    Cursor rows = Query(sql, values...);
    return rows.Next() ? rows.Text(0) : "";
  }
  void RunScript(const std::string& sql);

  // Whether the file has the table, or that column of it.
  [[nodiscard]] bool Has(const std::string& table, const char* column = nullptr) const;
  [[nodiscard]] int64_t changes() const;
  [[nodiscard]] int64_t last_insert_id() const;
  [[nodiscard]] sqlite3* handle() const;

 private:
  friend class Transaction;

  SQLite::Statement& Prepared(std::string_view sql);

  std::unique_ptr<SQLite::Database> database_;  // First, since it must outlive its statements.
  std::map<std::string, std::unique_ptr<SQLite::Statement>, std::less<>> statements_;
};

// Takes the write lock at once, and rolls back unless committed.
class Transaction {
 public:
  explicit Transaction(Connection& connection);
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction();

  void Commit();

 private:
  std::unique_ptr<SQLite::Transaction> transaction_;
};

}  // namespace headroom
