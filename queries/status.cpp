#include "queries/status.h"

#include <algorithm>
#include <tuple>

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

// A run's figures take about 5 KiB while they are gathered.
constexpr size_t kRunsPerBatch = 4000;

// Killed, then running, then nearest to a limit; those without limits by their use.
using Severity = std::tuple<bool, bool, double, double, double>;
Severity SeverityOf(const Run& run, const Summary& summary, int64_t at_ms) {
  const RunState state = run.StateAt(at_ms);
  const double strain = std::max({summary.Max(Metric::kMemoryUsedRatio).value_or(0),
                                  summary.Mean(Metric::kCpuUsedRatio).value_or(0),
                                  summary.Mean(Metric::kCpuThrottledRatio).value_or(0)});
  return {summary.Total(Metric::kOomKills) > 0 ||
              (state == RunState::kExited && run.container.ending.oom_killed),
          state == RunState::kRunning, strain, summary.Mean(Metric::kCpu).value_or(0),
          summary.Mean(Metric::kMemory).value_or(0)};
}

// The runs that are listed, by index, with the worst first.
class Ranking {
 public:
  explicit Ranking(const Window& window) : window_(window) {}

  void Add(size_t index, const Run& run, const Summary& summary) {
    const Container& container = run.container;
    const bool died_unsampled = run.slices.front().is_unsampled && container.ending.is_abnormal() &&
                                window_.Holds(container.ended_ms.value_or(INT64_MAX));
    if (summary.samples == 0 && !died_unsampled) return;
    ranked_.emplace_back(SeverityOf(run, summary, window_.to_ms), index);
  }

  // Ties go by node, and then by start, so that the order of the files does not show.
  std::vector<size_t> Finish(const std::deque<Run>& runs) {
    const auto tie_of = [&](size_t index) {
      const Container& container = runs[index].container;
      return std::tuple(std::string_view(container.node), container.identity.started_ms, index);
    };
    std::ranges::sort(ranked_, [&](const auto& a, const auto& b) {
      return a.first != b.first ? a.first > b.first : tie_of(a.second) < tie_of(b.second);
    });
    std::vector<size_t> order;
    order.reserve(ranked_.size());
    for (const auto& [severity, index] : ranked_) order.push_back(index);
    return order;
  }

 private:
  Window window_;
  std::vector<std::pair<Severity, size_t>> ranked_;
};

ContainerStatus StatusOf(const Run& run, Usage usage, const Window& window) {
  const Window life = run.container.LifeUpTo(window.to_ms);
  const double coverage = SampledShare(usage, Intersection(life, window));
  const FileSlice& slice = usage.last_slice != nullptr ? *usage.last_slice : run.slices.front();
  const Limits& limits = VersionNumbered(slice.limits, usage.last_version);
  usage.last_slice = nullptr;  // The status may outlive the catalogue.
  return {run.container, run.StateAt(window.to_ms), coverage, limits, std::move(usage)};
}

void HoldStatus(Fleet& fleet, const std::deque<Run>& runs, Status& status) {
  std::vector<Usage> usages = MeasureUsage(fleet, Subject::kContainer, status.plan, SeriesOf(runs));
  Ranking ranking(status.plan.window);
  for (size_t index = 0; index < runs.size(); ++index) {
    ranking.Add(index, runs[index], usages[index].summary);
  }
  const std::vector<size_t> order = ranking.Finish(runs);
  status.count = order.size();
  status.containers.reserve(order.size());
  for (const size_t index : order) {
    status.containers.push_back(
        StatusOf(runs[index], std::move(usages[index]), status.plan.window));
  }
}

// Reads the window twice, a batch of runs at a time: now to rank them, and later in that order.
void StreamStatus(Fleet& fleet, const std::shared_ptr<const std::deque<Run>>& runs,
                  Status& status) {
  const std::vector<const Series*> series = SeriesOf(*runs);
  Ranking ranking(status.plan.window);
  for (size_t first = 0; first < series.size(); first += kRunsPerBatch) {
    std::vector<Summary> summaries(std::min(kRunsPerBatch, series.size() - first));
    Scan(fleet, Subject::kContainer, status.plan,
         std::span(series).subspan(first, summaries.size()),
         {.add = [&](const ScanRow& row) { row.AddTo(summaries[row.index]); }});
    for (size_t index = 0; index < summaries.size(); ++index) {
      ranking.Add(first + index, (*runs)[first + index], summaries[index]);
    }
  }
  std::vector<size_t> order = ranking.Finish(*runs);
  status.count = order.size();
  status.stream = [&fleet, runs, order = std::move(order), plan = status.plan](const auto& visit) {
    for (size_t first = 0; first < order.size(); first += kRunsPerBatch) {
      std::vector<const Series*> batch(std::min(kRunsPerBatch, order.size() - first));
      for (size_t index = 0; index < batch.size(); ++index)
        batch[index] = &(*runs)[order[first + index]];
      std::vector<Usage> usages = MeasureUsage(fleet, Subject::kContainer, plan, batch);
      if (!fleet.is_answer_valid()) {
        throw Error("a file changed while the answer was written, so it is cut short: ask again");
      }
      for (size_t index = 0; index < batch.size(); ++index) {
        visit(StatusOf((*runs)[order[first + index]], std::move(usages[index]), plan.window));
      }
    }
  };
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

void Status::ForEach(const Visitor& visit) const {
  for (const ContainerStatus& each : containers) visit(each);
  if (stream) stream(visit);
}

Status QueryStatus(Fleet& fleet, const Window& window, const Selection& selection,
                   size_t most_held) {
  Status status{.plan = PlanUsage(fleet, window, Subject::kContainer)};
  for (const Node& node : CatalogueNodes(fleet, status.plan)) {
    status.node_coverage[node.name] = ShareOfWindow(status.plan.window, node.sampled);
  }
  const auto runs =
      std::make_shared<const std::deque<Run>>(CatalogueRuns(fleet, status.plan, selection));
  if (runs->size() > most_held) {
    StreamStatus(fleet, runs, status);
  } else {
    HoldStatus(fleet, *runs, status);
  }
  if (status.count == 0) fleet.notes.push_back(ExplainAbsence(fleet, selection));
  return status;
}

Nodes QueryNodes(Fleet& fleet, const Window& window, const Selection& selection) {
  Nodes result{.plan = PlanUsage(fleet, window, Subject::kNode)};
  const int64_t at_ms = result.plan.window.to_ms;
  std::deque<Node> nodes = CatalogueNodes(fleet, result.plan);
  std::vector<std::string> known;
  known.reserve(nodes.size());
  for (const Node& node : nodes) known.push_back(node.name);
  RequireKnownNodes(selection.names, known);
  Selection wanted = selection;
  for (const std::string& name : selection.names) wanted.filters.emplace_back("node", name);
  std::erase_if(nodes, [&](const Node& node) {
    return !wanted.AdmitsNode(node.name, node.CapacityAt(at_ms).partition);
  });
  std::vector<Usage> usages = MeasureUsage(fleet, Subject::kNode, result.plan, SeriesOf(nodes));
  for (size_t index = 0; index < nodes.size(); ++index) {
    Usage& usage = usages[index];
    const FileSlice* last = std::exchange(usage.last_slice, nullptr);
    result.nodes.push_back({nodes[index].name,
                            last != nullptr
                                ? VersionNumbered(last->node->capacities, usage.last_version)
                                : nodes[index].CapacityAt(at_ms),
                            SampledShare(usage, result.plan.window), std::move(usage)});
  }
  return result;
}

}  // namespace headroom
