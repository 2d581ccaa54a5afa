#include "recorder/collect/network_meter.h"

#include <algorithm>

namespace headroom {
namespace {

// A pod's namespace outlives a crashed container, and its successor must not claim all its history.
// Kubernetes waits up to five minutes between restarts.
constexpr int64_t kTicksToRememberANamespace = 400;
constexpr int64_t kTicksBetweenSweeps = 16;
// The kernel finds a namespace's id by going through them all.
constexpr int64_t kMostMirrorSearchesInATick = 1000;

}  // namespace

void NetworkMeter::StartTick(int64_t monotonic_ms, const Traffic& host_links) {
  previous_ms_ = std::exchange(now_ms_, monotonic_ms);
  veths_.StartTick(monotonic_ms, host_links);
  searches_left_ = kMostMirrorSearchesInATick;
  if (++tick_ % kTicksBetweenSweeps != 0) return;
  std::erase_if(namespaces_, [&](const auto& entry) {
    return tick_ - entry.second->served_at_tick > kTicksToRememberANamespace;
  });
}

std::optional<TrafficGain> NetworkMeter::Gain(Tap& tap, int64_t pid, const Asker& asker) {
  if (tap.on_host_network) return TrafficGain{};
  if (tap.shared && !asker.must_read && !asker.is_long_turn) {
    Namespace& shared = *tap.shared;
    if (shared.mirror || !asker.is_short_turn) {
      if (shared.served_at_tick == tick_) return TrafficGain{};
      // A dead container must not go on taking its pod's traffic.
      const bool is_sure = asker.knows_its_tasks || tap.is_alone();
      if (is_sure && shared.served_at_tick == tick_ - 1 && shared.mirror &&
          shared.mirror->Read(veths_)) {
        return ServeFromMirror(shared, asker);
      }
      if (MayRest(tap, asker)) {
        shared.served_at_tick = tick_;
        return TrafficGain{0, 0};
      }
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
  return Serve(*tap.shared, pid, reading->interfaces, asker);
}

bool NetworkMeter::MayRest(const Tap& tap, const Asker& asker) const {
  const Namespace& shared = *tap.shared;
  // A pod's first container sleeps while the others talk.
  return asker.is_resting && tap.is_alone() && !shared.mirror && shared.idle_detector.is_still() &&
         shared.served_at_tick == tick_ - 1;
}

TrafficGain NetworkMeter::Serve(Namespace& shared, int64_t pid, const Traffic& interfaces,
                                const Asker& asker) {
  if (shared.served_at_tick == tick_) return {};
  if (shared.served_at_tick != tick_ - 1) shared = {.key = shared.key, .read_at_ms = previous_ms_};
  if (shared.mirror) {
    const bool holds =
        shared.mirror->Read(veths_) && !asker.must_read && shared.mirror->Check(interfaces);
    return holds ? ServeFromMirror(shared, asker) : LeaveMirror(shared, interfaces, asker);
  }
  SeekMirror(shared, pid, interfaces, asker);
  if (asker.is_new && shared.came_with_its_container) shared.counter.StartFromZero();
  // What comes with the container's waking is taken to be of this tick.
  const int64_t unread_ms = now_ms_ - std::exchange(shared.read_at_ms, now_ms_);
  const int64_t interval_ms = now_ms_ - previous_ms_;
  return Pay(shared, shared.counter.Gain(interfaces), asker.is_resting ? unread_ms : interval_ms,
             interval_ms);
}

void NetworkMeter::SeekMirror(Namespace& shared, int64_t pid, const Traffic& interfaces,
                              const Asker& asker) {
  if (asker.must_read || (shared.has_sought_mirror && !asker.is_long_turn)) return;
  if (!veths_.is_usable() || --searches_left_ < 0) return;
  shared.has_sought_mirror = true;
  shared.mirror = VethMirror::Find(veths_, pid, interfaces);
}

// The host's ends are read as a tick starts, and a container later. So its sample can be shorter
// than the time in which the bytes came.
TrafficGain NetworkMeter::ServeFromMirror(Namespace& shared, const Asker& asker) const {
  return Pay(shared, shared.counter.GainOfOne(shared.mirror->Take()), now_ms_ - previous_ms_,
             asker.interval_ms);
}

// What net/dev has beyond the mirror may have come at any time since the last check.
TrafficGain NetworkMeter::LeaveMirror(Namespace& shared, const Traffic& interfaces,
                                      const Asker& asker) const {
  const int64_t unchecked_ms =
      std::min(kLongestUnreadMs, now_ms_ - std::exchange(shared.read_at_ms, now_ms_));
  const auto fresh_part = [&](Count gain_bytes, Count mirrored_bytes, LateBytes& late) -> Count {
    if (!gain_bytes) return std::nullopt;
    const int64_t fresh_bytes = std::min(*gain_bytes, mirrored_bytes.value_or(0));
    late.Owe(*gain_bytes - fresh_bytes, unchecked_ms);
    return fresh_bytes;
  };
  const TrafficGain mirrored = std::exchange(shared.mirror, nullptr)->gain();
  const TrafficGain gain = shared.counter.Gain(interfaces);
  return Pay(shared,
             {fresh_part(gain.in_bytes, mirrored.in_bytes, shared.received),
              fresh_part(gain.out_bytes, mirrored.out_bytes, shared.sent)},
             now_ms_ - previous_ms_, asker.interval_ms);
}

TrafficGain NetworkMeter::Pay(Namespace& shared, const TrafficGain& gain, int64_t gained_over_ms,
                              int64_t interval_ms) const {
  const TrafficGain paid{shared.received.Pace(gain.in_bytes, gained_over_ms, interval_ms),
                         shared.sent.Pace(gain.out_bytes, gained_over_ms, interval_ms)};
  shared.idle_detector.Note(paid.in_bytes != 0 || paid.out_bytes != 0, now_ms_);
  shared.served_at_tick = tick_;
  return paid;
}

}  // namespace headroom
