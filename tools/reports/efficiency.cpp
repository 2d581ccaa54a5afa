#include "tools/reports/efficiency.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "schema/model/known.h"
#include "schema/model/quantity.h"
#include "schema/model/text.h"
#include "tools/render/units.h"
#include "tools/reports/endings.h"

namespace headroom {
namespace {

Json RunEfficiencyJson(const RunEfficiency& run) {
  const Container& container = run.container;
  Json row = IdentityJson(container);
  row["started"] = TimeJson(container.identity.started_ms);
  row["ended"] = TimeJson(container.ended_ms);
  row["exit_code"] = NumberJson(container.ending.exit_code);
  AddEndingJson(row, container, true);
  row["oom_kills"] = NumberJson(run.oom_kills);
  row["wall_s"] = SecondsJson(run.wall_ms);
  row["coverage"] = NumberJson(run.coverage);
  row["allocated_cores"] = NumberJson(run.requested_cores);
  row["cpu_core_seconds"] = NumberJson(run.cpu_core_seconds);
  row["cpu_cores_mean"] = NumberJson(run.cpu_mean_cores);
  row["cpu_efficiency_ratio"] = NumberJson(RatioIfKnown(run.cpu_mean_cores, run.requested_cores));
  row["allocated_memory_bytes"] = NumberJson(run.requested_bytes);
  row["memory_bytes_max"] = NumberJson(run.peak_bytes);
  row["memory_efficiency_ratio"] = NumberJson(RatioIfKnown(run.peak_bytes, run.requested_bytes));
  row["advised_cpu_cores"] = NumberJson(run.next.cpu_request_cores);
  row["advised_memory_bytes"] = NumberJson(run.next.memory_limit_bytes);
  row["advice_reason"] = run.next.reason;
  return row;
}

Json EfficiencyLineJson(const EfficiencyLine& line) {
  return {{"key", ToJson(ToScalar(line.key))},
          {"runs", line.runs},
          {"abnormal_runs", line.abnormal_runs},
          {"oom_killed_runs", line.oom_killed_runs},
          {"wall_s", SecondsJson(line.wall_ms)},
          {"allocated_core_hours", NumberJson(line.requested_core_hours)},
          {"used_core_hours", NumberJson(line.used_core_hours)},
          {"cpu_efficiency_ratio",
           NumberJson(RatioIfKnown(line.used_core_hours, line.requested_core_hours))},
          {"allocated_gib_hours", NumberJson(line.requested_gib_hours)},
          {"peak_gib_hours", NumberJson(line.peak_gib_hours)},
          {"memory_efficiency_ratio",
           NumberJson(RatioIfKnown(line.peak_gib_hours, line.requested_gib_hours))}};
}

Cell EfficiencyCell(std::optional<double> used, std::optional<double> requested) {
  constexpr double kPoorRatio = 0.25;
  if (!requested) return {"-", Tone::kQuiet};
  const std::optional<double> ratio = RatioIfKnown(used, requested);
  return {FormatValue(ratio, Unit::kRatio),
          ratio && *ratio < kPoorRatio ? Tone::kWarning : Tone::kPlain};
}

std::string UsedOfRequested(std::optional<double> used, std::optional<double> requested,
                            Unit unit) {
  return FormatValue(used, unit) + (requested ? " of " + FormatValue(requested, unit) : "");
}

Cell NextTimeCell(const Sizing& next) {
  std::vector<std::string> parts;
  if (next.cpu_request_cores)
    parts.push_back(FormatValue(next.cpu_request_cores, Unit::kCores) + " CPU");
  if (next.memory_limit_bytes) parts.push_back(FormatBytes(*next.memory_limit_bytes));
  return parts.empty() ? Cell("?", Tone::kQuiet) : Cell(Join(parts, ", "));
}

// A job on several nodes has a run on each, and only the node tells them apart.
std::set<std::string_view> NamesOnSeveralNodes(const Efficiency& answer) {
  std::map<std::string_view, std::string_view> first_node_of;
  std::set<std::string_view> names;
  for (const RunEfficiency& run : answer.runs) {
    const Container& container = run.container;
    const auto first = first_node_of.emplace(container.identity.name, container.node).first;
    if (first->second != container.node) names.insert(container.identity.name);
  }
  return names;
}

Table TableOfRuns(const Efficiency& answer) {
  Table table{{{"NAME", Column::Kind::kWholeName},
               {"STATE", Column::Kind::kText},
               {"WALL"},
               {"MEAN CPUS"},
               {"EFF"},
               {"PEAK MEMORY"},
               {"EFF"},
               {"NEXT TIME"}}};
  const std::set<std::string_view> spread_names = NamesOnSeveralNodes(answer);
  for (const RunEfficiency& run : answer.runs) {
    const Ending& ending = run.container.ending;
    std::string state =
        ending.reason() == EndReason::kCompleted ? "completed" : BriefEnding(ending);
    if (run.oom_kills > 0 && !ending.oom_killed) state += ", " + Counted(run.oom_kills, "OOM kill");
    const std::string job_name = run.container.ValueOf("job_name");
    std::string name = run.container.identity.name + (job_name.empty() ? "" : " " + job_name);
    if (spread_names.contains(run.container.identity.name)) name += " on " + run.container.node;
    table.rows.push_back({name,
                          {state, ending.is_abnormal() ? Tone::kWarning : Tone::kPlain},
                          run.wall_ms ? FormatDuration(*run.wall_ms) : "?",
                          UsedOfRequested(run.cpu_mean_cores, run.requested_cores, Unit::kCores),
                          EfficiencyCell(run.cpu_mean_cores, run.requested_cores),
                          UsedOfRequested(run.peak_bytes, run.requested_bytes, Unit::kBytes),
                          EfficiencyCell(run.peak_bytes, run.requested_bytes),
                          NextTimeCell(run.next)});
  }
  return table;
}

Table TableOfGroups(const Efficiency& answer) {
  Table table{{{Printable(answer.by), Column::Kind::kName},
               {"RUNS"},
               {"NOT COMPLETED"},
               {"OOM"},
               {"CORE-HOURS USED"},
               {"EFF"},
               {"GIB-HOURS AT PEAK"},
               {"EFF"}}};
  std::ranges::transform(table.columns[0].heading, table.columns[0].heading.begin(), ::toupper);
  const auto add = [&](const Cell& label, const EfficiencyLine& line) {
    table.rows.push_back(
        {label, std::to_string(line.runs), std::to_string(line.abnormal_runs),
         std::to_string(line.oom_killed_runs),
         UsedOfRequested(line.used_core_hours, line.requested_core_hours, Unit::kNumber),
         EfficiencyCell(line.used_core_hours, line.requested_core_hours),
         UsedOfRequested(line.peak_gib_hours, line.requested_gib_hours, Unit::kNumber),
         EfficiencyCell(line.peak_gib_hours, line.requested_gib_hours)});
  };
  for (const EfficiencyLine& line : answer.groups) {
    add(line.key.empty() ? Cell("(unlabelled)", Tone::kQuiet) : Cell(line.key), line);
  }
  add({"Total", Tone::kHeading}, answer.total);
  return table;
}

std::string EfficiencyText(const Efficiency& answer, const Style& style) {
  std::string heading = WindowHeading(answer.plan, style);
  if (answer.runs.empty()) return heading;
  std::string legend = "EFF is the share of the request that was used.";
  if (answer.by.empty() && answer.runs.size() == 1) {
    legend += " Next time: " + answer.runs.front().next.reason + ".";
  } else if (answer.by.empty()) {
    legend +=
        " NEXT TIME is from that run alone; headroom advise sizes for all runs of a workload.";
  }
  return heading +
         RenderTable(answer.by.empty() ? TableOfRuns(answer) : TableOfGroups(answer), style) +
         "\n" + Paint(Join(Wrap(legend, style.width), "\n"), Tone::kQuiet, style) + "\n";
}

}  // namespace

void WriteEfficiency(const Efficiency& answer, const Output& output, const Sink& sink) {
  if (output.format == Format::kTable) {
    sink(EfficiencyText(answer, output.style));
    return;
  }
  Json document = WindowJson(answer.plan);
  document["by"] = ToJson(ToScalar(answer.by));
  document["total"] = EfficiencyLineJson(answer.total);
  Json& groups = document["groups"] = Json::array();
  for (const EfficiencyLine& line : answer.groups) groups.push_back(EfficiencyLineJson(line));
  if (output.format == Format::kCsv && !answer.by.empty()) {
    sink(RenderData(document, "groups", EfficiencyLineJson({}), output.format));
    return;
  }
  DataWriter writer(std::move(document), "runs", RunEfficiencyJson({}), output.format, sink);
  for (const RunEfficiency& run : answer.runs) writer.Add(RunEfficiencyJson(run));
  writer.Finish();
}

}  // namespace headroom
