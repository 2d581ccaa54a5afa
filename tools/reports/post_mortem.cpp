#include "tools/reports/post_mortem.h"

#include <fmt/core.h>

#include <array>
#include <nlohmann/json.hpp>
#include <ranges>

#include "schema/model/quantity.h"
#include "schema/model/text.h"
#include "tools/render/units.h"
#include "tools/reports/endings.h"
#include "tools/reports/events.h"
#include "tools/reports/history.h"
#include "tools/reports/post_mortem_findings.h"
#include "tools/reports/processes.h"
#include "tools/reports/status.h"

namespace headroom {
namespace {

constexpr size_t kMostListed = 10;

Json RunJson(const Container& run) {
  Json row = IdentityJson(run);
  row["image"] = ToJson(ToScalar(run.identity.image));
  row["started"] = TimeJson(run.identity.started_ms);
  row["ended"] = TimeJson(run.ended_ms);
  row["exit_code"] = NumberJson(run.ending.exit_code);
  row["oom_killed"] = run.ending.oom_killed;
  AddEndingJson(row, run, run.ended_ms.has_value());
  return row;
}

Json PostMortemJson(const PostMortem& report) {
  constexpr std::array kShapes{"", "steady", "leak", "spike", "spike", "unclear"};
  constexpr std::array kVerdicts{"none", "unclear", "heap_leak", "full_tmpfs", "kernel_leak",
                                 "leak", "spike",   "thrashing", "task_limit"};
  Json document = WindowJson(report.plan);
  document["container"] = report.status ? StatusRowJson(*report.status) : RunJson(report.container);
  document["abnormal"] = report.abnormal;
  document["memory_shape"] =
      ToJson(ToScalar(kShapes.at(static_cast<size_t>(report.symptoms.shape.kind))));
  document["verdict"] = kVerdicts.at(static_cast<size_t>(report.verdict));
  Json& grower = document["process_that_grew"];
  if (report.grower) {
    grower = ProcessGroupJson(report.grower->group);
    grower["memory_growth_bytes"] = NumberJson(report.grower->growth_bytes());
  }
  document["processes"] = report.processes ? ProcessGroupsJson(*report.processes) : Json::array();
  document["findings"] = FindingsOf(report);
  document["events"] = document["neighbours"] = Json::array();
  for (const RecordedEvent& event : report.events) document["events"].push_back(EventJson(event));
  for (const Neighbour& neighbour : report.neighbours) {
    Json row = IdentityJson(neighbour.container);
    row["memory_growth_bytes"] = NumberJson(neighbour.to_bytes - neighbour.from_bytes);
    document["neighbours"].push_back(row);
  }
  document["runs"] = Json::array({RunJson(report.container)});
  for (const Container& run : report.other_runs) document["runs"].push_back(RunJson(run));
  document["points"] = HistoryPointsJson(report.history);
  return document;
}

// Only the first few rows: a crash loop has thousands.
std::string Section(const std::string& title, Table table, const Style& style) {
  if (table.rows.empty()) return "";
  const size_t left_out = table.rows.size() - std::min(table.rows.size(), kMostListed);
  table.rows.resize(table.rows.size() - left_out);
  return fmt::format("\n{}\n{}{}", Paint(title, Tone::kHeading, style), RenderTable(table, style),
                     left_out > 0 ? fmt::format("and {} earlier\n", left_out) : "");
}

std::string PostMortemText(const PostMortem& report, const Style& style) {
  using enum Column::Kind;
  std::string text;
  for (const std::string& finding : FindingsOf(report)) {
    const std::vector<std::string> lines = Wrap(Printable(finding), style.width - 2);
    const Tone verdict = report.abnormal ? Tone::kAlarm : Tone::kHeading;
    text += (text.empty() ? Paint(Join(lines, "\n"), verdict, style) : "- " + Join(lines, "\n  ")) +
            "\n";
  }
  if (report.history.runs.empty()) {
    text += OmissionsHeading(report.plan.omissions, style);
  } else {
    History plotted = report.history;
    plotted.metrics.resize(2);
    text +=
        "\n" + WindowHeading(report.plan, style) + PlotRuns(plotted, plotted.runs, style).substr(1);
  }
  Table events{{{"TIME", kText}, {"KIND", kText}, {"NAME", kName}, {"DETAIL", kProse}}};
  for (const RecordedEvent& event : std::views::reverse(report.events)) {
    events.rows.push_back({FormatLocal(event.unix_ms), event.kind,
                           event.container ? event.container->identity.name : "",
                           DescribeEvent(event)});
  }
  Table neighbours{{{"NAME", kName}, {"FROM"}, {"TO"}, {"GROWTH"}}};
  for (const auto& [container, from_bytes, to_bytes] : report.neighbours) {
    neighbours.rows.push_back({container.identity.name,
                               from_bytes == 0 ? "new" : FormatBytes(from_bytes),
                               FormatBytes(to_bytes), "+" + FormatBytes(to_bytes - from_bytes)});
  }
  Table runs{{{"ID", kText}, {"NAME", kName}, {"STARTED", kText}, {"RAN"}, {"ENDING", kProse}}};
  for (const Container& run : report.other_runs) {
    const int64_t started_ms = run.identity.started_ms.value_or(0);
    runs.rows.push_back({run.identity.container_id.substr(0, 8), run.identity.name,
                         FormatLocal(started_ms),
                         run.ended_ms ? FormatDuration(*run.ended_ms - started_ms) : "",
                         run.ended_ms ? DescribeEndingOrItsLack(run.ending) : "running"});
  }
  if (report.processes) {
    text += Section("Its largest processes at " + FormatLocal(report.processes->unix_ms),
                    ProcessTableOf(*report.processes), style);
  }
  return text +
         Section("Kills, limit changes and gaps in the hour before, newest first", events, style) +
         Section("Neighbours whose memory grew at the same time", neighbours, style) +
         Section("Other runs (`headroom why ID` examines one)", runs, style);
}

}  // namespace

std::string RenderPostMortem(const PostMortem& report, const Output& output) {
  return output.format == Format::kTable
             ? PostMortemText(report, output.style)
             : RenderData(PostMortemJson(report), "runs", RunJson({}), output.format);
}

}  // namespace headroom
