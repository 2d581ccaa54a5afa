#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "recorder/naming/description.h"

namespace headroom {

// What the kubelet has granted to each container of a pod, by the container's name.
struct KubeletPod {
  struct Grant {
    Requests requests;
    std::optional<double> memory_limit_bytes;

    bool operator==(const Grant&) const = default;
  };

  std::map<std::string, Grant, std::less<>> containers;
  bool has_pod_level_limit = false;

  bool operator==(const KubeletPod&) const = default;
};

// By uid.
using KubeletPods = std::map<std::string, KubeletPod, std::less<>>;

// What the API server last said, besides the pods.
struct KubernetesApiView {
  bool is_current = false;  // The list of pods is being watched.
  NodeGrant allocatable;

  bool operator==(const KubernetesApiView&) const = default;
};

}  // namespace headroom
