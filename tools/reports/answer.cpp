#include "tools/reports/answer.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <ranges>

#include "schema/model/quantity.h"
#include "schema/model/text.h"
#include "tools/render/units.h"

namespace headroom {

Json NumberJson(std::optional<double> number) { return ToJson(ToScalar(number)); }

Json SecondsJson(std::optional<int64_t> duration_ms) {
  return duration_ms ? NumberJson(ToSeconds(*duration_ms)) : Json();
}

Json TimeJson(std::optional<int64_t> unix_ms) {
  return unix_ms ? Json(FormatUtc(*unix_ms)) : Json();
}

Json WindowJson(const Plan& plan) {
  Json document{
      {"from", TimeJson(plan.window.from_ms)},
      {"to", TimeJson(plan.window.to_ms)},
      {"resolution_s", plan.resolution_ms > 0 ? NumberJson(ToSeconds(plan.resolution_ms)) : Json()},
      {"files_left_out", Json::array()},
      {"nodes_not_live", Json::array()}};
  for (const auto& [file, reason] : plan.omissions.files) {
    document["files_left_out"].push_back({{"file", file.string()}, {"reason", reason}});
  }
  for (const auto& [node, last_sample_ms, is_ahead] : plan.omissions.nodes) {
    document["nodes_not_live"].push_back({{"node", node},
                                          {"last_sample", TimeJson(last_sample_ms)},
                                          {"state", is_ahead ? "ahead" : "stopped"}});
  }
  return document;
}

std::vector<std::string> DescribeOmissions(const Omissions& omissions) {
  std::vector<std::string> sentences;
  const auto describe = [&](std::string_view opening, const auto& all, const auto& name_of) {
    constexpr size_t kMostNamed = 5;
    std::vector<std::string> names;
    for (const auto& each : all | std::views::take(kMostNamed))
      names.push_back(Printable(name_of(each)));
    if (all.size() > kMostNamed)
      names.push_back(fmt::format("and {} more", all.size() - kMostNamed));
    if (!names.empty()) sentences.push_back(fmt::format("{}: {}.", opening, Join(names, ", ")));
  };
  describe("Incomplete, since these files could not be read and are left out", omissions.files,
           [](const LeftOutFile& each) { return each.file.filename().string(); });
  describe("Nodes that are not live", omissions.nodes, [](const NodeNotLive& each) {
    return fmt::format("{} ({} {})", each.node, each.is_ahead ? "ahead, at" : "last sampled",
                       FormatLocal(each.last_sample_ms));
  });
  return sentences;
}

std::string OmissionsHeading(const Omissions& omissions, const Style& style) {
  std::string text;
  for (const std::string& sentence : DescribeOmissions(omissions)) {
    text += Paint(Join(Wrap(sentence, style.width), "\n"), Tone::kWarning, style) + "\n";
  }
  return text;
}

std::string WindowHeading(const Plan& plan, const Style& style) {
  const std::string resolution =
      plan.resolution_ms > 0 ? fmt::format(", resolution {}", FormatDuration(plan.resolution_ms))
                             : "";
  return Paint(FormatWindow(plan.window) + resolution, Tone::kQuiet, style) + "\n" +
         OmissionsHeading(plan.omissions, style);
}

std::string RenderData(const Json& document, const std::string& rows_key, const Json& blank_row,
                       Format format) {
  if (format != Format::kCsv) return DumpJson(document, 2) + "\n";
  const CsvColumns columns(blank_row);
  std::string text = columns.Header();
  for (const Json& row : document.at(rows_key)) text += columns.Line(row);
  return text;
}

DataWriter::DataWriter(Json document, const std::string& rows_key, const Json& blank_row,
                       Format format, Sink sink)
    : sink_(std::move(sink)) {
  if (format == Format::kCsv) {
    pending_ = csv_.emplace(blank_row).Header();
    return;
  }
  document[rows_key] = Json::array();
  pending_ = DumpJson(document, 2);
  pending_.erase(pending_.rfind(']'));
}

void DataWriter::Add(const Json& row) {
  constexpr size_t kBlockBytes = 64 * kKiB;
  if (csv_) {
    pending_ += csv_->Line(row);
  } else {
    if (std::exchange(has_rows_, true)) pending_ += ',';
    const std::string text = DumpJson(row, 2);
    for (std::string_view lines = text; !lines.empty();) {
      pending_.append("\n    ").append(TakeUntil(lines, '\n'));
    }
  }
  if (pending_.size() < kBlockBytes) return;
  sink_(pending_);
  pending_.clear();
}

void DataWriter::Finish() {
  if (!csv_) pending_ += has_rows_ ? "\n  ]\n}\n" : "]\n}\n";
  sink_(pending_);
}

Json IdentityJson(const Container& container) {
  const Identity& identity = container.identity;
  const auto text = [](const std::string& value) { return ToJson(ToScalar(value)); };
  Json row = ObjectWithRoom(32);
  row["name"] = text(identity.name);
  row["container_id"] = text(identity.container_id);
  row["parent_id"] = text(identity.parent_id);
  row["node"] = text(container.node);
  row["runtime"] = text(identity.runtime);
  row["workload"] = text(identity.workload);
  row["labels"] = ToJson(identity.labels);
  return row;
}

void AddUsageJson(Json& row, Subject subject, const Usage& usage) {
  Json by_metric = ObjectWithRoom(kMetricCount);
  Json totals = ObjectWithRoom(16);
  for (const MetricInfo& info : MetricsOf(subject)) {
    if (!info.total_name.empty()) {
      totals[std::string(info.total_name)] = NumberJson(usage.summary.Total(info.metric));
    }
    if (info.name.empty()) continue;
    const Statistics statistics = usage.Of(info.metric);
    Json& entry = by_metric[std::string(info.name)] = ObjectWithRoom(7);
    entry["last"] = NumberJson(statistics.last);
    entry["mean"] = NumberJson(statistics.mean);
    entry["min"] = NumberJson(statistics.min);
    entry["max"] = NumberJson(statistics.max);
    entry["p50"] = NumberJson(statistics.p50);
    entry["p95"] = NumberJson(statistics.p95);
    entry["p99"] = NumberJson(statistics.p99);
  }
  row["usage"] = std::move(by_metric);
  row["totals"] = std::move(totals);
}

std::string FormatLimit(const Limit& limit, Unit unit) {
  if (limit.state == LimitState::kUnlimited) return "-";
  return FormatValue(limit.in_effect, unit) + (limit.state == LimitState::kInherited ? "^" : "");
}

Cell StrainCell(std::optional<double> ratio, double warning, double alarm) {
  if (!ratio) return {"-", Tone::kQuiet};
  const Tone raised = *ratio >= alarm ? Tone::kAlarm : Tone::kWarning;
  return {FormatValue(ratio, Unit::kRatio), *ratio >= warning ? raised : Tone::kPlain};
}

}  // namespace headroom
