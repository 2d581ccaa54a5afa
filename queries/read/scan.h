#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <tuple>
#include <vector>

#include "queries/read/catalogue.h"

namespace headroom {

// A raw sample, with its derived metrics, or a rollup row. It is valid only during its visit.
struct ScanRow : StoredRow {
  size_t index = 0;  // Of its run or node, among those that are scanned.
  const FileSlice* slice = nullptr;

  [[nodiscard]] const Limits& limits() const { return VersionNumbered(slice->limits, version); }
  [[nodiscard]] const Capacity& capacity() const {
    return VersionNumbered(slice->node->capacities, version);
  }
  // The sample's interval, or the bucket.
  [[nodiscard]] Window span() const {
    return {end_ms - (sample != nullptr ? sample->interval_ms : SpanMs(tier)), end_ms};
  }
  [[nodiscard]] int64_t samples() const { return sample != nullptr ? 1 : rollup->samples; }
  [[nodiscard]] int64_t covered_ms() const {
    return sample != nullptr ? sample->interval_ms : rollup->covered_ms;
  }
  [[nodiscard]] Aggregate Of(Metric metric) const {
    return sample != nullptr ? AggregateOf(*sample, metric) : rollup->part(metric);
  }
  void AddTo(Summary& summary) const {
    sample != nullptr ? summary.Add(*sample, version) : summary.Merge(*rollup);
  }
};

struct Fold {
  Projection projection;
  std::function<void(const ScanRow&)> add;
  // Called after each file's rows, while it is still open.
  std::function<void(size_t file, FileReader&)> finish_file;
};

// Gives the fold each sample of the plan exactly once, by itself or within a rollup row. It goes
// file by file, and within a file each run's or node's rows come in order of time.
void Scan(Fleet& fleet, Subject subject, const Plan& plan, std::span<const Series* const> series,
          const Fold& fold);

// Fills in the metrics of a stored row that follow from the others and from its limits.
void DeriveMetrics(Subject subject, const ScanRow& row);

template <typename Range>
std::vector<const Series*> SeriesOf(const Range& runs_or_nodes) {
  std::vector<const Series*> series;
  series.reserve(runs_or_nodes.size());
  for (const Series& each : runs_or_nodes) series.push_back(&each);
  return series;
}

// Gives each event of the window once: those of the runs, with the run's index, and all those of
// the nodes. It is fed file by file, so that it can share a file's opening with a scan.
class EventScan {
 public:
  using Visitor = std::function<void(StoredEvent&, std::optional<size_t> run)>;

  // No kinds means all.
  EventScan(const Window& window, const std::deque<Run>& runs, std::vector<std::string> kinds);

  [[nodiscard]] bool HasRunsIn(size_t file) const { return slices_.contains(file); }
  void ReadFile(size_t file, FileReader& reader, const Visitor& visit);

 private:
  Window window_;
  const std::deque<Run>& runs_;
  std::vector<std::string> kinds_;
  // By file and row, with the run's index.
  std::map<size_t, std::map<int64_t, std::pair<size_t, const FileSlice*>>> slices_;
  std::map<std::tuple<int64_t, std::string, std::string_view>, size_t> file_that_told_;
};

}  // namespace headroom
