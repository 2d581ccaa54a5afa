#include "tools/reports/capacity.h"

#include <fmt/core.h>

#include <algorithm>

#include "schema/model/quantity.h"
#include "tools/render/units.h"
#include "tools/reports/capacity_charts.h"
#include "tools/reports/capacity_words.h"

namespace headroom {
namespace {

using Entries = std::vector<Entry>;

Entry AmountEntry(std::optional<double> amount, Resource resource) {
  if (!amount) return {"-", {}, Tone::kQuiet};
  return {FormatValue(amount, UnitOf(resource)), amount};
}

Entry FigureEntry(std::optional<double> number) {
  return number ? Entry{FormatFigure(number), number} : Entry{"-", {}, Tone::kQuiet};
}

Entry ShareEntry(std::optional<double> ratio, bool warn = false) {
  if (!ratio) return {"-", {}, Tone::kQuiet};
  return {FormatValue(ratio, Unit::kRatio), ratio, warn ? Tone::kWarning : Tone::kPlain};
}

Entry KeyEntry(const std::string& key) {
  return key.empty() ? Entry{"(unlabelled)", {}, Tone::kQuiet} : Entry{key};
}

void Say(Section& section, Sentence sentence) {
  if (!sentence.text.empty()) section.sentences.push_back(std::move(sentence));
}

// A column with nothing in it, such as capacity in an imported trace, only takes room.
void Show(Section& section, Listing listing) {
  if (listing.rows.empty()) return;
  for (auto column = std::ssize(listing.columns) - 1; column > 0; --column) {
    if (std::ranges::all_of(listing.rows,
                            [&](const Entries& row) { return row[column].text == "-"; })) {
      listing.columns.erase(listing.columns.begin() + column);
      for (Entries& row : listing.rows) row.erase(row.begin() + column);
    }
  }
  if (listing.columns.size() > 1) section.listings.push_back(std::move(listing));
}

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

Listing WasteListing(const std::string& key) {
  return {"By " + key + ": the hours allocated, and how many of them were wasted",
          {{key == "workload" ? "Workload" : key, Column::Kind::kName},
           {"GiB-hours"},
           {"Wasted"},
           {"Share"},
           {"Core-hours"},
           {"Wasted"},
           {"Share"},
           {"Cost of waste"}}};
}

Entries WasteRow(const CapacityLine& line) {
  Entries row{KeyEntry(line.key)};
  for (const Resource resource : kResources) {
    const Spend& spend = line.spend[resource];
    row.insert(row.end(), {FigureEntry(spend.allocated_hours), FigureEntry(spend.wasted_hours),
                           ShareEntry(RatioIfKnown(spend.wasted_hours, spend.allocated_hours))});
  }
  row.push_back(line.wasted_cost ? Entry{FormatMoney(line.wasted_cost), line.wasted_cost}
                                 : FigureEntry({}));
  return row;
}

Section WasteSection(const CapacityReport& report) {
  Section section{"Waste", {{WasteSentence(report)}}};
  Say(section, {"Waste is what was allocated (the request, else the container's own limit) and not "
                "used, while it was sampled.",
                Tone::kQuiet});
  if (report.request.by != "workload") {
    Listing groups = WasteListing(report.request.by);
    for (const CapacityLine& line : report.groups) groups.rows.push_back(WasteRow(line));
    Show(section, std::move(groups));
  }
  Listing workloads = WasteListing("workload");
  for (const CapacityWorkload& each : report.workloads)
    workloads.rows.push_back(WasteRow(each.line));
  Show(section, std::move(workloads));
  return section;
}

Section RiskSection(const CapacityReport& report) {
  Section section{"Containers at risk"};
  if (report.risks.empty()) {
    Say(section, {"None was OOM-killed, restarting, near a limit, growing steadily or throttled."});
  }
  Listing risks{"Worst first; headroom why NAME tells more",
                {{"Container", Column::Kind::kName},
                 {"Node", Column::Kind::kName},
                 {"Why", Column::Kind::kProse}}};
  for (const Risk& risk : report.risks) {
    risks.rows.push_back({{risk.name},
                          {report.nodes.size() > 1 ? risk.node : "-"},
                          {DescribeRisk(risk), {}, RiskTone(risk)}});
  }
  Show(section, std::move(risks));
  return section;
}

Section WorkloadSection(const CapacityReport& report) {
  Section section{"Use against limit and advice"};
  Say(section, {AdviceSentence(report)});
  Say(section, {fmt::format("The advice is that of the {} policy over the last {}; headroom advise "
                            "adds a backtest and prints the change.",
                            PolicyName(report.request.policy),
                            FormatDuration(report.advice_window.length_ms())),
                Tone::kQuiet});
  Listing listing{std::string("For one replica; ! marks advice below an earlier peak") +
                      (report.request.plots ? ". Choose a name to plot it" : ""),
                  {{"Workload", Column::Kind::kName},
                   {"Running"},
                   {"Memory peak"},
                   {"Limit"},
                   {"Advised"},
                   {"CPU peak"},
                   {"Allocated"},
                   {"Advised"},
                   {"Sampled"}}};
  for (const CapacityWorkload& workload : report.workloads) {
    const CapacityLine& line = workload.line;
    Entry advised_limit = AmountEntry(workload.advised.memory_limit_bytes, Resource::kMemory);
    if (advised_limit.number && advised_limit.number < line.peak.memory.amount) {
      advised_limit = {advised_limit.text + "!", advised_limit.number, Tone::kWarning};
    }
    listing.rows.push_back({{line.key},
                            FigureEntry(static_cast<double>(line.running)),
                            AmountEntry(line.peak.memory.amount, Resource::kMemory),
                            AmountEntry(workload.limits.memory_bytes.in_effect, Resource::kMemory),
                            advised_limit,
                            AmountEntry(line.peak.cpu.amount, Resource::kCpu),
                            AmountEntry(AllocationOf(workload.limits).cpu, Resource::kCpu),
                            AmountEntry(workload.advised.cpu_request_cores, Resource::kCpu),
                            ShareEntry(RatioIfKnown(line.covered_ms, line.lived_ms))});
    if (report.request.plots) listing.details.push_back(WorkloadDetail(report, workload));
  }
  Show(section, std::move(listing));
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
    Say(section, {report.total.running == 0
                      ? "No container runs at the window's end, so there is nothing to pack."
                      : "No node's size is known: give --node-memory and --node-vcores."});
    return section;
  }
  Say(section, {PackingSentence(*needed)});
  Say(section,
      {fmt::format("No packing can use fewer than {}. There is no spare for a failed node.",
                   needed->advised.fewest_nodes)});
  if (needed->unadvised > 0) {
    Say(section, {fmt::format("There is too little data to advise {}, counted with the allocation "
                              "or else the highest use.",
                              Counted(static_cast<double>(needed->unadvised), "container"))});
  }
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
  Document document{"Capacity report",
                    fmt::format("{}, {}, {}", FormatWindow(report.plan.window),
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
