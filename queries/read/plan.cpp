#include "queries/read/plan.h"

#include <algorithm>
#include <span>

namespace headroom {
namespace {

std::vector<Tier> TiersFor(bool with_histograms) {
  std::vector<Tier> tiers{Tier::kRaw, Tier::kFiveMinutes, Tier::kHour, Tier::kDay};
  if (with_histograms) std::erase(tiers, Tier::kFiveMinutes);
  return tiers;
}

// `tiers` is in order from the finest, and the window's edges are on the finest's grid.
void Decompose(const Window& window, std::span<const Tier> tiers, std::vector<Segment>& segments) {
  if (window.length_ms() <= 0) return;
  const Tier tier = tiers.back();
  const Window whole{CeilTo(window.from_ms, SpanMs(tier)), FloorTo(window.to_ms, SpanMs(tier))};
  const std::span<const Tier> finer = tiers.first(tiers.size() - 1);
  if (whole.length_ms() <= 0) {
    Decompose(window, finer, segments);
    return;
  }
  Decompose({window.from_ms, whole.from_ms}, finer, segments);
  segments.push_back({tier, whole});
  Decompose({whole.to_ms, window.to_ms}, finer, segments);
}

// A file that is closed and opened again may have gained samples in between.
bool HasNothingAfter(Fleet& fleet, int64_t unix_ms) {
  bool has_nothing = true;
  fleet.ReadEach([&](size_t file, FileReader& reader) {
    has_nothing = has_nothing && reader.raw_times().to_ms <= unix_ms &&
                  (fleet.stays_open(file) || reader.is_imported());
    for (const auto& [row, node] : reader.Nodes()) {
      has_nothing = has_nothing && !Overlaps(node.sampled, {unix_ms, kAllTime.to_ms});
    }
  });
  return has_nothing;
}

int64_t SamplingIntervalMs(Fleet& fleet, int64_t at_ms) {
  int64_t interval_ms = 0;
  fleet.ReadEach([&](size_t /*file*/, FileReader& reader) {
    interval_ms = std::max(interval_ms, reader.IntervalAtMs(at_ms));
  });
  return interval_ms;
}

}  // namespace

std::vector<Segment> SegmentsOf(const Window& window, Tier coarsest, bool with_histograms) {
  const std::vector<Tier> tiers = TiersFor(with_histograms);
  std::vector<Segment> segments;
  Decompose(window, {tiers.begin(), std::ranges::upper_bound(tiers, coarsest)}, segments);
  return segments;
}

bool IsIntact(Fleet& fleet, const Segment& segment, bool with_histograms) {
  return fleet.All([&](FileReader& reader) { return reader.IsIntact(segment, with_histograms); });
}

Plan PlanWithoutSamples(const Fleet& fleet, const Window& window) {
  return {.window = window, .omissions = fleet.omissions};
}

Plan PlanWindow(Fleet& fleet, const Window& window, const PlanNeeds& needs) {
  const std::vector<Tier> tiers = TiersFor(needs.histograms);
  const auto intact = [&](const Segment& segment) {
    return IsIntact(fleet, segment, needs.histograms);
  };
  const int64_t newest_ms = fleet.newest_ms();
  const bool open_end =
      needs.open_end && window.length_ms() >= kHourMs && HasNothingAfter(fleet, window.to_ms);
  // The finest edges for which every segment is still there. Whole days always are.
  for (const Tier start_tier : tiers) {
    for (const Tier end_tier : tiers) {
      const Window widened{FloorTo(window.from_ms, SpanMs(start_tier)),
                           CeilTo(window.to_ms, SpanMs(end_tier))};
      const auto beyond =
          std::ranges::upper_bound(tiers, std::max({needs.coarsest, start_tier, end_tier}));
      Plan plan = PlanWithoutSamples(
          fleet, {widened.from_ms, std::clamp(newest_ms, window.to_ms, widened.to_ms)});
      Decompose({widened.from_ms, open_end ? CeilTo(widened.to_ms, kDayMs) : widened.to_ms},
                {tiers.begin(), beyond}, plan.segments);
      if (!std::ranges::all_of(plan.segments, intact)) continue;
      const Tier finest = *std::ranges::find_if(tiers, [&](Tier tier) {
        return intact({tier, {widened.from_ms, std::max(widened.to_ms, widened.from_ms + 1)}});
      });
      plan.resolution_ms = std::max(finest == Tier::kRaw ? 0 : SpanMs(finest),
                                    SamplingIntervalMs(fleet, window.to_ms));
      return plan;
    }
  }
  return PlanWithoutSamples(fleet, window);
}

}  // namespace headroom
