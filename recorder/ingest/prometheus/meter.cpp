#include "recorder/ingest/prometheus/meter.h"

#include <algorithm>
#include <array>
#include <utility>

#include "schema/model/devices.h"
#include "schema/model/known.h"

namespace headroom {
namespace {

constexpr Slot kCpuSlot = SlotFor(Metric::kCpu);

bool IsCounter(const PrometheusMetric& metric) {
  using enum PrometheusMetric::Role;
  return metric.role == kRate || metric.role == kCount || metric.role == kNetwork;
}

// A total outranks its parts, and a disk the volumes that lie on it.
int RankOfSeries(const PrometheusMetric& metric, const std::string& part) {
  if (metric.exporter != Exporter::kCadvisor || part.empty()) return metric.rank;
  return metric.slot == kCpuSlot || MatchesAnyOf(kStackedDisks, part) ? 1 : 0;
}

// The CPU counter can also dip by a little. A new run's is far lower, or as low as one core could
// have made it since the point before.
bool IsFallOfRestart(const PrometheusPoint& before, const PrometheusPoint& after) {
  return after.value < before.value &&
         after.value <= std::max(before.value / 2, ToSeconds(after.unix_ms - before.unix_ms));
}

}  // namespace

std::optional<PrometheusPoint> SeriesCounter::Gain(const PrometheusPoint& point, bool is_restart) {
  const std::optional<PrometheusPoint> previous = std::exchange(previous_, point);
  if (!previous || previous->unix_ms >= point.unix_ms) return std::nullopt;
  const auto since = [&](const PrometheusPoint& earlier) {
    return PrometheusPoint{point.unix_ms - earlier.unix_ms, point.value - earlier.value};
  };
  const auto rate_of = [](const PrometheusPoint& gain) {
    return gain.value / ToSeconds(gain.unix_ms);
  };
  const auto is_usual = [&](const PrometheusPoint& gain) { return rate_of(gain) <= 2 * top_rate_; };
  PrometheusPoint gain = since(*previous);
  if (gain.value < 0) {
    if (!before_fall_) before_fall_ = previous;
    gain.value = point.value;
    const bool counts_from_zero =
        point.value > 0 && (is_restart || (point.value < previous->value / 2 && is_usual(gain)));
    if (counts_from_zero && is_restart) before_fall_.reset();
    return counts_from_zero ? std::optional(gain) : std::nullopt;
  }
  // A glitch passes within a few points.
  if (before_fall_ && since(*before_fall_).unix_ms > 5 * gain.unix_ms) before_fall_.reset();
  if (before_fall_ && point.value >= before_fall_->value) {
    if (!is_usual(gain)) gain = since(*before_fall_);
    before_fall_.reset();
  }
  top_rate_ = std::max(top_rate_, rate_of(gain));
  return gain;
}

uint32_t SeriesMeter::Connect(const PrometheusMetric& metric, const SeriesOrigin& origin,
                              PrometheusPoints points) {
  Widen(times_, points);
  if (metric.slot == kCpuSlot) Widen(cpu_times_, points);
  if (points.size() > spacing_points_) {
    spacing_points_ = points.size();
    spacing_ms_ = SpacingMs(points);
  }
  const auto part = static_cast<uint32_t>(std::hash<std::string>()(origin.part));
  const auto found = std::ranges::find_if(
      inputs_, [&](const Input& each) { return each.metric == &metric && each.part == part; });
  if (found != inputs_.end()) return static_cast<uint32_t>(found - inputs_.begin());
  inputs_.push_back({.metric = &metric,
                     .part = part,
                     .rank = static_cast<uint8_t>(RankOfSeries(metric, origin.part)),
                     .is_core = metric.slot == kCpuSlot && origin.part.ends_with(" user"),
                     .of_counter = IsCounter(metric) ? std::make_unique<CounterInput>() : nullptr});
  return static_cast<uint32_t>(inputs_.size() - 1);
}

int64_t SeriesMeter::LongestGapMs() const { return std::max(kLookbackMs, lease_ms()); }

bool SeriesMeter::Take(uint32_t input_number, size_t scraper, const PrometheusPoint& point) {
  Input& input = inputs_[input_number];
  if (!input.of_counter) {
    is_changing_ = is_changing_ || input.latest != point.value;
    input.latest = point.value;
    RaiseIfKnown(input.pending, point.value);
  } else {
    // Two scrapers may stamp one reading with different times, so their points must not mix.
    const int64_t patience_ms = kind_ == Kind::kHourly ? 0 : lease_ms();
    if (scraper != input.of_counter->scraper && point.unix_ms - input.heard_ms <= patience_ms)
      return false;
    input.of_counter->scraper = scraper;
    TakeCounter(input, point);
  }
  input.heard_ms = point.unix_ms;
  if (input.metric->slot == kCpuSlot) cpu_heard_ms_ = point.unix_ms;
  return true;
}

void SeriesMeter::TakeCounter(Input& input, const PrometheusPoint& point) {
  const bool is_cpu = input.metric->slot == kCpuSlot;
  SeriesCounter& counter = input.of_counter->counter;
  if (!counter.previous() && birth_ms_ && point.unix_ms - *birth_ms_ <= LongestGapMs()) {
    counter.StartFromZero(*birth_ms_);
    if (row_ms_ < *birth_ms_ && *birth_ms_ < point.unix_ms) row_ms_ = *birth_ms_;
  }
  const std::optional<PrometheusPoint> previous = counter.previous();
  const bool is_restart = kind_ == Kind::kReused && previous && IsFallOfRestart(*previous, point);
  is_restarting_ = is_restarting_ || (is_restart && is_cpu);
  is_changing_ = is_changing_ || !previous || previous->value != point.value;
  // An hour with a fall comes as samples, so the hourly counter only has to start again.
  if (kind_ == Kind::kHourly && previous && point.value < previous->value) counter = {};
  std::optional<PrometheusPoint> gain = counter.Gain(point, is_restart);
  if (kind_ == Kind::kOwn && previous) {
    // The first sample of a restarted recorder is off the old grid, and does not know its gain.
    const int64_t step_ms = point.unix_ms - previous->unix_ms;
    const int64_t usual_ms = std::exchange(input.of_counter->spacing_ms, step_ms);
    if (previous->value == point.value && usual_ms > 0 &&
        std::abs(step_ms - usual_ms) > usual_ms / 10) {
      gain.reset();
    }
  }
  input.latest.reset();
  if (!gain) return;
  if (is_cpu) cpu_gain_ms_ = gain->unix_ms;
  input.latest = gain->value / ToSeconds(gain->unix_ms);
  input.of_counter->pending_ms = gain->unix_ms + (input.pending ? input.of_counter->pending_ms : 0);
  AddIfKnown(input.pending, gain->value);
}

std::optional<double> SeriesMeter::ValueOf(Input& input, int64_t unix_ms) const {
  const std::optional<double> pending = std::exchange(input.pending, std::nullopt);
  const bool is_count = input.metric->role == PrometheusMetric::Role::kCount;
  if (pending) {
    return input.of_counter && !is_count ? *pending / ToSeconds(input.of_counter->pending_ms)
                                         : *pending;
  }
  const bool holds = (kind_ == Kind::kScraped || kind_ == Kind::kReused) && !is_count &&
                     input.metric->slot != kCpuSlot && unix_ms - input.heard_ms <= lease_ms();
  return holds ? input.latest : std::nullopt;
}

void SeriesMeter::Fill(StagedRow& row) {
  std::array<uint8_t, kSlotCount> ranks{};
  int64_t cores = 0;
  for (Input& input : inputs_) {
    const std::optional<double> value = ValueOf(input, row.unix_ms);
    const Slot slot = input.metric->slot;
    uint8_t& rank = ranks[static_cast<size_t>(slot)];
    if (!value || (row.Has(slot) && input.rank > rank)) continue;
    const bool adds = row.Has(slot) && input.rank == rank;
    row.Set(slot, *value + (adds ? row.Get(slot).value_or(0) : 0));
    rank = input.rank;
    if (slot == kCpuSlot) cores = (adds ? cores : 0) + (input.is_core ? 1 : 0);
  }
  if (cores > 0) cores_ = cores;
}

std::optional<StagedRow> SeriesMeter::Row(int64_t unix_ms) {
  const bool is_scraped = kind_ == Kind::kScraped || kind_ == Kind::kReused;
  const bool awaits_cpu = is_scraped && cpu_heard_ms_ != unix_ms && unix_ms <= cpu_times_.to_ms &&
                          unix_ms - cpu_heard_ms_ <= LongestGapMs();
  if (awaits_cpu) return std::nullopt;
  StagedRow row{.unix_ms = unix_ms};
  Fill(row);
  const int64_t step_ms = unix_ms - std::exchange(row_ms_, unix_ms);
  const std::optional<int64_t> cpu_gain_ms = std::exchange(cpu_gain_ms_, std::nullopt);
  if (kind_ == Kind::kOwn) {
    row.Set(Slot::kIntervalMs, std::optional<double>(cpu_gain_ms));
  } else if (kind_ == Kind::kHourly) {
    row.Set(Slot::kIntervalMs, kHourMs);
  } else {
    row.Set(Slot::kIntervalMs,
            static_cast<double>(step_ms <= LongestGapMs() ? step_ms : spacing_ms_));
  }
  has_changed_ = std::exchange(is_changing_, false);
  has_restarted_ = std::exchange(is_restarting_, false);
  return row;
}

}  // namespace headroom
