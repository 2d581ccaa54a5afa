#include <cmath>
#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "schema/chunk/open_pack.h"
#include "schema/chunk/pack_cache.h"
#include "schema/extension/extension.h"
#include "schema/extension/virtual_table.h"
#include "schema/model/row_id.h"

namespace headroom {
namespace {

// The rows of _container_sample as if none had been packed, each with its container's name.
// A scan gives one tick. It applies a filter on the name itself, to decode fewer chunks.
struct UnpackedSamples {
  UnpackedSamples(sqlite3* connection, void* context)
      : db(connection), damaged_chunks(static_cast<std::set<int64_t>*>(context)) {
    for (SqlStatement rows(db, "SELECT name FROM pragma_table_info('_container_sample')");
         rows.Next();) {
      columns.emplace_back(rows.Bytes(0));
    }
    has_packs = SqlStatement(db, "SELECT 1 FROM pragma_table_info('_pack')").Next();
  }

  [[nodiscard]] std::string Columns() const {
    std::string list;
    for (const std::string& column : columns) list += column + " NUMERIC, ";
    return list + "name TEXT";
  }

  // The scan's values are the tick's first row id, and perhaps a name.
  int Plan(sqlite3_index_info& plan) const {
    std::optional<int> first_id;
    std::optional<int> name;
    for (int index = 0; index < plan.nConstraint; ++index) {
      const auto& constraint = plan.aConstraint[index];
      if (!IsPlainAndUsable(plan, index)) continue;
      if (constraint.iColumn == 0 && constraint.op == SQLITE_INDEX_CONSTRAINT_GE) first_id = index;
      if (constraint.iColumn == std::ssize(columns) && constraint.op == SQLITE_INDEX_CONSTRAINT_EQ)
        name = index;
    }
    if (!first_id) return SQLITE_CONSTRAINT;
    plan.aConstraintUsage[*first_id] = {1, 1};
    if (name) plan.aConstraintUsage[*name] = {2, 0};
    plan.estimatedRows = name ? 1 : 100;
    plan.estimatedCost = static_cast<double>(plan.estimatedRows);
    return SQLITE_OK;
  }

  class Scan;

  sqlite3* db;
  std::set<int64_t>* damaged_chunks;
  std::vector<std::string> columns;
  bool has_packs = false;  // Format 1 has no such table.
};

class UnpackedSamples::Scan {
 public:
  explicit Scan(UnpackedSamples& table)
      : table_(table),
        rows_(table.db, "SELECT * FROM _container_sample WHERE id BETWEEN ? AND ?"),
        name_query_(table.db, "SELECT name FROM _container WHERE id = ?") {
    if (table.has_packs) pack_query_.emplace(table.db, std::string(kPackOfTickSql));
  }

  void Start(int /*plan_number*/, std::string_view /*plan_text*/,
             std::span<sqlite3_value*> values) {
    tick_ = SlotOf(sqlite3_value_int64(values[0]));
    // SQLite applies the filter again, so one that is not text can be left to it.
    name_.reset();
    if (values.size() > 1 && sqlite3_value_type(values[1]) == SQLITE_TEXT) {
      const auto* bytes = static_cast<const char*>(sqlite3_value_blob(values[1]));
      name_ = bytes == nullptr ? "" : std::string(bytes, sqlite3_value_bytes(values[1]));
    }
    pack_ = PackOfTick();
    if (pack_ == nullptr) {
      StartOnWanted(rows_, tick_);
    } else {
      packed_rows_ = pack_->RowsOf(tick_);
    }
  }

  bool Next() {
    if (pack_ != nullptr) {
      if (packed_rows_.empty()) return false;
      packed_row_ = packed_rows_.front();
      packed_rows_ = packed_rows_.subspan(1);
      series_id_ = packed_row_.series_id;
      return true;
    }
    while (rows_.Next()) {
      series_id_ = SeriesIdOf(rows_.Int(0));
      if (IsWanted(series_id_)) return true;
    }
    return false;
  }

  [[nodiscard]] int64_t RowId() const { return headroom::RowId(tick_, series_id_); }

  void Give(int column, sqlite3_context* result) {
    if (column == 0) {
      sqlite3_result_int64(result, RowId());
    } else if (column == std::ssize(table_.columns)) {
      const std::string& name = NameOf(series_id_);
      sqlite3_result_text64(result, name.data(), name.size(), SQLITE_TRANSIENT, SQLITE_UTF8);
    } else if (pack_ == nullptr) {
      rows_.Give(column, result);
    } else if (const std::optional<size_t> in_chunk = decoded_->chunk_columns[column]) {
      GiveAsStored(pack_->At(packed_row_, *in_chunk), result);
    }
  }

 private:
  struct Decoded {
    int64_t first_tick = 0;
    std::string column_names;
    std::vector<std::optional<size_t>> chunk_columns;  // By the table's column.
    // `name IN (...)` asks for each name at each tick, so all those stay decoded.
    std::map<std::optional<std::string>, OpenPack> by_name;
  };

