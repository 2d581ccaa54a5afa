#include "tools/reports/web_views.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <ranges>

#include "tools/reports/advice.h"
#include "tools/reports/advice_change.h"
#include "tools/reports/endings.h"
#include "tools/reports/events.h"

namespace headroom {
namespace {

constexpr size_t kMostPageRows = 5000;
constexpr size_t kMostPageEvents = 2000;
constexpr size_t kMostPageDeaths = 200;

// Cores and ratios keep four decimals, which halves the text of a chart.
Json ShortNumberJson(std::optional<double> number) {
  if (!number) return {};
  return NumberJson(*number >= 1e4 ? std::round(*number) : std::round(*number * 1e4) / 1e4);
}

Json RecordedNodeJson(const RecordedNode& node) {
  return {{"node", node.name},
          {"state", std::array{"sampled", "stopped", "ahead"}.at(static_cast<size_t>(node.state))},
          {"last_sample_ms", node.last_sample_ms}};
}

// The keys that an overview's row and a workload's run have in common.
Json PageRunJson(const Container& run, RunState state, const Limits& limits) {
  Json row = ObjectWithRoom(20);
  row["id"] = run.identity.container_id;
  row["name"] = run.identity.name;
  row["node"] = run.node;
  row["state"] = std::array{"unknown", "running", "exited"}.at(static_cast<size_t>(state));
  row["memory_limit_bytes"] = NumberJson(limits.memory_bytes.in_effect);
  row["memory_limit_state"] = StateName(limits.memory_bytes.state);
  row["cpu_limit_cores"] = NumberJson(limits.cpu_cores.in_effect);
  row["cpu_limit_state"] = StateName(limits.cpu_cores.state);
  return row;
}

Json PageEndingJson(const Container& run) {
  return {{"id", run.identity.container_id},
          {"unix_ms", run.ending.exited_ms.value_or(run.ended_ms.value_or(0))},
          {"brief", BriefEnding(run.ending)},
          {"is_abnormal", run.ending.is_abnormal()}};
}

// Newest first. Of too many, the routine ones go first, and then the oldest.
void AddEventsJson(Json& view, const std::vector<RecordedEvent>& events, size_t most,
                   const WorkloadSplit& split = {}) {
  const size_t notable = events.size() - std::ranges::count_if(events, IsRoutine);
  size_t routine_left = most - std::min(most, notable);
  Json rows = Json::array();
  for (const RecordedEvent& event : std::views::reverse(events)) {
    if (rows.size() == most) break;
    if (IsRoutine(event) && routine_left == 0) continue;
    routine_left -= IsRoutine(event) ? 1 : 0;
    Json row{{"unix_ms", event.unix_ms},
             {"kind", event.kind},
             {"is_routine", IsRoutine(event)},
             {"is_fatal_kill", IsFatalKill(event)},
             {"node", event.node},
             {"text", EventSentence(event)},
             {"duration_ms", EventDurationMs(event)}};
    if (event.container) {
      const Identity& identity = event.container->identity;
      row["run"] = {{"id", identity.container_id},
                    {"name", identity.name},
                    {"workload", identity.workload},
                    {"scope", ToJson(split.ScopeOf(*event.container))}};
    }
    rows.push_back(std::move(row));
  }
  view["events_left_out"] = events.size() - rows.size();
  view["events"] = std::move(rows);
}

// The end of each step, with a time between two of them wherever samples are missing.
std::vector<int64_t> ChartTimesMs(const ChartSteps& charts) {
  std::vector<int64_t> times_ms;
  for (const auto& [end_ms, step] : charts.by_end_ms) {
    const int64_t usual_ms = charts.step_ms + step.sample_ms + (step.sample_ms / 2);
    if (!times_ms.empty() && end_ms - times_ms.back() > usual_ms)
      times_ms.push_back((times_ms.back() + end_ms) / 2);
    times_ms.push_back(end_ms);
  }
  return times_ms;
}

Json ChartStepsJson(const ChartSteps& charts, const std::vector<int64_t>& times_ms) {
  std::map<std::string, Json> columns;
  for (const auto& [end_ms, step] : charts.by_end_ms) {
    const size_t index = std::ranges::lower_bound(times_ms, end_ms) - times_ms.begin();
    for (const auto& [key, value] : step.values) {
      Json& column = columns[std::string(key)];
      if (column.is_null()) column = Json::array_t(times_ms.size());
      column[index] = ShortNumberJson(value);
    }
  }
  return {{"step_ms", charts.step_ms}, {"times_ms", times_ms}, {"columns", columns}};
}

Json HoldersJson(const std::vector<NodeHolder>& holders, const std::vector<int64_t>& times_ms) {
  Json rows = Json::array();
  for (const NodeHolder& holder : holders) {
    Json values = Json::array();
    for (const int64_t time_ms : times_ms) {
      const auto value = holder.by_end_ms.find(time_ms);
      values.push_back(value == holder.by_end_ms.end() ? Json() : ShortNumberJson(value->second));
    }
    rows.push_back({{"title", holder.workload.Title()},
                    {"workload", holder.workload.name},
                    {"scope", ToJson(holder.scope)},
                    {"values", std::move(values)}});
  }
  return rows;
}

std::string GroupOf(const Container& container, const WorkloadSplit& split, const std::string& by) {
  if (by == "workload") return split.KeyOf(container).Title();
  const std::string value = container.ValueOf(by);
  const std::string space = by == "pod" && !value.empty() ? container.ValueOf("namespace") : "";
  return space.empty() ? value : space + "/" + value;
}

Json OverviewNodeJson(const OverviewNode& node) {
  Json row = RecordedNodeJson(node.recorded);
  row["running"] = node.running;
  row["total_memory_bytes"] = NumberJson(node.capacity.total_memory_bytes);
  row["total_cpu_cores"] = NumberJson(node.capacity.total_cpu_cores);
  row["allocatable_memory_bytes"] = NumberJson(node.capacity.allocatable_memory_bytes);
  row["total_vcores"] = NumberJson(node.capacity.total_vcores);
  for (const Metric metric :
       {Metric::kMemory, Metric::kCpu, Metric::kAllocatedMemory, Metric::kAllocatedVcores}) {
    row[std::string(Info(metric).name)] = ShortNumberJson(node.last.Get(metric));
  }
  return row;
}

}  // namespace

Json OverviewJson(const Overview& overview, int64_t at_ms, const std::string& by) {
  Json view = ObjectWithRoom(16);
  Json rows = Json::array();
  for (const OverviewRow& each : overview.rows | std::views::take(kMostPageRows)) {
    const Container& run = each.run->container;
    Json row = PageRunJson(run, each.state, each.run->LimitsAt(at_ms));
    row["workload"] = run.identity.workload;
    row["group"] = GroupOf(run, overview.split, by);
    row["memory_bytes"] = ShortNumberJson(each.memory_bytes);
    row["cpu_cores"] = ShortNumberJson(each.cpu_cores);
    if (const Labels scope = overview.split.ScopeOf(run); !scope.empty())
      row["scope"] = ToJson(scope);
    if (each.state == RunState::kExited) row["ending"] = PageEndingJson(run);
    if (!run.identity.parent_id.empty()) row["parent_id"] = run.identity.parent_id;
    if (each.earlier_runs > 0) row["earlier_runs"] = each.earlier_runs;
    if (each.last_death != nullptr) row["last_death"] = PageEndingJson(each.last_death->container);
    rows.push_back(std::move(row));
  }
  view["containers_left_out"] = overview.rows.size() - rows.size();
  view["containers"] = std::move(rows);
  view["nodes"] = Json::array();
  for (const OverviewNode& node : overview.nodes) view["nodes"].push_back(OverviewNodeJson(node));
  view["label_keys"] = overview.label_keys;
  AddEventsJson(view, overview.deaths, kMostPageDeaths, overview.split);
  auto earlier = overview.earlier_deaths.rbegin();
  for (Json& death : view["events"]) death["earlier"] = *earlier++;
  return view;
}

Json PeaksJson(const std::vector<RunPeaks>& peaks) {
  Json rows = Json::array();
  for (const RunPeaks& run : peaks) {
    rows.push_back(Json::array({run.container_id, ShortNumberJson(run.memory_max_bytes),
                                ShortNumberJson(run.cpu_max_cores),
                                ShortNumberJson(run.cpu_throttled_ratio)}));
  }
  return rows;
}

Json WorkloadViewJson(const WorkloadView& view) {
  Json rows = Json::array();
  for (const ListedRun& each : view.runs | std::views::take(kMostPageRows)) {
    const Identity& identity = each.container.identity;
    Json row = PageRunJson(each.container, each.state, each.limits);
    row["image"] = identity.image;
    row["runtime"] = identity.runtime;
    row["started_ms"] = NumberJson(identity.started_ms);
    row["known_until_ms"] = each.known_until_ms;
    row["memory_max_bytes"] = ShortNumberJson(each.memory_max_bytes);
    if (each.state == RunState::kExited) row["ending"] = PageEndingJson(each.container);
    rows.push_back(std::move(row));
  }
  Json json{
      {"runs_left_out", view.runs.size() - rows.size()},
      {"replicas", view.replicas},
      {"labels", ToJson(view.runs.empty() ? Labels() : view.runs[0].container.identity.labels)},
      {"charts", ChartStepsJson(view.charts, ChartTimesMs(view.charts))}};
  json["runs"] = std::move(rows);
  AddEventsJson(json, view.events, kMostPageEvents);
  return json;
}

Json NodeViewJson(const NodeView& view) {
  const std::vector<int64_t> times_ms = ChartTimesMs(view.charts);
  Json json{{"charts", ChartStepsJson(view.charts, times_ms)},
            {"memory_holders", HoldersJson(view.memory_holders, times_ms)},
            {"cpu_holders", HoldersJson(view.cpu_holders, times_ms)}};
  AddEventsJson(json, view.events, kMostPageEvents);
  return json;
}

Json ChangesJson(const Advice& advice) {
  Json json{{"workloads", Json::array()}, {"changes", Json::object()}};
  for (const WorkloadAdvice& each : advice.workloads)
    json["workloads"].push_back(WorkloadAdviceJson(each));
  for (const std::string& format : ChangeFormats())
    json["changes"][format] = RenderChange(advice, format);
  return json;
}

void AddRecordersJson(Json& view, const Recorders& recorders) {
  Json missing = Json::array();
  for (const RecordedNode& node : recorders.nodes) {
    if (node.state != RecordedNode::State::kSampled) missing.push_back(RecordedNodeJson(node));
  }
  Json unreadable = Json::array();
  for (const UnreadableFile& each : recorders.unreadable) {
    Json nodes = Json::array();
    for (const RecordedNode& node : each.nodes) nodes.push_back(RecordedNodeJson(node));
    unreadable.push_back({{"file", each.file.filename().string()},
                          {"reason", each.reason},
                          {"changed_ms", NumberJson(each.changed_ms)},
                          {"nodes", std::move(nodes)}});
  }
  view["recorders"] = {{"from_ms", recorders.window.from_ms},
                       {"to_ms", recorders.window.to_ms},
                       {"at_ms", recorders.at_ms},
                       {"is_recording", recorders.is_recording},
                       {"missing_nodes", std::move(missing)},
                       {"unreadable_files", std::move(unreadable)}};
}

}  // namespace headroom
