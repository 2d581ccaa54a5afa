#include "recorder/ingest/table/columns.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "recorder/ingest/table/cell_text.h"
#include "recorder/ingest/table/header_hints.h"
#include "schema/model/error.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

using ColumnKind = BoundColumn::Kind;

constexpr std::string_view kLabelPrefix = "label.";

std::vector<BoundColumn> DescribeNativeColumns() {
  using enum Slot;
  const auto number = [](std::string_view name, Slot slot, Unit unit = Unit::kNumber) {
    return BoundColumn{std::string(name), ColumnKind::kNumber, slot, unit};
  };
  const auto text = [](std::string name, std::string Identity::* member) {
    return BoundColumn{.name = std::move(name), .kind = ColumnKind::kText, .text = member};
  };
  std::vector<BoundColumn> columns{
      {"time", ColumnKind::kTime},
      {"interval_s", ColumnKind::kNumber, kIntervalMs, Unit::kNumber, kSecondMs},
      text("name", &Identity::name),
      text("workload", &Identity::workload),
      text("container_id", &Identity::container_id),
      text("parent_id", &Identity::parent_id),
      text("runtime", &Identity::runtime),
      text("runtime_id", &Identity::runtime_id),
      text("cgroup", &Identity::cgroup),
      text("image", &Identity::image),
      text("memory_basis", &Identity::memory_basis),
      {"node", ColumnKind::kNode},
      {"pid", ColumnKind::kPid},
      {"labels", ColumnKind::kLabels},
      {"started", ColumnKind::kInstant, kStartedMs},
      {"ended", ColumnKind::kInstant, kEndedMs},
      number("exit_code", kExitCode),
      {"oom_killed", ColumnKind::kFlag, kOomKilled},
      {"end_reason", ColumnKind::kEndReason, kEndReason},
      {"end_inferred", ColumnKind::kFlag, kEndInferred},
      number("memory_limit_bytes", kMemoryLimit, Unit::kBytes),
      {"memory_limit_state", ColumnKind::kState, kMemoryState},
      {"memory_limit_cgroup", ColumnKind::kCgroup, kMemoryCgroup},
      number("cpu_limit_cores", kCpuLimit, Unit::kCores),
      {"cpu_limit_state", ColumnKind::kState, kCpuState},
      {"cpu_limit_cgroup", ColumnKind::kCgroup, kCpuCgroup},
      number("vmem_limit_bytes", kVmemLimit, Unit::kBytes),
      number("pids_limit", kPidsLimit),
      number("cpu_weight", kCpuWeight),
      number("memory_request_bytes", kMemoryRequest, Unit::kBytes),
      number("cpu_request_cores", kCpuRequest, Unit::kCores),
      number("vcores", kVcores, Unit::kCores),
      number("allocated_memory_bytes", kAllocatedMemory, Unit::kBytes),
      number("allocated_vcores", kAllocatedVcores, Unit::kCores),
      {"allocation_basis", ColumnKind::kBasis, kUnallocated},
      number("cores_per_vcore", kCoresPerVcore),
      {"memory_byte_seconds"},
      {"unix_ms"}};
  for (const MetricInfo& info : MetricsOf(Subject::kContainer)) {
    if (info.kind == MetricKind::kRate && !info.total_name.empty()) {
      columns.push_back(number(info.total_name, SlotForSumOf(info.metric),
                               info.unit == Unit::kBytesPerSecond ? Unit::kBytes : Unit::kNumber));
    }
    if (info.kind == MetricKind::kRelative) {
      columns.push_back({std::string(info.name)});
    } else if (info.metric != Metric::kOomKillsPerSample) {
      columns.push_back(
          number(info.name.empty() ? info.total_name : info.name, SlotFor(info.metric), info.unit));
    }
  }
  return columns;
}

const std::vector<BoundColumn>& NativeColumns() {
  static const std::vector<BoundColumn> columns = DescribeNativeColumns();
  return columns;
}

std::optional<BoundColumn> ColumnNamed(const std::string& name) {
  if (name.starts_with(kLabelPrefix) && name.size() > kLabelPrefix.size()) {
    return BoundColumn{name.substr(kLabelPrefix.size()), ColumnKind::kLabel};
  }
  const auto found = std::ranges::find(NativeColumns(), name, &BoundColumn::name);
  return found == NativeColumns().end() ? std::nullopt : std::optional(*found);
}

std::string Suggestion(std::string_view word, std::span<const std::string> candidates) {
  const std::vector<std::string> nearest = NearestWords(word, candidates);
  return nearest.empty() ? "" : fmt::format(" (did you mean {}?)", Join(nearest, ", "));
}

class ColumnBinder {
 public:
  explicit ColumnBinder(std::span<const std::string> header) : header_(header) {
    for (const std::string& cell : header) keys_.push_back(HeaderKey(cell));
  }

  // False if the header is not there. The first mapping of a name wins.
  bool Bind(const ColumnMapping& mapping) {
    const bool exact = std::ranges::count(header_, mapping.header) > 0;
    const std::span<const std::string> among = exact ? header_ : keys_;
    const std::string wanted = exact ? mapping.header : HeaderKey(mapping.header);
    const auto found = std::ranges::find(among, wanted);
    std::optional<BoundColumn> column = ColumnNamed(mapping.name);
    if (found == among.end() || !column) return false;
    if (!names_.insert(mapping.name).second) return true;
    if (std::ranges::count(among, wanted) > 1) {
      columns.fault = fmt::format("two columns are named '{}': rename one", mapping.header);
    }
    column->index = found - among.begin();
    column->factor *= mapping.factor;
    columns.bound.push_back(*column);
    return true;
  }
  // For a header that no --column has taken.
  void BindByDefault(const ColumnMapping& mapping, size_t mapped_count) {
    const auto mapped = std::span(columns.bound).first(mapped_count);
    const std::string key = HeaderKey(mapping.header);
    if (std::ranges::none_of(mapped, [&](const BoundColumn& column) {
          return keys_[column.index] == key && column.kind == ColumnKind::kNumber;
        })) {
      Bind(mapping);
    }
  }
  [[nodiscard]] bool Has(const std::string& name) const { return names_.contains(name); }

