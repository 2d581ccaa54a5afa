#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "recorder/naming/description.h"
#include "recorder/naming/pod_resources.h"
#include "recorder/os/directory.h"

namespace headroom {

// What a cgroup's path says of the pod that it lies in.
struct PodPlace {
  std::string uid;
  std::string qos;
  std::string_view leaf;  // What names the container.
};

std::optional<PodPlace> PodPlaceOf(std::string_view path);

// The cgroup that the kubelet makes for all pods.
class Kubepods {
 public:
  struct PodCgroup {
    std::string uid;
    std::string qos;
    std::string path;  // Below this cgroup.
  };

  static std::optional<Kubepods> Find(const Directory& host_root);

  [[nodiscard]] std::vector<PodCgroup> Pods() const;
  // The kubelet limits this cgroup to the node less its reserves.
  [[nodiscard]] NodeGrant Allocatable() const;
  // For a Guaranteed pod this is also its request. Zero is no limit.
  [[nodiscard]] PodTotal LimitOf(const std::string& path) const;
  // With pod-level resources, each container is limited to the whole pod's memory.
  [[nodiscard]] bool HasPodLevelLimit(const PodCgroup& pod) const;

 private:
  Kubepods(Directory memory, Directory cpu) : memory_(std::move(memory)), cpu_(std::move(cpu)) {}

  Directory memory_;
  Directory cpu_;  // The same as memory_ on cgroup v2.
};

}  // namespace headroom