  // The table holds whole numbers as integers, and the view's results depend on that.
  static void GiveAsStored(std::optional<double> number, sqlite3_context* result) {
    if (!number) return;
    if (*number == std::trunc(*number) && std::abs(*number) < 0x1p63) {
      sqlite3_result_int64(result, static_cast<int64_t>(*number));
    } else {
      sqlite3_result_double(result, *number);
    }
  }

  const std::string& NameOf(int64_t series_id) {
    const auto [entry, is_new] = names_.try_emplace(series_id);
    if (is_new && name_query_.With(series_id).Next()) entry->second = name_query_.Bytes(0);
    return entry->second;
  }

  bool IsWanted(int64_t series_id) { return !name_ || name_ == NameOf(series_id); }

  // Binds the least range of the slot's row ids that has all runs of the wanted name.
  void StartOnWanted(SqlStatement& rows, int64_t slot) {
    const auto [entry, is_new] = series_ranges_.try_emplace(name_, 0, kLastSeriesId);
    if (is_new && name_) {
      SqlStatement runs(table_.db, "SELECT min(id), max(id) FROM _container WHERE name = ?");
      sqlite3_bind_text64(runs.get(), 1, name_->data(), name_->size(), SQLITE_STATIC, SQLITE_UTF8);
      if (runs.Next()) entry->second = {runs.Int(0), runs.Int(1)};
    }
    const auto [first, last] = entry->second;
    rows.With(headroom::RowId(slot, first), headroom::RowId(slot, last));
  }

  // Null if the tick's samples are rows.
  OpenPack* PackOfTick() {
    decoded_ = packs_.Find(tick_);
    if (decoded_ == nullptr) {
      if (!pack_query_ || !pack_query_->With(tick_).Next()) return nullptr;
      SqlStatement& row = *pack_query_;
      decoded_ = &packs_.Add({row.Int(0), row.Int(1), row.Int(2), row.Int(3)},
                             {row.Int(0), std::string(row.Bytes(4))});
    }
    const auto [entry, is_new] =
        decoded_->by_name.try_emplace(name_, decoded_->first_tick, decoded_->column_names);
    if (is_new) Load(entry->second);
    return &entry->second;
  }

  void Load(OpenPack& pack) {
    decoded_->chunk_columns.clear();
    for (const std::string& column : table_.columns)
      decoded_->chunk_columns.push_back(pack.ColumnNamed(column));
    SqlStatement ids(table_.db, "SELECT id FROM _container_chunk WHERE id BETWEEN ? AND ?");
    SqlStatement data(table_.db, "SELECT data FROM _container_chunk WHERE id = ?");
    StartOnWanted(ids, decoded_->first_tick);
    while (ids.Next()) {
      const int64_t id = ids.Int(0);
      if (!IsWanted(SeriesIdOf(id)) || !data.With(id).Next()) continue;
      if (pack.Add(SeriesIdOf(id), data.Bytes(0))) continue;
      if (table_.damaged_chunks != nullptr) {
        table_.damaged_chunks->insert(id);
      } else {
        sqlite3_log(SQLITE_WARNING, "a damaged chunk of %s is left out: see `headroom check`",
                    NameOf(SeriesIdOf(id)).c_str());
      }
    }
  }

  UnpackedSamples& table_;
  SqlStatement rows_;
  SqlStatement name_query_;
  std::optional<SqlStatement> pack_query_;
  std::unordered_map<int64_t, std::string> names_;
  std::map<std::optional<std::string>, std::pair<int64_t, int64_t>> series_ranges_;  // By name.
  PackCache<Decoded> packs_;

  int64_t tick_ = 0;
  std::optional<std::string> name_;
  Decoded* decoded_ = nullptr;
  OpenPack* pack_ = nullptr;
  std::span<const OpenPack::Row> packed_rows_;  // Those yet to come.
  OpenPack::Row packed_row_;
  int64_t series_id_ = 0;
};

}  // namespace

void AddAllSamples(sqlite3* db, std::set<int64_t>* damaged_chunks) {
  std::string sql;
  // A temporary view stands before the file's own.
  for (SqlStatement view(db,
                         "SELECT sql FROM main.sqlite_master WHERE name = 'samples' UNION ALL"
                         " SELECT sql FROM temp.sqlite_master WHERE name = 'samples'");
       view.Next();) {
    sql = view.Bytes(0);
  }
  const auto replace = [&](std::string_view part, std::string_view by) {
    const size_t start = sql.find(part);
    if (start == std::string::npos)
      throw std::runtime_error("open a headroom database first, and then load this extension");
    sql.replace(start, part.size(), by);
  };
  replace("VIEW samples ", "TEMP VIEW IF NOT EXISTS all_samples ");
  replace("c.name AS name", "s.name AS name");
  replace("JOIN _container_sample s", "JOIN _unpacked_sample s");
  // The view comes first: if it fails, SQLite unloads us and must hold none of our code.
  SqlStatement(db, sql).Next();
  if (VirtualTable<UnpackedSamples>::Register(db, "_unpacked_sample", damaged_chunks) != SQLITE_OK)
    throw std::runtime_error(sqlite3_errmsg(db));
}

}  // namespace headroom
