#include "tools/cli/fetch_options.h"

#include "recorder/os/clock.h"
#include "schema/model/error.h"

namespace headroom {

Options FetchOptions() {
  return {{"since", "TIME",
           "The start of what to fetch from a server (default: 14 days before --until)"},
          {"until", "TIME", "Its end (default: now)"},
          {"step", "DURATION",
           "The time between the rows fetched (default: 1m, and each sample that `push` sent)"}};
}

FetchRequest FetchRequestOf(const Arguments& arguments) {
  const int64_t now_ms = SystemClock().Now().unix_ms;
  const int64_t until_ms = arguments.TimeMs("until", now_ms).value_or(now_ms);
  const FetchRequest range{
      .window = {arguments.TimeMs("since", now_ms).value_or(until_ms - 14 * kDayMs), until_ms},
      .step_ms = arguments.DurationMs("step", kSecondMs).value_or(kMinuteMs),
      .pushed_as_recorded = !arguments.Has("step")};
  if (range.step_ms > kDayMs) arguments.Reject("step", "from 1s to 1d");
  if (range.window.length_ms() < (range.pushed_as_recorded ? 1 : range.step_ms)) {
    throw UsageError("--since must be at least one --step before --until");
  }
  return range;
}

}  // namespace headroom
