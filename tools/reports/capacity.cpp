#include "tools/reports/capacity.h"

#include <fmt/core.h>

#include <algorithm>

#include "schema/model/quantity.h"
#include "schema/model/text.h"
#include "tools/render/units.h"
#include "tools/reports/capacity_charts.h"
#include "tools/reports/capacity_entries.h"
#include "tools/reports/capacity_words.h"
#include "tools/reports/capacity_workloads.h"
#include "tools/reports/forecast_words.h"

namespace headroom {
namespace {

std::optional<double> MeanOver(const Curve& curve, size_t begin, size_t end) {
  std::optional<double> sum;
  double known = 0;
  for (size_t step = begin; step < std::min(end, curve.size()); ++step) {
    AddIfKnown(sum, curve[step]);
    known += curve[step] ? 1 : 0;
  }
  return RatioIfKnown(sum, known);
}

Section OverTimeSection(const CapacityReport& report) {
  constexpr size_t kPeriods = 5;
  const Grid& grid = report.grid;
  Section section{"Capacity, allocation and use"};
  if (!report.outlook.memory.forecasts_machines) {
    Say(section,
        {"There are no samples of the nodes themselves, so this is about containers only."});
  }
  Listing periods{"Means over time",
                  {{"From", Column::Kind::kText},
                   {"Memory capacity"},
                   {"Memory allocated"},
                   {"Memory used"},
                   {"CPU capacity"},
                   {"CPU allocated"},
                   {"CPU used"}}};
  const size_t length = (grid.steps + kPeriods - 1) / kPeriods;
  for (size_t begin = 0; begin < grid.steps; begin += length) {
    Entries& row = periods.rows.emplace_back(Entries{{FormatLocal(grid.Span(begin).from_ms)}});
    for (const Resource resource : kResources) {
      const Outlook& outlook = report.outlook[resource];
      for (const Curve* curve :
           {&outlook.capacity, &outlook.containers.allocated, &outlook.containers.used}) {
        row.push_back(AmountEntry(MeanOver(*curve, begin, begin + length), resource));
      }
    }
  }
  for (const Resource resource : kResources) {
    Chart chart = OutlookChart(report, resource);
    if (!chart.lines.empty()) section.charts.push_back(std::move(chart));
  }
  Show(section, std::move(periods));
  return section;
}

Section OvercommitSection(const CapacityReport& report) {
  Section section{"Overcommit"};
  for (const Resource resource : kResources) {
    Say(section, CommitmentSentence(report.outlook[resource].commitment, resource));
  }
  if (!report.outlook.memory.commitment.capacity) {
    Say(section, {"No node's capacity is known at the window's end, so overcommit is unknown."});
  }
  Listing nodes{
      "Shares of each node's capacity at the window's end, and the most that was allocated",
      {{"Node", Column::Kind::kName},
       {"Memory"},
       {"Allocated"},
       {"Most allocated"},
       {"Limits"},
       {"Cores"},
       {"Allocated"},
       {"Most allocated"},
       {"Limits"}}};
  for (const CapacityNode& node : report.nodes) {
    Entries& row = nodes.rows.emplace_back(Entries{{node.node}});
    for (const Resource resource : kResources) {
      const Commitment& commitment = node.commitment[resource];
      row.push_back(AmountEntry(commitment.capacity, resource));
      for (const auto amount :
           {commitment.allocated, node.peak_allocated[resource], commitment.limits}) {
        const std::optional<double> ratio = RatioIfKnown(amount, commitment.capacity);
        row.push_back(ShareEntry(ratio, ratio > 1));
      }
    }
  }
  Show(section, std::move(nodes));
  return section;
}

Section PeakSection(const CapacityReport& report) {
  Section section{"Simultaneous peak"};
  for (const Resource resource : kResources) Say(section, {PeakSentence(report, resource)});
  Listing nodes{
      "Exact peaks of each node: of all its containers together, and of the whole machine",
      {{"Node", Column::Kind::kName},
       {"Containers' memory"},
       {"Machine's memory"},
       {"Containers' cores"},
       {"Machine's cores"}}};
  for (const CapacityNode& node : report.nodes) {
    Entries& row = nodes.rows.emplace_back(Entries{{node.node}});
    for (const Resource resource : kResources) {
      row.push_back(AmountEntry(node.containers_peak[resource].amount, resource));
      row.push_back(AmountEntry(node.machine_peak[resource].amount, resource));
    }
  }
  Show(section, std::move(nodes));
  Listing groups{
      fmt::format("Peaks by {}, with the summed maxima as the upper bound", report.request.by),
      {{report.request.by, Column::Kind::kName}, {"Memory"}, {"At most"}, {"Cores"}, {"At most"}}};
  for (const CapacityLine& line : report.groups) {
    Entries& row = groups.rows.emplace_back(Entries{KeyEntry(line.key)});
    for (const Resource resource : kResources) {
      row.push_back(AmountEntry(line.peak[resource].amount, resource));
      row.push_back(AmountEntry(line.peak[resource].upper_bound, resource));
    }
  }
  Show(section, std::move(groups));
  return section;
}

Section RunOutSection(const CapacityReport& report) {
  Section section{"When it runs out"};
  for (const Resource resource : kResources) {
    Say(section, UseForecastSentence(report, resource));
    Say(section, AllocationForecastSentence(report, resource));
  }
  Listing nodes{"Nodes whose own use is rising to their size",
                {{"Node", Column::Kind::kName},
                 {"Runs out of", Column::Kind::kText},
                 {"Around"},
                 {"Earliest"},
                 {"Latest"}}};
  const auto day = [](std::optional<int64_t> unix_ms) {
    return unix_ms ? Entry{FormatLocal(*unix_ms, "%F"), ToSeconds(*unix_ms)} : Entry{"over 3y"};
  };
  for (const CapacityNode& node : report.nodes) {
    for (const Resource resource : kResources) {
      const Forecast& forecast = node.forecast[resource];
      if (report.nodes.size() == 1 || !forecast.runs_out_ms) continue;
      nodes.rows.push_back({{node.node},
                            {ResourceTitle(resource)},
                            day(forecast.runs_out_ms),
                            day(forecast.earliest_ms),
                            day(forecast.latest_ms)});
    }
  }
  std::ranges::stable_sort(nodes.rows, {}, [](const Entries& row) { return row[2].number; });
  Show(section, std::move(nodes));
  return section;
}

Section PackingSection(const CapacityReport& report) {
  Section section{"Nodes needed"};
  const std::optional<NodesNeeded>& needed = report.nodes_needed;
  if (!needed) {
    const MaybeAmounts size = report.request.node_size;
    Say(section, {report.total.running == 0 || report.recorded_nodes > 0 || size.memory || size.cpu
                      ? "Nothing that a scheduler places runs at the window's end."
                      : "No node's size is known: give --node-memory and --node-vcores."});
    return section;
  }
  Say(section, {PackingSentence(*needed)});
  if (needed->advised.packing.nodes > 0)
    Say(section,
        {fmt::format("With the advised requests, no packing can use fewer than {}. There is no "
                     "spare for a failed node.",
                     needed->advised.packing.fewest_nodes)});
  if (needed->unadvised > 0) {
    Say(section, {fmt::format("There is no advice for {}, so today's requests stand in.",
                              Counted(static_cast<double>(needed->unadvised), "container"))});
  }
  if (needed->services > 0) {
    Say(section, {fmt::format("Left out, as part of the machines: {}.",
                              Counted(static_cast<double>(needed->services), "systemd unit"))});
  }
  Listing later{
      "If use and allocation go on as they have",
      {{"When", Column::Kind::kText}, {"Nodes with advised requests"}, {"Nodes as allocated"}},
      {{{"Now"}}}};
  for (const Placement::Later& each : needed->advised.later)
    later.rows.push_back({{fmt::format("In {} months", each.months)}});
  for (const Placement* placement : {&needed->advised, &needed->allocated}) {
    const std::string unplaced =
        placement->unplaced.empty() ? ""
                                    : fmt::format(", and {} too large", placement->unplaced.size());
    auto row = later.rows.begin();
    row->push_back({fmt::format("{}{}", placement->packing.nodes, unplaced)});
    for (const Placement::Later& each : placement->later) {
      (++row)->push_back(
          each.nodes ? Entry{fmt::format("{}{}", *each.nodes, unplaced)}
                     : Entry{fmt::format("takes {} days of history", each.needed_days.value_or(0)),
                             {},
                             Tone::kQuiet});
    }
  }
  Show(section, std::move(later));
  return section;
}

Section CoverageSection(const CapacityReport& report) {
  Section section{"Coverage", {CoverageSentence(report)}};
  if (const auto sampled = RatioIfKnown(report.total.covered_ms, report.total.lived_ms)) {
    Say(section, {fmt::format("The containers were sampled for {} of their lives in it.",
                              FormatValue(sampled, Unit::kRatio))});
  }
  Window longest;
  for (size_t index = 1; index < report.sampled.size(); ++index) {
    const Window gap{report.sampled[index - 1].to_ms, report.sampled[index].from_ms};
    if (gap.length_ms() > longest.length_ms()) longest = gap;
  }
  if (longest.length_ms() > 0) {
    Say(section,
        {fmt::format("The longest gap with no sample at all was {}.", FormatWindow(longest))});
  }
  Listing nodes{"Least first", {{"Node", Column::Kind::kName}, {"Recorded"}}};
  for (const CapacityNode& node : report.nodes) {
    nodes.rows.push_back({{node.node}, ShareEntry(node.coverage)});
  }
  std::ranges::stable_sort(nodes.rows, {}, [](const Entries& row) { return row[1].number; });
  if (nodes.rows.size() > 1) Show(section, std::move(nodes));
  return section;
}

}  // namespace

Document CapacityDocument(const CapacityReport& report) {
  std::vector<std::string> filters;
  filters.reserve(report.filters.size());
  for (const auto& [key, value] : report.filters)
    filters.push_back(fmt::format("{}={}", key, value));
  const int64_t resolution_ms = report.plan.resolution_ms;
  const std::string resolution =
      resolution_ms >= kHourMs ? ", resolution " + FormatDuration(resolution_ms) : "";
  Document document{"Capacity report" + (filters.empty() ? "" : " for " + Join(filters, ", ")),
                    fmt::format("{}{}, {}, {}", FormatWindow(report.plan.window), resolution,
                                Counted(static_cast<double>(report.workloads.size()), "workload"),
                                Counted(static_cast<double>(report.nodes.size()), "node")),
                    {{"Findings", CapacityFindings(report), true}}};
  if (!report.workloads.empty()) {
    for (const auto build : {OverTimeSection, OvercommitSection, PeakSection, WasteSection,
                             RiskSection, WorkloadSection, RunOutSection, PackingSection}) {
      document.sections.push_back(build(report));
    }
  } else if (report.outlook.memory.forecasts_machines) {
    for (const auto build : {OverTimeSection, PeakSection, RunOutSection}) {
      document.sections.push_back(build(report));
    }
  }
  document.sections.push_back(CoverageSection(report));
  return document;
}

}  // namespace headroom
