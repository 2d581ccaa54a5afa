#include "queries/pod_traffic.h"

#include <algorithm>
#include <map>

namespace headroom {
namespace {

// By pod, the first of its rows, where none of them has the traffic.
template <typename Row, typename HasTraffic>
std::map<std::string, Row*> FindBorrowers(std::vector<Row>& rows, const HasTraffic& has_traffic) {
  std::map<std::string, Row*> borrowers;
  for (Row& row : rows) borrowers.try_emplace(row.container.PodKey(), &row);
  borrowers.erase("");
  for (const Row& row : rows) {
    if (has_traffic(row)) borrowers.erase(row.container.PodKey());
  }
  return borrowers;
}

template <typename Row>
Selection SelectPodsOf(const std::map<std::string, Row*>& borrowers) {
  return {.accepts = [&](const Container& mate) { return borrowers.contains(mate.PodKey()); }};
}

void CopyTraffic(const RunHistory& carrier, const std::vector<Metric>& metrics, RunHistory& run) {
  std::map<int64_t, const HistoryPoint*> carried;
  for (const HistoryPoint& point : carrier.points) carried[point.unix_ms] = &point;
  for (HistoryPoint& point : run.points) {
    const auto source = carried.find(point.unix_ms);
    for (size_t index = 0; source != carried.end() && index < metrics.size(); ++index) {
      const Reading& reading = source->second->readings[index];
      if (IsTraffic(metrics[index]) && reading.mean) point.readings[index] = reading;
    }
  }
}

}  // namespace

void LendPodTraffic(Fleet& fleet, const Window& window, Status& status) {
  const auto has_traffic = [](const ContainerStatus& each) {
    return each.usage.summary.Mean(Metric::kNetRx).has_value();
  };
  const auto borrowers = FindBorrowers(status.containers, has_traffic);
  if (borrowers.empty()) return;
  for (const ContainerStatus& mate :
       QueryStatus(fleet, window, SelectPodsOf(borrowers)).containers) {
    const auto borrower = borrowers.find(mate.container.PodKey());
    if (borrower == borrowers.end() || !has_traffic(mate)) continue;
    Usage& usage = borrower->second->usage;
    for (const Metric metric : kTrafficMetrics) {
      usage.summary.part(metric).Merge(mate.usage.summary.part(metric));
      if (mate.running() || !usage.last.Get(metric))
        usage.last.Set(metric, mate.usage.last.Get(metric));
    }
  }
}

void LendPodTraffic(Fleet& fleet, const Window& window, const HistoryRequest& request,
                    History& history) {
  const auto traffic = std::ranges::find_if(history.metrics, IsTraffic);
  if (traffic == history.metrics.end()) return;
  const auto place = static_cast<size_t>(traffic - history.metrics.begin());
  const auto has_traffic = [&](const RunHistory& run) {
    return std::ranges::any_of(run.points, [&](const HistoryPoint& point) {
      return point.readings[place].mean.has_value();
    });
  };
  const auto borrowers = FindBorrowers(history.runs, has_traffic);
  if (borrowers.empty()) return;
  // A restart is another run of the same name.
  std::map<std::pair<std::string, std::string>, std::vector<RunHistory*>> namesakes;
  for (RunHistory& run : history.runs) {
    namesakes[{run.container.node, run.container.identity.name}].push_back(&run);
  }
  for (const RunHistory& mate :
       QueryHistory(fleet, window, SelectPodsOf(borrowers), request).runs) {
    if (!has_traffic(mate)) continue;
    const Container& borrower = borrowers.at(mate.container.PodKey())->container;
    for (RunHistory* run : namesakes[{borrower.node, borrower.identity.name}]) {
      CopyTraffic(mate, history.metrics, *run);
    }
  }
}

}  // namespace headroom
