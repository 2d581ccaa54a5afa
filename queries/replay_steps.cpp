#include "queries/replay_steps.h"

#include <algorithm>

#include "queries/read/usage.h"

namespace headroom {
namespace {

using MaybeMs = std::optional<int64_t>;

// The least or the greatest of what the files answer.
template <typename Order>
MaybeMs BestOfFiles(Fleet& fleet, Order is_better, const std::function<MaybeMs(FileReader&)>& ask) {
  MaybeMs best;
  fleet.ReadEach([&](size_t /*file*/, FileReader& reader) {
    const MaybeMs answer = ask(reader);
    if (answer && (!best || is_better(*answer, *best))) best = answer;
  });
  return best;
}

int64_t LongestIntervalNearMs(Fleet& fleet, int64_t at_ms) {
  return BestOfFiles(fleet, std::greater(),
                     [&](FileReader& reader) { return reader.LongestIntervalNearMs(at_ms); })
      .value_or(0);
}

// The whole buckets that answer for the time, if its raw samples have expired.
std::optional<Window> BucketsAround(Fleet& fleet, int64_t at_ms) {
  const Window window = LatestSamplesWindow(fleet, at_ms);
  if (IsIntact(fleet, {Tier::kRaw, window}, false)) return std::nullopt;
  return PlanUsage(fleet, window, Subject::kNode).window;
}

MaybeMs FirstAfterMs(Fleet& fleet, Tier tier, int64_t at_ms) {
  return BestOfFiles(fleet, std::less(),
                     [&](FileReader& reader) { return reader.FirstAfterMs(tier, at_ms); });
}

MaybeMs LastUpToMs(Fleet& fleet, Tier tier, int64_t at_ms) {
  return BestOfFiles(fleet, std::greater(),
                     [&](FileReader& reader) { return reader.LastUpToMs(tier, at_ms); });
}

// From the latest of the nodes' first ticks in the window to the earliest of their last ticks.
Window SharedByNodes(Fleet& fleet, const Window& window) {
  Window shared{window.from_ms + 1, window.to_ms};
  fleet.ReadEach([&](size_t /*file*/, FileReader& reader) {
    for (const Window& times : reader.TickTimesOfNodes(window))
      shared = Intersection(shared, times);
  });
  return shared;
}

// The first tick, unless an hour or a day ends before it: one whose ticks have expired.
std::optional<int64_t> FirstMomentAfterMs(Fleet& fleet, int64_t at_ms) {
  const std::optional<int64_t> tick_ms = FirstAfterMs(fleet, Tier::kRaw, at_ms);
  const int64_t bucket_ms = std::min(FirstAfterMs(fleet, Tier::kHour, at_ms).value_or(INT64_MAX),
                                     FirstAfterMs(fleet, Tier::kDay, at_ms).value_or(INT64_MAX));
  if (bucket_ms >= tick_ms.value_or(INT64_MAX)) return tick_ms;
  const std::optional<Window> buckets = BucketsAround(fleet, bucket_ms);
  return buckets ? std::min(buckets->to_ms, tick_ms.value_or(INT64_MAX)) : tick_ms;
}

std::optional<int64_t> LastMomentUpToMs(Fleet& fleet, int64_t at_ms) {
  const std::optional<int64_t> tick_ms = LastUpToMs(fleet, Tier::kRaw, at_ms);
  for (const Tier tier : {Tier::kHour, Tier::kDay}) {
    const MaybeMs bucket_ms = LastUpToMs(fleet, tier, at_ms);
    if (bucket_ms > tick_ms && bucket_ms && BucketsAround(fleet, *bucket_ms)) return bucket_ms;
  }
  return tick_ms;
}

}  // namespace

Window LatestSamplesWindow(Fleet& fleet, int64_t at_ms) {
  // Twice the interval, since a tick may be late.
  const int64_t length_ms = 2 * LongestIntervalNearMs(fleet, at_ms);
  if (length_ms > 0) return {at_ms - length_ms, at_ms};
  // With no tick near, this is either a gap or a time of which only rollups are left.
  const Window hour{FloorTo(at_ms - 1, kHourMs), at_ms};
  return IsIntact(fleet, {Tier::kRaw, hour}, false) ? Window{at_ms - 1, at_ms} : hour;
}

std::optional<int64_t> NextMomentMs(Fleet& fleet, int64_t at_ms) {
  if (const std::optional<Window> buckets = BucketsAround(fleet, at_ms)) at_ms = buckets->to_ms;
  const std::optional<int64_t> first_ms = FirstMomentAfterMs(fleet, at_ms);
  if (!first_ms) return std::nullopt;
  const int64_t interval_ms = LongestIntervalNearMs(fleet, *first_ms);
  return SharedByNodes(fleet, {*first_ms - 1, *first_ms + interval_ms - 1}).from_ms;
}

std::optional<int64_t> PreviousMomentMs(Fleet& fleet, int64_t at_ms) {
  if (const std::optional<Window> buckets = BucketsAround(fleet, at_ms)) {
    return LastMomentUpToMs(fleet, buckets->from_ms);
  }
  const std::optional<int64_t> latest_ms = LastUpToMs(fleet, Tier::kRaw, at_ms);
  if (!latest_ms || !LatestSamplesWindow(fleet, at_ms).Holds(*latest_ms)) {
    return LastMomentUpToMs(fleet, at_ms);
  }
  const Window shown{*latest_ms - LongestIntervalNearMs(fleet, *latest_ms), *latest_ms};
  return LastMomentUpToMs(fleet, SharedByNodes(fleet, shown).to_ms - 1);
}

int64_t OldestMomentMs(Fleet& fleet) {
  return FirstMomentAfterMs(fleet, INT64_MIN).value_or(fleet.newest_ms());
}

}  // namespace headroom
