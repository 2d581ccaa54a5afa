#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "schema/model/known.h"
#include "schema/model/metric.h"
#include "schema/model/time.h"

namespace headroom {

// What a capacity report plans for. Amounts of memory are bytes, and amounts of CPU are cores.
enum class Resource : uint8_t { kMemory, kCpu };
inline constexpr std::array kResources{Resource::kMemory, Resource::kCpu};

constexpr Metric UseMetric(Resource resource) {
  return resource == Resource::kMemory ? Metric::kMemory : Metric::kCpu;
}

template <typename Value>
struct PerResource {
  Value memory{};
  Value cpu{};

  Value& operator[](Resource resource) { return resource == Resource::kMemory ? memory : cpu; }
  const Value& operator[](Resource resource) const {
    return resource == Resource::kMemory ? memory : cpu;
  }
};

using MaybeAmounts = PerResource<std::optional<double>>;

// `prices` are of a GiB-hour and a core-hour. Unknown unless some resource has both.
inline std::optional<double> CostOf(const MaybeAmounts& hours, const MaybeAmounts& prices) {
  std::optional<double> cost;
  for (const Resource resource : kResources) {
    if (const std::optional<double> price = prices[resource]) {
      AddIfKnown(cost, ScaledIfKnown(hours[resource], *price));
    }
  }
  return cost;
}

// Equal steps (start, end] over the part of a window that was recorded.
struct Grid {
  int64_t from_ms = 0;
  int64_t step_ms = 1;
  size_t steps = 0;
  std::vector<double> sampled_ms;  // In each step, by any node. Empty in the grid of a plot.

  // There must be a step. A time outside the grid gives the nearest.
  [[nodiscard]] size_t StepOf(int64_t unix_ms) const {
    return std::clamp<int64_t>((unix_ms - from_ms - 1) / step_ms, 0,
                               static_cast<int64_t>(steps) - 1);
  }
  [[nodiscard]] Window Span(size_t step) const {
    const int64_t start_ms = from_ms + static_cast<int64_t>(step) * step_ms;
    return {start_ms, start_ms + step_ms};
  }
};

// One amount for each step of a grid.
using Curve = std::vector<std::optional<double>>;

// The most that was in use at one time.
struct Peak {
  std::optional<double> amount;       // Unless it is exact, the highest sum of one step's means.
  std::optional<double> upper_bound;  // The highest sum of one step's maxima.
  Window within;                      // The step in which `amount` was reached.
  bool exact = false;
};

// In GiB-hours or core-hours, over the time for which use is known.
struct Spend {
  std::optional<double> allocated_hours;
  std::optional<double> used_hours;    // Also by containers that had no allocation.
  std::optional<double> wasted_hours;  // Allocated and not used. One run never offsets another.

  void Add(const Spend& other) {
    AddIfKnown(allocated_hours, other.allocated_hours);
    AddIfKnown(used_hours, other.used_hours);
    AddIfKnown(wasted_hours, other.wasted_hours);
  }
};

}  // namespace headroom
