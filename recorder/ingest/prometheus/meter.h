#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "recorder/ingest/prometheus/origin.h"
#include "recorder/ingest/prometheus/points.h"

namespace headroom {

// A counter's gains, whatever the counter does.
class SeriesCounter {
 public:
  // What it gained, and in how long. A fall is a restart from zero or a passing glitch. Unless
  // `is_restart` says so, only the rates seen so far tell which, or else the gain is unknown.
  std::optional<PrometheusPoint> Gain(const PrometheusPoint& point, bool is_restart);
  void StartFromZero(int64_t unix_ms) { previous_ = {unix_ms, 0}; }
  [[nodiscard]] const std::optional<PrometheusPoint>& previous() const { return previous_; }

 private:
  std::optional<PrometheusPoint> previous_;
  std::optional<PrometheusPoint> before_fall_;
  double top_rate_ = 0;
};

// Joins the series of one container, pod or machine into rows. Its points come in order of time.
//
// The series need not share their times. The CPU counter sets those of the rows, and each other
// series gives what it has had since the row before: a gauge its highest value, a counter its gain.
class SeriesMeter {
 public:
  enum class Kind : uint8_t {
    kScraped,
    kReused,  // Scraped, and a restart of the container continues the same series.
    kOwn,     // headroom's: each time is a whole sample, and what it lacks is unknown.
    kHourly,  // The same for the engine's hours.
  };
  explicit SeriesMeter(Kind kind) : kind_(kind) {}

  // Returns the number of the input that takes the series, which is shared by all that tell the
  // same.
  uint32_t Connect(const PrometheusMetric& metric, const SeriesOrigin& origin,
                   PrometheusPoints points);
  // The counters of something born just before its first point count from zero.
  void SetBirth(int64_t unix_ms) { birth_ms_ = unix_ms; }

  // Returns false if another scraper is being followed for that counter.
  bool Take(uint32_t input_number, size_t scraper, const PrometheusPoint& point);
  // Call it once all points of a time are taken. Nothing unless a row ends then.
  std::optional<StagedRow> Row(int64_t unix_ms);
  // Adds its values to a row of another meter.
  void Fill(StagedRow& row);

  // Of the latest row.
  [[nodiscard]] bool has_changed() const { return has_changed_; }
  [[nodiscard]] bool has_restarted() const { return has_restarted_; }
  [[nodiscard]] int64_t cores() const { return cores_; }

  [[nodiscard]] const Window& times() const { return times_; }
  [[nodiscard]] int64_t spacing_ms() const { return spacing_ms_; }
  // A series that has been silent for longer has ended. cAdvisor's samples can be 30 s late.
  [[nodiscard]] int64_t lease_ms() const { return (2 * spacing_ms_) + (30 * kSecondMs); }

 private:
  struct CounterInput {
    SeriesCounter counter;
    size_t scraper = 0;
    int64_t spacing_ms = 0;
    int64_t pending_ms = 0;  // The time in which `pending` was gained.
  };
  // Small, since a summary has some twenty for every run.
  struct Input {
    const PrometheusMetric* metric = nullptr;
    uint32_t part = 0;  // A hash of its name.
    uint8_t rank = 0;
    bool is_core = false;
    int64_t heard_ms = kAllTime.from_ms;
    std::optional<double> latest;   // A gauge's value, or a counter's rate.
    std::optional<double> pending;  // Since the last row: the highest value, or the gain.
    std::unique_ptr<CounterInput> of_counter;  // Null for a gauge.
  };

  void TakeCounter(Input& input, const PrometheusPoint& point);
  [[nodiscard]] std::optional<double> ValueOf(Input& input, int64_t unix_ms) const;
  [[nodiscard]] int64_t LongestGapMs() const;

  Kind kind_;
  std::vector<Input> inputs_;
  Window times_ = kNoTimes;
  Window cpu_times_ = kNoTimes;
  int64_t spacing_ms_ = kMinuteMs;
  size_t spacing_points_ = 1;  // In the longest piece of a series, which gave the spacing.
  std::optional<int64_t> birth_ms_;
  int64_t cpu_heard_ms_ = kAllTime.from_ms;
  int64_t row_ms_ = kAllTime.from_ms;
  std::optional<int64_t> cpu_gain_ms_;
  int64_t cores_ = 0;
  bool is_changing_ = false;
  bool is_restarting_ = false;
  bool has_changed_ = false;
  bool has_restarted_ = false;
};

}  // namespace headroom
