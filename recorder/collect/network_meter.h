#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "recorder/collect/counter.h"
#include "recorder/sources/network_namespace.h"

namespace headroom {

// Network counters belong to a namespace, which containers may share with each other or the host.
// Each tick's bytes go to the first container that asks, and the host's to none.
class NetworkMeter {
 public:
  // What one container remembers between ticks.
  struct Tap {
    std::string namespace_key;
    bool on_host_network = false;
  };

  explicit NetworkMeter(const Directory& host_root) : reader_(host_root) {}

  void StartTick();
  // Nothing if the process is gone, or its pid has passed to one elsewhere. A container is new
  // for its first few ticks, in which its namespace and links may still be in the making.
  std::optional<TrafficGain> Gain(Tap& tap, int64_t pid, bool container_is_new);

 private:
  struct Namespace {
    TrafficCounter counter{TrafficCounter::Arrival::kWithHistory};
    int64_t read_at_tick = 0;
    bool came_with_its_container = false;
  };

  NetworkReader reader_;
  std::map<std::string, Namespace> namespaces_;
  int64_t tick_ = 0;
};

}  // namespace headroom
