#include "schema/db/limits_row.h"

#include <fmt/core.h>

#include "schema/db/layout.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

void InsertFields(Connection& db, std::string_view table, const std::vector<Field>& fields) {
  std::vector<std::string> names;
  names.reserve(fields.size());
  for (const Field& field : fields) names.push_back(field.name);
  Cursor insert = db.Query(fmt::format("INSERT INTO {} ({}) VALUES ({})", table, Join(names, ", "),
                                       Placeholders(names.size())));
  for (const Field& field : fields) insert.Bind(field.value);
  insert.Next();
}

Limit LimitAt(const Cursor& row, int column) {
  return {StateNamed(row.Bytes(column)), row.MaybeReal(column + 1), row.MaybeReal(column + 2),
          row.Text(column + 3)};
}

}  // namespace

void InsertLimits(Connection& db, int64_t container, int64_t version, int64_t from_ms,
                  const Limits& limits) {
  std::vector<Field> fields = limits.Fields();
  fields.insert(fields.end(), {{"container", static_cast<double>(container)},
                               {"spell", static_cast<double>(version)},
                               {"from_ms", static_cast<double>(from_ms)},
                               {"own_memory_bytes", ToWholeScalar(limits.memory_bytes.own)},
                               {"own_cpu_cores", ToScalar(limits.cpu_cores.own)},
                               {"opportunistic", limits.requests.opportunistic},
                               {"requests_only", limits.requests.only},
                               {"cores_per_vcore", limits.cores_per_vcore}});
  InsertFields(db, "_container_spell", fields);
}

std::string_view LimitsColumns() {
  return "l.memory_limit_state, l.memory_limit_bytes, l.own_memory_bytes, l.memory_limit_cgroup,"
         " l.cpu_limit_state, l.cpu_limit_cores, l.own_cpu_cores, l.cpu_limit_cgroup,"
         " l.vmem_limit_bytes, l.pids_limit, l.cpu_weight, l.memory_request_bytes,"
         " l.cpu_request_cores, l.vcores, l.opportunistic, l.cores_per_vcore, l.requests_only";
}

Limits LimitsAt(const Cursor& row, int first_column) {
  const auto real = [&](int offset) { return row.MaybeReal(first_column + offset); };
  return {.memory_bytes = LimitAt(row, first_column),
          .cpu_cores = LimitAt(row, first_column + 4),
          .vmem_bytes = real(8),
          .pids = real(9),
          .cpu_weight = real(10),
          .requests = {real(11), real(12), real(13), real(14) == 1, real(16) == 1},
          .cores_per_vcore = real(15).value_or(1)};
}

Limits ReadLimits(Connection& db, int64_t container, int64_t version) {
  static const std::string sql = fmt::format(
      "SELECT {} FROM _container_spell l WHERE container = ? AND spell = ?", LimitsColumns());
  Cursor row = db.Query(sql, container, version);
  return row.Next() ? LimitsAt(row, 0) : Limits{};
}

void InsertCapacity(Connection& db, int64_t node, int64_t version, int64_t from_ms,
                    const Capacity& capacity) {
  db.Run("INSERT INTO _node_spell VALUES (?, ?, ?, ?, ?, ?, ?, nullif(?, ''), ?)", node, version,
         from_ms, capacity.total_memory_bytes, capacity.total_cpu_cores,
         capacity.allocatable_memory_bytes, capacity.total_vcores, capacity.partition,
         capacity.vcore_is_core ? 1 : 0);
}

Capacity ReadCapacity(Connection& db, int64_t node, int64_t version) {
  Cursor row = db.Query(
      "SELECT total_memory_bytes, total_cpu_cores, allocatable_memory_bytes, total_vcores,"
      " partition, vcore_is_core FROM _node_spell WHERE node = ? AND spell = ?",
      node, version);
  if (!row.Next()) return {};
  return {row.MaybeReal(0), row.MaybeReal(1), row.MaybeReal(2),
          row.MaybeReal(3), row.Text(4),      row.Int(5) != 0};
}

std::optional<int64_t> LatestVersion(Connection& db, Subject subject, int64_t series_id) {
  return db.Int(
      fmt::format("SELECT max(spell) FROM _{0}_spell WHERE {0} = ?", SubjectName(subject)),
      series_id);
}

const Denominators& DenominatorCache::Of(Subject subject, int64_t series_id, int64_t version) {
  const auto [entry, is_new] =
      known_[static_cast<size_t>(subject)].try_emplace({series_id, version});
  if (is_new) {
    entry->second = subject == Subject::kContainer
                        ? ReadLimits(db_, series_id, version).denominators()
                        : ReadCapacity(db_, series_id, version).denominators();
  }
  return entry->second;
}

}  // namespace headroom
