#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "queries/alerts/growth.h"
#include "queries/read/scan.h"

namespace headroom {

// Holds one run or node to the rules that are about its samples.
class Watch {
 public:
  // `follows_memory` costs a day of history, so it is only for what has come near its limit.
  Watch(Subject subject, bool follows_memory)
      : subject_(subject), follows_memory_(follows_memory) {}

  // Call it before Feed, and again when the container may have been renamed or have ended.
  void Describe(const Container& container, const AlertRules& rules);

  // Gives each watch the rows of its series in the window, at the finest resolution that is left.
  // One that has had no rows yet first gets its history, from coarser tiers.
  static void Feed(Fleet& fleet, Subject subject, const Window& window,
                   std::span<const Series* const> series, std::span<Watch* const> watches);

  // All that it has found, none of them marked as resolved yet.
  void AddAlerts(std::vector<Alert>& alerts) const;
  // Drops the episodes that were over by then, and returns whether any is left.
  bool ForgetUpTo(int64_t unix_ms);

  [[nodiscard]] bool follows_memory() const { return follows_memory_; }
  [[nodiscard]] std::optional<int64_t> TimeLeftMs() const { return growth_.TimeLeftMs(); }

 private:
  // What the rules need of a sample or a bucket.
  struct Row {
    Window span;
    int64_t covered_ms = 0;
    std::optional<double> low_bytes, high_bytes, limit_bytes;
    std::optional<double> pids, pids_limit, cpu_limit_cores;
    double periods = 0, throttled_periods = 0, stalled_ms = 0, forks_refused = 0;
  };

  // The quotient of two sums over the last so long.
  class TrailingRatio {
   public:
    struct Sums {
      Window span;
      double part = 0;
      double whole = 0;
    };
    // Nothing until the whole duration has been sampled.
    std::optional<Sums> Add(const Sums& more, int64_t duration_ms);

   private:
    std::vector<Sums> cells_;
  };

  static Row RowOf(Subject subject, const ScanRow& row);
  void Add(const Row& row);
  void JudgeNodeMemory(const Row& row);
  void JudgeStrain(const Row& row);

  Subject subject_;
  bool follows_memory_;
  Container container_;
  std::optional<int64_t> fed_to_ms_;
  AlertSettings memory_settings_, throttled_settings_, pressure_settings_, pids_settings_;
  GrowthWatch growth_;
  TrailingRatio throttling_, pressure_;
  std::vector<Episode> throttled_episodes_, pressure_episodes_, pids_episodes_;
};

}  // namespace headroom
