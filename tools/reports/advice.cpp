#include "tools/reports/advice.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "schema/model/text.h"
#include "tools/render/units.h"

namespace headroom {
namespace {

Json BacktestJson(const Backtest& backtest) {
  const auto count = [](std::optional<int64_t> days) { return days ? Json(*days) : Json(); };
  return {{"fitted_from", TimeJson(backtest.fitted.from_ms)},
          {"judged_from", TimeJson(backtest.judged.from_ms)},
          {"judged_to", TimeJson(backtest.judged.to_ms)},
          {"fitted_memory_limit_bytes", NumberJson(backtest.memory_limit_bytes)},
          {"fitted_cpu_request_cores", NumberJson(backtest.cpu_request_cores)},
          {"judged_memory_bytes_max", NumberJson(backtest.memory_max_bytes)},
          {"memory_judged_days", count(backtest.memory_judged_days)},
          {"memory_exceeded_days", count(backtest.memory_exceeded_days)},
          {"cpu_exceeded_ratio", NumberJson(backtest.cpu_exceeded_ratio)}};
}

// "8Gi -> 1.5Gi". A rise stands out, since it means a risk today.
Cell ChangeCell(const std::string& today_text, std::optional<double> today,
                std::optional<double> advised, Unit unit) {
  if (!advised) return {today ? today_text + " -> ?" : "?", Tone::kQuiet};
  return {fmt::format("{} -> {}", today_text, FormatValue(advised, unit)),
          today && *advised > *today ? Tone::kWarning : Tone::kPlain};
}

Cell RequestChangeCell(std::optional<double> today, std::optional<double> advised, Unit unit) {
  return ChangeCell(today ? FormatValue(today, unit) : "-", today, advised, unit);
}

Cell ExceededDaysCell(const Backtest& backtest) {
  if (!backtest.memory_exceeded_days || !backtest.memory_judged_days) return {"?", Tone::kQuiet};
  return {fmt::format("{} of {}d", *backtest.memory_exceeded_days, *backtest.memory_judged_days),
          *backtest.memory_exceeded_days > 0 ? Tone::kWarning : Tone::kPlain};
}

std::vector<Cell> AdviceCells(const WorkloadAdvice& each) {
  const Limits& today = each.current;
  const Sizing& advised = each.advised;
  const Backtest backtest = each.backtest.value_or(Backtest{});
  const size_t replicas = each.replicas.size();
  return {
      each.workload.Title() + (replicas > 1 ? fmt::format(" x{}", replicas) : ""),
      ChangeCell(FormatLimit(today.memory_bytes, Unit::kBytes), today.memory_bytes.in_effect,
                 advised.memory_limit_bytes, Unit::kBytes),
      RequestChangeCell(today.requests.memory_bytes, advised.memory_request_bytes, Unit::kBytes),
      RequestChangeCell(today.requests.cpu_cores, advised.cpu_request_cores, Unit::kCores),
      advised.holds_for_ms ? Cell(FormatDuration(*advised.holds_for_ms)) : Cell("?", Tone::kQuiet),
      ExceededDaysCell(backtest),
      FormatValue(backtest.cpu_exceeded_ratio, Unit::kRatio)};
}

// A reason is too long for a column, so it goes beneath its row.
std::string AdviceTable(const Advice& advice, const Style& style) {
  std::string text = WindowHeading(advice.plan, style);
  if (advice.workloads.empty()) return text;
  Table table{{{"WORKLOAD", Column::Kind::kName},
               {"MEMORY LIMIT"},
               {"MEMORY REQUEST"},
               {"CPU REQUEST"},
               {"HOLDS"},
               {"MEM OVER"},
               {"CPU OVER"}}};
  for (const WorkloadAdvice& each : advice.workloads) table.rows.push_back(AdviceCells(each));
  const std::string rendered = RenderTable(table, style);
  std::string_view lines = rendered;
  const auto add_prose = [&](std::string_view prose, const std::string& indent, Tone tone) {
    for (const std::string& line : Wrap(prose, style.width - indent.size())) {
      text += indent + Paint(line, tone, style) + "\n";
    }
  };
  text.append(TakeUntil(lines, '\n')).append("\n");
  for (const WorkloadAdvice& each : advice.workloads) {
    text.append(TakeUntil(lines, '\n')).append("\n");
    add_prose(each.advised.reason, "  ", each.backtest_failed() ? Tone::kWarning : Tone::kQuiet);
  }
  text += "\n";
  add_prose(fmt::format("Today -> advised for each replica, by the {} policy. HOLDS is how long "
                        "the memory limit should last. OVER is the backtest: how often the last "
                        "third of the history went above what the rest would have advised.",
                        PolicyName(advice.policy)),
            "", Tone::kQuiet);
  return text;
}

}  // namespace

Json WorkloadAdviceJson(const WorkloadAdvice& workload) {
  const Sizing& advised = workload.advised;
  const Limits& today = workload.current;
  return {{"workload", workload.workload.name},
          {"memory_limit_bytes", NumberJson(advised.memory_limit_bytes)},
          {"memory_request_bytes", NumberJson(advised.memory_request_bytes)},
          {"cpu_request_cores", NumberJson(advised.cpu_request_cores)},
          {"cpu_limit_cores", NumberJson(advised.cpu_limit_cores)},
          {"reason", advised.reason},
          {"backtest", workload.backtest ? BacktestJson(*workload.backtest) : Json()},
          {"current_memory_limit_bytes", NumberJson(today.memory_bytes.in_effect)},
          {"current_memory_request_bytes", NumberJson(today.requests.memory_bytes)},
          {"current_cpu_limit_cores", NumberJson(today.cpu_cores.in_effect)},
          {"current_cpu_request_cores", NumberJson(today.requests.cpu_cores)},
          {"replicas", workload.replicas.size()},
          {"running", workload.running},
          {"runs", workload.runs},
          {"covered_s", NumberJson(ToSeconds(workload.covered_ms))},
          {"memory_bytes_mean", NumberJson(workload.memory_mean_bytes)},
          {"memory_bytes_max", NumberJson(workload.memory_max_bytes)},
          {"memory_peak_bytes", NumberJson(workload.memory_peak_bytes)},
          {"cpu_cores_mean", NumberJson(workload.cpu_mean_cores)},
          {"cpu_throttled_ratio", NumberJson(workload.cpu_throttled_ratio)},
          {"oom_kills", NumberJson(workload.oom_kills)},
          {"scope", ToJson(ToScalar(workload.workload.scope))},
          {"holds_for_s", SecondsJson(advised.holds_for_ms)},
          {"growth_bytes_per_day", NumberJson(advised.growth_bytes_per_day)},
          {"backtest_failed", workload.backtest_failed()}};
}

std::string RenderAdvice(const Advice& advice, const Output& output) {
  if (output.format == Format::kTable) return AdviceTable(advice, output.style);
  Json document = WindowJson(advice.plan);
  document["policy"] = PolicyName(advice.policy);
  Json& rows = document["workloads"] = Json::array();
  for (const WorkloadAdvice& each : advice.workloads) rows.push_back(WorkloadAdviceJson(each));
  return RenderData(document, "workloads", WorkloadAdviceJson({.backtest = Backtest{}}),
                    output.format);
}

}  // namespace headroom
