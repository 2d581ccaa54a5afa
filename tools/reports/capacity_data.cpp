#include <fmt/core.h>

#include <array>
#include <nlohmann/json.hpp>

#include "schema/model/text.h"
#include "tools/reports/capacity.h"
#include "tools/reports/capacity_words.h"

namespace headroom {
namespace {

// "memory_bytes" or "cpu_cores", between a prefix and a suffix.
std::string AmountKey(Resource resource, std::string_view prefix, std::string_view suffix = "") {
  return fmt::format("{}{}{}", prefix, Info(UseMetric(resource)).name, suffix);
}

void AddSpendJson(Json& row, const CapacityLine& line) {
  row["runs"] = line.runs;
  row["running"] = line.running;
  row["coverage"] = NumberJson(RatioIfKnown(line.covered_ms, line.lived_ms));
  for (const Resource resource : kResources) {
    const std::string unit = resource == Resource::kMemory ? "gib_hours" : "core_hours";
    row["allocated_" + unit] = NumberJson(line.spend[resource].allocated_hours);
    row["used_" + unit] = NumberJson(line.spend[resource].used_hours);
    row["wasted_" + unit] = NumberJson(line.spend[resource].wasted_hours);
  }
  row["wasted_cost"] = NumberJson(line.wasted_cost);
}

void AddPeaksJson(Json& row, const PerResource<Peak>& peaks) {
  for (const Resource resource : kResources) {
    const Peak& peak = peaks[resource];
    const std::string stem = resource == Resource::kMemory ? "peak_memory_" : "peak_cpu_";
    row[AmountKey(resource, "peak_")] = NumberJson(peak.amount);
    row[AmountKey(resource, "upper_bound_")] = NumberJson(peak.upper_bound);
    row[stem + "exact"] = peak.exact;
    row[stem + "by"] = peak.amount ? TimeJson(peak.within.to_ms) : Json();
  }
}

// Later keys go last, since CSV's columns follow the keys.
void AddCostsJson(Json& row, const CapacityLine& line) {
  row["allocated_cost"] = NumberJson(line.allocated_cost);
  row["used_cost"] = NumberJson(line.used_cost);
}

Json CapacityGroupJson(const CapacityLine& line) {
  Json row{{"key", ToJson(ToScalar(line.key))}};
  AddSpendJson(row, line);
  AddPeaksJson(row, line.peak);
  AddCostsJson(row, line);
  return row;
}

Json CapacityWorkloadJson(const CapacityWorkload& workload) {
  Json row{{"workload", workload.key.name}};
  AddSpendJson(row, workload.line);
  row["max_memory_bytes"] = NumberJson(workload.line.peak.memory.amount);
  row["max_cpu_cores"] = NumberJson(workload.line.peak.cpu.amount);
  row["memory_limit_bytes"] = NumberJson(workload.limits.memory_bytes.in_effect);
  row["cpu_limit_cores"] = NumberJson(workload.limits.cpu_cores.in_effect);
  row["advised_memory_limit_bytes"] = NumberJson(workload.advised.memory_limit_bytes);
  row["advised_memory_request_bytes"] = NumberJson(workload.advised.memory_request_bytes);
  row["advised_cpu_request_cores"] = NumberJson(workload.advised.cpu_request_cores);
  AddCostsJson(row, workload.line);
  row["scope"] = ToJson(ToScalar(workload.key.scope));
  row["group"] =
      ToJson(ToScalar(Join(std::vector(workload.groups.begin(), workload.groups.end()), ", ")));
  row["allocated_memory_bytes"] = NumberJson(AllocationOf(workload.limits).memory);
  row["allocated_cpu_cores"] = NumberJson(AllocationOf(workload.limits).cpu);
  row["advised_cpu_limit_cores"] = NumberJson(workload.advised.cpu_limit_cores);
  row["advice_holds_for_s"] = SecondsJson(workload.advised.holds_for_ms);
  row["advice_reason"] = workload.advised.reason;
  row["backtest_failed"] = workload.backtest_failed;
  return row;
}

void AddCommitmentJson(Json& row, const Commitment& commitment, Resource resource) {
  const std::string stem = resource == Resource::kMemory ? "memory_" : "cpu_";
  row[AmountKey(resource, "capacity_")] = NumberJson(commitment.capacity);
  row[AmountKey(resource, "allocated_")] = NumberJson(commitment.allocated);
  row[AmountKey(resource, "limits_")] = NumberJson(commitment.limits);
  row[stem + "allocated_ratio"] =
      NumberJson(RatioIfKnown(commitment.allocated, commitment.capacity));
  row[stem + "limits_ratio"] = NumberJson(RatioIfKnown(commitment.limits, commitment.capacity));
  row[stem + "unlimited_containers"] = commitment.unlimited;
}

Json ForecastJson(const Forecast& forecast, Resource resource) {
  constexpr std::array kTrends{"too little data", "no trend", "falling", "rising"};
  return {{"trend", kTrends[static_cast<size_t>(forecast.trend)]},
          {"days", forecast.days},
          {AmountKey(resource, "level_"), NumberJson(forecast.level)},
          {AmountKey(resource, "ceiling_"), NumberJson(forecast.ceiling)},
          {AmountKey(resource, "", "_per_day"), NumberJson(forecast.per_day)},
          {"runs_out", TimeJson(forecast.runs_out_ms)},
          {"earliest", TimeJson(forecast.earliest_ms)},
          {"latest", TimeJson(forecast.latest_ms)},
          {AmountKey(resource, "daily_peak_"), NumberJson(forecast.peak)},
          {"peak_mean_over_s",
           forecast.peak_means_ms > 0 ? SecondsJson(forecast.peak_means_ms) : Json()},
          {"beats_no_change", forecast.is_proven},
          {"needed_days", NumberJson(forecast.needed_days)}};
}

Json CapacityNodeJson(const CapacityNode& node) {
  Json row{{"node", node.node}, {"coverage", NumberJson(node.coverage)}};
  for (const Resource resource : kResources) {
    AddCommitmentJson(row, node.commitment[resource], resource);
    row[AmountKey(resource, "peak_")] = NumberJson(node.containers_peak[resource].amount);
    row[AmountKey(resource, "peak_machine_")] = NumberJson(node.machine_peak[resource].amount);
    row[AmountKey(resource, "peak_allocated_")] = NumberJson(node.peak_allocated[resource]);
  }
  row["forecasts"] = {{"memory_use", ForecastJson(node.forecast.memory, Resource::kMemory)},
                      {"cpu_use", ForecastJson(node.forecast.cpu, Resource::kCpu)}};
  return row;
}

Json RiskJson(const Risk& risk) {
  return {{"name", risk.name},
          {"node", risk.node},
          {"workload", risk.workload},
          {"reason", DescribeRisk(risk)},
          {"oom_kills", NumberJson(risk.oom_kills)},
          {"restarts", NumberJson(risk.restarts)},
          {"memory_used_ratio", NumberJson(risk.memory_used_ratio)},
          {"memory_bytes_per_day", risk.growth ? NumberJson(risk.growth->bytes_per_day) : Json()},
          {"reaches_limit", risk.growth ? TimeJson(risk.growth->reaches_limit_ms) : Json()},
          {"cpu_throttled_ratio", NumberJson(risk.cpu_throttled_ratio)},
          {"cpu_near_limit_ratio", NumberJson(risk.cpu_pinned_ratio)},
          {"oom_kills_inferred", risk.are_kills_inferred},
          {"scope", ToJson(ToScalar(risk.scope))},
          {"urgency", UrgencyName(risk.urgency)},
          {"running", risk.running},
          {"last_seen", TimeJson(risk.last_ms)}};
}

Json NodesNeededJson(const NodesNeeded& needed) {
  const auto packed = [](const Placement& placement) {
    const Packing& packing = placement.packing;
    Json later = Json::array();
    for (const Placement::Later& each : placement.later) {
      later.push_back({{"months", each.months},
                       {"nodes", NumberJson(each.nodes)},
                       {"needed_days", NumberJson(each.needed_days)}});
    }
    return Json{{"nodes", packing.nodes},
                {"fewest_nodes", packing.fewest_nodes},
                {"too_large_containers", placement.unplaced_containers},
                {"memory_bytes", NumberJson(packing.total.memory)},
                {"cpu_cores", NumberJson(packing.total.cpu)},
                {"too_large", placement.unplaced},
                {"later", std::move(later)}};
  };
  return {{"node_memory_bytes", NumberJson(needed.node_size.memory)},
          {"node_cpu_cores", NumberJson(needed.node_size.cpu)},
          {"containers", needed.containers},
          {"unadvised_containers", needed.unadvised},
          {"services_left_out", needed.services},
          {"advised", packed(needed.advised)},
          {"allocated", packed(needed.allocated)}};
}

Json StepJson(const CapacityReport& report, size_t step) {
  Json row{{"time", TimeJson(report.grid.Span(step).to_ms)}};
  for (const Resource resource : kResources) {
    const Outlook& outlook = report.outlook[resource];
    row[AmountKey(resource, "capacity_")] = NumberJson(outlook.capacity[step]);
    row[AmountKey(resource, "allocated_")] = NumberJson(outlook.containers.allocated[step]);
    row[AmountKey(resource, "")] = NumberJson(outlook.containers.used[step]);
    row[AmountKey(resource, "upper_bound_")] =
        NumberJson(outlook.containers.used_upper_bound[step]);
    row[AmountKey(resource, "machine_")] = NumberJson(outlook.machines[step]);
  }
  return row;
}

template <typename Item, typename Convert>
Json JsonListOf(const std::vector<Item>& items, const Convert& convert) {
  Json list = Json::array();
  for (const Item& item : items) list.push_back(convert(item));
  return list;
}

}  // namespace

std::string RenderCapacityData(const CapacityReport& report, Format format) {
  Json document = WindowJson(report.plan);
  document["coverage"] = NumberJson(report.coverage);
  document["findings"] =
      JsonListOf(CapacityFindings(report), [](const Sentence& each) { return each.text; });
  Json total = Json::object();
  AddSpendJson(total, report.total);
  AddPeaksJson(total, report.total.peak);
  AddCostsJson(total, report.total);
  Json forecasts = Json::object();
  for (const Resource resource : kResources) {
    const Outlook& outlook = report.outlook[resource];
    const std::string stem = resource == Resource::kMemory ? "memory_" : "cpu_";
    AddCommitmentJson(total, outlook.commitment, resource);
    total[AmountKey(resource, "freed_")] = NumberJson(report.freed[resource]);
    forecasts[stem + "use"] = ForecastJson(outlook.use_forecast, resource);
    forecasts[stem + "use"]["of"] = outlook.forecasts_machines ? "machines" : "containers";
    forecasts[stem + "allocation"] = ForecastJson(outlook.allocation_forecast, resource);
  }
  document["total"] = std::move(total);
  document["forecasts"] = std::move(forecasts);
  document["prices"] = PricesJson(report.request.prices);
  document["filters"] = JsonListOf(
      report.filters, [](const auto& filter) { return filter.first + "=" + filter.second; });
  document["policy"] = PolicyName(report.request.policy);
  document["packing"] = report.nodes_needed ? NodesNeededJson(*report.nodes_needed) : Json();
  document["risks"] = JsonListOf(report.risks, RiskJson);
  document["nodes"] = JsonListOf(report.nodes, CapacityNodeJson);
  document["by"] = ToJson(ToScalar(report.request.by));
  document["groups"] = JsonListOf(report.groups, CapacityGroupJson);
  document["workloads"] = JsonListOf(report.workloads, CapacityWorkloadJson);
  document["step_s"] = NumberJson(ToSeconds(report.grid.step_ms));
  Json& series = document["series"] = Json::array();
  for (size_t step = 0; format == Format::kJson && step < report.grid.steps; ++step) {
    series.push_back(StepJson(report, step));
  }
  return report.request.by.empty()
             ? RenderData(document, "workloads", CapacityWorkloadJson({}), format)
             : RenderData(document, "groups", CapacityGroupJson({}), format);
}

}  // namespace headroom
