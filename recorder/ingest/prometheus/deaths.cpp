#include "recorder/ingest/prometheus/deaths.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "recorder/ingest/options.h"
#include "recorder/ingest/prometheus/origin.h"

namespace headroom {
namespace {

// One exit shows in up to three ways, which may come in different scrapes.
enum class ExitSign : uint8_t {
  kNewLastReason,  // The container waits for its restart.
  kCounted,        // The count of restarts rose, or the time of the last exit changed.
  kTerminated,     // It has just ended, or will not be restarted.
};

EndReason ReasonOfKubelet(std::string_view reason) {
  if (reason == "OOMKilled") return EndReason::kOomKilled;
  if (reason == "Completed") return EndReason::kCompleted;
  if (reason == "Evicted") return EndReason::kEvicted;
  if (reason == "DeadlineExceeded") return EndReason::kTimedOut;
  return reason == "Unknown" || reason == "ContainerStatusUnknown" ? EndReason::kUnknown
                                                                   : EndReason::kFailed;
}

Ending EndingForReason(std::optional<double> stored, std::optional<double> exit_code) {
  const auto reason = static_cast<EndReason>(static_cast<int>(stored.value_or(0)));
  Ending ending{.oom_killed = reason == EndReason::kOomKilled};
  if (reason == EndReason::kCompleted) ending.exit_code = 0;
  if (exit_code && *exit_code < 0x1p32) ending.exit_code = std::llround(*exit_code);
  if (reason != EndReason::kUnknown && reason != ending.reason()) ending.stated_reason = reason;
  return ending;
}

// Each reason is a series of its own, which is there while the reason holds.
void AddReason(FactHistory& history, const Labels& labels, PrometheusPoints points) {
  const auto reason = static_cast<double>(ReasonOfKubelet(FirstLabel(labels, {"reason"})));
  std::vector<PrometheusPoint> held;
  for (const PrometheusPoint& point : points) {
    if (point.value > 0) held.push_back({point.unix_ms, reason});
  }
  history.Add(held, std::min(kLookbackMs, SpacingMs(points) * 3 / 2));
}

// The times of its first point, and of each with another value than the one before.
std::vector<int64_t> ChangesOf(const FactHistory& history) {
  std::vector<int64_t> times_ms;
  std::optional<double> before;
  for (const auto& [unix_ms, value] : history.points()) {
    if (std::exchange(before, value) != value) times_ms.push_back(unix_ms);
  }
  return times_ms;
}

}  // namespace

void DeathReports::Add(PrometheusMetric::Role role, const Labels& labels, PrometheusPoints points) {
  using enum PrometheusMetric::Role;
  if (role == kEndReason) AddReason(reason_, labels, points);
  if (role == kLastEndReason) AddReason(last_reason_, labels, points);
  if (role == kLastExitCode) last_exit_code_.Add(points);
  if (role == kLastEndTime) last_end_s_.Add(points);
  if (role == kRestarts) restarts_.Add(points);
}

Ending DeathReports::LastEndingAt(int64_t unix_ms) const {
  Ending ending = EndingForReason(last_reason_.At(unix_ms), last_exit_code_.At(unix_ms));
  const double end_ms = last_end_s_.At(unix_ms).value_or(0) * kSecondMs;
  if (end_ms > 0 && end_ms < kLatestImportedMs) ending.exited_ms = std::llround(end_ms);
  return ending;
}

int64_t DeathReports::CountRestarts() const {
  double count = 0;
  std::optional<double> before;
  for (const auto& [unix_ms, value] : restarts_.points()) {
    count += std::max(0.0, value - std::exchange(before, value).value_or(value));
  }
  return std::llround(std::min(count, 1e9));
}

std::vector<ReportedDeath> DeathReports::Deaths(int64_t baseline_ms) const {
  // The pods of one cluster may be scraped at different times.
  const int64_t first_ms =
      std::min({restarts_.times().from_ms, last_reason_.times().from_ms, reason_.times().from_ms});
  if (first_ms <= baseline_ms + (2 * kMinuteMs)) baseline_ms = std::max(baseline_ms, first_ms);
  std::vector<std::pair<int64_t, ExitSign>> signs;
  // Newer versions give the time of the last exit, which says more than the other series.
  const int64_t timed_from_ms = last_end_s_.times().from_ms;
  for (const int64_t unix_ms : ChangesOf(last_end_s_))
    signs.emplace_back(unix_ms, ExitSign::kCounted);
  for (const int64_t unix_ms : ChangesOf(restarts_)) {
    const std::optional<double> before = restarts_.At(unix_ms - 1);
    if (unix_ms < timed_from_ms && restarts_.At(unix_ms) > before.value_or(0)) {
      signs.emplace_back(unix_ms, ExitSign::kCounted);
    }
  }
  for (const int64_t unix_ms : ChangesOf(last_reason_)) {
    // A container that had restarted before had a reason then too, which was not scraped.
    const bool is_old = unix_ms == last_reason_.times().from_ms && restarts_.At(unix_ms - 1) > 0;
    if (unix_ms < timed_from_ms && !is_old) signs.emplace_back(unix_ms, ExitSign::kNewLastReason);
  }
  for (const PrometheusPoint& point : reason_.points()) {
    signs.emplace_back(point.unix_ms, ExitSign::kTerminated);
  }
  std::ranges::sort(signs);

  std::vector<ReportedDeath> deaths;
  bool is_counted = true;  // Otherwise the next sign is of the same exit as the one before.
  for (const auto& [unix_ms, sign] : signs) {
    if (std::exchange(is_counted, sign == ExitSign::kCounted)) deaths.push_back({unix_ms});
    ReportedDeath& death = deaths.back();
    const Ending ending = sign == ExitSign::kTerminated
                              ? EndingForReason(reason_.At(unix_ms), std::nullopt)
                              : LastEndingAt(unix_ms);
    if (ending.reason() != EndReason::kUnknown || ending.exited_ms) death.ending = ending;
    if (is_counted && death.unix_ms <= baseline_ms) death.unix_ms = unix_ms;
    death.unix_ms = death.ending.exited_ms.value_or(death.unix_ms);
  }
  std::erase_if(deaths, [&](const ReportedDeath& death) {
    return !death.ending.exited_ms && death.unix_ms <= baseline_ms;
  });
  return deaths;
}

}  // namespace headroom
