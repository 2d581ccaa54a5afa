#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>

#include "schema/model/time.h"

namespace headroom {

// What a view's charts show for one step. The keys are string literals or names of metrics.
struct ChartStep {
  int64_t sample_ms = 0;  // The length of one of its samples, which tells a gap from slow sampling.
  std::map<std::string_view, double> values;

  void Set(std::string_view key, std::optional<double> value) {
    value ? void(values[key] = *value) : void(values.erase(key));
  }
  // Keeps the higher of the two, and returns whether that is the new one.
  bool Raise(std::string_view key, std::optional<double> value);
};

struct ChartSteps {
  int64_t step_ms = 0;
  std::map<int64_t, ChartStep> by_end_ms;  // A step with no sample is absent.
};

// The shortest round step that cuts the length into no more than so many.
int64_t RoundStepMs(int64_t length_ms, int64_t most_steps);

// About one for each two pixels of a chart.
inline constexpr int64_t kMostChartSteps = 360;

}  // namespace headroom
