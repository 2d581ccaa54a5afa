#pragma once

#include <array>

#include "queries/history.h"
#include "queries/status.h"

namespace headroom {

// A pod's containers share one network, whose traffic is recorded once, mostly on the pause
// container. Where an answer leaves that container out, these give the traffic to the first one of
// the pod that it has, so that sums over the answer stay right.
void LendPodTraffic(Fleet& fleet, const Window& window, Status& status);
void LendPodTraffic(Fleet& fleet, const Window& window, const HistoryRequest& request,
                    History& history);

inline constexpr std::array kTrafficMetrics{Metric::kNetRx, Metric::kNetTx};
inline bool IsTraffic(Metric metric) {
  return metric == Metric::kNetRx || metric == Metric::kNetTx;
}

}  // namespace headroom
