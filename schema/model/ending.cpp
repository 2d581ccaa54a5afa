#include "schema/model/ending.h"

#include <algorithm>
#include <array>

namespace headroom {
namespace {

constexpr std::array<std::string_view, 7> kEndReasonNames{
    "unknown", "completed", "failed", "oom_killed", "evicted", "timed_out", "cancelled"};

}  // namespace

std::string_view EndReasonName(EndReason reason) {
  return kEndReasonNames[static_cast<size_t>(reason)];
}

EndReason EndReasonNamed(std::string_view name) {
  const auto* found = std::ranges::find(kEndReasonNames, name);
  return found == kEndReasonNames.end() ? EndReason::kUnknown
                                        : static_cast<EndReason>(found - kEndReasonNames.begin());
}

EndReason Ending::reason() const {
  if (stated_reason != EndReason::kUnknown) return stated_reason;
  if (oom_killed) return EndReason::kOomKilled;
  if (!exit_code) return EndReason::kUnknown;
  switch (*exit_code) {
    case 0:
      return EndReason::kCompleted;
    case 130:   // SIGINT
    case 143:   // SIGTERM
    case -105:  // YARN: stopped by its application master, the ResourceManager, or its
                // application's
    case -106:  // end.
    case -107:
      return EndReason::kCancelled;
    case -102:  // YARN: preempted by the ResourceManager, or by the node.
    case -108:
      return EndReason::kEvicted;
    default:
      return EndReason::kFailed;
  }
}

}  // namespace headroom
