#pragma once

#include <optional>
#include <string_view>

#include "recorder/naming/json_pick.h"
#include "schema/model/limits.h"

namespace headroom {

// What the scheduler holds for a whole pod.
struct PodTotal {
  double memory_bytes = 0;
  double cpu_cores = 0;

  void Add(const Requests& requests);
  void RaiseTo(const PodTotal& other);
  bool operator==(const PodTotal&) const = default;
};

// 500m, 1.5, 128Mi, 1G or 1e9. Unlike on our command line, G is a power of ten.
std::optional<double> ParseKubernetesQuantity(std::string_view text);
// An object such as {"cpu": "100m", "memory": "64Mi"}.
Requests RequestsOfResourceList(JsonView list);
// By the scheduler's rule, which `kubectl describe node` follows too.
PodTotal TotalOfPod(JsonView pod);

}  // namespace headroom
