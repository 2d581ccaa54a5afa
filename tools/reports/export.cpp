#include "tools/reports/export.h"

#include <fmt/core.h>

#include <charconv>
#include <nlohmann/json.hpp>
#include <ranges>

#include "schema/db/json_columns.h"
#include "schema/model/json.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

constexpr size_t kMostKeptVersions = 20'000;

std::vector<Field> ExportedNames(const Container& container) {
  return {{"name", container.identity.name},
          {"node", container.node},
          {"workload", container.identity.workload},
          {"labels", LabelsToJson(container.identity.labels)}};
}

std::vector<Field> ExportedDetails(const Container& container, const Limits& limits) {
  const Identity& identity = container.identity;
  const auto time = [](std::optional<int64_t> unix_ms) {
    return unix_ms && *unix_ms >= 0 ? Scalar(FormatUtc(*unix_ms)) : Scalar();
  };
  std::vector<Field> fields = limits.Fields();
  fields.insert(
      fields.end(),
      {{"cores_per_vcore", limits.cores_per_vcore},
       {"container_id", ToScalar(identity.container_id)},
       {"parent_id", ToScalar(identity.parent_id)},
       {"runtime", ToScalar(identity.runtime)},
       {"runtime_id", ToScalar(identity.runtime_id)},
       {"cgroup", ToScalar(identity.cgroup)},
       {"image", ToScalar(identity.image)},
       {"memory_basis", ToScalar(identity.memory_basis)},
       {"pid", ToScalar(std::optional<double>(identity.pid))},
       {"started", time(identity.started_ms)},
       {"ended", time(container.ended_ms)},
       {"exit_code", ToScalar(std::optional<double>(container.ending.exit_code))},
       {"oom_killed", container.ended_ms ? Scalar(container.ending.oom_killed) : Scalar()},
       {"end_reason", ToScalar(container.ended_ms ? EndReasonName(container.ending.reason()) : "")},
       {"end_inferred", container.ended_ms ? Scalar(container.ending.inferred) : Scalar()}});
  return fields;
}

std::string_view ExportedNameOf(const MetricInfo& info) {
  return info.name.empty() ? info.total_name : info.name;
}

// Those that stand before a row's details, or the appended ones, which follow them.
auto ExportedMetrics(bool are_appended) {
  return MetricsOf(Subject::kContainer) | std::views::filter([=](const MetricInfo& info) {
           // That one would repeat oom_kills.
           return info.is_appended() == are_appended && info.metric != Metric::kOomKillsPerSample;
         });
}

// Harmless in a terminal and in a spreadsheet, like CsvColumns, but also reversible: `import` takes
// off one apostrophe, and reads \xNN where NN is a space, a backslash or not printable ASCII.
std::string GuardedCell(std::string_view text) {
  std::string cell;
  for (; !text.empty(); text.remove_prefix(1)) {
    unsigned byte = 0;
    const bool would_be_read =
        text.size() >= 4 && text.starts_with("\\x") &&
        std::from_chars(&text[2], text.begin() + 4, byte, 16).ptr == text.begin() + 4 &&
        (byte <= ' ' || byte == '\\' || byte > '~');
    cell += would_be_read ? "\\x5c" : text.substr(0, 1);
  }
  cell = Printable(cell);
  // Cells are trimmed when read.
  for (const auto& [space, escape] :
       {std::pair<std::string_view, std::string_view>{" ", "\\x20"}, {"\xc2\xa0", "\\xc2\\xa0"}}) {
    if (cell.starts_with(space)) cell.replace(0, space.size(), escape);
    if (cell.ends_with(space)) cell.replace(cell.size() - space.size(), space.size(), escape);
  }
  if (cell.find_first_of("=+-@'") == 0) cell.insert(0, "'");
  if (cell.find_first_of(",;\"") == std::string::npos) return cell;
  return '"' + ReplaceAll(cell, "\"", "\"\"") + '"';
}

}  // namespace

std::string ExportWriter::Header() const {
  if (format_ != ExportFormat::kCsv) return "";
  std::string header = "time";
  for (const Field& field : ExportedNames({})) header += "," + field.name;
  header += ",interval_s";
  for (const MetricInfo& info : ExportedMetrics(false))
    header.append(",").append(ExportedNameOf(info));
  for (const Field& field : ExportedDetails({}, {})) header += "," + field.name;
  for (const MetricInfo& info : ExportedMetrics(true))
    header.append(",").append(ExportedNameOf(info));
  return header + "\n";
}

void ExportWriter::AppendKey(std::string_view name, std::string& out) const {
  out += ',';
  if (format_ == ExportFormat::kJsonLines) out.append("\"").append(name).append("\":");
}

void ExportWriter::AppendNumber(std::string_view name, std::optional<double> number,
                                std::string& out) const {
  AppendKey(name, out);
  if (number) {
    out += fmt::format("{}", *number);  // The shortest that reads back.
  } else if (format_ == ExportFormat::kJsonLines) {
    out += "null";
  }
}

std::string ExportWriter::Render(const std::vector<Field>& fields) const {
  std::string out;
  for (const auto& [name, value] : fields) {
    const auto* text = std::get_if<std::string>(&value);
    AppendKey(name, out);
    if (text != nullptr && format_ == ExportFormat::kCsv) {
      out += GuardedCell(*text);
    } else if (text != nullptr && name == "labels") {
      out += *text;
    } else if (format_ != ExportFormat::kCsv || value != Scalar()) {
      out += DumpJson(ToJson(value));
    }
  }
  return out;
}

void ExportWriter::Append(const ExportedSample& exported, std::string& out) {
  if (constants_.size() > kMostKeptVersions) constants_.clear();
  const auto [entry, is_new] = constants_.try_emplace(exported.version_number);
  if (is_new) {
    entry->second = {Render(ExportedNames(*exported.container)),
                     Render(ExportedDetails(*exported.container, *exported.limits))};
  }
  const bool csv = format_ == ExportFormat::kCsv;
  if (std::exchange(unix_ms_, exported.unix_ms) != exported.unix_ms) {
    time_ = csv ? FormatUtc(unix_ms_) : fmt::format(R"({{"time":"{}")", FormatUtc(unix_ms_));
  }
  out.append(time_).append(entry->second.before);
  AppendNumber("interval_s", ToSeconds(exported.sample->interval_ms), out);
  const auto append_metrics = [&](bool are_appended) {
    for (const MetricInfo& info : ExportedMetrics(are_appended))
      AppendNumber(ExportedNameOf(info), exported.sample->Value(info.metric), out);
  };
  append_metrics(false);
  out.append(entry->second.after);
  append_metrics(true);
  out.append(csv ? "\n" : "}\n");
}

}  // namespace headroom
