#include "tools/reports/capacity_workloads.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "schema/model/quantity.h"
#include "schema/model/text.h"
#include "tools/render/units.h"
#include "tools/reports/capacity_charts.h"
#include "tools/reports/capacity_entries.h"
#include "tools/reports/capacity_words.h"

namespace headroom {
namespace {

Column KeyColumn(const std::string& key) {
  return {key == "workload" ? "Workload" : key, Column::Kind::kName};
}

Entries HoursRow(const CapacityLine& line) {
  Entries row{KeyEntry(line.key)};
  for (const Resource resource : kResources) {
    const Spend& spend = line.spend[resource];
    row.insert(row.end(), {FigureEntry(spend.allocated_hours), FigureEntry(spend.used_hours),
                           FigureEntry(spend.wasted_hours),
                           ShareEntry(RatioIfKnown(spend.wasted_hours, spend.allocated_hours))});
  }
  return row;
}

Entries CostRow(const CapacityLine& line) {
  Entries row{KeyEntry(line.key)};
  for (const std::optional<double> cost : {line.allocated_cost, line.used_cost, line.wasted_cost}) {
    row.push_back(cost ? Entry{FormatMoney(cost), cost} : FigureEntry({}));
  }
  return row;
}

// The total comes first, so that a listing which is cut short still has it.
void ShowSpend(const CapacityReport& report, const std::string& key,
               const std::vector<const CapacityLine*>& lines, Section& section) {
  Listing hours{fmt::format("By {}: GiB-hours of memory, and then core-hours of CPU", key),
                {KeyColumn(key),
                 {"Allocated GiB-h"},
                 {"Used"},
                 {"Wasted"},
                 {"Waste"},
                 {"Allocated core-h"},
                 {"Used"},
                 {"Wasted"},
                 {"Waste"}}};
  Listing costs{fmt::format("Cost by {}, at {}", key, DescribePrices(report.request.prices)),
                {KeyColumn(key), {"Cost of allocation"}, {"Cost of use"}, {"Cost of waste"}}};
  if (lines.size() > 1) {
    hours.rows.push_back(HoursRow(report.total));
    costs.rows.push_back(CostRow(report.total));
    hours.rows[0][0] = costs.rows[0][0] = {"(total)", {}, Tone::kHeading};
  }
  for (const CapacityLine* line : lines) {
    hours.rows.push_back(HoursRow(*line));
    costs.rows.push_back(CostRow(*line));
    if (key == "workload") hours.rows.back()[0].plot = costs.rows.back()[0].plot = line->key;
  }
  Show(section, std::move(costs));
  Show(section, std::move(hours));
}

Entry GroupsEntry(const CapacityWorkload& workload) {
  if (workload.groups.empty()) return FigureEntry({});
  const size_t more = workload.groups.size() - 1;
  return {*workload.groups.begin() + (more > 0 ? fmt::format(" +{}", more) : "")};
}

bool IsInDoubt(const CapacityWorkload& workload) {
  const std::optional<double> limit_bytes = workload.advised.memory_limit_bytes;
  // Only another tool's policy goes below a peak.
  return workload.backtest_failed ||
         (limit_bytes && limit_bytes < workload.line.peak.memory.amount);
}

Entries SizingRow(const CapacityWorkload& workload, Resource resource) {
  const bool is_memory = resource == Resource::kMemory;
  const Sizing& advised = workload.advised;
  const Limit& limit = is_memory ? workload.limits.memory_bytes : workload.limits.cpu_cores;
  const auto advice_entry = [&](std::optional<double> amount) {
    const Entry entry = AmountEntry(amount, resource);
    return amount && IsInDoubt(workload) ? Entry{entry.text + "!", amount, Tone::kWarning} : entry;
  };
  return {{.text = workload.line.key, .plot = workload.line.key},
          GroupsEntry(workload),
          AmountEntry(workload.line.peak[resource].amount, resource),
          AmountEntry(limit.in_effect, resource),
          advice_entry(is_memory ? advised.memory_limit_bytes : advised.cpu_limit_cores),
          AmountEntry(AllocationOf(workload.limits)[resource], resource),
          advice_entry(is_memory ? advised.memory_request_bytes : advised.cpu_request_cores)};
}

}  // namespace

Section WasteSection(const CapacityReport& report) {
  Section section{"Waste", {{WasteSentence(report)}}};
  Say(section,
      {"Waste is what was allocated (the request, else the container's own limit) and not "
       "used, while it was sampled. Use includes what went beyond an allocation, or had none.",
       Tone::kQuiet});
  std::vector<const CapacityLine*> lines;
  if (report.request.by != "workload") {
    for (const CapacityLine& line : report.groups) lines.push_back(&line);
    ShowSpend(report, report.request.by, std::exchange(lines, {}), section);
  }
  for (const CapacityWorkload& each : report.workloads) lines.push_back(&each.line);
  ShowSpend(report, "workload", lines, section);
  return section;
}

Section RiskSection(const CapacityReport& report) {
  Section section{"Containers at risk"};
  if (report.risks.empty()) {
    Say(section, {"None was OOM-killed, restarting, near a limit, growing steadily or throttled."});
  }
  Listing risks{"What to act on first; headroom why NAME tells more",
                {{"Container", Column::Kind::kName},
                 {"Node", Column::Kind::kName},
                 {"When", Column::Kind::kText},
                 {"Why", Column::Kind::kProse}}};
  for (const Risk& risk : report.risks) {
    risks.rows.push_back(
        {{.text = RiskTitle(risk), .plot = WorkloadKey{risk.workload, risk.scope}.Title()},
         {report.nodes.size() > 1 ? risk.node : "-"},
         {UrgencyName(risk.urgency)},
         {DescribeRisk(risk), {}, RiskTone(risk)}});
  }
  Show(section, std::move(risks));
  return section;
}

Section WorkloadSection(const CapacityReport& report) {
  Section section{"Use against limit and advice"};
  Say(section, {AdviceSentence(report)});
  Say(section, {fmt::format("The advice is that of the {} policy over this window; headroom advise "
                            "gives its reasons and prints the change. Where there is no request "
                            "today, the container's own limit stands for it.",
                            PolicyName(report.request.policy)),
                Tone::kQuiet});
  if (std::ranges::any_of(report.workloads, IsInDoubt)) {
    Say(section,
        {fmt::format(
             "! marks a workload whose backtest failed: its last third went above what the rest "
             "would have advised.{}",
             report.request.policy == AdvicePolicy::kHeadroom
                 ? ""
                 : " It also marks advice below a peak."),
         Tone::kWarning});
  }
  const std::string& by = report.request.by;
  const std::vector<Column> columns{
      {"Workload", Column::Kind::kName},
      {by.empty() || by == "workload" ? "Team" : by, Column::Kind::kName},
      {"Peak"},
      {"Limit today"},
      {"Advised limit"},
      {"Request today"},
      {"Advised request"}};
  Listing memory{std::string("Memory of one replica, and how long the advised limit should hold") +
                     (report.request.plots ? ". Choose a name to plot it" : ""),
                 columns};
  memory.columns.push_back({"Holds"});
  Listing cpu{"CPU of one replica, in cores. A limit is advised only where it must rise", columns};
  cpu.columns.insert(cpu.columns.end(), {{"Running"}, {"Sampled"}});
  for (const CapacityWorkload& workload : report.workloads) {
    const std::optional<int64_t> holds_ms = workload.advised.holds_for_ms;
    memory.rows.emplace_back(SizingRow(workload, Resource::kMemory))
        .push_back(holds_ms ? Entry{FormatDuration(*holds_ms), ToSeconds(*holds_ms)}
                            : FigureEntry({}));
    Entries& row = cpu.rows.emplace_back(SizingRow(workload, Resource::kCpu));
    row.push_back(FigureEntry(static_cast<double>(workload.line.running)));
    row.push_back(ShareEntry(RatioIfKnown(workload.line.covered_ms, workload.line.lived_ms)));
    if (report.request.plots) memory.details.push_back(WorkloadDetail(report, workload));
  }
  Show(section, std::move(memory));
  Show(section, std::move(cpu));
  return section;
}

}  // namespace headroom
