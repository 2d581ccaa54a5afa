#include "queries/moments.h"

#include <algorithm>

#include "queries/usage.h"
#include "schema/db/file_state.h"

namespace headroom {
namespace {

template <typename... Values>
std::vector<int64_t> AnswersOfFiles(Fleet& fleet, std::string_view sql, const Values&... values) {
  std::vector<int64_t> answers;
  for (Recording& recording : fleet.recordings) {
    if (const std::optional<int64_t> answer = recording.db.Int(sql, values...)) {
      answers.push_back(*answer);
    }
  }
  return answers;
}

template <typename... Values>
std::optional<int64_t> LeastOfFiles(Fleet& fleet, std::string_view sql, const Values&... values) {
  const std::vector<int64_t> answers = AnswersOfFiles(fleet, sql, values...);
  return answers.empty() ? std::nullopt : std::optional(std::ranges::min(answers));
}

template <typename... Values>
std::optional<int64_t> MostOfFiles(Fleet& fleet, std::string_view sql, const Values&... values) {
  const std::vector<int64_t> answers = AnswersOfFiles(fleet, sql, values...);
  return answers.empty() ? std::nullopt : std::optional(std::ranges::max(answers));
}

// Nodes, and `run` beside a recorder, may each have their own. Zero long after any tick.
int64_t LongestIntervalNearMs(Fleet& fleet, int64_t at_ms) {
  return MostOfFiles(fleet,
                     "SELECT max(interval_ms) FROM _tick WHERE unix_ms <= ?1 AND unix_ms > ?1 -"
                     " max(?2, 2 * (SELECT interval_ms FROM _tick WHERE unix_ms <= ?1"
                     " ORDER BY unix_ms DESC LIMIT 1))",
                     at_ms, 5 * kMinuteMs)
      .value_or(0);
}

// The whole buckets that answer for the time, if its raw samples have expired.
std::optional<Window> BucketsAround(Fleet& fleet, int64_t at_ms) {
  const Window window = LatestSamplesWindow(fleet, at_ms);
  if (IsIntact(fleet, {Tier::kRaw, window}, false)) return std::nullopt;
  return PlanUsage(fleet, window, Subject::kNode).window;
}

std::optional<int64_t> FirstTickAfterMs(Fleet& fleet, int64_t at_ms) {
  return LeastOfFiles(fleet, "SELECT min(unix_ms) FROM _tick WHERE unix_ms > ?", at_ms);
}

std::optional<int64_t> LastTickUpToMs(Fleet& fleet, int64_t at_ms) {
  return MostOfFiles(fleet, "SELECT max(unix_ms) FROM _tick WHERE unix_ms <= ?", at_ms);
}

// The first tick, unless an hour or a day ends before it: one whose ticks have expired.
std::optional<int64_t> FirstMomentAfterMs(Fleet& fleet, int64_t at_ms) {
  const std::optional<int64_t> tick_ms = FirstTickAfterMs(fleet, at_ms);
  const std::optional<int64_t> bucket_ms = LeastOfFiles(
      fleet, "SELECT min(unix_ms) FROM _bucket WHERE span_ms IN (?, ?) AND unix_ms > ?", kHourMs,
      kDayMs, at_ms);
  if (!bucket_ms || *bucket_ms >= tick_ms.value_or(INT64_MAX)) return tick_ms;
  const std::optional<Window> buckets = BucketsAround(fleet, *bucket_ms);
  return buckets ? std::min(buckets->to_ms, tick_ms.value_or(INT64_MAX)) : tick_ms;
}

std::optional<int64_t> LastMomentUpToMs(Fleet& fleet, int64_t at_ms) {
  const std::optional<int64_t> tick_ms = LastTickUpToMs(fleet, at_ms);
  for (const int64_t span_ms : {kHourMs, kDayMs}) {
    const std::optional<int64_t> bucket_ms =
        MostOfFiles(fleet, "SELECT max(unix_ms) FROM _bucket WHERE span_ms = ? AND unix_ms <= ?",
                    span_ms, at_ms);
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
  return MostOfFiles(fleet,
                     "SELECT max(ms) FROM (SELECT min(unix_ms) AS ms FROM _tick"
                     " WHERE unix_ms >= ? AND unix_ms < ? GROUP BY node)",
                     *first_ms, *first_ms + LongestIntervalNearMs(fleet, *first_ms))
      .value_or(*first_ms);
}

std::optional<int64_t> PreviousMomentMs(Fleet& fleet, int64_t at_ms) {
  if (const std::optional<Window> buckets = BucketsAround(fleet, at_ms)) {
    return LastMomentUpToMs(fleet, buckets->from_ms);
  }
  const std::optional<int64_t> latest_ms = LastTickUpToMs(fleet, at_ms);
  if (!latest_ms || !LatestSamplesWindow(fleet, at_ms).Holds(*latest_ms)) {
    return LastMomentUpToMs(fleet, at_ms);
  }
  const std::optional<int64_t> earliest_shown_ms =
      LeastOfFiles(fleet,
                   "SELECT min(ms) FROM (SELECT max(unix_ms) AS ms FROM _tick"
                   " WHERE unix_ms > ? AND unix_ms <= ? GROUP BY node)",
                   *latest_ms - LongestIntervalNearMs(fleet, *latest_ms), *latest_ms);
  return LastMomentUpToMs(fleet, earliest_shown_ms.value_or(*latest_ms) - 1);
}

int64_t OldestMomentMs(Fleet& fleet) {
  return FirstMomentAfterMs(fleet, INT64_MIN).value_or(fleet.recordings.front().newest_ms);
}

bool IsAllImported(Fleet& fleet) {
  return std::ranges::all_of(fleet.recordings,
                             [](Recording& recording) { return IsImported(recording.db); });
}

}  // namespace headroom
