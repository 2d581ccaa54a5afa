#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "recorder/collect/counter.h"
#include "recorder/collect/lazy_reads.h"
#include "recorder/sources/network_namespace.h"

namespace headroom {

// Network counters belong to a namespace, which containers may share with each other or the host.
// Each tick's bytes go to the first container that asks, and the host's to none.
class NetworkMeter {
  struct Namespace;

 public:
  // What one container remembers between ticks.
  struct Tap {
    std::shared_ptr<Namespace> shared;
    bool on_host_network = false;
  };
  struct Asker {
    // For its first few ticks, in which its namespace and links may still be in the making.
    bool is_new = false;
    bool must_read = true;
    // It has not run since the last tick, so it caused no traffic and took up none.
    bool is_resting = false;
  };

  explicit NetworkMeter(const Directory& host_root) : reader_(host_root) {}

  void StartTick(int64_t monotonic_ms);
  // Nothing if the process is gone, or its pid has passed to one elsewhere.
  std::optional<TrafficGain> Gain(Tap& tap, int64_t pid, Asker asker);

 private:
  struct Namespace {
    std::string key;
    TrafficCounter counter{TrafficCounter::Arrival::kWithHistory};
    int64_t served_at_tick = 0;
    int64_t read_at_ms = 0;
    bool came_with_its_container = false;
    IdleDetector idle_detector;
    LateBytes received;
    LateBytes sent;
  };

  TrafficGain Serve(Namespace& shared, const Traffic& interfaces, Asker asker) const;

  NetworkReader reader_;
  std::map<std::string, std::shared_ptr<Namespace>> namespaces_;
  int64_t tick_ = 0;
  int64_t now_ms_ = 0;
  int64_t previous_ms_ = 0;
};

}  // namespace headroom
