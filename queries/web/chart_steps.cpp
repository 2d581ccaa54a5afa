#include "queries/web/chart_steps.h"

namespace headroom {

bool ChartStep::Raise(std::string_view key, std::optional<double> value) {
  if (!value || (values.contains(key) && values.at(key) >= *value)) return false;
  values[key] = *value;
  return true;
}

int64_t RoundStepMs(int64_t length_ms, int64_t most_steps) {
  // From five minutes on, each is a multiple of a rollup's span.
  for (const int64_t step_ms :
       {int64_t{100}, int64_t{200}, int64_t{500}, kSecondMs, 2 * kSecondMs, 5 * kSecondMs,
        10 * kSecondMs, 30 * kSecondMs, kMinuteMs, 5 * kMinuteMs, 10 * kMinuteMs, 30 * kMinuteMs,
        kHourMs, 2 * kHourMs, 6 * kHourMs, 12 * kHourMs}) {
    if (length_ms <= step_ms * most_steps) return step_ms;
  }
  return CeilTo(length_ms / most_steps, kDayMs);
}

}  // namespace headroom
