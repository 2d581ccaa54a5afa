#include "recorder/ingest/prometheus/edge_hours.h"

#include <algorithm>
#include <utility>

namespace headroom {
namespace {

// Jitter changes the number of an hour's samples by less than this.
constexpr double kLeastShareOfSamples = 0.85;

}  // namespace

ScrapeTarget ScrapeTarget::Of(const SeriesOrigin& origin) {
  const bool is_pod = origin.target_label.find("pod") != std::string::npos;
  return {is_pod ? "pod" : origin.target_label, origin.target};
}

EdgeHours::EdgeHours(const Window& window, const std::filesystem::path& scratch_folder)
    : inner_{CeilTo(window.from_ms + 1, kHourMs)}, counts_(scratch_folder) {
  // The newest minutes are never reduced, since their samples may still be arriving.
  inner_.to_ms = std::max(inner_.from_ms, FloorTo(window.to_ms - (2 * kLookbackMs), kHourMs));
}

void EdgeHours::Mark(const ScrapeTarget& target, int64_t end_ms) {
  if (inner_.Holds(end_ms) && !target.name.empty()) targets_by_hour_[end_ms].insert(target);
}

void EdgeHours::AddChanges(const ScrapeTarget& target, PrometheusPoints points) {
  for (const PrometheusPoint& point : points) Mark(target, point.unix_ms);
}

void EdgeHours::AddCounts(const ScrapeTarget& target, size_t series, PrometheusPoints points) {
  const auto [number, is_new] =
      series_numbers_.try_emplace(series, static_cast<uint32_t>(targets_of_series_.size()));
  if (is_new) targets_of_series_.push_back(target);
  StagedRow row{.series = number->second};
  for (const PrometheusPoint& point : points) {
    row.unix_ms = point.unix_ms;
    row.Set(Slot::kSamples, point.value);
    counts_.Add(row);
  }
}

void EdgeHours::FindGaps() {
  std::vector<PrometheusPoint> previous(targets_of_series_.size());
  counts_.ForEach([&](const StagedRow& row) {
    const ScrapeTarget& target = targets_of_series_[row.series];
    const double count = row.Get(Slot::kSamples).value_or(0);
    const auto [before_ms, count_before] =
        std::exchange(previous[row.series], PrometheusPoint{row.unix_ms, count});
    const bool follows = before_ms == row.unix_ms - kHourMs;
    if (!follows || count < kLeastShareOfSamples * count_before) Mark(target, row.unix_ms);
    if (!follows || count_before < kLeastShareOfSamples * count) Mark(target, before_ms);
  });
  for (size_t series = 0; series < previous.size(); ++series) {
    Mark(targets_of_series_[series], previous[series].unix_ms);
  }
  series_numbers_ = {};
  targets_of_series_ = {};
}

bool EdgeHours::Has(const ScrapeTarget& target, int64_t unix_ms) const {
  if (!inner_.Holds(unix_ms)) return true;
  const auto hour = targets_by_hour_.find(CeilTo(unix_ms, kHourMs));
  return hour != targets_by_hour_.end() && hour->second.contains(target);
}

}  // namespace headroom
