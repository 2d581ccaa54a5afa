#include "recorder/collect/network_meter.h"

namespace headroom {
namespace {

// A pod's namespace outlives a crashed container, and its successor must not claim all its history.
// Kubernetes waits up to five minutes between restarts.
constexpr int64_t kTicksToRememberANamespace = 400;
constexpr int64_t kTicksBetweenSweeps = 16;

}  // namespace

void NetworkMeter::StartTick(int64_t monotonic_ms) {
  previous_ms_ = std::exchange(now_ms_, monotonic_ms);
  if (++tick_ % kTicksBetweenSweeps != 0) return;
  std::erase_if(namespaces_, [&](const auto& entry) {
    return tick_ - entry.second->served_at_tick > kTicksToRememberANamespace;
  });
}

std::optional<TrafficGain> NetworkMeter::Gain(Tap& tap, int64_t pid, Asker asker) {
  if (tap.on_host_network) return TrafficGain{};
  if (tap.shared && !asker.must_read) {
    Namespace& shared = *tap.shared;
    if (shared.served_at_tick == tick_) return TrafficGain{};
    // A pod's first container sleeps while the others talk. The second holder is `namespaces_`.
    const bool is_alone = tap.shared.use_count() == 2;
    if (asker.is_resting && is_alone && shared.idle_detector.is_still() &&
        shared.served_at_tick == tick_ - 1) {
      shared.served_at_tick = tick_;
      return TrafficGain{0, 0};
    }
  }
  const std::optional<NetworkReading> reading = reader_.Read(pid);
  if (!reading) return std::nullopt;
  if (!tap.shared) {
    tap.on_host_network = reader_.IsHostNetwork(*reading);
    if (tap.on_host_network) return TrafficGain{};
    std::shared_ptr<Namespace>& known = namespaces_[reading->namespace_key];
    if (!known) {
      known = std::make_shared<Namespace>(Namespace{.key = reading->namespace_key,
                                                    .served_at_tick = tick_ - 1,
                                                    .read_at_ms = previous_ms_,
                                                    .came_with_its_container = asker.is_new});
    }
    tap.shared = known;
  }
  if (tap.shared->key != reading->namespace_key) return std::nullopt;
  return Serve(*tap.shared, reading->interfaces, asker);
}

TrafficGain NetworkMeter::Serve(Namespace& shared, const Traffic& interfaces, Asker asker) const {
  if (shared.served_at_tick == tick_) return {};
  if (shared.served_at_tick != tick_ - 1) shared = {.key = shared.key, .read_at_ms = previous_ms_};
  if (asker.is_new && shared.came_with_its_container) shared.counter.StartFromZero();
  shared.served_at_tick = tick_;
  TrafficGain gain = shared.counter.Gain(interfaces);
  // What comes with the container's waking is taken to be of this tick.
  const int64_t unread_ms = now_ms_ - std::exchange(shared.read_at_ms, now_ms_);
  const int64_t interval_ms = now_ms_ - previous_ms_;
  const int64_t gained_over_ms = asker.is_resting ? unread_ms : interval_ms;
  gain = {shared.received.Pace(gain.in_bytes, gained_over_ms, interval_ms),
          shared.sent.Pace(gain.out_bytes, gained_over_ms, interval_ms)};
  shared.idle_detector.Note(gain.in_bytes != 0 || gain.out_bytes != 0, now_ms_);
  return gain;
}

}  // namespace headroom