  TableColumns columns;

 private:
  std::span<const std::string> header_;
  std::vector<std::string> keys_;
  std::set<std::string> names_;
};

std::string MissingColumn(const ColumnBinder& binder, const ForeignLayout* layout,
                          std::span<const std::string> header, const ImportOptions& options) {
  if (layout != nullptr) {
    const auto is_bound = [&](const std::string& name) { return binder.Has(name); };
    return std::ranges::all_of(layout->required, is_bound) ? "" : layout->header_fault;
  }
  const auto is_gwa_header = [](const std::string& cell) { return HeaderKey(cell) == "cpuusage%"; };
  if (options.columns.empty() && std::ranges::any_of(header, is_gwa_header)) {
    return "this is the header of a GWA trace: give --from gwa";
  }
  if (!binder.Has("time")) return "no column is named time: give --column time=HEADER";
  if (!binder.Has("name") && options.name.empty()) {
    return "no column is named name: give --column name=HEADER, or --name for all rows";
  }
  if (std::string fault = UnreadUseFault(binder.columns, options); !fault.empty()) return fault;
  const bool measures = std::ranges::any_of(binder.columns.bound, [](const BoundColumn& column) {
    return column.kind == ColumnKind::kNumber && column.slot != Slot::kIntervalMs;
  });
  return measures ? "" : "no column is a use or a limit: give, say, --column cpu_cores=HEADER";
}

}  // namespace

ColumnMapping ParseColumnMapping(const std::string& text) {
  std::string_view rest = text;
  ColumnMapping mapping{.name = std::string(Trim(TakeUntil(rest, '=')))};
  const size_t star = rest.rfind('*');
  const std::optional<double> factor =
      star == std::string_view::npos ? std::nullopt : ParseNumber(Trim(rest.substr(star + 1)));
  mapping.header = Trim(factor ? rest.substr(0, star) : rest);
  mapping.factor = factor.value_or(1);
  if (mapping.header.empty() || mapping.factor <= 0) {
    throw UsageError(fmt::format(
        "--column takes NAME=HEADER or NAME=HEADER*FACTOR with a factor above 0, not '{}'", text));
  }
  const std::optional<BoundColumn> column = ColumnNamed(mapping.name);
  if (!column || column->kind == ColumnKind::kDerived) {
    std::vector<std::string> names;
    for (const BoundColumn& each : NativeColumns()) {
      if (each.kind != ColumnKind::kDerived) names.push_back(each.name);
    }
    throw UsageError(
        fmt::format("--column cannot fill '{}'{}: name a column that `export` writes, or label.KEY",
                    mapping.name, Suggestion(mapping.name, names)));
  }
  if (factor && column->kind != ColumnKind::kNumber) {
    throw UsageError(fmt::format("--column {} takes no factor: leave it out", mapping.name));
  }
  return mapping;
}

size_t CountKnownHeaders(std::span<const std::string> cells, const ForeignLayout* layout,
                         const ImportOptions& options) {
  std::set<std::string> keys{"timestamp"};
  for (const BoundColumn& column : NativeColumns()) keys.insert(HeaderKey(column.name));
  for (const ColumnMapping& mapping : options.columns) keys.insert(HeaderKey(mapping.header));
  if (layout != nullptr) {
    for (const ColumnMapping& mapping : layout->headers) keys.insert(HeaderKey(mapping.header));
  }
  return std::ranges::count_if(
      cells, [&](const std::string& cell) { return keys.contains(HeaderKey(cell)); });
}

TableColumns BindColumns(std::span<const std::string> header, const ForeignLayout* layout,
                         const ImportOptions& options) {
  ColumnBinder binder(header);
  for (const ColumnMapping& mapping : options.columns) {
    if (binder.Bind(mapping)) continue;
    return {.fault = fmt::format("no column is named '{}'{}: correct --column {}", mapping.header,
                                 Suggestion(mapping.header, header), mapping.name)};
  }
  TableColumns& columns = binder.columns;
  const size_t mapped_count = columns.bound.size();
  if (layout != nullptr) {
    for (const ColumnMapping& mapping : layout->headers) binder.Bind(mapping);
  } else {
    for (const BoundColumn& column : NativeColumns()) {
      binder.BindByDefault({column.name, column.name}, mapped_count);
    }
    for (const char* header_of_time : {"timestamp", "unix_ms"})
      binder.Bind({"time", header_of_time});
    for (const std::string& cell : header) {
      if (cell.starts_with(kLabelPrefix)) binder.Bind({cell, cell});
    }
  }
  for (size_t index = 0; index < header.size(); ++index) {
    if (!header[index].empty() &&
        std::ranges::count(columns.bound, index, &BoundColumn::index) == 0) {
      columns.unknown.push_back(header[index]);
    }
  }
  if (columns.fault.empty()) columns.fault = MissingColumn(binder, layout, header, options);
  if (!columns.fault.empty() && layout == nullptr) columns.fault += OtherFormatHint(header);
  std::erase_if(columns.bound, [](const auto& each) { return each.kind == ColumnKind::kDerived; });
  return columns;
}

}  // namespace headroom
