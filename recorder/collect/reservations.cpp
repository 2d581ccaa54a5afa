#include "recorder/collect/reservations.h"

#include <algorithm>
#include <cmath>
#include <string_view>
#include <unordered_map>

namespace headroom {

std::vector<Reservation> BeyondTheLiving(const std::vector<Reservation>& pods,
                                         const PendingBatch& pending) {
  if (pods.empty()) return {};
  struct Held {
    double memory_bytes = 0;
    double cpu_cores = 0;
  };
  std::unordered_map<std::string_view, Held> held_by_pod;
  for (const auto& [index, profile] : pending.living) {
    const Allocation allocation = profile->limits()->Allocated();
    Held& held = held_by_pod[profile->pod_uid()];
    held.memory_bytes += allocation.memory_bytes.value_or(0);
    held.cpu_cores += allocation.vcores.value_or(0);
  }
  std::vector<Reservation> beyond;
  for (const Reservation& pod : pods) {
    const Held held = held_by_pod[pod.pod_uid];
    const double memory_bytes = std::max(0.0, std::round(pod.memory_bytes - held.memory_bytes));
    // Kubernetes counts whole millicores, so anything finer is an error of rounding.
    const double cpu_cores =
        std::max(0.0, std::round((pod.cpu_cores - held.cpu_cores) * 1000) / 1000);
    if (memory_bytes == 0 && cpu_cores == 0) continue;
    beyond.push_back({pod.pod_uid, pod.name, pod.workload, pod.labels, memory_bytes, cpu_cores});
  }
  return beyond;
}

}  // namespace headroom
