#include <algorithm>

#include "recorder/agent/wire.h"
#include "schema/model/error.h"
#include "schema/model/histogram.h"
#include "schema/model/time.h"
#include "tests/fuzz/require.h"
#include "tests/fuzz/targets.h"

namespace headroom {

bool FuzzAgentMessage(std::string_view input) {
  constexpr Instant kNow{.unix_ms = 1'772'366'400'000, .monotonic_ms = kDayMs, .boot_ms = kDayMs};
  std::string sent_on;
  try {
    sent_on = EncodeAgentTick(DecodeAgentTick(input, kNow));
  } catch (const Error&) {
    return false;
  }
  Require(EncodeAgentTick(DecodeAgentTick(sent_on, kNow)) == sent_on, "a tick reads back");
  return true;
}

bool FuzzHistogram(std::string_view input) {
  const Histogram histogram = Histogram::Decode(input);
  Require(std::ranges::is_sorted(histogram.bins(), {},
                                 [](const Histogram::Bin& bin) -> int64_t { return bin.index; }),
          "bins ascend");
  Require(std::isfinite(histogram.Percentile(100).value_or(0)), "a percentile is finite");
  Require(histogram.Percentile(50) <= histogram.Percentile(95), "percentiles ascend");
  const std::string bytes = histogram.Encode();
  Require(Histogram::Decode(bytes).Encode() == bytes, "a histogram reads back");
  Histogram doubled = histogram;
  doubled.Merge(histogram);
  Require(doubled.Percentile(95) == histogram.Percentile(95), "a merge keeps the proportions");
  return !bytes.empty();
}

}  // namespace headroom
