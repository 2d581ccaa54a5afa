#include "queries/status.h"

#include <algorithm>
#include <tuple>

#include "queries/coverage.h"
#include "schema/db/spells.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

// The first sample reaches back before the window, and the newest stands until the next is due.
double SampledShare(const Usage& usage, Window lived) {
  const Summary& summary = usage.summary;
  if (summary.samples == 0) return 0;
  lived.from_ms = std::min(lived.from_ms, usage.raw_from_ms);
  if (lived.to_ms - usage.newest_ms < summary.covered_ms / summary.samples) {
    lived.to_ms = std::min(lived.to_ms, usage.newest_ms);
  }
  return lived.length_ms() <= summary.covered_ms + kCoverageToleranceMs
             ? 1
             : static_cast<double>(summary.covered_ms) / static_cast<double>(lived.length_ms());
}

// Killed, then running, then nearest to a limit; those without limits by their use.
auto Trouble(const ContainerStatus& status) {
  const Summary& summary = status.usage.summary;
  const double strain = std::max({summary.Max(Metric::kMemoryUsedRatio).value_or(0),
                                  summary.Mean(Metric::kCpuUsedRatio).value_or(0),
                                  summary.Mean(Metric::kCpuThrottledRatio).value_or(0)});
  return std::tuple(summary.Total(Metric::kOomKills) > 0 ||
                        (!status.running && status.container.ending.oom_killed),
                    status.running, strain, summary.Mean(Metric::kCpu).value_or(0),
                    summary.Mean(Metric::kMemory).value_or(0));
}

void RequireKnownNodes(const std::vector<std::string>& patterns,
                       const std::vector<std::string>& known) {
  for (const std::string& pattern : patterns) {
    if (std::ranges::any_of(known, [&](const auto& node) { return MatchesGlob(pattern, node); }))
      continue;
    RejectUnknown("node", pattern, known, "`headroom node` lists them");
  }
}

}  // namespace

Status QueryStatus(Fleet& fleet, const Window& window, const Selection& selection) {
  const std::vector<Members> selected = Select(fleet, selection);
  Status status{.plan = PlanUsage(fleet, window, Subject::kContainer)};
  const Window& used = status.plan.window;
  status.node_coverage = CoverageByNode(fleet, used);
  std::map<std::string, size_t> place_of;
  for (const Portion& portion : Apportion(fleet, Subject::kContainer, status.plan, selected)) {
    Recording& recording = portion.recording();
    for (auto& [row, usage] : MeasureUsage(portion, Percentiles::kWanted)) {
      Container container = portion.ContainerAt(row);
      const int64_t spell = usage.last_spell;
      const auto [place, is_new] =
          place_of.try_emplace(container.identity.container_id, status.containers.size());
      if (is_new) {
        status.containers.push_back({.usage = std::move(usage)});
      } else if (!status.containers[place->second].usage.Add(std::move(usage))) {
        continue;
      }
      ContainerStatus& entry = status.containers[place->second];
      // Its last sample is its end, which is noticed a tick later unless nothing follows.
      const int64_t ended_ms = container.ended_ms.value_or(INT64_MAX);
      entry.running =
          ended_ms > used.to_ms || (ended_ms == used.to_ms && ended_ms < recording.newest_ms);
      entry.limits = ReadLimits(recording.db, row, spell);
      entry.container = std::move(container);
    }
  }
  std::vector<std::pair<decltype(Trouble({})), ContainerStatus*>> ranked;
  ranked.reserve(status.containers.size());
  for (ContainerStatus& each : status.containers) {
    const Window life = each.container.LifeUpTo(used.to_ms);
    each.coverage = SampledShare(each.usage, {std::max(life.from_ms, used.from_ms), life.to_ms});
    ranked.emplace_back(Trouble(each), &each);
  }
  std::ranges::stable_sort(ranked, [](const auto& a, const auto& b) { return a.first > b.first; });
  std::vector<ContainerStatus> worst_first;
  worst_first.reserve(ranked.size());
  for (const auto& [trouble, each] : ranked) worst_first.push_back(std::move(*each));
  status.containers = std::move(worst_first);
  if (status.containers.empty()) fleet.notes.push_back(ExplainAbsence(fleet, selection));
  return status;
}

Nodes QueryNodes(Fleet& fleet, const Window& window, const Selection& selection) {
  Nodes result{.plan = PlanUsage(fleet, window, Subject::kNode)};
  std::map<std::string, NodeStatus> by_name;
  std::vector<std::string> known;
  for (const Portion& portion : Apportion(fleet, Subject::kNode, result.plan)) {
    Recording& recording = portion.recording();
    std::map<int64_t, Usage> usages = MeasureUsage(portion, Percentiles::kWanted);
    for (Cursor nodes = recording.db.Query("SELECT id, name FROM _node"); nodes.Next();) {
      const int64_t row = nodes.Int(0);
      const auto [entry, is_new] = by_name.try_emplace(known.emplace_back(nodes.Text(1)));
      NodeStatus& status = entry->second;
      const bool sampled = usages.contains(row);
      const int64_t spell = sampled ? usages.at(row).last_spell
                                    : LatestSpell(recording.db, Subject::kNode, row).value_or(0);
      if ((sampled && status.usage.Add(std::move(usages.at(row)))) || is_new) {
        status.capacity = ReadCapacity(recording.db, row, spell);
      }
    }
  }
  RequireKnownNodes(selection.names, known);
  Selection wanted = selection;
  for (const std::string& name : selection.names) wanted.filters.emplace_back("node", name);
  for (auto& [name, status] : by_name) {
    if (!wanted.AdmitsNode(name, status.capacity.partition)) continue;
    status.node = name;
    status.coverage = SampledShare(status.usage, result.plan.window);
    result.nodes.push_back(std::move(status));
  }
  return result;
}

}  // namespace headroom
