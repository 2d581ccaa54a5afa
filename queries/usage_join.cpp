#include "queries/usage_join.h"

#include <algorithm>
#include <utility>

namespace headroom {
namespace {

bool AddApart(Usage& known, Usage other) {
  const bool newer = other.seen.to_ms > known.seen.to_ms;
  if (newer) std::swap(known, other);
  known.summary.Merge(other.summary);
  known.seen_earlier.push_back(other.seen);
  std::ranges::copy(other.seen_earlier, std::back_inserter(known.seen_earlier));
  known.has_exact = known.has_exact && other.has_exact;
  for (size_t index = 0; index < known.exact.size(); ++index) {
    std::ranges::copy(other.exact[index], std::back_inserter(known.exact[index]));
    std::ranges::sort(known.exact[index]);
  }
  return newer;
}

// Where an edge's raw samples have expired, it gives up the bucket that another file has a part of.
std::optional<Usage> MeasurePart(const UsageSource& source, const Window& part) {
  const Window& whole = source.plan.window;
  for (const Tier tier : {Tier::kRaw, Tier::kHour, Tier::kDay}) {
    const Window inner{
        part.from_ms == whole.from_ms ? whole.from_ms : CeilTo(part.from_ms, SpanMs(tier)),
        part.to_ms == whole.to_ms ? whole.to_ms : FloorTo(part.to_ms, SpanMs(tier))};
    if (inner.length_ms() <= 0) break;
    const Plan plan = PlanWindow(source.fleet, inner, {.histograms = true});
    if (plan.window != inner) continue;
    std::map<int64_t, Usage> found = MeasureUsage(source.recording, source.subject, plan,
                                                  std::vector{source.row}, Percentiles::kWanted);
    if (found.empty()) break;
    return std::move(found.begin()->second);
  }
  return std::nullopt;
}

}  // namespace

bool JoinUsage(Usage& known, Usage other, const UsageSource& of_other) {
  Spans taken = known.seen_earlier;
  taken.push_back(known.seen);
  std::ranges::sort(taken, {}, &Window::from_ms);
  if (OverlapMs(taken, other.seen) == 0) return AddApart(known, std::move(other));
  // A later copy of the file has it all.
  if (Without(taken, {other.seen}).empty() && other.summary.covered_ms > known.summary.covered_ms) {
    known = std::move(other);
    return true;
  }
  bool newer = false;
  for (const Window& part : Without({of_other.plan.window}, taken)) {
    if (OverlapMs(part, other.seen) == 0) continue;
    if (std::optional<Usage> rest = MeasurePart(of_other, part)) {
      newer = AddApart(known, std::move(*rest)) || newer;
    }
  }
  return newer;
}

}  // namespace headroom
