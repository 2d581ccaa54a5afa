#include "tools/top/frame.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "queries/alerts/alerts.h"
#include "queries/ledger.h"
#include "queries/pod_traffic.h"
#include "queries/replay_steps.h"
#include "queries/status.h"
#include "tools/reports/events.h"

namespace headroom::top {
namespace {

Amounts FiguresOf(const Usage& usage, Subject subject, bool averaged) {
  if (!averaged) return usage.last;
  Amounts means;
  for (const MetricInfo& info : MetricsOf(subject)) {
    means.Set(info.metric, usage.summary.Mean(info.metric));
  }
  return means;
}

std::optional<double> SumOfKnown(std::optional<double> a, std::optional<double> b) {
  return a || b ? std::optional(a.value_or(0) + b.value_or(0)) : std::nullopt;
}

NodeTotals SumNodes(const Nodes& nodes, bool averaged) {
  using enum Metric;
  NodeTotals totals;
  for (const NodeStatus& node : nodes.nodes) {
    totals.names.push_back(node.node);
    if (node.usage.summary.samples == 0) continue;
    ++totals.sampled;
    for (const auto part : {&Capacity::total_cpu_cores, &Capacity::total_memory_bytes,
                            &Capacity::total_vcores, &Capacity::allocatable_memory_bytes}) {
      totals.capacity.*part = SumOfKnown(totals.capacity.*part, node.capacity.*part);
    }
    const Amounts use = FiguresOf(node.usage, Subject::kNode, averaged);
    for (const Metric metric :
         {kCpu, kMemory, kContainersCpu, kContainersMemory, kAllocatedVcores, kAllocatedMemory}) {
      totals.use.Set(metric, SumOfKnown(totals.use.Get(metric), use.Get(metric)));
    }
    for (const Metric metric : {kCpuPressure, kMemoryPressure}) {
      totals.use.Set(metric, std::max(totals.use.Get(metric), use.Get(metric)));
    }
  }
  return totals;
}

// An import has containers, but no samples of their machines.
void SumContainers(Fleet& fleet, const Selection& selection, Frame& frame) {
  using enum Metric;
  Amounts& sums = frame.nodes.use;
  std::set<std::string> nodes;
  for (const Row& row : frame.rows) {
    nodes.insert(row.container.node);
    if (!row.running() || !row.container.identity.parent_id.empty()) continue;
    sums.Set(kContainersCpu, SumOfKnown(sums.Get(kContainersCpu), row.use.Get(kCpu)));
    sums.Set(kContainersMemory, SumOfKnown(sums.Get(kContainersMemory), row.use.Get(kMemory)));
  }
  frame.nodes.sampled = nodes.size();
  const LedgerLine total = QueryLedger(fleet, {frame.at_ms, frame.at_ms}, selection, "").total;
  if (!total.known) return;
  sums.Set(kAllocatedVcores, total.allocated.vcores);
  sums.Set(kAllocatedMemory, total.allocated.memory_bytes);
}

// Each container of a pod shows the pod's traffic.
void SharePodTraffic(std::vector<Row>& rows) {
  std::map<std::string, Amounts> carried;
  for (const Row& row : rows) {
    if (row.running() && row.use.Get(Metric::kNetRx))
      carried.emplace(row.container.PodKey(), row.use);
  }
  carried.erase("");
  for (Row& row : rows) {
    const auto pod = carried.find(row.container.PodKey());
    if (pod == carried.end() || !row.running() || row.use.Get(Metric::kNetRx)) continue;
    for (const Metric metric : kTrafficMetrics) row.use.Set(metric, pod->second.Get(metric));
  }
}

// Events tell of kills and endings before the frame's window, without reading everybody's samples.
void AddRecentTrouble(Fleet& fleet, const Window& recent, const Selection& selection,
                      std::vector<Row>& rows) {
  const std::vector<RecordedEvent> events =
      QueryEvents(fleet, recent, selection, {"oom_kill", "exit"});
  std::map<std::string, size_t> place_of;
  for (const Row& row : rows)
    place_of.emplace(row.container.identity.container_id, place_of.size());
  std::set<std::string> dead;
  for (const RecordedEvent& event : events) {
    if (event.kind != "exit" || !event.container || !event.container->ending.is_abnormal())
      continue;
    const std::string& id = event.container->identity.container_id;
    if (!place_of.emplace(id, rows.size()).second) continue;
    rows.push_back({.container = *event.container});
    dead.insert(id);
  }
  if (!dead.empty()) {
    // An exit is noticed after the last sample.
    const Window last_seen{recent.from_ms - kMinuteMs, recent.to_ms};
    const Selection the_dead{
        .accepts = [&](const Container& run) { return dead.contains(run.identity.container_id); }};
    for (const ContainerStatus& each : QueryStatus(fleet, last_seen, the_dead).containers) {
      Row& row = rows[place_of.at(each.container.identity.container_id)];
      row.limits = each.limits;
      for (const Metric metric : {Metric::kMemory, Metric::kMemoryUsedRatio}) {
        row.use.Set(metric, each.usage.last.Get(metric));
      }
    }
  }
  std::map<size_t, double> kills_by_place;
  for (const RecordedEvent& event : events) {
    if (!event.container || event.kind != "oom_kill") continue;
    const auto place = place_of.find(event.container->identity.container_id);
    const Json kills = EventJson(event).at("detail").value("kills", Json());
    if (place == place_of.end() || !kills.is_number()) continue;
    kills_by_place[place->second] += kills.get<double>();
  }
  for (const auto& [place, kills] : kills_by_place) {
    Amounts& use = rows[place].use;
    use.Set(Metric::kOomKills, std::max(kills, use.Get(Metric::kOomKills).value_or(0)));
  }
}

}  // namespace

Edge FindEdge(Fleet& fleet, int64_t now_ms) {
  // One node that stops must not freeze a live view for the minute that other commands wait.
  const int64_t live_ms = FindPresentMs(fleet, now_ms, kTickDelayMs);
  return {live_ms, fleet.newest_ms(), LatestSamplesWindow(fleet, live_ms).length_ms() / 2,
          fleet.All([](const FileReader& file) { return file.is_imported(); })};
}

Frame ReadFrame(Fleet& fleet, const Selection& selection, int64_t at_ms, int64_t average_ms) {
  const Window window =
      average_ms > 0 ? Window{at_ms - average_ms, at_ms} : LatestSamplesWindow(fleet, at_ms);
  Status status = QueryStatus(fleet, window, selection);
  AddTimeLeft(fleet, status);
  const Window& used = status.plan.window;
  Frame frame{.at_ms = at_ms, .from_rollups = !IsIntact(fleet, {Tier::kRaw, window}, false)};
  if (average_ms > 0 || frame.from_rollups) frame.averaged = used;
  const bool averaged = frame.averaged.has_value();
  frame.nodes = SumNodes(QueryNodes(fleet, window, selection), averaged);
  frame.in_gap =
      status.containers.empty() && frame.nodes.sampled == 0 &&
      std::ranges::all_of(status.node_coverage, [](const auto& entry) { return entry.second < 1; });
  for (ContainerStatus& each : status.containers) {
    Amounts use = FiguresOf(each.usage, Subject::kContainer, averaged);
    use.Set(Metric::kOomKills, each.usage.summary.Total(Metric::kOomKills));
    frame.rows.push_back(
        {std::move(each.container), each.state, each.limits, use, each.memory_time_left_ms});
  }
  if (frame.in_gap) return frame;
  SharePodTraffic(frame.rows);
  if (frame.nodes.sampled == 0) SumContainers(fleet, selection, frame);
  const Window recent{std::min(used.from_ms, at_ms - kRecentMs), used.to_ms};
  AddRecentTrouble(fleet, recent, selection, frame.rows);
  HidePauses(frame.rows);
  return frame;
}

}  // namespace headroom::top
