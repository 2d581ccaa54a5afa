#include "tools/reports/status.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "schema/model/text.h"
#include "tools/render/units.h"

namespace headroom {
namespace {

constexpr double kCoverageWorthANote = 0.9;

Cell StatusNotes(const ContainerStatus& status, bool name_repeats, double node_coverage) {
  const Container& container = status.container;
  const double kills = status.usage.summary.Total(Metric::kOomKills).value_or(0);
  const bool killed = !status.running && container.ending.oom_killed;
  std::vector<std::string> notes;
  if (kills > (killed ? 1 : 0)) notes.push_back(Counted(kills, "OOM kill"));
  if (killed) {
    notes.emplace_back("OOM-killed");
  } else if (!status.running) {
    const std::optional<int64_t> code = container.ending.exit_code;
    notes.push_back(code ? fmt::format("exited {}", *code) : "exited");
  }
  if (status.limits.pids && status.usage.summary.Max(Metric::kPids) >= *status.limits.pids) {
    notes.emplace_back("at pids limit");
  }
  // What the whole node lacks is said once, below the table.
  if (status.coverage < kCoverageWorthANote * node_coverage) {
    notes.push_back(FormatValue(status.coverage, Unit::kRatio) + " sampled");
  }
  if (name_repeats) notes.push_back("id " + container.identity.container_id.substr(0, 6));
  return {Join(notes, ", "), kills > 0 || killed ? Tone::kAlarm : Tone::kQuiet};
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

std::string StatusTable(const Status& status, const Style& style) {
  using enum Column::Kind;
  Table table{{{"NAME", kName},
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
  std::map<std::pair<std::string, std::string>, int> runs_named;
  std::set<std::string> nodes;
  for (const ContainerStatus& each : status.containers) {
    ++runs_named[{each.container.node, each.container.identity.name}];
    nodes.insert(each.container.node);
  }
  std::set<LimitState> states;
  for (const ContainerStatus& each : status.containers) {
    const Container& container = each.container;
    const Statistics cpu = each.usage.Of(Metric::kCpu);
    const Statistics memory = each.usage.Of(Metric::kMemory);
    const Summary& summary = each.usage.summary;
    states.insert({each.limits.cpu_cores.state, each.limits.memory_bytes.state});
    table.rows.push_back(
        {Cell(container.identity.name, each.running ? Tone::kPlain : Tone::kQuiet),
         nodes.size() > 1 ? container.node : "", FormatValue(cpu.mean, Unit::kCores),
         FormatValue(cpu.p95, Unit::kCores), FormatLimit(each.limits.cpu_cores, Unit::kCores),
         StrainCell(summary.Mean(Metric::kCpuThrottledRatio), 0.05, 0.25),
         FormatValue(memory.last, Unit::kBytes), FormatValue(memory.max, Unit::kBytes),
         FormatLimit(each.limits.memory_bytes, Unit::kBytes),
         StrainCell(summary.Max(Metric::kMemoryUsedRatio), 0.8, 0.95),
         StatusNotes(each, runs_named.at({container.node, container.identity.name}) > 1,
                     status.node_coverage.at(container.node))});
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
  const bool exited = !status.running;
  Json row = IdentityJson(container);
  row["state"] = status.running ? "running" : "exited";
  row["pid"] = NumberJson(identity.pid);
  row["runtime_id"] = ToJson(ToScalar(identity.runtime_id));
  row["cgroup"] = ToJson(ToScalar(identity.cgroup));
  row["image"] = ToJson(ToScalar(identity.image));
  row["memory_basis"] = ToJson(ToScalar(identity.memory_basis));
  row["started"] = TimeJson(identity.started_ms);
  row["ended"] = TimeJson(exited ? container.ended_ms : std::nullopt);
  row["exit_code"] = NumberJson(exited ? container.ending.exit_code : std::nullopt);
  row["oom_killed"] = exited && container.ending.oom_killed;
  row["last_sample"] = TimeJson(status.usage.newest_ms);
  row["samples"] = status.usage.summary.samples;
  row["covered_s"] = NumberJson(ToSeconds(status.usage.summary.covered_ms));
  row["coverage"] = NumberJson(status.coverage);
  row["limits"] = ToJson(status.limits.Fields());
  AddUsageJson(row, Subject::kContainer, status.usage);
  return row;
}

std::string RenderStatus(const Status& status, const Output& output) {
  if (output.format == Format::kTable) return StatusTable(status, output.style);
  Json document = WindowJson(status.plan);
  document["nodes"] = Json::array();
  for (const auto& [node, coverage] : status.node_coverage) {
    document["nodes"].push_back({{"node", node}, {"coverage", NumberJson(coverage)}});
  }
  Json& rows = document["containers"] = Json::array();
  for (const ContainerStatus& each : status.containers) rows.push_back(StatusRowJson(each));
  return RenderData(document, "containers", StatusRowJson({}), output.format);
}

}  // namespace headroom
