#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "recorder/collect/counter.h"
#include "recorder/collect/lazy_reads.h"
#include "recorder/collect/veth_mirror.h"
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

    // The second holder is `namespaces_`.
    [[nodiscard]] bool is_alone() const { return shared.use_count() == 2; }
  };
  struct Asker {
    int64_t interval_ms = 0;  // Of its sample.
    // For its first few ticks, in which its namespace and links may still be in the making.
    bool is_new = false;
    bool must_read = false;
    bool knows_its_tasks = true;  // Otherwise only reading tells that it has died.
    bool is_short_turn = false;   // Once in kShortTurnMs.
    bool is_long_turn = false;    // Once in kLongestUnreadMs.
    // It has not run since the last tick, so it caused no traffic and took up none.
    bool is_resting = false;
  };

  explicit NetworkMeter(const Directory& host_root) : reader_(host_root), veths_(host_root) {}

  // `host_links` is the net/dev of pid 1, which was read just before.
  void StartTick(int64_t monotonic_ms, const Traffic& host_links);
  // Nothing if the process is found to be gone, or its pid to have passed to one elsewhere.
  std::optional<TrafficGain> Gain(Tap& tap, int64_t pid, const Asker& asker);

 private:
  struct Namespace {
    std::string key;
    TrafficCounter counter{TrafficCounter::Arrival::kWithHistory};
    int64_t served_at_tick = 0;
    int64_t read_at_ms = 0;  // While it has a mirror, the time at which that was found.
    bool came_with_its_container = false;
    bool has_sought_mirror = false;
    std::unique_ptr<VethMirror> mirror;
    IdleDetector idle_detector;
    LateBytes received;
    LateBytes sent;
  };

  [[nodiscard]] bool MayRest(const Tap& tap, const Asker& asker) const;
  TrafficGain Serve(Namespace& shared, int64_t pid, const Traffic& interfaces, const Asker& asker);
  void SeekMirror(Namespace& shared, int64_t pid, const Traffic& interfaces, const Asker& asker);
  TrafficGain ServeFromMirror(Namespace& shared, const Asker& asker) const;
  TrafficGain LeaveMirror(Namespace& shared, const Traffic& interfaces, const Asker& asker) const;
  TrafficGain Pay(Namespace& shared, const TrafficGain& gain, int64_t gained_over_ms,
                  int64_t interval_ms) const;

  NetworkReader reader_;
  VethTable veths_;
  std::map<std::string, std::shared_ptr<Namespace>> namespaces_;
  int64_t searches_left_ = 0;  // For a mirror, in this tick.
  int64_t tick_ = 0;
  int64_t now_ms_ = 0;
  int64_t previous_ms_ = 0;
};

}  // namespace headroom
