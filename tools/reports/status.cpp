#include "tools/reports/status.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "schema/model/text.h"
#include "tools/render/units.h"
#include "tools/reports/alerts.h"
#include "tools/reports/endings.h"

namespace headroom {
namespace {

constexpr double kCoverageWorthANote = 0.9;

Cell StatusNotes(const ContainerStatus& status, double node_coverage) {
  const Container& container = status.container;
  const double kills = status.usage.summary.Total(Metric::kOomKills).value_or(0);
  const bool killed = status.exited() && container.ending.oom_killed;
  std::vector<std::string> notes;
  if (kills > (killed ? 1 : 0)) notes.push_back(Counted(kills, "OOM kill"));
  if (status.exited()) notes.push_back(BriefEnding(container.ending));
  if (status.state == RunState::kUnknown) notes.emplace_back("no longer sampled");
  if (status.memory_time_left_ms) notes.push_back(DescribeTimeLeft(*status.memory_time_left_ms));
  if (status.usage.summary.Total(Metric::kForksRefused) > 0 ||
      (status.limits.pids && status.usage.summary.Max(Metric::kPids) >= *status.limits.pids)) {
    notes.emplace_back("at pids limit");
  }
  // What the whole node lacks is said once, below the table.
  if (status.usage.summary.samples == 0) {
    notes.emplace_back("never sampled");
  } else if (status.coverage < kCoverageWorthANote * node_coverage) {
    notes.push_back(FormatValue(status.coverage, Unit::kRatio) + " sampled");
  }
  return {Join(notes, ", "),
          kills > 0 || killed || status.memory_time_left_ms ? Tone::kAlarm : Tone::kQuiet};
}

std::string CoverageNote(const std::map<std::string, double>& node_coverage) {
  constexpr size_t kMostNamed = 5;
  std::vector<std::string> shares;
  for (const auto& [node, coverage] : node_coverage) {
    if (coverage >= kCoverageWorthANote) continue;
    shares.push_back(FormatValue(coverage, Unit::kRatio) +
                     (node_coverage.size() > 1 ? " on " + Printable(node) : ""));
  }
  if (shares.size() > kMostNamed) {
    return fmt::format(" {} nodes were sampled for only part of the window: see `headroom node`.",
                       shares.size());
  }
  return shares.empty()
             ? ""
             : fmt::format(" Only part of the window was sampled: {}.", Join(shares, ", "));
}

// A row of the table, before the other rows are known.
struct StatusLine {
  std::vector<Cell> cells;
  std::string short_id;
  bool is_pause = false;
  LimitState cpu_state = LimitState::kUnknown;
  LimitState memory_state = LimitState::kUnknown;
};

StatusLine LineOf(const ContainerStatus& status, double node_coverage) {
  const Identity& identity = status.container.identity;
  const Limits& limits = status.limits;
  const Statistics cpu = status.usage.Of(Metric::kCpu);
  const Statistics memory = status.usage.Of(Metric::kMemory);
  const Summary& summary = status.usage.summary;
  return {{Cell(identity.name, status.running() ? Tone::kPlain : Tone::kQuiet),
           status.container.node, FormatValue(cpu.mean, Unit::kCores),
           FormatValue(cpu.p95, Unit::kCores), FormatLimit(limits.cpu_cores, Unit::kCores),
           StrainCell(summary.Mean(Metric::kCpuThrottledRatio), 0.05, 0.25),
           FormatValue(memory.last, Unit::kBytes), FormatValue(memory.max, Unit::kBytes),
           FormatLimit(limits.memory_bytes, Unit::kBytes),
           StrainCell(summary.Max(Metric::kMemoryUsedRatio), 0.8, 0.95),
           StatusNotes(status, node_coverage)},
          Printable(identity.container_id.substr(0, 6)),
          identity.is_pause(),
          limits.cpu_cores.state,
          limits.memory_bytes.state};
}

std::string StatusTable(const Status& status, const Style& style) {
  using enum Column::Kind;
  Table table{{{"NAME", kWholeName},
               {"NODE", kName},
               {"CPU"},
               {"P95"},
               {"LIMIT"},
               {"THROTTLED"},
               {"MEMORY"},
               {"MAX"},
               {"LIMIT"},
               {"USED"},
               {"NOTES", kProse}}};
  std::vector<StatusLine> lines;
  lines.reserve(status.count);
  status.ForEach([&](const ContainerStatus& each) {
    lines.push_back(LineOf(each, status.node_coverage.at(each.container.node)));
  });
  if (!std::ranges::all_of(lines, &StatusLine::is_pause)) {
    std::erase_if(lines, [](const StatusLine& line) { return line.is_pause; });
  }
  std::map<std::pair<std::string, std::string>, int> runs_named;
  std::set<std::string> nodes;
  std::set<LimitState> states;
  for (const StatusLine& line : lines) {
    ++runs_named[{line.cells[0].text, line.cells[1].text}];
    nodes.insert(line.cells[1].text);
    states.insert({line.cpu_state, line.memory_state});
  }
  for (StatusLine& line : lines) {
    std::string& notes = line.cells.back().text;
    if (runs_named.at({line.cells[0].text, line.cells[1].text}) > 1) {
      notes += (notes.empty() ? "id " : ", id ") + line.short_id;
    }
    if (nodes.size() == 1) line.cells[1] = "";
    table.rows.push_back(std::move(line.cells));
  }
  std::string legend =
      "CPU is the mean in cores, MEMORY the last sample, USED the highest share of the limit.";
  if (states.contains(LimitState::kInherited)) legend += " ^ is a parent's limit.";
  if (states.contains(LimitState::kUnknown)) legend += " ? is unknown.";
  legend += CoverageNote(status.node_coverage);
  std::string text = WindowHeading(status.plan, style) + RenderTable(table, style);
  for (const std::string& line : Wrap(table.rows.empty() ? "" : legend, style.width)) {
    text += Paint(line, Tone::kQuiet, style) + "\n";
  }
  return text;
}

}  // namespace

Json StatusRowJson(const ContainerStatus& status) {
  const Container& container = status.container;
  const Identity& identity = container.identity;
  const bool exited = status.exited();
  Json row = IdentityJson(container);
  row["state"] = std::array{"unknown", "running", "exited"}.at(static_cast<size_t>(status.state));
  row["pid"] = NumberJson(identity.pid);
  row["runtime_id"] = ToJson(ToScalar(identity.runtime_id));
  row["cgroup"] = ToJson(ToScalar(identity.cgroup));
  row["image"] = ToJson(ToScalar(identity.image));
  row["memory_basis"] = ToJson(ToScalar(identity.memory_basis));
  row["started"] = TimeJson(identity.started_ms);
  row["ended"] = TimeJson(exited ? container.ended_ms : std::nullopt);
  row["exit_code"] = NumberJson(exited ? container.ending.exit_code : std::nullopt);
  row["oom_killed"] = exited && container.ending.oom_killed;
  row["last_sample"] = status.usage.summary.samples > 0 ? TimeJson(status.usage.newest_ms) : Json();
  row["samples"] = status.usage.summary.samples;
  row["covered_s"] = NumberJson(ToSeconds(status.usage.summary.covered_ms));
  row["coverage"] = NumberJson(status.coverage);
  row["limits"] = ToJson(status.limits.Fields());
  AddUsageJson(row, Subject::kContainer, status.usage);
  AddEndingJson(row, container, exited);
  row["memory_time_left_s"] = SecondsJson(status.memory_time_left_ms);
  return row;
}

void WriteStatus(const Status& status, const Output& output, const Sink& sink) {
  if (output.format == Format::kTable) {
    sink(StatusTable(status, output.style));
    return;
  }
  Json document = WindowJson(status.plan);
  document["nodes"] = Json::array();
  for (const auto& [node, coverage] : status.node_coverage) {
    document["nodes"].push_back({{"node", node}, {"coverage", NumberJson(coverage)}});
  }
  DataWriter writer(std::move(document), "containers", StatusRowJson({}), output.format, sink);
  status.ForEach([&](const ContainerStatus& each) { writer.Add(StatusRowJson(each)); });
  writer.Finish();
}

}  // namespace headroom
