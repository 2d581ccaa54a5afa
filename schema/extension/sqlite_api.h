#pragma once

// This folder is compiled twice: into the program, with SQLITE_CORE, and as an extension that any
// SQLite can load. There each call must go through the host's table of functions, so SQLiteCpp,
// which is linked to one SQLite, cannot be used.
#include <sqlite3ext.h>
SQLITE_EXTENSION_INIT3

#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

namespace headroom {

// A prepared statement that passes SQLite's values on with their types. Throws std::runtime_error.
class SqlStatement {
 public:
  SqlStatement(sqlite3* db, const std::string& sql) {
    sqlite3_stmt* prepared = nullptr;
    const char* rest = nullptr;
    if (sqlite3_prepare_v2(db, sql.c_str(), -1, &prepared, &rest) != SQLITE_OK)
      throw std::runtime_error(sqlite3_errmsg(db));
    statement_.reset(prepared);
    rest_ = rest;
  }

  // Starts it again, with these as its first parameters.
  template <typename... Integers>
  SqlStatement& With(Integers... parameters) {
    sqlite3_reset(get());
    [[maybe_unused]] int number = 0;
    (sqlite3_bind_int64(get(), ++number, parameters), ...);
    return *this;
  }
  bool Next() {
    const int code = sqlite3_step(get());
    if (code != SQLITE_ROW && code != SQLITE_DONE)
      throw std::runtime_error(sqlite3_errmsg(sqlite3_db_handle(get())));
    return code == SQLITE_ROW;
  }
  int64_t Int(int column) { return sqlite3_column_int64(get(), column); }
  // Text or a blob. Valid until the next step.
  std::string_view Bytes(int column) {
    const auto* bytes = static_cast<const char*>(sqlite3_column_blob(get(), column));
    return bytes == nullptr ? "" : std::string_view(bytes, sqlite3_column_bytes(get(), column));
  }
  void Give(int column, sqlite3_context* result) {
    sqlite3_result_value(result, sqlite3_column_value(get(), column));
  }
  // The text after the first statement.
  [[nodiscard]] const std::string& rest() const { return rest_; }
  // Null if the text holds no statement.
  sqlite3_stmt* get() { return statement_.get(); }

 private:
  struct Finalizer {
    void operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }
  };
  std::unique_ptr<sqlite3_stmt, Finalizer> statement_;
  std::string rest_;
};

}  // namespace headroom
