#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <span>
#include <utility>

#include "queries/alerts/growth.h"
#include "queries/line_fit.h"
#include "tools/bench/benchmarks.h"
#include "tools/bench/trace.h"

namespace headroom {
namespace {

constexpr int64_t kTraceStepMs = 5 * kMinuteMs;
// An alarm is true if the limit is crossed within this time. It is the longest that a rule
// predicts.
constexpr int64_t kTrueWithinMs = 6 * kHourMs;
// For every rule, firings this close together are one alarm. The same goes for crossings.
constexpr int64_t kOneAlarmWithinMs = kHourMs;
constexpr size_t kRowsOfAWeek = 7 * kDayMs / kTraceStepMs;

struct UsedShare {
  int64_t unix_ms = 0;
  double ratio = 0;
};
using UsedShares = std::span<const UsedShare>;
// Whether it is firing at each row.
using AlarmRule = std::function<std::vector<bool>(UsedShares)>;

std::vector<bool> OurRule(UsedShares rows) {
  GrowthWatch watch;
  std::vector<bool> firing;
  for (const auto& [unix_ms, ratio] : rows) {
    watch.Add({unix_ms - kTraceStepMs, unix_ms}, ratio, ratio, 1,
              Info(AlertKind::kMemoryLimitSoon).defaults);
    firing.push_back(watch.TimeLeftMs().has_value());
  }
  return firing;
}

std::vector<bool> OverNinetyPercent(UsedShares rows) {
  std::vector<bool> firing;
  for (const UsedShare& row : rows) firing.push_back(row.ratio > 0.9);
  return firing;
}

// predict_linear(used[1h], 4 * 3600) > limit, with `for` so many further rows.
AlarmRule PredictLinear(int for_rows) {
  return [for_rows](UsedShares rows) {
    std::vector<bool> firing;
    int in_a_row = 0;
    for (auto last = rows.begin(); last != rows.end(); ++last) {
      const UsedShares hour(
          std::ranges::upper_bound(rows, last->unix_ms - kHourMs, {}, &UsedShare::unix_ms),
          last + 1);
      LineFit line;
      for (const UsedShare& row : hour) line.Add(ToSeconds(row.unix_ms - last->unix_ms), row.ratio);
      in_a_row = line.At(ToSeconds(4 * kHourMs)) > 1 ? in_a_row + 1 : 0;
      firing.push_back(in_a_row > for_rows);
    }
    return firing;
  };
}

struct AlarmScore {
  double days = 0;
  double alarms = 0;
  double false_alarms = 0;
  double crossings = 0;
  double announced = 0;

  void Add(UsedShares rows, const std::vector<bool>& firing) {
    days += static_cast<double>(rows.size()) * kTraceStepMs / kDayMs;
    int64_t fired_ms = kAllTime.from_ms;
    int64_t over_ms = kAllTime.from_ms;
    for (size_t index = 0; index < rows.size(); ++index) {
      const auto [unix_ms, ratio] = rows[index];
      if (ratio >= 1 && unix_ms - std::exchange(over_ms, unix_ms) > kOneAlarmWithinMs) {
        ++crossings;
        announced += unix_ms - fired_ms <= kOneAlarmWithinMs ? 1 : 0;
      }
      if (!firing[index] || unix_ms - std::exchange(fired_ms, unix_ms) <= kOneAlarmWithinMs)
        continue;
      ++alarms;
      const UsedShares soon(
          rows.subspan(index).begin(),
          std::ranges::upper_bound(rows, unix_ms + kTrueWithinMs, {}, &UsedShare::unix_ms));
      false_alarms +=
          std::ranges::none_of(soon, [](const UsedShare& row) { return row.ratio >= 1; }) ? 1 : 0;
    }
  }
};

// With `is_tight`, the limit is the first week's peak and 15%, and that week is left out.
std::vector<UsedShare> SharesOfLimit(std::span<const Trace::Row> rows, bool is_tight) {
  const size_t skipped = is_tight ? std::min(kRowsOfAWeek, rows.size()) : 0;
  double peak_bytes = 0;
  for (const Trace::Row& row : rows.first(skipped))
    peak_bytes = std::max(peak_bytes, row.activity.memory_bytes);
  std::vector<UsedShare> shares;
  for (const Trace::Row& row : rows.subspan(skipped)) {
    const double limit_bytes = is_tight ? 1.15 * peak_bytes : row.memory_limit_bytes;
    if (limit_bytes > 0) shares.push_back({row.unix_ms, row.activity.memory_bytes / limit_bytes});
  }
  return shares;
}

}  // namespace

void BenchAlerts(const std::filesystem::path& folder) {
  for (const char* name : {"rnd-2013-8", "rnd-2013-8-more"}) {
    const Trace trace = LoadTrace(folder, name);
    for (const bool is_tight : {false, true}) {
      fmt::print("{} machines, against {}; for each 100 machine-days\n", trace.machines.size(),
                 is_tight ? "the first week's peak and 15%" : "their own memory");
      for (const auto& [title, rule] : std::vector<std::pair<std::string, AlarmRule>>{
               {"memory_limit_soon", OurRule},
               {"over 90%", OverNinetyPercent},
               {"predict_linear", PredictLinear(0)},
               {"predict_linear, for 1h", PredictLinear(12)}}) {
        AlarmScore score;
        for (const std::vector<Trace::Row>& machine : trace.machines) {
          const std::vector<UsedShare> shares = SharesOfLimit(machine, is_tight);
          score.Add(shares, rule(shares));
        }
        fmt::print(
            "  {:<24}{:>7.2f} alarms, {:>7.2f} false; announced {:.0f} of {:.0f} crossings\n",
            title, 100 * score.alarms / score.days, 100 * score.false_alarms / score.days,
            score.announced, score.crossings);
      }
    }
  }
}

}  // namespace headroom
