#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "recorder/ingest/prometheus/origin.h"
#include "recorder/ingest/prometheus/points.h"
#include "recorder/ingest/row_sorter.h"

namespace headroom {

// A pod, a container outside Kubernetes, or a machine: all that one label's value selects.
struct ScrapeTarget {
  std::string kind;  // The label, but `pod` for all spellings of that.
  std::string name;

  static ScrapeTarget Of(const SeriesOrigin& origin);
  auto operator<=>(const ScrapeTarget&) const = default;
};

// The hours that a summary takes sample by sample, because an hour's figures would hide what
// happened: a start, an end, a restart, a kill, a resize or a gap. So are the first and the last
// hour of the window, for all targets.
//
// For a pod that runs from 09:40 to 13:10 and is resized at 11:30, those are the hours that end at
// 10:00, 12:00 and 14:00. The engine reduces the other two.
class EdgeHours {
 public:
  EdgeHours(const Window& window, const std::filesystem::path& scratch_folder);

  // The whole hours between the first and the last. Its length may be 0.
  [[nodiscard]] const Window& inner() const { return inner_; }

  // Each point is the end of an hour in which something happened.
  void AddChanges(const ScrapeTarget& target, PrometheusPoints points);
  // Each point is the number of a series' samples in an hour. `series` tells the series apart.
  void AddCounts(const ScrapeTarget& target, size_t series, PrometheusPoints points);
  // Call it after the last AddCounts.
  void FindGaps();

  [[nodiscard]] bool Has(const ScrapeTarget& target, int64_t unix_ms) const;
  // Of the inner hours, by their end.
  [[nodiscard]] const auto& targets_by_hour() const { return targets_by_hour_; }

 private:
  void Mark(const ScrapeTarget& target, int64_t end_ms);

  Window inner_;
  RowSorter counts_;
  std::unordered_map<size_t, uint32_t> series_numbers_;
  std::vector<ScrapeTarget> targets_of_series_;
  std::map<int64_t, std::set<ScrapeTarget>> targets_by_hour_;
};

}  // namespace headroom
