#include "tools/reports/answer.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "schema/model/quantity.h"
#include "tools/render/csv.h"
#include "tools/render/units.h"

namespace headroom {

Json NumberJson(std::optional<double> number) { return ToJson(ToScalar(number)); }

Json TimeJson(std::optional<int64_t> unix_ms) {
  return unix_ms ? Json(FormatUtc(*unix_ms)) : Json();
}

Json WindowJson(const Plan& plan) {
  return {{"from", TimeJson(plan.window.from_ms)},
          {"to", TimeJson(plan.window.to_ms)},
          {"resolution_s",
           plan.resolution_ms > 0 ? NumberJson(ToSeconds(plan.resolution_ms)) : Json()}};
}

std::string WindowHeading(const Plan& plan, const Style& style) {
  const std::string resolution =
      plan.resolution_ms > 0 ? fmt::format(", resolution {}", FormatDuration(plan.resolution_ms))
                             : "";
  return Paint(FormatWindow(plan.window) + resolution, Tone::kQuiet, style) + "\n";
}

std::string RenderData(const Json& document, const std::string& rows_key, const Json& blank_row,
                       Format format) {
  return format == Format::kCsv ? RenderCsv(document.at(rows_key), blank_row)
                                : DumpJson(document, 2) + "\n";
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
