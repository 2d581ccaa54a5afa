#include "schema/db/connection.h"

#include <SQLiteCpp/Column.h>
#include <SQLiteCpp/Database.h>
#include <SQLiteCpp/Statement.h>
#include <SQLiteCpp/Transaction.h>
#include <sqlite3.h>

#include <utility>

namespace headroom {
namespace {

constexpr int kBusyTimeoutMs = 5000;

StorageError::Cause CauseOf(int code) {
  using enum StorageError::Cause;
  switch (code & 0xff) {
    case SQLITE_BUSY:
    case SQLITE_LOCKED:
      return kBusy;
    case SQLITE_FULL:
      return kFull;
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
      return kCorrupt;
    case SQLITE_READONLY:
    case SQLITE_CANTOPEN:
      return kReadOnly;
    case SQLITE_CONSTRAINT:
    case SQLITE_MISMATCH:
    case SQLITE_TOOBIG:
      return kRejected;
    default:
      return kOther;
  }
}

// Keeps SQLiteCpp's exception type, and so its headers, within this file.
template <typename Call>
auto Translated(const Call& call) -> decltype(call()) {
  try {
    return call();
  } catch (const SQLite::Exception& failure) {
    throw StorageError(CauseOf(failure.getErrorCode()), failure.what());
  }
}

}  // namespace

Cursor::Cursor(Cursor&& other) noexcept
    : statement_(std::exchange(other.statement_, nullptr)), bound_(other.bound_) {}

Cursor::~Cursor() {
  if (statement_ == nullptr) return;
  statement_->tryReset();
  statement_->clearBindings();
}

void Cursor::Bind(int64_t number) { statement_->bind(++bound_, number); }

void Cursor::Bind(double number) {
  if (IsStoredAsInteger(number)) {
    Bind(static_cast<int64_t>(number));
  } else {
    statement_->bind(++bound_, number);
  }
}

void Cursor::Bind(std::string_view text) { statement_->bind(++bound_, std::string(text)); }

void Cursor::Bind(Blob blob) {
  statement_->bind(++bound_, blob.bytes.data(), static_cast<int>(blob.bytes.size()));
}

void Cursor::Bind(const Scalar& scalar) {
  if (const auto* text = std::get_if<std::string>(&scalar)) {
    Bind(*text);
  } else if (const auto* number = std::get_if<double>(&scalar)) {
    Bind(*number);
  } else if (const auto* flag = std::get_if<bool>(&scalar)) {
    Bind(*flag ? 1 : 0);
  } else {
    BindNull();
  }
}

bool Cursor::Next() {
  return Translated([this] { return statement_->executeStep(); });
}

int64_t Cursor::Int(int column) const { return statement_->getColumn(column).getInt64(); }

double Cursor::Real(int column) const { return statement_->getColumn(column).getDouble(); }

bool Cursor::IsNull(int column) const { return statement_->isColumnNull(column); }

std::string_view Cursor::Bytes(int column) const {
  const SQLite::Column value = statement_->getColumn(column);
  const auto* bytes = static_cast<const char*>(value.getBlob());
  return bytes == nullptr ? "" : std::string_view(bytes, value.getBytes());
}

Scalar Cursor::Any(int column) const {
  return statement_->getColumn(column).isText() ? Scalar(Text(column))
                                                : ToScalar(MaybeReal(column));
}

int Cursor::column_count() const { return statement_->getColumnCount(); }

std::string Cursor::ColumnName(int column) const { return statement_->getColumnName(column); }

Connection::Connection(const std::string& uri, int flags)
    : database_(Translated([&] {
        // Counting its memory would take a lock that all threads share, for each allocation.
        [[maybe_unused]] static const int configured = sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
        return std::make_unique<SQLite::Database>(
            uri, flags | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, kBusyTimeoutMs);
      })) {
  // Otherwise a mistyped "column" silently becomes a string.
  sqlite3_db_config(handle(), SQLITE_DBCONFIG_DQS_DML, 0, nullptr);
  sqlite3_db_config(handle(), SQLITE_DBCONFIG_DQS_DDL, 0, nullptr);
}

Connection::Connection(Connection&&) noexcept = default;
Connection::~Connection() = default;

void Connection::RunScript(const std::string& sql) {
  Translated([&] { return database_->exec(sql); });
}

bool Connection::Has(const std::string& table, const char* column) const {
  return sqlite3_table_column_metadata(handle(), "main", table.c_str(), column, nullptr, nullptr,
                                       nullptr, nullptr, nullptr) == SQLITE_OK;
}

int64_t Connection::changes() const { return database_->getChanges(); }
int64_t Connection::last_insert_id() const { return database_->getLastInsertRowid(); }
sqlite3* Connection::handle() const { return database_->getHandle(); }

SQLite::Statement& Connection::Prepared(std::string_view sql) {
  auto found = statements_.find(sql);
  if (found == statements_.end()) {
    found = statements_
                .emplace(sql, Translated([&] {
                           return std::make_unique<SQLite::Statement>(*database_, std::string(sql));
                         }))
                .first;
  }
  return *found->second;
}

Transaction::Transaction(Connection& connection)
    : transaction_(Translated([&] {
        return std::make_unique<SQLite::Transaction>(*connection.database_,
                                                     SQLite::TransactionBehavior::IMMEDIATE);
      })) {}

Transaction::~Transaction() = default;

void Transaction::Commit() {
  Translated([this] { transaction_->commit(); });
}

}  // namespace headroom
